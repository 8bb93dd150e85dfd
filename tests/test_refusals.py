"""A bad file or bad usage gives one line that names the cause, exit code 2, and no output file."""

import io

import numpy as np
import pytest
from PIL import Image

from tests.program import DIGITS, SEVEN, TARGETS
from tests.random_graphs import KINDS, SEEDS
from tests.small_models import identity, unary
from tools.tflite_builder import ModelBuilder

MODEL = DIGITS.read_bytes()
OUTPUT = ["--output-dir", "out"]
COMMANDS = {
    "run": [SEVEN, *OUTPUT],
    "compile": ["--target", "a311d", "-o", "out.npuf", "--dump", "dump"],
    "bench": [],
    "inspect": ["--json"],
    "disasm": [],
}
BAD_MODELS = {
    "empty": (b"", "empty"),
    "only a header": (MODEL[:8], "truncated"),
    "half": (MODEL[: len(MODEL) // 2], "truncated"),
    "nearly whole": (MODEL[:-16], "truncated"),
    "an image": (SEVEN.read_bytes(), "TFLite"),
    "a web page": (b"<!DOCTYPE html><html><body>Not found</body></html>\n", "web page"),
    "an unsupported operator": (unary("BROADCAST_ARGS"), "BROADCAST_ARGS"),
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("kind", BAD_MODELS)
def test_bad_models(npuforge, command, kind):
    contents, cause = BAD_MODELS[kind]
    npuforge.write("bad.tflite", contents)
    if (command, kind) == ("inspect", "an unsupported operator"):
        report = npuforge.json("inspect", "bad.tflite")
        assert report["inputs"] == [{"name": "input", "type": "int8", "shape": [1, 8, 8, 1]}]
        assert report["operators"] == [{"name": "odd_layer", "type": cause, "supported": False}]
        assert (report["runnable"], cause in report["refusal"]) == (False, True)
        return
    line = npuforge.refusal(command, "bad.tflite", *COMMANDS[command])
    assert "bad.tflite" in line
    assert cause in line


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((1, 8, 9, 1), "int8"),
        ((1, 1, 8, 8), "int8"),
        ((2, 8, 8, 1), "int8"),
        ((64,), "int8"),
        ((1, 8, 8, 1), "uint8"),
        ((1, 8, 8, 1), "float32"),
        ((1, 8, 8, 1), "float64"),
        ((1, 8, 8, 1), "int64"),
    ],
)
def test_a_wrong_array_is_shown_beside_the_wanted_one(npuforge, shape, dtype):
    npuforge.write("wrong.npy", np.zeros(shape, dtype))
    line = npuforge.refusal("run", DIGITS, "wrong.npy", *OUTPUT)
    assert "wrong.npy" in line
    assert f"{dtype}[{','.join(map(str, shape))}]" in line
    assert "int8[1,8,8,1]" in line


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("short.bin", bytes(63), "64 bytes"),
        ("long.bin", bytes(65), "64 bytes"),
        ("text.npy", np.array(["a", "b"]), "type"),
        ("objects.npy", np.array([None, {}]), "type"),
        ("picture.gif", b"GIF89a" + bytes(58), "PNG, JPEG or BMP"),
        ("empty.png", b"", "PNG, JPEG or BMP"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_bad_inputs(npuforge, name, contents, cause):
    npuforge.write(name, contents)
    line = npuforge.refusal("run", DIGITS, name, *OUTPUT)
    assert name in line
    assert cause in line


@pytest.mark.parametrize("length", [7, 9, 60, 128, -1])
def test_a_truncated_array(npuforge, length):
    path = npuforge.write("cut.npy", np.zeros((1, 8, 8, 1), np.int8))
    path.write_bytes(path.read_bytes()[:length])
    assert "truncated" in npuforge.refusal("run", DIGITS, path.name, *OUTPUT)


@pytest.mark.parametrize("share", [0.02, 0.5, 0.95])
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP"])
def test_a_truncated_image(npuforge, kind, share):
    file = io.BytesIO()
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (40, 40, 3), np.uint8)).save(
        file, kind
    )
    npuforge.write("cut.image", file.getvalue()[: int(file.tell() * share)])
    line = npuforge.refusal("run", DIGITS, "cut.image", *OUTPUT)
    assert "cut.image" in line
    assert "truncated" in line or "damaged" in line


def test_an_image_for_a_model_that_takes_none(npuforge):
    model = npuforge.write("list.tflite", identity([1, 640], "int8", scale=1))
    assert ".npy" in npuforge.refusal("run", model, SEVEN, *OUTPUT)


RUN = ["run", DIGITS, SEVEN, *OUTPUT]
BAD_USAGE = {
    "no command": ([], "--help"),
    "unknown command": (["fly"], "fly"),
    "no model": (["run"], "MODEL"),
    "missing model": (["run", "absent.tflite", SEVEN], "absent.tflite"),
    "line break in a name": (["inspect", "two\nlines"], "lines"),
    "folder as model": (["inspect", DIGITS.parent], DIGITS.parent.name),
    "no input": (["run", DIGITS, *OUTPUT], "int8[1,8,8,1]"),
    "two inputs": ([*RUN, SEVEN], "you gave 2"),
    "missing input": (["run", DIGITS, "absent.png", *OUTPUT], "absent.png"),
    "missing labels": ([*RUN, "--labels", "absent.txt"], "absent.txt"),
    "unknown option": ([*RUN, "--fast"], "--fast"),
    "unknown target": ([*RUN, "--target", "z80"], "a311d"),
    "unknown device": ([*RUN, "--device", "cloud"], "--device"),
    "no threads": ([*RUN, "--threads", "0"], "--threads"),
    "a word for a mean": ([*RUN, "--mean", "grey"], "--mean"),
    "three means for grey": ([*RUN, "--mean", "1,2,3"], "mean"),
    "zero deviation": ([*RUN, "--std", "0"], "std of 0"),
    "an empty layer": ([*RUN, "--stop-at", ""], "--stop-at: it must not be empty"),
    "an empty folder": (["compile", DIGITS, "--dump", ""], "--dump: it must not be empty"),
    "an empty number": (["compare", DIGITS, SEVEN, "--tolerance", ""], "--tolerance"),
    "no runs": (["bench", DIGITS, "--runs", "0"], "--runs"),
}


@pytest.mark.parametrize("kind", BAD_USAGE)
def test_bad_usage(npuforge, kind):
    words, cause = BAD_USAGE[kind]
    assert cause in npuforge.refusal(*words)


def test_compile_does_not_overwrite_its_model(npuforge):
    model = npuforge.write("digits.tflite", MODEL)
    assert "overwrite" in npuforge.refusal("compile", model, "-o", "./digits.tflite")
    assert model.read_bytes() == MODEL


@pytest.mark.parametrize("target", TARGETS)
def test_a_mutated_model_runs_or_is_refused(npuforge, target):
    codes = set()
    for seed in range(300):
        random = np.random.default_rng([seed, TARGETS.index(target)])
        mutant = bytearray(MODEL)
        # The tables lie at the two ends, around the weights.
        for offset in random.integers(-3000, 400, random.integers(1, 4)):
            mutant[offset] = random.choice([0, 1, 127, 128, 255, random.integers(256)])
        model = npuforge.write("mutant.tflite", mutant)
        process = npuforge.start("run", model, SEVEN, "--target", target)
        outcome = (process.returncode, process.stderr.count("\n"))
        assert outcome in [(0, 0), (2, 1)], f"seed {seed}: {process.stderr}"
        codes.add(process.returncode)
    assert codes == {0, 2}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.endswith(("-int8", "-float32"))])
def test_a_mutated_operator_runs_or_is_refused(npuforge, kind):
    for seed in range(SEEDS // 4):
        graph = KINDS[kind](seed)
        mutant = bytearray(graph.model)
        # Small words are the dimensions, axes, options and indices.
        words = np.frombuffer(mutant, np.int32, len(mutant) // 4)
        place = graph.pick(*np.flatnonzero((words > -10) & (words < 10)))
        words[place] = graph.pick(0, 1, 2, 5, -1, -7, 2**31 - 1, -(2**31))
        inputs = [npuforge.write(f"in{i}.npy", x) for i, x in enumerate(graph.inputs.values())]
        process = npuforge.start("run", npuforge.write("mutant.tflite", mutant), *inputs)
        outcome = (process.returncode, process.stderr.count("\n"))
        assert outcome in [(0, 0), (2, 1)], f"seed {seed}: {process.stderr}"


def test_all_unsupported_operators_are_listed_at_once(npuforge):
    builder = ModelBuilder()
    tensors = [builder.tensor(f"t{i}", [4], "float32") for i in range(5)]
    for i, operator in enumerate(["CUMSUM", "TANH", "CUMSUM"]):
        builder.operator(operator, [tensors[i]], [tensors[i + 1]])
    builder.custom_operator("edgetpu-custom-op", tensors[3:4], tensors[4:], b"")
    model = npuforge.write("odd.tflite", builder.finish(tensors[:1], tensors[4:]))
    assert ": CUMSUM (2), custom edgetpu-custom-op (1);" in npuforge.refusal("compile", model)
