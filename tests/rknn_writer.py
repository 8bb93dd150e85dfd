"""Writes small .rknn files, from the format's field numbers and not from our reader's schema."""

import struct
from dataclasses import dataclass, field

import flatbuffers
import numpy as np

INPUT, OUTPUT, ACTIVATION, NPU_CONSTANT, HOST_CONSTANT, COMMANDS, TASKS = 1, 2, 3, 4, 5, 9, 10
PLAIN, BLOCKED = 0, 64
ONNX_TYPES = {"float32": 1, "int8": 3, "int32": 6, "int64": 7, "float16": 10}
TARGETS = {0x4: 0x1001, 0x5: 0x2001}


def blocked(array):
    """NCHW to the NPU's [N, C1, H * W, C2], with surfaces rounded up to four atoms."""
    images, channels, rows, columns = array.shape
    atom, pixels = 16 // array.itemsize, rows * columns
    padding = [(0, 0), (0, -channels % atom), (0, -pixels % 4 if pixels > 1 else 0)]
    padded = np.pad(array.reshape(images, channels, pixels), padding)
    return padded.reshape(images, -1, atom, padded.shape[2]).transpose(0, 1, 3, 2).copy()


def bson(options):
    def document(elements):
        return struct.pack("<i", len(elements) + 5) + elements + b"\0"

    def element(name, value):
        name = name.encode() + b"\0"
        if isinstance(value, dict):
            return b"\x03" + name + document(b"".join(element(*item) for item in value.items()))
        if isinstance(value, list):
            items = b"".join(element(str(i), item) for i, item in enumerate(value))
            return b"\x04" + name + document(items)
        if isinstance(value, float):
            return b"\x01" + name + struct.pack("<d", value)
        return b"\x10" + name + struct.pack("<i", value)

    return document(b"".join(element(name, {"value": value}) for name, value in options.items()))


@dataclass
class Scalar:
    kind: str
    value: int | tuple


@dataclass
class Shared:
    """Written once, however often it is listed."""

    value: dict
    offset: int = 0


def serialize(builder, value):
    """A dict is a table by field number, a list a vector of tables, an array a vector."""
    if isinstance(value, Shared):
        value.offset = value.offset or serialize(builder, value.value)
        return value.offset
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return builder.CreateNumpyVector(value)
    if isinstance(value, np.ndarray):  # of structs of two uint32
        builder.StartVector(8, len(value), 4)
        for word in value.ravel()[::-1]:
            builder.PrependUint32(int(word))
        return builder.EndVector()
    if isinstance(value, list):
        tables = [serialize(builder, item) for item in value]
        builder.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            builder.PrependUOffsetTRelative(table)
        return builder.EndVector()
    children = {
        slot: serialize(builder, item)
        for slot, item in value.items()
        if not isinstance(item, Scalar)
    }
    builder.StartObject(max(value, default=0) + 1)
    for slot, item in value.items():
        if slot in children:
            builder.PrependUOffsetTRelativeSlot(slot, children[slot], 0)
        elif item.kind == "Site":  # a struct of two uint32
            builder.PrependUint32(item.value[1])
            builder.PrependUint32(item.value[0])
            builder.Slot(slot)
        else:
            getattr(builder, f"Prepend{item.kind}Slot")(slot, item.value, 0)
    return builder.EndObject()


def ints(values):
    return np.array(values, np.int32)


@dataclass
class Writer:
    chip: str = "rk3588"
    tensors: list = field(default_factory=lambda: [{}])
    nodes: list = field(default_factory=list)
    blobs: list = field(default_factory=lambda: [b""])
    commands: list = field(default_factory=list)
    tasks: list = field(default_factory=list)
    relocations: list = field(default_factory=list)  # (tensor, offset, command)
    arena: int = 0
    batch_size: int = 0
    graph: dict = field(default_factory=dict)  # more of its fields, by number

    def tensor(self, kind, dtype, shape, stored=None, data=None, quantization=None, alias=None):
        """`stored` is the NCHW shape whose NC1HWC2 form the tensor has; without it, it is dense."""
        dtype = np.dtype(dtype)
        size, stored_shape = int(np.prod(shape)) * dtype.itemsize, shape
        if stored:
            form = blocked(np.zeros(stored, dtype))
            size, stored_shape = form.nbytes, [*form.shape[:2], *stored[2:], form.shape[3]]
        tensor = {
            0: Scalar("Uint8", ONNX_TYPES[dtype.name]),
            1: Scalar("Uint8", BLOCKED if stored else PLAIN),
            2: Scalar("Uint8", kind),
            3: ints(stored_shape),
            4: ints(shape),
            5: f"t{len(self.tensors)}",
            12: Scalar("Uint32", size),
        }
        if quantization:
            tensor |= {10: np.float32(quantization[:1]), 11: ints(quantization[1:])}
        if data is not None:
            tensor[18] = Scalar("Uint32", len(self.blobs))
            self.blobs.append(bytes(data))
        else:
            tensor[13] = self.tensors[alias][13] if alias else Scalar("Uint32", self.arena)
            self.arena += -(-size // 64) * 64
        self.tensors.append(tensor)
        return len(self.tensors) - 1

    def node(self, kind, inputs, outputs, on_npu=False, tasks=0, **options):
        self.nodes.append(
            {
                1: kind,
                2: f"{kind}:{len(self.nodes)}",
                3: Scalar("Uint8", 2 if on_npu else 0),
                4: ints(inputs),
                5: ints(outputs),
                9: np.frombuffer(bson(options), np.uint8),
                10: np.uint32([tasks, 0, 0, 0, 0, 0]),
            }
        )

    def copy(self, kind, source, target, channels, columns):
        """An NPU node whose one task copies an FP16 tensor of one row. `columns` divides by 4."""
        last, pitch = channels - 1, 16 * columns
        registers = dict.fromkeys([*range(0x400C, 0x4018, 4), *range(0x4030, 0x4090, 4)], 0) | {
            0x4004: 0xE, 0x400C: 0x1E5, 0x4010: 0x48000002, 0x4020: 0, 0x4024: pitch,
            0x4030: columns - 1, 0x403C: last << 16 | last, 0x4040: 0x53, 0x4050: 2, 0x4058: last,
            0x405C: columns - 1, 0x4060: 0x53, 0x4070: 0x383, 0x4078: 1, 0x4084: 0x10001,
            0x40C0: pitch, 0x5004: 0xE, 0x500C: columns - 1, 0x5010: 0, 0x5014: last, 0x5018: 0,
            0x501C: 0, 0x5028: 0, 0x5034: 1, 0x5044: 0x17849, 0x5048: 0, 0x504C: 0,
        }  # fmt: skip
        del registers[0x408C]
        start = len(self.commands)
        if self.tasks:
            self.link(len(self.tasks) - 1, start, len(registers))
        for offset, value in sorted(registers.items()):
            if offset in (0x4020, 0x5018):
                self.relocations.append(
                    (target if offset == 0x4020 else source, 0, len(self.commands))
                )
            self.commands.append(TARGETS[offset >> 12] << 48 | value << 16 | offset)
        self.commands += [0, 0x0101 << 48 | 0x14, 0x0041 << 48, 0x0081 << 48 | 0x18 << 16 | 8]
        self.commands += [0] * (-len(self.commands) % 8)
        self.tasks.append((len(self.nodes), len(registers), start))
        self.node(kind, [source], [target], on_npu=True, tasks=1)

    def link(self, task, next_start, next_count):
        _, count, start = self.tasks[task]
        self.commands[start + count] = 0x0101 << 48 | 8 * next_start << 16 | 0x10
        self.commands[start + count + 1] = 0x0101 << 48 | ((next_count + 5) // 2 - 1) << 16 | 0x14

    def finish(self, inputs, outputs):
        records = b"".join(
            struct.pack("<8IQ", 0, node, 0x18, 0x300, 0x1FFFF, 0, count, 0, 8 * start)
            for node, count, start in self.tasks
        )
        self.tensor(COMMANDS, "int64", [1], data=np.uint64(self.commands).tobytes())
        self.tensor(TASKS, "int64", [1], data=records)
        graph = {
            0: self.tensors,
            1: self.nodes,
            2: ints(inputs),
            3: ints(outputs),
            7: [
                {0: self.tensors[tensor][5], 1: np.uint32([[offset, command]])}
                for tensor, offset, command in self.relocations
            ],
            10: np.uint32([0, 0, 0, len(self.tasks), len(self.tasks)]),
        }
        model = {
            2: [graph | self.graph],
            7: "a test",
            8: self.chip,
            9: "ONNX",
            14: str(self.batch_size),
            16: "static_shape",
            19: {1: Scalar("Uint64", self.arena)},
            20: [{0: np.frombuffer(blob, np.uint8)} for blob in self.blobs],
        }
        builder = flatbuffers.Builder()
        builder.Finish(serialize(builder, model), b"RKNN")
        payload = builder.Output()
        return (
            struct.pack("<8sQQ40x", b"RKNN", 6, len(payload))
            + payload
            + struct.pack("<Q", 2)
            + b"{}"
        )


def transformer(kind, ending, values):
    """A model that returns `values`, [1, H, C] in FP16, which the NPU leaves as [H/8, C, 8]."""
    _, rows, columns = values.shape
    image = [1, rows, 1, columns]
    tiles = values.reshape(rows // 8, 8, columns).transpose(0, 2, 1)
    writer = Writer()
    unused = writer.tensor(INPUT, "float16", [1, 8])
    source = writer.tensor(NPU_CONSTANT, "float16", image, image, tiles.tobytes())
    shape = values.shape if ending == "none" else image
    result = writer.tensor(ACTIVATION, "float16", shape, image)
    writer.copy(kind, source, result, rows, columns)
    if ending != "none":
        skipped = ending == "skipped reshape"
        tiled, result = (
            result,
            writer.tensor(OUTPUT, "float16", values.shape, alias=skipped and result),
        )
        writer.node("Reshape", [tiled], [result], on_npu=skipped)
    return writer.finish([unused], [result])
