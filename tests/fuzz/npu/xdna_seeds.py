"""XDNA applications from our builder, and in the forms that only other tools write."""

import json
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from npuforge.dataflow import AppRunner, MTConcat, MTPassThrough, MTSplit, library
from tests.xdna_builder.applications import builder_of

SEQ_HEADER_WORDS = 17
PARAMETER_TYPES = ["float", "bfloat16", "float16", "int8_t", "uint16_t", "bool", "double"]


def pack(words):
    return struct.pack(f"{len(words)}I", *words)


@dataclass
class Application:
    xclbin: bytes
    seq: bytes
    json: bytes
    patched_words: list  # of the .seq, with the parameters' values

    def section(self, kind):
        (count,) = struct.unpack_from("I", self.xclbin, 0x1C0)
        for found, offset, size in struct.iter_unpack("I20xQQ", self.xclbin[0x1C8:][: 40 * count]):
            if found == kind:
                return self.xclbin[offset : offset + size]
        return b""

    def binding(self):
        return self.section(16)

    def pdi(self):
        partition = self.section(32)
        return partition[partition.index(pack([0xDD, 0x11223344])) :]

    def cdo(self):
        start = self.xclbin.index(b"\4\0\0\0CDO\0")
        (length,) = struct.unpack_from("I", self.xclbin, start + 12)
        return self.xclbin[start:][: 20 + 4 * length]

    def words(self):
        return [int(word, 16) for word in self.seq.split()]


def transaction(seq, compact):
    """What a .seq does, and one of each command that it lacks, as version 1.0 or 0.1."""

    def at(opcode, address, *operands):
        if compact:
            return [opcode, address, *operands]
        return [opcode, 0, address, 0, *operands, 4 * (5 + len(operands))]

    lock = 0x14000
    commands, rest = [[5], at(3, lock, 1, 3), at(4, lock, 1, 1)], seq[SEQ_HEADER_WORDS:]
    while rest:
        first, length = rest[0], {2: 3, 3: 2, 6: 10}[rest[0] >> 24]
        if length == 3:
            commands.append(at(0, (first >> 8 & 31) << 20 | rest[1], rest[2]))
        elif length == 2:
            commands.append([0x80, 16, first & 0xFFFFFF, rest[1]])
        else:
            address, argument, offset = 0x1D000 + 32 * (first & 15), first >> 4 & 15, rest[3]
            commands += [
                [1, address, 44, *rest[2:10]] if compact else [1, 0, address, 48, *rest[2:10]],
                [0x81, 24, address + 4, argument, offset, 0]
                if compact
                else [0x81, 48, 0, 0, 0, 0, address + 4, 0, argument, 0, offset, 0],
            ]
        rest = rest[length:]
    body = [word for command in commands for word in command]
    return [0x06030001 if compact else 0x06030100, 0x104, len(commands), 16 + 4 * len(body), *body]


def packet_stream():
    """The CDO's commands and the .seq of a packet from the host, with a command of every kind."""
    enabled, packets, memory = 1 << 31, 1 << 30, 1 << 20
    writes = {
        0x1F000: 1 << 10,  # the shim's multiplexer, its slave south3 and its master north0
        0x3F114: enabled,
        0x3F030: enabled | 5,
        memory + 0xB011C: enabled | packets,  # slave south0, its slot for id 2, master dma0
        memory + 0xB0270: 2 << 24 | 31 << 16 | 1 << 8 | 1,
        memory + 0xB0000: enabled | packets | 1 << 3 | 1,
        memory + 0xA0000: 5,  # a descriptor that follows itself, and its task
        memory + 0xA0004: 0x20000 | 1 << 19,
        memory + 0xA001C: 1 << 31,
        memory + 0xA0604: 0,
    }
    cdo = [word for address, value in writes.items() for word in (0x20103, address, value)]
    cdo += [0x4010C, 0, memory, 100, 7, 0x40106, 0, memory, 15, 7, 0x111, 0x10104, 1, 0x100]
    descriptor = [4, 0, 1 << 30 | 2 << 19, 0, 0, 0, 0, 1 << 25]
    seq = [1, 0x06000100, 0, *descriptor, 0x02000000, 0x1D214, 1 << 31, 0x03000001, 0x00010100]
    return pack(cdo), pack(seq)


def build(callgraph, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        xclbin = Path(builder_of(callgraph).build(*arguments, folder=folder))
        side = json.loads(xclbin.with_suffix(".json").read_text())
        return Application(
            xclbin.read_bytes(),
            xclbin.with_suffix(".seq").read_bytes(),
            json.dumps(side, separators=(",", ":")).encode(),
            list(AppRunner(xclbin).sequence),
        )


def graphs():
    """Applications by name, for each way of moving data."""
    stage, add = MTPassThrough(), library.PlusN()

    def plus(x, n):
        return library.PlusN(x, x.nbytes, n)

    def columns(x, out):
        for row, line in enumerate(x.view(np.uint32).T):
            out[row] = stage(line)

    def rows(x, out):
        for row in range(len(x)):
            out[row] = add(x[row], x[row].nbytes, 1)

    def broadcast(x):
        shared = MTPassThrough(x)
        return MTConcat([plus(shared, n) for n in (1, 2)])

    image = np.zeros((4, 16), np.uint8)
    return {
        "chain": build(lambda x: plus(plus(x, 1), 2), image),
        "split": build(lambda x: MTConcat(map(plus, MTSplit(x, 2), range(2))), image),
        "broadcast": build(broadcast, image),
        "columns": build(columns, image, np.zeros((4, 4), np.uint32)),
        "rows": build(rows, image, image.copy()),
    }


def kernels():
    """An application for each loop of the kernel library: its inputs and its parameters."""
    calls = {
        "bitwiseOr": (2, [64]),
        "in_range": (1, [64, 3, 99]),
        "threshold_grayscale": (1, [64, 9, 255, 2]),
        "prebuilt_threshold_rgba": (1, [64, *range(8), 1]),
        "inverse": (1, [64]),
        "rgba_rtp_thresh": (1, [64, 1, 2, 3]),
        "gray2rgba": (1, [64]),
        "rgba2gray": (1, [64]),
        "rgba2hue": (1, [64]),
        "rgba2hue_scalar": (1, [16]),
        "median": (1, [64]),
        "addWeighted": (2, [64, 8192, -4096, 3]),
        "filter2d_720p": (1, range(0, 9000, 1000)),
    }

    def application(name, inputs, parameters):
        kernel, line = library.kernel(name), 1280 if name.startswith("filter") else 64
        callgraph = {1: lambda a: kernel(a, *parameters), 2: lambda a, b: kernel(a, b, *parameters)}
        return build(callgraph[inputs], *np.zeros((inputs, line), np.uint8))

    return {name: application(name, *call) for name, call in calls.items()}
