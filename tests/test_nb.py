"""The commands on .nb files of VeriSilicon's compiler, and on the chips that they are for."""

import json

import numpy as np
import pytest

from tests.program import DIGITS, LABELS, SEVEN, assert_identical


@pytest.fixture
def deeplab(models):
    return models.parent / "vivante/vendor/deeplabv3_257_int8_per_tensor.nb"


@pytest.fixture
def blazeface(models):
    return models.parent / "vivante/vendor/blazeface_128x128_quant.nb"


def test_inspect_lists_the_jobs_and_says_what_can_run(npuforge, deeplab):
    report = npuforge.json("inspect", deeplab)
    assert (report["format"], report["target"], report["runnable"]) == ("nb", "stm32mp25", False)
    assert [(port["type"], port["shape"]) for port in report["inputs"] + report["outputs"]] == [
        ("float32", [1, 257, 257, 3]),
        ("float32", [1, 257, 257, 21]),
    ]
    kinds = ("nn_jobs", "tp_jobs", "shader_jobs")
    assert [sum(layer[kind] for layer in report["layers"]) for kind in kinds] == [122, 4, 6]
    assert "--start-at 1 --stop-at 64" in npuforge.text("inspect", deeplab)


def test_disasm_shows_every_operation_by_field_name(npuforge, deeplab):
    text = npuforge.text("disasm", deeplab)
    assert "operation 125, shader job of layer 64 'ReduceMeanLayer'" in text
    assert (text.count("start_nn = "), text.count("start_tp = ")) == (122, 4)
    assert "input_address = pool+0x80\n" in text
    assert "output_ring_end = sram+0x6100\n" in text
    assert "unknown bits" not in text


@pytest.mark.parametrize("command", ["run", "bench", "compile"])
def test_a_shader_is_refused_by_name(npuforge, blazeface, command):
    message = npuforge.refusal(command, blazeface)
    assert "layer 5 'TensorPadOperation2' is a shader job" in message
    assert "--stop-at 5" in message


def test_stop_at_skips_a_leading_shader_and_says_so(npuforge, models, deeplab):
    bird = models / "images/bird_segmentation.bmp"
    process = npuforge.start("run", deeplab, bird, "--stop-at", "ReduceMeanLayer", "--json")
    assert process.returncode == 0
    assert "starting at layer 1, since layer 0 'TensorCopy' is a shader" in process.stderr
    report = json.loads(process.stdout)
    assert (report["target"], report["device"], len(report["outputs"])) == ("stm32mp25", "sim", 63)
    assert report["outputs"][-1]["shape"] == [1, 256, 33, 33]


def test_chosen_layers_can_be_stored_and_timed(npuforge, blazeface):
    image = np.random.default_rng(1).integers(0, 256, (1, 128, 128, 3), np.uint8)
    path = npuforge.write("image.npy", image)
    results = npuforge.outputs(blazeface, path, "--stop-at", 5)
    assert_identical(results[0], image.transpose(0, 3, 1, 2))
    npuforge.text("compile", blazeface, "--stop-at", 5, "-o", "part.npuf")
    for stored, result in zip(npuforge.outputs("part.npuf", path), results, strict=True):
        assert_identical(stored, result)
    assert npuforge.json("bench", blazeface, "--start-at", 49, "--runs", 2)["median_ms"] > 0


def test_misuse_and_damage_are_explained(npuforge, blazeface):
    assert "layers of a .nb file" in npuforge.refusal("run", DIGITS, SEVEN, "--stop-at", 1)
    assert "compiled already" in npuforge.refusal("compare", blazeface, SEVEN)
    words = ("bench", blazeface, "--stop-at", 5, "--target", "a311d")
    assert "compiled for stm32mp25, not a311d" in npuforge.refusal(*words)
    npuforge.write("cut.nb", blazeface.read_bytes()[:90000])
    for command in ("inspect", "disasm", "bench"):
        message = npuforge.refusal(command, "cut.nb")
        assert "cut.nb: " in message
        assert "truncated or damaged" in message


@pytest.mark.parametrize("chip", ["imx8mp", "stm32mp25"])
def test_each_command_knows_the_chip(npuforge, chip):
    assert chip in npuforge.json("doctor")["targets"]
    npuforge.text("compile", DIGITS, "--target", chip, "-o", "digits.npuf")
    report = npuforge.json("run", "digits.npuf", SEVEN, "--labels", LABELS)
    assert (report["target"], report["outputs"][0]["top"][0]["label"]) == (chip, "seven")
    assert ("depthwise = 1" in npuforge.text("disasm", "digits.npuf")) == (chip == "imx8mp")
    layers = npuforge.json("compare", DIGITS, SEVEN, "--target", chip)["layers"]
    assert max(layer["local_max_error"] for layer in layers if layer["placement"] == "npu") <= 1
