"""Small .rknn files with every table that the reader follows."""

import numpy as np

from tests.rknn_writer import (
    ACTIVATION,
    HOST_CONSTANT,
    INPUT,
    NPU_CONSTANT,
    OUTPUT,
    Scalar,
    Writer,
    ints,
    transformer,
)
from tests.test_rknn_files import HOST_NODES, OTHER

IMAGE = [1, 8, 1, 4]
TYPED_OPTIONS = {
    "AveragePool": (5, {3: ints([3, 1]), 4: ints([0] * 4), 5: ints([1, 2])}),
    "Concat": (19, {0: Scalar("Int32", 2)}),
    "Transpose": (25, {0: ints([0, 2, 3, 1])}),
    "ReduceMean": (34, {0: ints([-1, 1])}),
    "ArgMax": (51, {0: Scalar("Int32", 1)}),
    "exSoftmax13": (61, {0: Scalar("Int32", -1)}),
}


def host_node(kind, typed=False):
    options, function = HOST_NODES.get(kind, ({"alpha": 0.5, "sizes": [1, 2]}, np.negative))
    shape = [2, 5, 3, 7]
    expected = function(np.ones(shape, np.float32))
    writer = Writer()
    source = writer.tensor(INPUT, "int8", shape, shape, quantization=(1 / 16, 3))
    other = writer.tensor(HOST_CONSTANT, "float32", OTHER.shape, data=OTHER.tobytes())
    result = writer.tensor(OUTPUT, expected.dtype, expected.shape)
    writer.node(kind, [source, source if kind == "Concat" else other], [result], **options)
    if kind == "ReduceMean":
        writer.nodes[0][4] = ints([source])
    if typed:
        code, table = TYPED_OPTIONS[kind]
        del writer.nodes[0][9]
        writer.nodes[0] |= {7: Scalar("Uint8", code), 8: table}
    return writer.finish([source], [result])


def between_npu_nodes(batch_size):
    writer = Writer(batch_size=batch_size)
    kinds = [INPUT, ACTIVATION, ACTIVATION, OUTPUT]
    a, b, c, d = (writer.tensor(kind, "float16", IMAGE, IMAGE) for kind in kinds)
    writer.node("InputOperator", [], [a])
    writer.copy("Copy", a, b, 8, 4)
    writer.node("Sigmoid", [b], [c])
    writer.copy("Copy", c, d, 8, 4)
    return writer.finish([a], [d])


def packed_input():
    """Three channels in padded rows, normalised, and a task that writes to a constant."""
    writer = Writer()
    source = writer.tensor(INPUT, "float16", [1, 3, 2, 6], IMAGE)
    writer.tensors[source] |= {3: ints([1, 1, 2, 6, 3]), 12: Scalar("Uint32", 96)}
    scratch = writer.tensor(NPU_CONSTANT, "float16", IMAGE, IMAGE, bytes(64))
    writer.tensors[scratch][1] = Scalar("Uint8", 65)
    result = writer.tensor(OUTPUT, "float16", IMAGE, IMAGE)
    writer.copy("Copy", source, scratch, 8, 4)
    writer.copy("Conv", scratch, result, 8, 4)
    site = Scalar("Site", (0, 3))
    writer.graph = {
        4: [{0: np.float32([1, 2, 3]), 1: np.float32([2]), 2: ints([0, 1, 2])}],
        8: [{0: "t1", 1: [{0: site, 3: site, 4: site}]}],
    }
    return writer.finish([source], [result])


def for_every_core_count():
    writer = Writer()
    source, result = (writer.tensor(kind, "float16", IMAGE, IMAGE) for kind in (INPUT, OUTPUT))
    writer.copy("Copy", source, result, 8, 4)
    writer.tasks *= 6
    writer.nodes[0][10] = np.uint32([1] * 6)
    writer.graph = {10: np.uint32([0, 0, 0, 1, 6])}
    return writer.finish([source], [result])


def rknn_files():
    """By name. Each ends with the byte that chooses the fuzzer's options."""
    values = np.ones([1, 8, 4], np.float16)
    files = {kind: host_node(kind) for kind in [*HOST_NODES, "Custom"]}
    files |= {f"typed {kind}": host_node(kind, typed=True) for kind in TYPED_OPTIONS}
    files |= {f"batch {size}": between_npu_nodes(size) for size in (1, 3)}
    files |= {
        end: transformer("exNorm", end, values) for end in ("skipped reshape", "host reshape")
    }
    files["packed"] = packed_input()
    cores = {f"cores {mask}": for_every_core_count() + bytes([mask]) for mask in (3, 7 | 8 | 16)}
    return {name: file + b"\0" for name, file in files.items()} | cores
