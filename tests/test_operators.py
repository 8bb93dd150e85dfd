"""Random small models give the bytes of LiteRT's reference kernels.

NPUFORGE_SEEDS=1000 makes a longer search of it.
"""

import itertools

import numpy as np
import pytest
from flatbuffers import flexbuffers

from tests import random_graphs
from tests.litert import litert_outputs, reference_output
from tests.program import assert_identical, assert_matches
from tests.random_graphs import SEEDS
from tests.random_layers import KINDS, Layer
from tools.tflite_builder import ModelBuilder


@pytest.mark.parametrize(("make", "dtype"), KINDS)
def test_random_layers_equal_litert(npuforge, make, dtype):
    unclipped_shares = []
    for seed in range(SEEDS):
        layer = make(Layer(seed, dtype))
        arrays = list(layer.inputs.values())
        expected = reference_output(layer.model, *arrays)
        model = npuforge.write("layer.tflite", layer.model)
        inputs = [npuforge.write(f"in{i}.npy", array) for i, array in enumerate(arrays)]
        for target in ("reference", "cpu"):
            actual = npuforge.output(model, *inputs, "--target", target, "--threads", 1 + seed % 3)
            assert_identical(actual, expected, f"seed {seed} on {target}: {model}")
        unclipped_shares.append(np.mean((expected > expected.min()) & (expected < expected.max())))
    assert np.mean(unclipped_shares) > 0.2, "clipped outputs say little about the arithmetic"


@pytest.mark.parametrize("kind", random_graphs.KINDS)
def test_random_graphs_equal_litert(npuforge, kind):
    varied = 0
    for seed in range(SEEDS // (1 if " " in kind else 4)):
        graph = random_graphs.KINDS[kind](seed)
        arrays = list(graph.inputs.values())
        expected = litert_outputs(graph.model, *arrays)
        model = npuforge.write("graph.tflite", graph.model)
        inputs = [npuforge.write(f"in{i}.npy", array) for i, array in enumerate(arrays)]
        for target in ("reference", "cpu"):
            outputs = npuforge.outputs(
                model, *inputs, "--target", target, "--threads", 1 + seed % 3
            )
            for actual, wanted in zip(outputs, expected, strict=True):
                # Some tens of float32 roundings.
                assert_matches(actual, wanted, 1e-5, f"seed {seed} on {target}: {model}")
        varied += np.unique(expected[0]).size > 1
    assert varied, "constant outputs say little about the arithmetic"


def upsampling(padding, result_shape, as_mediapipe):
    """With unequal strides, which MediaPipe's options give for the columns first."""
    random, model = np.random.default_rng(0), ModelBuilder()
    source = model.tensor("x", [1, 4, 5, 3], np.float32)
    result = model.tensor("y", result_shape, np.float32)
    weights = model.constant("w", np.float32(random.normal(size=[2, 3, 4, 3])))
    bias = model.constant("b", np.float32([1, -2]))
    if as_mediapipe:
        options = np.int32([{"SAME": 1, "VALID": 2}[padding], 3, 2]).tobytes()
        model.custom_operator(
            "Convolution2DTransposeBias", [source, weights, bias], [result], options
        )
    else:
        operands = [model.constant("shape", np.int32(result_shape)), weights, source, bias]
        sliding = {"padding": padding, "strideH": 2, "strideW": 3}
        model.operator("TRANSPOSE_CONV", operands, [result], "TransposeConvOptions", **sliding)
    return model.finish([source], [result])


@pytest.mark.parametrize(("padding", "shape"), [("SAME", [1, 8, 15, 2]), ("VALID", [1, 9, 16, 2])])
def test_mediapipes_transposed_convolution_is_the_builtin_one(npuforge, padding, shape):
    image = np.float32(np.random.default_rng(1).normal(size=[1, 4, 5, 3]))
    path = npuforge.write("up.tflite", upsampling(padding, shape, as_mediapipe=True))
    expected = reference_output(upsampling(padding, shape, as_mediapipe=False), image)
    assert_matches(npuforge.output(path, npuforge.write("x.npy", image)), expected, 1e-5)


def test_mediapipes_transposed_convolution_needs_the_shape_of_its_output(npuforge):
    path = npuforge.write("up.tflite", upsampling("SAME", [1, 16, 15, 2], as_mediapipe=True))
    assert "[1,16,15,2] does not follow from its input's" in npuforge.refusal("inspect", path)


def test_int8_weights_of_a_float_layer_count_at_their_real_values(npuforge):
    random = np.random.default_rng(0)
    values, weights = (
        np.float32(random.normal(size=[3, 20])),
        random.integers(-127, 128, [4, 20], np.int8),
    )
    scales = np.float32([0.1, 0.02, 0.3, 0.04])
    model = ModelBuilder()
    source, result = model.tensor("x", [3, 20], np.float32), model.tensor("y", [3, 4], np.float32)
    model.operator(
        "FULLY_CONNECTED", [source, model.constant("w", weights, scale=scales)], [result]
    )
    path = npuforge.write("hybrid.tflite", model.finish([source], [result]))
    assert_matches(
        npuforge.output(path, npuforge.write("x.npy", values)), values @ weights.T * scales, 1e-5
    )


@pytest.mark.parametrize("index", [-1, 3, 2**32])
def test_an_index_out_of_range_names_the_layer(npuforge, index):
    model = ModelBuilder()
    source, result = model.tensor("i", [1], np.int64), model.tensor("picked", [1], np.float32)
    model.operator("GATHER", [model.constant("rows", np.float32([1, 2, 3])), source], [result])
    path = npuforge.write("gather.tflite", model.finish([source], [result]))
    line = npuforge.refusal("run", path, npuforge.write("i.npy", np.int64([index])))
    assert "'picked': an index is out of range" in line


def test_a_reshape_to_a_scalar_has_an_empty_shape_operand(npuforge):
    model = ModelBuilder()
    source = model.tensor("x", [1, 1], np.uint8, scale=1.0)
    result = model.tensor("y", [], np.uint8, scale=1.0)
    model.operator("RESHAPE", [source, model.constant("shape", np.int32([]))], [result])
    path = npuforge.write("scalar.tflite", model.finish([source], [result]))
    assert_identical(npuforge.output(path, npuforge.write("x.bin", b"\x07")), np.uint8(7))


def test_one_long_list_cannot_be_read_any_number_of_times(npuforge):
    model = ModelBuilder()
    axes = model.constant("axes", np.zeros(1 << 16, np.int32))
    values = [model.tensor(f"t{i}", [1], np.float32) for i in range(700)]
    for source, result in itertools.pairwise(values):
        model.operator("SUM", [source, axes], [result], "ReducerOptions", keepDims=True)
    path = npuforge.write("sums.tflite", model.finish(values[:1], values[-1:]))
    assert "pass the limit of 256 MiB" in npuforge.refusal("compile", path)


def test_a_count_of_classes_beyond_int32_is_refused(npuforge):
    model = ModelBuilder()
    inputs = [model.tensor("x", shape, np.float32) for shape in ([1, 2, 4], [1, 2, 1], [2, 4])]
    outputs = [model.tensor("y", [], np.float32) for _ in range(4)]
    names = ["max_detections", "max_classes_per_detection", "nms_score_threshold"]
    names += ["nms_iou_threshold", "y_scale", "x_scale", "h_scale", "w_scale"]
    options = flexbuffers.Dumps(dict.fromkeys(names, 1) | {"num_classes": 2**32 + 1})
    model.custom_operator("TFLite_Detection_PostProcess", inputs, outputs, options)
    path = npuforge.write("boxes.tflite", model.finish(inputs, outputs))
    assert "do not match 2147483647 classes" in npuforge.refusal("compile", path)
