"""npuforge.compat's `run`, against Arm's on the same calls."""

import json
import os
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import npuforge
from npuforge import compat
from tests.program import assert_identical
from tests.tosa_files.programs import ARM_VENV

STEPS = np.arange(-3, 3).reshape(2, 3)
REALS = np.float32(STEPS / 3)
BF16 = REALS.astype(ml_dtypes.bfloat16)
PACKAGE_PATH = str(Path(npuforge.__file__).parent.parent)


def arms_python(*words, path=()):
    # Arm's model starts a debugger on an illegal graph, if PATH leads to one.
    environment = os.environ | {"PATH": os.devnull, "PYTHONPATH": os.pathsep.join(map(str, path))}
    process = subprocess.run(
        [ARM_VENV / "bin/python", *words], env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


@pytest.fixture
def outcomes(tmp_path):
    def call(group, *, ours):
        script, answer = Path(__file__).with_name("tosa_calls.py"), tmp_path / "answer.json"
        arms_python(script, group, answer, path=[compat.FOLDER, PACKAGE_PATH] if ours else [])
        module, results = json.loads(answer.read_text())
        assert module.startswith("npuforge") == ours
        return results

    return call


@pytest.fixture
def sample(models):
    """The graph, the inputs and TensorFlow Lite's answer of one of Arm's examples."""

    def read(name):
        folder = models.parent / "tosa/1.0" / name
        inputs = [np.load(path) for path in sorted(folder.glob("placeholder_*.npy"))]
        binary = next(folder.glob("*/*.tosa")).read_bytes()
        return binary, inputs, np.load(folder / "tflite_result.npy")

    return read


def test_calls_end_as_they_do_with_arms(outcomes):
    assert outcomes("same", ours=True) == outcomes("same", ours=False)


def test_what_arms_cannot_do_works(outcomes):
    def valid(array):
        return ["TOSA_VALID", [array.dtype.str, list(array.shape), array.tobytes().hex()]]

    assert outcomes("gaps", ours=True) == {
        "no such verbosity": "ValueError",
        "no such mode": "ValueError",
        "int4": valid(np.int8(STEPS)),
        "beyond int4": "ValueError",
        "int48": valid(STEPS << 40),
        "ml_dtypes": valid(BF16.view("V2")),
        "ml_dtypes int4": valid(np.int8(STEPS)),
        "big-endian": valid(REALS),
        "precise bf16": valid(BF16.astype(np.float64)),
        "precise": valid(np.float64(REALS) + np.float64(REALS * 7)),
        "bounds": valid(np.abs(np.float64(REALS)).sum(axis=1, keepdims=True)),
    }


def test_install_answers_to_both_names_and_leaves_arms_serialiser():
    script = """
import tosa_tools.tosa_serializer as serialiser, npuforge.compat as compat
compat.install()
import tosa_reference_model as old, tosa_tools.tosa_reference_model as new
print(old.run is new.run is compat.run, hasattr(serialiser, "TosaSerializer"))
"""
    assert arms_python("-c", script, path=[PACKAGE_PATH]) == "True True\n"


def test_a_convolution_gives_tflites_answer_and_a_log(sample, tmp_path):
    binary, inputs, expected = sample("test_conv2d_1x1_1x32x32x8_qi8_st11_padSAME_dilat11")
    log = tmp_path / "log.txt"
    (output,), status = compat.run(
        binary, inputs, debug_mode="ALL", dump_intermediates=1, debug_filename=str(log)
    )
    assert status == compat.GraphStatus.TOSA_VALID
    assert_identical(output, expected)
    assert log.read_text().endswith(": " + " ".join(map(str, expected.flat)) + "\n")


def test_a_loop_runs_to_its_end_or_to_the_limit(sample):
    binary, inputs, expected = sample("test_lstm_stateful_13x21x3_f32")
    (output,), _ = compat.run(binary, inputs)
    np.testing.assert_allclose(output, expected, atol=1e-6)
    with pytest.raises(npuforge.Error, match="limit of 3 iterations"):
        compat.run(binary, inputs, max_loop_iterations=3)


def test_a_session_runs_a_loop_on_the_callers_arrays(sample, tmp_path):
    binary, inputs, expected = sample("test_lstm_stateful_13x21x3_f32")
    (tmp_path / "lstm.tosa").write_bytes(binary)
    np.testing.assert_allclose(
        *npuforge.Session(tmp_path / "lstm.tosa").run(inputs), expected, atol=1e-6
    )
