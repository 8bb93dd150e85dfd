"""Arm's model, running our conversion of a TFLite model, gives LiteRT's reference bytes."""

import os

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import Model

from tests.litert import reference_output
from tests.program import assert_identical, assert_matches
from tests.random_layers import KINDS, Layer
from tests.small_models import identity
from tests.test_goldens import ALL_INPUTS, INPUTS
from tests.tosa_files.programs import (
    as_tosa,
    main_block,
    run_in_arm_model,
    run_in_our_model,
    run_ports_in_arm_model,
)
from tools.tflite_builder import ModelBuilder

SEEDS = int(os.environ.get("NPUFORGE_SEEDS", "12"))


def run_layer(convert, model, arrays):
    """The output from Arm's model, and from ours."""
    inputs = {f"input{index}": as_tosa(array) for index, array in enumerate(arrays)}
    path = convert(model)
    return [run(path, inputs, ["output"])[0] for run in (run_in_arm_model, run_in_our_model)]


def operators_of(path):
    return [op["op"] for op in main_block(path)["operators"] if not op["op"].startswith("CONST")]


@pytest.mark.parametrize(("make", "dtype"), KINDS)
def test_random_layers(convert, make, dtype):
    for seed in range(SEEDS):
        layer = make(Layer(seed, dtype))
        expected = as_tosa(reference_output(layer.model, *layer.inputs.values()))
        for actual in run_layer(convert, layer.model, layer.inputs.values()):
            assert_identical(actual, expected, f"seed {seed}")


@pytest.mark.parametrize("model", INPUTS)
def test_published_models(convert, models, model):
    path, stem = models / f"{model}.tflite", f"{models}/cases/{model}.{INPUTS[model][0]}"
    graph = Model.GetRootAs(path.read_bytes()).Subgraphs(0)
    source, result = (graph.Tensors(i).Name().decode() for i in (graph.Inputs(0), graph.Outputs(0)))
    inputs = {source: as_tosa(np.load(f"{stem}.in0.npy"))}
    (actual,) = run_in_arm_model(convert(path), inputs, [result])
    assert_identical(actual, as_tosa(np.load(f"{stem}.out0.npy")))


@pytest.mark.parametrize(
    "model",
    ["yolo-fastest-1.1-int8", "face_detection_short_range", "selfie_segmentation"],
)
def test_published_detectors_and_segmenters(convert, models, model):
    stem = f"{models}/cases/{model}.{ALL_INPUTS[model][0]}"
    path = convert(models / f"{model}.tflite")
    for index, actual in enumerate(run_ports_in_arm_model(path, [np.load(f"{stem}.in0.npy")])):
        assert_matches(actual, as_tosa(np.load(f"{stem}.out{index}.npy")), 1e-4)


def test_every_pair_of_addends(convert):
    """Mostly one RESCALE of each input is exact; the second scale here needs two."""
    values = np.arange(-128, 128, dtype=np.int8)
    arrays = [values[:, None], values[None]]
    for scale, rescales in (0.0311, 3), (0.0371, 5):
        model = addition(scale)
        assert operators_of(convert(model)).count("RESCALE") == rescales
        for actual in run_layer(convert, model, arrays):
            assert_identical(actual, reference_output(model, *arrays))


def addition(scale):
    builder = ModelBuilder()
    first = builder.tensor("input0", [256, 1], np.int8, scale=0.1, zero_point=3)
    second = builder.tensor("input1", [1, 256], np.int8, scale=scale, zero_point=-9)
    output = builder.tensor("output", [256, 256], np.int8, scale=0.117)
    builder.operator("ADD", [first, second], [output], "AddOptions")
    return builder.finish([first, second], [output])


def test_float_layers(convert):
    builder = ModelBuilder()
    shapes = {"input0": [1, 6, 7, 5], "input1": [5], "sum": [1, 6, 7, 5], "pool": [1, 3, 4, 5]}
    shapes |= {"mean": [1, 5], "output": [1, 5]}
    a, b, total, pool, mean, output = (builder.tensor(*item, np.float32) for item in shapes.items())
    builder.operator("ADD", [a, b], [total], "AddOptions")
    window = {"filterHeight": 3, "filterWidth": 3, "strideH": 2, "strideW": 2, "padding": "SAME"}
    builder.operator("AVERAGE_POOL_2D", [total], [pool], "Pool2DOptions", **window)
    axes = builder.constant("axes", np.int32([1, 2]))
    builder.operator("MEAN", [pool, axes], [mean], "ReducerOptions")
    builder.operator("SOFTMAX", [mean], [output], "SoftmaxOptions", beta=2.0)
    model = builder.finish([a, b], [output])
    random = np.random.default_rng(1)
    arrays = [random.normal(size=shapes[f"input{i}"]).astype(np.float32) for i in range(2)]
    expected = reference_output(model, *arrays)
    for actual in run_layer(convert, model, arrays):
        np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_outputs_may_repeat_be_inputs_and_feed_other_layers(convert):
    builder = ModelBuilder()
    source = builder.tensor("x", [4], np.int8, scale=1.0)
    middle = builder.tensor("y", [4], np.uint8, scale=1.0, zero_point=100)
    last = builder.tensor("y", [4], np.int8, scale=0.5)
    builder.operator("QUANTIZE", [source], [middle])
    builder.operator("QUANTIZE", [middle], [last])
    path = convert(builder.finish([source], [middle, last, source, middle]))
    values = np.int8([-60, -1, 0, 60])
    outputs = run_in_arm_model(path, {"x": values}, main_block(path)["outputs"])
    assert_identical(np.stack(outputs), np.stack([values + 100, values * 2, values, values + 100]))


def test_mobilenet_has_the_usual_operators(convert, models):
    operators = " ".join(operators_of(convert(models / "tf2_mobilenet_v2_1.0_224_ptq.tflite")))
    assert operators.startswith("RESCALE CONV2D RESCALE ")
    assert operators.count("CONV2D RESCALE") == operators.count("CONV2D") == 53
    assert operators.count("RESCALE RESCALE ADD RESCALE") == 10


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (b"", "this file is empty"),
        (identity([1] * 7, np.float32), "7 dimensions, but TOSA allows 6"),
        (identity([2], np.float64), "float64"),
    ],
    ids=["empty", "rank", "type"],
)
def test_refusals_write_nothing(refusal, model, message):
    assert message in refusal(model)


def test_the_command_reports_and_spares_other_files(npuforge):
    model = npuforge.write("model.tflite", identity([2, 3], np.float32))
    report = npuforge.json("convert", model, "-o", "model.tosa")
    written = (npuforge.folder / "model.tosa").read_bytes()
    assert report == {
        "source_format": "TFLite",
        "format": "TOSA 1.0.0",
        "operators": 1,
        "bytes": len(written),
        "narrowed": [],
    }
    assert "would overwrite" in npuforge.refusal("convert", "model.tosa", "-o", "./model.tosa")
    assert "name a .tosa file" in npuforge.refusal("convert", model, "-o", "model.onnx")
    assert "--output is required" in npuforge.refusal("convert", model)
    npuforge.refusal("convert", npuforge.write("cut", written[:40]), "-o", "model.tosa")
    assert (npuforge.folder / "model.tosa").read_bytes() == written
