"""Arm's tools, and the programs of ours that these tests use."""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from tests.program import ROOT

ARM_VENV = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "npuforge/tosa-venv"
BUILD = ROOT / "build/release"


@cache
def arm_file(name):
    """A program or the schema, from tosa-tools."""
    found = list(ARM_VENV.glob(f"lib/*/site-packages/tosa_tools/bin/{name}"))
    assert found, f"{ARM_VENV} lacks tosa-tools; ./dev test installs it"
    return found[0]


def check(*words, **options):
    process = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert process.returncode == 0, process.stdout + process.stderr


def arm_serialiser(action, folder):
    check(ARM_VENV / "bin/python", Path(__file__).with_name("serialiser.py"), action, folder)


def decoded(path):
    """The file as flatc reads it with Arm's schema."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--json", "--strict-json", "--defaults-json", "-o", folder]
        check(arm_file("flatc"), *options, arm_file("tosa.fbs"), "--", path)
        return json.loads(next(Path(folder).iterdir()).read_text())


def evaluate(program, graph, inputs, outputs, *options):
    """Runs a tosa_reference_model. Types that NumPy lacks come back as their bits."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for index, array in enumerate(inputs.values()):
            np.save(folder / f"in{index}.npy", array)
        description = {
            "tosa_file": str(graph),
            "ifm_name": list(inputs),
            "ifm_file": [f"in{index}.npy" for index in range(len(inputs))],
            "ofm_name": list(outputs),
            "ofm_file": [f"out{index}.npy" for index in range(len(outputs))],
        }
        (folder / "desc.json").write_text(json.dumps(description))
        # Without a PATH, Arm's model starts no debugger when it fails.
        environment = {"PATH": os.devnull, "OMP_NUM_THREADS": "1"}
        check(program, "--test_desc", folder / "desc.json", *options, env=environment)
        return [np.load(folder / file) for file in description["ofm_file"]]


def run_in_arm_model(graph, inputs, outputs, *options):
    return evaluate(arm_file("tosa_reference_model"), graph, inputs, outputs, *options)


def run_in_our_model(graph, inputs, outputs, *options):
    return evaluate(BUILD / "compat/tosa_reference_model", graph, inputs, outputs, *options)


def main_block(path):
    return decoded(path)["regions"][0]["blocks"][0]


def as_tosa(array):
    """As a converted model takes or gives it."""
    if array.dtype == np.int64:
        return array.astype(np.int32)
    return array.view(np.int8) if array.dtype == np.uint8 else array


def run_ports_in_arm_model(graph, arrays):
    """All outputs of a converted model, for its inputs in their order."""
    block = main_block(graph)
    inputs = dict(zip(block["inputs"], map(as_tosa, arrays), strict=True))
    return run_in_arm_model(graph, inputs, block["outputs"])


def assert_values(actual, expected, context=""):
    """`actual` may hold the bits of the expected type in another, or be a float64."""
    if actual.dtype.itemsize == expected.dtype.itemsize:
        actual = actual.view(expected.dtype)
    else:
        assert actual.dtype == np.float64
    np.testing.assert_array_equal(
        actual.astype(np.float64), expected.astype(np.float64), context, strict=True
    )
