"""Each command on the bundled model, as text and as JSON."""

import re

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from PIL import Image

from tests.litert import reference_output
from tests.program import DIGITS, LABELS, SEVEN, TARGETS, assert_identical
from tests.random_layers import Layer, fully_connected

OPERATORS = [
    *("CONV_2D", "DEPTHWISE_CONV_2D", "CONV_2D", "ADD"),
    *("CONV_2D", "RESHAPE", "FULLY_CONNECTED", "SOFTMAX"),
]
DEVICES = {"reference": "cpu", "cpu": "cpu", "a311d": "sim"}


def on(target):
    return ["--target", target, *(["--device", "sim"] if target == "a311d" else [])]


def seven():
    pixels = np.asarray(Image.open(SEVEN).resize((8, 8), Image.Resampling.BILINEAR))
    return (pixels.astype(int) - 128).astype(np.int8).reshape(1, 8, 8, 1)


@pytest.mark.parametrize("target", TARGETS)
def test_run_names_the_digit_and_what_ran_it(npuforge, target):
    text = npuforge.text("run", DIGITS, SEVEN, "--labels", LABELS, *on(target))
    assert re.findall(r"^ +(\d) +[\d.]+ +(\w+)$", text, re.MULTILINE)[0] == ("7", "seven")
    assert ("simulator" in text) == (target == "a311d")

    report = npuforge.json("run", DIGITS, SEVEN, "--labels", LABELS, *on(target))
    assert (report["target"], report["device"]) == (target, DEVICES[target])
    assert report["outputs"][0]["top"][0]["label"] == "seven"


@pytest.mark.parametrize("target", ["reference", "cpu"])
def test_run_writes_and_prints_the_scores_of_litert(npuforge, target):
    for array in (seven(), seven()[:, ::-1].copy(), np.zeros_like(seven())):
        expected = reference_output(DIGITS.read_bytes(), array)
        path = npuforge.write("input.npy", array)
        assert_identical(npuforge.output(DIGITS, path, *on(target)), expected)
        best = npuforge.json("run", DIGITS, path, *on(target))["outputs"][0]["top"][0]
        assert best == {"index": expected.argmax(), "score": (int(expected.max()) + 128) / 256}


def test_run_defaults_to_the_cpu_and_makes_the_output_folder(npuforge, tmp_path):
    assert npuforge.json("run", DIGITS, SEVEN, "--output-dir", "a b/c")["target"] == "cpu"
    assert [path.name for path in (tmp_path / "a b/c").iterdir()] == ["out0.npy"]


@pytest.mark.parametrize("target", TARGETS)
def test_compile_says_where_each_operator_went(npuforge, target):
    report = npuforge.json("compile", DIGITS, "--target", target)
    text = npuforge.text("compile", DIGITS, "--target", target)
    on_npu = target == "a311d"
    assert report["npu_mac_share"] == (1 if on_npu else 0)
    assert [op["type"] for op in report["operators"]] == OPERATORS
    assert [op["placement"] for op in report["operators"]] == (
        ["npu"] * 7 + ["cpu"] if on_npu else ["cpu"] * 8
    )
    assert bool(report["operators"][-1]["reason"]) == on_npu
    for op in report["operators"]:
        assert re.search(rf"{op['type']} +{op['placement']} .* {op['name']}\n", text)
        assert op["reason"] in text


def test_strict_fails_on_a_fallback_and_writes_nothing(npuforge, tmp_path):
    process = npuforge.start("compile", DIGITS, "--target", "a311d", "--strict", "-o", "d.npuf")
    assert process.returncode == 1
    (line,) = process.stderr.splitlines()
    assert "SOFTMAX" in line
    assert not list(tmp_path.iterdir())


def test_strict_accepts_a_model_that_is_all_on_the_npu(npuforge, tmp_path):
    model = npuforge.write("layer.tflite", fully_connected(Layer(0, "uint8")).model)
    report = npuforge.json("compile", model, "--target", "a311d", "--strict", "-o", "layer.npuf")
    assert report["npu_mac_share"] == 1
    assert (tmp_path / "layer.npuf").is_file()


def test_dump_writes_every_buffer_that_the_commands_name(npuforge, tmp_path):
    npuforge.text("compile", DIGITS, "--target", "a311d", "--dump", "buffers")
    sizes = {path.stem: path.stat().st_size for path in (tmp_path / "buffers").iterdir()}
    addresses = re.findall(r"(\w+)\+(0x\w+)", npuforge.text("disasm", DIGITS, "--target", "a311d"))
    assert addresses
    for name, offset in addresses:
        assert int(offset, 16) < sizes[name]
    assert sizes["cmd0"] > 0


def test_inspect_shows_what_the_file_holds(npuforge):
    graph = schema.ModelT.InitFromPackedBuf(DIGITS.read_bytes()).subgraphs[0]
    report, text = npuforge.json("inspect", DIGITS), npuforge.text("inspect", DIGITS)
    assert report["format"] == "tflite"
    assert [op["type"] for op in report["operators"]] == OPERATORS
    for key, (index,) in {"inputs": graph.inputs, "outputs": graph.outputs}.items():
        tensor, (shown,) = graph.tensors[index], report[key]
        assert shown["name"] == tensor.name.decode()
        assert shown["shape"] == list(tensor.shape)
        assert np.float32(shown["scale"]) == tensor.quantization.scale[0]
        assert shown["zero_point"] == tensor.quantization.zeroPoint[0]
    assert "int8[1,8,8,1]" in text
    assert all(operator in text for operator in OPERATORS)


@pytest.mark.parametrize(
    ("target", "words"),
    [("cpu", ["CONV_2D", "SOFTMAX"]), ("a311d", ["start_nn", "kernel_columns = 3", "SOFTMAX"])],
)
def test_disasm_names_steps_and_fields(npuforge, target, words):
    text = npuforge.text("disasm", DIGITS, "--target", target)
    assert [word for word in words if word not in text] == []
    assert npuforge.json("disasm", DIGITS, "--target", target) == {"target": target, "text": text}


@pytest.mark.parametrize("target", TARGETS)
def test_bench_times_the_model(npuforge, target):
    report = npuforge.json("bench", DIGITS, *on(target), "--runs", 7, "--threads", 1)
    assert (report["target"], report["device"]) == (target, DEVICES[target])
    assert (report["runs"], report["threads"]) == (7, 1)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    text = npuforge.text("bench", DIGITS, SEVEN, *on(target), "--runs", 3)
    assert re.search(r"median [\d.]+ ms", text)
    assert ("simulator" in text) == (target == "a311d")


@pytest.mark.parametrize("target", TARGETS)
def test_bench_times_each_layer(npuforge, target):
    layers = npuforge.json("bench", DIGITS, *on(target), "--runs", 5, "--layers")["layers"]
    operators = npuforge.json("compile", DIGITS, "--target", target)["operators"]
    assert [layer["name"] for layer in layers] == [op["name"] for op in operators]
    assert all(layer["median_ms"] > 0 for layer in layers if layer["multiply_adds"])
    text = npuforge.text("bench", DIGITS, *on(target), "--runs", 1, "--layers")
    assert re.search(r"CONV_2D +[\d.]+ +[\d.]+% +\d+ +[\d.]+ ", text)


def test_doctor_covers_npu_driver_and_permission(npuforge):
    report, text = npuforge.json("doctor"), npuforge.text("doctor")
    assert set(TARGETS) <= set(report["targets"])
    assert {"npu", "driver", "permission"} <= {finding["subject"] for finding in report["findings"]}
    for finding in report["findings"]:
        state = "present" if finding["present"] else "missing"
        assert re.search(rf"{finding['subject']} +{state} +\S", text)


def test_help_and_version(npuforge):
    text = npuforge.text("--help")
    for command in ("run", "compile", "bench", "inspect", "disasm", "doctor"):
        assert re.search(rf"^ +{command} ", text, re.MULTILINE)
        assert "--json" in npuforge.text(command, "--help")
    assert re.fullmatch(r"npuforge \d+\.\d+\.\d+\n", npuforge.text("--version"))
