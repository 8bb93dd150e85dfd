"""The first inputs of the fuzzers of models and their side files.

Builders are imported where they are used, since every fuzzer's run imports this file.
"""

import io
import itertools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.program import LABELS, ROOT

# libFuzzer makes no input longer than its longest seed, and is slow on long ones.
MOST_BYTES = 12_000
FLOAT_FUNCTIONS = "SIGMOID TANH ERF CEIL FLOOR EXP LOG RECIPROCAL RSQRT COS SIN ABS"


def save(folder, files):
    for number, contents in enumerate(files):
        if len(contents) <= MOST_BYTES:
            (folder / str(number)).write_bytes(contents)


def tflite_models():
    from tests import random_graphs, random_layers, test_operators, test_sparse

    for seed, make in enumerate(random_graphs.KINDS.values()):
        yield make(seed).model
    for seed, (make, dtype) in itertools.product(range(3), random_layers.KINDS):
        yield make(random_layers.Layer(seed, dtype)).model
    yield test_operators.upsampling("SAME", [1, 8, 15, 2], as_mediapipe=True)
    yield test_sparse.adding([2, 4], [1, 2], [0, 1], test_sparse.FITTING)
    levels = [*test_sparse.rows([0, 1, 2], [1, 0]), test_sparse.dense_level(2)]
    yield test_sparse.adding([2, 4], [1, 2, 3, 4], [0, 1, 2], levels, [1])


def onnx_models():
    from tests.fuzz.models.onnx_seeds import models

    return (model.SerializeToString() for model in models())


def old_tosa_graphs():
    from tests.tosa_files.graphs import STAMPS, OldGraph
    from tests.tosa_files.test_old_operators import CASES

    for version, build in itertools.product(STAMPS, CASES):
        build(graph := OldGraph(version))
        yield graph.file()

    def single(op, kinds, result, *table, shapes=([2, 3],) * 4):
        graph = OldGraph("0.80")
        inputs = [graph.input(kind, shape) for kind, shape in zip(kinds, shapes, strict=False)]
        graph.output(graph.apply(op, inputs, result, shapes[-1], *table))
        return graph.file()

    for op in FLOAT_FUNCTIONS.split():
        yield single(op, ["FP32"], "FP32")
    for op in ("ADD", "SUB", "INTDIV", "BITWISE_AND", "BITWISE_XOR", "LOGICAL_LEFT_SHIFT"):
        yield single(op, ["INT32"] * 2, "INT32")
    yield single("CLZ", ["INT32"], "INT32")
    yield single("POW", ["FP16"] * 2, "FP16")
    yield single("EQUAL", ["BF16"] * 2, "BOOL")
    yield single("SELECT", ["BOOL", "INT16", "INT16"], "INT16")
    yield single("CAST", ["FP32"], "FP8E4M3")
    yield single("CLAMP", ["INT8"], "INT8", "Clamp", -5, 9)
    yield single("PAD", ["INT8"], "INT8", "Pad", [1, 0, 0, 2], 7, shapes=[[2, 3], [3, 5]])
    yield single("CUSTOM", ["FP32"], "FP32", "Custom", "name", "domain", b"options")
    rows, indices, picked = [2, 5, 3], [2, 1], [2, 1, 3]
    yield single("GATHER", ["INT8", "INT32"], "INT8", shapes=[rows, indices, picked])
    yield single("SCATTER", ["FP32", "INT32", "FP32"], "FP32", shapes=[rows, indices, picked, rows])

    graph = OldGraph("0.100")
    total = graph.tensor("INT32", [2], bytes(8), variable=True)
    result = graph.apply("ADD", [total, graph.input("INT32", [2])], "INT32", [2])
    graph.operator("IDENTITY", [result], [total])
    graph.output(result)
    yield graph.file()


def converted(models):
    """As TOSA 1.0, those that it can express."""
    program = os.environ.get("NPUFORGE_BIN", ROOT / "build/release/bin/npuforge")
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder) / "model", Path(folder) / "model.tosa"
        for model in models:
            source.write_bytes(model)
            words = [program, "convert", source, "-o", result]
            if subprocess.run(words, capture_output=True).returncode == 0:
                yield result.read_bytes()


def tosa_graphs():
    from tests.random_layers import KINDS, Layer

    old = list(old_tosa_graphs())
    layers = [make(Layer(0, dtype)).model for make, dtype in KINDS]
    return [*old, *converted([*old, *layers])]


def programs():
    """Each model for one of the hosts, and for one of the NPUs if that takes some of it."""
    import npuforge

    hosts, npus = npuforge.targets()[:2], npuforge.targets()[2:]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        (Path(folder) / "weights.bin").write_bytes(bytes(256))
        for number, contents in enumerate([*tflite_models(), *onnx_models(), *old_tosa_graphs()]):
            path.write_bytes(contents)
            try:
                model = npuforge.load(path)
            except npuforge.InputError:  # it has open dimensions
                continue
            yield npuforge.compile(model, hosts[number % len(hosts)]).to_bytes()
            program = npuforge.compile(model, npus[number % len(npus)])
            if program.npu_mac_share > 0:
                yield program.to_bytes()
    yield (ROOT / "tests/data/copy_rk3588_v1.npuf").read_bytes()


def arrays_and_labels():
    types = ["?", "u1", "<i2", ">i4", "<f2", ">f8", "V2"]
    for number, (dtype, shape) in enumerate(itertools.product(types, [(), (5,), (2, 3, 4)])):
        array = np.zeros(shape, dtype, order="CF"[number % 2])
        np.lib.format.write_array(file := io.BytesIO(), array, version=(1 + number % 3, 0))
        yield file.getvalue()
    yield LABELS.read_bytes()
    yield b"\xef\xbb\xbf0 background\r\n1: cat\r\n\r\n7, dog\r\n"


SEEDS = {
    "tflite": lambda folder: save(folder, tflite_models()),
    "onnx": lambda folder: save(folder, onnx_models()),
    "tosa": lambda folder: save(folder, tosa_graphs()),
    "npuf": lambda folder: save(folder, programs()),
    "npy": lambda folder: save(folder, arrays_and_labels()),
}
