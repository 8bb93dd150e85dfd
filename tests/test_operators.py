"""Random small models give the bytes of LiteRT's reference kernels.

NPUFORGE_SEEDS=1000 makes a longer search of it.
"""

import numpy as np
import pytest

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


def test_a_reshape_to_a_scalar_has_an_empty_shape_operand(npuforge):
    model = ModelBuilder()
    source = model.tensor("x", [1, 1], np.uint8, scale=1.0)
    result = model.tensor("y", [], np.uint8, scale=1.0)
    model.operator("RESHAPE", [source, model.constant("shape", np.int32([]))], [result])
    path = npuforge.write("scalar.tflite", model.finish([source], [result]))
    assert_identical(npuforge.output(path, npuforge.write("x.bin", b"\x07")), np.uint8(7))
