"""TOSA graphs become whole layers, which keep their bytes on the CPU and reach the NPU."""

import numpy as np
import pytest

from tests.program import assert_identical, cosine
from tests.test_goldens import EXTRACTOR, INPUTS, V1, V2

LAYERS = {"CONV_2D", "DEPTHWISE_CONV_2D"}


@pytest.fixture
def run_converted(npuforge, convert, models):
    """Returns our output and LiteRT's."""

    def run(model, case, target):
        stem = f"{models}/cases/{model}.{case}"
        values, golden = np.load(f"{stem}.in0.npy"), np.load(f"{stem}.out0.npy")
        # TOSA holds the bits of a uint8 in an int8.
        path = npuforge.write("in.npy", values.view(np.int8) if values.dtype == "u1" else values)
        actual = npuforge.output(convert(models / f"{model}.tflite"), path, "--target", target)
        return actual.view(golden.dtype), golden

    return run


@pytest.mark.parametrize("model", INPUTS)
def test_the_cpu_gives_litert_s_bytes(run_converted, model):
    assert_identical(*run_converted(model, INPUTS[model][0], "cpu"))


@pytest.mark.parametrize("model", [V1, EXTRACTOR, V2])
def test_the_npu_takes_what_it_takes_of_the_source(npuforge, convert, models, model):
    def on_npu(path):
        report = npuforge.json("compile", path, "--target", "a311d")
        assert report["npu_mac_share"] == 1
        assert all(op["reason"] for op in report["operators"] if op["placement"] == "cpu")
        kinds = [op["type"] for op in report["operators"] if op["placement"] == "npu"]
        return [kind for kind in kinds if kind in LAYERS | {"ADD"}]

    source = models / f"{model}.tflite"
    assert on_npu(convert(source)) == on_npu(source)


@pytest.mark.parametrize("case", INPUTS[V2])
def test_v2_keeps_its_top_class_on_the_npu(run_converted, case):
    actual, golden = run_converted(V2, case, "a311d")
    assert actual.argmax() == golden.argmax()


def test_a_converted_uint8_model_takes_an_image(npuforge, convert, models):
    def best_class(model):
        return npuforge.text("run", model, models / "images/cat.bmp").splitlines()[2].split()[0]

    source = models / f"{V2}.tflite"
    assert best_class(convert(source)) == best_class(source) == "286"
    assert npuforge.json("inspect", "converted.tosa")["format"] == "tosa"


def test_the_extractor_keeps_its_features_on_the_npu(run_converted):
    assert cosine(*run_converted(EXTRACTOR, "grace_hopper", "a311d")) >= 0.99


@pytest.mark.parametrize("version", ["0.80", "0.100-draft", "1.0-rc0", "1.0", "1.1-draft"])
def test_a_layer_with_a_scale_per_channel_is_within_two_steps(npuforge, samples, version):
    (case,) = (samples / version).glob("*_qi8_*")
    (graph,) = case.glob("*/*.tosa")
    (layer,) = npuforge.json("compile", graph, "--target", "a311d")["operators"]
    assert layer["type"] == "CONV_2D"
    assert layer["placement"] == "npu"
    actual = npuforge.output(graph, case / "placeholder_0.npy", "--target", "a311d")
    assert np.abs(actual.astype(int) - np.load(case / "tflite_result.npy")).max() <= 2


def test_a_float_convolution_says_why_it_stays_on_the_cpu(npuforge, samples):
    (graph,) = samples.glob("1.0/test_conv2d*_f32_*/*/*.tosa")
    operators = npuforge.json("compile", graph, "--target", "a311d")["operators"]
    assert any("RESCALE to int8" in op["reason"] and "float32" in op["reason"] for op in operators)
