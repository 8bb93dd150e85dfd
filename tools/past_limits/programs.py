"""Compiled programs, ours and the vendors', and models that would become too large a one."""

import ctypes
import struct
from collections.abc import Callable, Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tools.flat_files import Table, flatbuffer, int32s
from tools.past_limits import models
from tools.past_limits.trial import Attempt, Case, Refusal, Trial, of_file
from tools.tflite_builder import ModelBuilder

NOTHING = int32s()
TENSORS, INPUTS, BUFFERS, STEPS = 1, 2, 4, 6  # fields of a .npuf's Program
JOB = {0: np.uint8(2), 1: {1: NOTHING, 2: NOTHING}, 2: NOTHING}


def npuf(lists: Callable[[int], Table]) -> Attempt:
    def make(count: int) -> bytes:
        payload = flatbuffer({0: "a311d", **dict.fromkeys(range(1, 8), NOTHING), **lists(count)})
        xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
        xxh3.restype = ctypes.c_uint64
        checksum = xxh3(payload, ctypes.c_size_t(len(payload)))
        return b"NPUF\r\n\x1a\n" + struct.pack("<I4xQQ", 1, len(payload), checksum) + payload

    return of_file("program.npuf", make)


def npuf_tensor(shape: Sequence[int]) -> Table:
    return {0: "x", 1: "int8", 2: int32s(*shape), 3: NOTHING, 4: NOTHING, 6: NOTHING}


def shared_weights(size: int) -> bytes:
    """Each addition has a constant of its own, and those all lie in one buffer of 1 MiB."""
    count = (size >> 20) + 1
    image: Table = {0: int32s(1 << 18)}
    tensors = [image] + [{**image, 2: np.uint32(1)}, image] * count
    additions: list[Table] = [
        {1: int32s(2 * i, 2 * i + 1), 2: int32s(2 * i + 2)} for i in range(count)
    ]
    return models.flat_tflite(schema.BuiltinOperator.ADD, tensors, additions, 1 << 20)


def vivante_jobs(count: int) -> bytes:
    """A maximum takes a job for each pixel of its window's side, less one."""
    side = 13
    pools = count // (side - 1) + 1
    image = {0: int32s(1, 16, 16, 4), 1: np.int8(3), 4: {2: np.ones(1, np.float32)}}
    window = dict(enumerate([np.int8(0), *int32s(1, 1, side, side)]))
    options = {3: np.uint8(schema.BuiltinOptions.Pool2DOptions), 4: window}
    operators: list[Table] = [{1: int32s(i), 2: int32s(i + 1), **options} for i in range(pools)]
    return models.flat_tflite(schema.BuiltinOperator.MAX_POOL_2D, [image] * (pools + 1), operators)


def rockchip_tasks(count: int) -> bytes:
    """Each image of a batch takes a task."""
    model = ModelBuilder()
    x, y = (model.tensor(name, [count, 3, 3, 16], np.int8, scale=1) for name in "xy")
    weights = model.constant("weights", np.ones((16, 3, 3, 16), np.int8), scale=0.01)
    model.operator("CONV_2D", [x, weights, -1], [y], "Conv2DOptions", strideH=1, strideW=1)
    return model.finish([x], [y])


def rknn(model: Callable[[int], Table]) -> Attempt:
    def make(count: int) -> bytes:
        payload = flatbuffer({8: "rk3588", **model(count)}, b"RKNN")
        return b"RKNN" + struct.pack("<4xQQ40x", 6, len(payload)) + payload

    return of_file("program.rknn", make)


def nb(offset: int) -> Attempt:
    """A header that is empty but for the word at `offset`."""

    def make(count: int) -> bytes:
        header = bytearray((b"VPMN" + struct.pack("<I", 0x1000C)).ljust(1024, b"\0"))
        struct.pack_into("<I", header, offset, count)
        return bytes(header)

    return of_file("network.nb", make)


def xclbin_sections(count: int) -> bytes:
    return b"xclbin2".ljust(0x1C0, b"\0") + struct.pack("<I4x", count)


def side_json_bytes(trial: Trial, size: int) -> Refusal:
    return trial.refuse("inspect", trial.write("side.json", b"{", size))


MEMORY = "Memory of a program"
ENTRIES = "Its tensors, buffers, steps or operators"
JOBS = "Jobs for an NPU"

CASES = [
    Case(models.RANK, ".npuf", npuf(lambda n: {TENSORS: [npuf_tensor([1] * n)]})),
    Case(models.ELEMENTS, ".npuf", npuf(lambda n: {TENSORS: [npuf_tensor([n])]})),
    Case(models.PORTS, ".npuf", npuf(lambda n: {INPUTS: np.zeros(n, np.uint32)})),
    Case(models.OPERATORS, ".rknn", rknn(lambda n: {2: [{1: [{}] * n}]})),
    Case(models.OPERATORS, ".nb", nb(76)),
    Case(models.PORTS, ".nb", nb(84)),
    Case(MEMORY, ".npuf", npuf(lambda n: {BUFFERS: [{0: "x", 2: np.uint64(n), 3: NOTHING}]})),
    Case(MEMORY, "TFLite", models.tflite(lambda n: models.tflite_of([n // 8 + 1]))),
    Case(ENTRIES, ".npuf", npuf(lambda n: {STEPS: [JOB] * n})),
    Case(
        "Weights and commands in a `.npuf` file",
        "TFLite",
        of_file("model.tflite", shared_weights, "compile", "-o", "program.npuf"),
    ),
    Case(JOBS, ".npuf", npuf(lambda n: {STEPS: [JOB] * n})),
    Case(JOBS, ".nb", nb(80)),
    Case(JOBS, "a311d", of_file("model.tflite", vivante_jobs, "compile", "--target", "a311d")),
    Case(
        "Tasks in all jobs for the RK3588",
        "TFLite",
        of_file("model.tflite", rockchip_tasks, "compile", "--target", "rk3588"),
    ),
    Case("Batch of a `.rknn` file", ".rknn", rknn(lambda n: {14: str(n)})),
    Case("Each memory pool of a `.nb` file", ".nb", nb(0x15C)),
    Case("Sections of an xclbin", "xclbin", of_file("app.xclbin", xclbin_sections)),
    Case("Words of a sequence", ".seq", of_file("app.seq", lambda n: b"00000011\n" * n)),
    Case("A side JSON", "JSON", side_json_bytes),
    Case("Nesting of a side JSON", "JSON", of_file("side.json", lambda n: b"[" * n + b"]" * n)),
]
