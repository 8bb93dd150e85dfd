"""Small models as our compilers lower them, taken apart into buffers and relocations."""

import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path

from flatbuffers.table import Table

import npuforge
from tests import random_graphs
from tests.seeded_graph import Graph

# Larger ones would slow the fuzzers, and spread their mutations thin.
MOST_STORED_BYTES = 10_000
MOST_BUFFER_BYTES = 0x7FFF


@dataclass
class Buffer:
    name: str
    on_device: bool
    size: int
    contents: bytes


@dataclass
class Relocation:
    site_buffer: int
    site: int
    target_buffer: int
    target: int
    address_shift: int
    low_bit: int
    bits: int


@dataclass
class Compiled:
    buffers: list
    relocations: list

    @classmethod
    def of(cls, npuf):
        """By the field numbers of npuf.fbs."""
        payload = npuf[32:]

        def table_at(position):
            return Table(payload, position + int.from_bytes(payload[position:][:4], "little"))

        def vector(table, field, size):
            slot = table.Offset(4 + 2 * field)
            start = table.Vector(slot)
            return range(start, start + table.VectorLen(slot) * size, size)

        def data(table, field):
            positions = vector(table, field, 1)
            return payload[positions.start : positions.stop]

        def scalar(table, field, code):
            slot = table.Offset(4 + 2 * field)
            return struct.unpack_from(code, payload, table.Pos + slot)[0] if slot else 0

        root = table_at(0)
        return cls(
            [
                Buffer(data(t, 0).decode(), scalar(t, 1, "?"), scalar(t, 2, "Q"), data(t, 3))
                for t in map(table_at, vector(root, 4, 4))
            ],
            [Relocation(*struct.unpack_from("IQIQBBB", payload, at)) for at in vector(root, 5, 40)],
        )

    def is_small(self):
        return sum(len(buffer.contents) for buffer in self.buffers) <= MOST_STORED_BYTES and all(
            buffer.size <= MOST_BUFFER_BYTES for buffer in self.buffers
        )

    def streams(self):
        """The indexes of the command streams."""
        sites = {relocation.site_buffer for relocation in self.relocations}
        return [index for index in sorted(sites) if not self.buffers[index].on_device]

    def as_parts(self):
        """For `try_streams`, with the addresses that a simulator hands out."""
        addresses, free = {}, 0x10000000
        for index, buffer in enumerate(self.buffers):
            if buffer.on_device:
                addresses[index] = free
                free += buffer.size + -buffer.size % 4096 + 4096
        contents = [bytearray(buffer.contents) for buffer in self.buffers]
        for r in self.relocations:
            (word,) = struct.unpack_from("I", contents[r.site_buffer], r.site)
            value = (addresses[r.target_buffer] + r.target) >> r.address_shift
            word = word & ~(2**r.bits - 1 << r.low_bit) | value << r.low_bit
            struct.pack_into("I", contents[r.site_buffer], r.site, word)
        return [
            struct.pack("H", self.buffers[index].size | (0 if contents[index] else 0x8000))
            + contents[index]
            for index in addresses
        ] + [bytes(2) + contents[index] for index in self.streams()]


def square_maximum(g, operator):
    """Few of the random poolings have a window that Vivante's TP jobs take."""
    side, stride = g.pick((2, 2), (3, 1), (3, 2))
    window = {"filterHeight": side, "filterWidth": side, "strideH": stride, "strideW": stride}
    return g.move(operator, [1, 6, 6, 3], [], "Pool2DOptions", padding="SAME", **window)


KINDS = random_graphs.KINDS | {
    f"square maximum-{dtype}": lambda seed, dtype=dtype: Graph(seed, dtype).build(
        square_maximum, "MAX_POOL_2D"
    )
    for dtype in ["uint8", "int8"]
}


def compiled_models(target, operators, dtypes, each):
    """Yields a name and a Compiled for up to `each` small models of every operator and type."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.tflite"
        for kind in (f"{operator}-{dtype}" for operator in operators for dtype in dtypes):
            found = 0
            for seed in range(4 * each if kind in KINDS else 0):
                path.write_bytes(KINDS[kind](seed).model)
                cores = 1 + seed % 3 if target == "rk3588" else 1
                compiled = Compiled.of(npuforge.compile(path, target, cores=cores).to_bytes())
                if compiled.streams() and compiled.is_small():
                    yield f"{target}-{kind}-{seed}", compiled
                    found += 1
                if found == each:
                    break
