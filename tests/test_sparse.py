"""Pruned weights, which a file keeps without their zeros, give LiteRT's results."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.litert import reference_output
from tests.program import assert_identical
from tools.tflite_builder import ModelBuilder

INDEX_TYPES = ["Int32Vector", "Uint16Vector", "Uint8Vector"]


def dense_level(size):
    level = schema.DimensionMetadataT()
    level.denseSize = size
    return level


def compressed_level(segments, indices, kind="Int32Vector"):
    level = schema.DimensionMetadataT()
    level.format = schema.DimensionType.SPARSE_CSR
    level.arraySegmentsType = level.arrayIndicesType = getattr(schema.SparseIndexVector, kind)
    level.arraySegments, level.arrayIndices = (getattr(schema, f"{kind}T")() for _ in range(2))
    level.arraySegments.values, level.arrayIndices.values = list(segments), list(indices)
    return level


def adding(shape, values, order, levels, blocked_axes=None):
    """A model that adds a sparse tensor to its input."""
    sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.dimMetadata, sparsity.blockMap = order, levels, blocked_axes
    model = ModelBuilder()
    source, whole, result = (model.tensor(name, shape, np.float32) for name in ("x", "whole", "y"))
    pruned = model.sparse_constant("pruned", shape, np.float32(values), sparsity)
    model.operator("DENSIFY", [pruned], [whole])
    model.operator("ADD", [source, whole], [result], "AddOptions")
    return model.finish([source], [result])


@pytest.mark.parametrize("seed", range(12))
def test_sparse_tensors_equal_litert(npuforge, seed):
    random = np.random.default_rng(seed)
    extents = random.integers(2, 5, 2 + seed % 3)
    rank = len(extents)
    sides = {axis: int(random.integers(2, 4)) for axis in range(rank) if random.random() < 0.4}
    order = [*random.permutation(rank), *range(rank, rank + len(sides))]
    levels, nodes = [], 1
    for depth, extent in enumerate([*extents[order[:rank]], *sides.values()]):
        if depth == rank - 1 or (depth < rank and random.random() < 0.4):
            kept = random.random([nodes, extent]) < 0.6
            kept[0, -1] = True
            segments = [0, *np.cumsum(kept.sum(axis=1))]
            levels.append(compressed_level(segments, np.nonzero(kept)[1], INDEX_TYPES[seed // 4]))
            nodes = segments[-1]
        else:
            levels.append(dense_level(extent))
            nodes *= extent
    shape = [extent * sides.get(axis, 1) for axis, extent in enumerate(extents)]
    model = adding(shape, random.normal(size=nodes), order, levels, list(sides) or None)
    x = np.float32(random.normal(size=shape))
    actual = npuforge.output(npuforge.write("pruned.tflite", model), npuforge.write("x.npy", x))
    assert_identical(actual, reference_output(model, x))


def rows(segments, indices):
    return [dense_level(2), compressed_level(segments, indices)]


FITTING = rows([0, 1, 2], [3, 0])
DAMAGED = {
    "levels": ([2, 4], [1, 2], [0, 0], FITTING),
    "blocks": ([2, 4], [1, 2], [0, 1, 2], [*FITTING, dense_level(3)], [1]),
    "segments": ([2, 4], [1, 2], [0, 1], rows([0, 2], [3, 0])),
    "indices": ([2, 4], [1, 2], [0, 1], rows([0, 1, 2], [3, -1])),
    "values": ([2, 4], [1], [0, 1], FITTING),
    "tensors take more than 256 MiB": ([2, 1 << 26], [1, 2], [0, 1], FITTING),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damaged_sparse_tensors_are_refused(npuforge, cause):
    path = npuforge.write("pruned.tflite", adding(*DAMAGED[cause]))
    assert f"sparse {cause}" in npuforge.refusal("inspect", path)
