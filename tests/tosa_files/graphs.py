"""Builds .tosa files of any version from the format's field tables, with no serialiser."""

import struct
from dataclasses import dataclass

import flatbuffers
import ml_dtypes
import numpy as np

DTYPES = {
    "BOOL": np.bool_,
    "UINT8": np.uint8,
    "INT4": np.int8,
    "INT8": np.int8,
    "INT16": np.int16,
    "UINT16": np.uint16,
    "INT32": np.int32,
    "INT48": np.int64,
    "SHAPE": np.int64,
    "FP32": np.float32,
    "FP16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "FP8E4M3": ml_dtypes.float8_e4m3fn,
    "FP8E5M2": ml_dtypes.float8_e5m2,
}
FLOATS = ["FP32", "FP16", "BF16", "FP8E4M3", "FP8E5M2"]


def numbered(names):
    return {name: number for number, name in enumerate(names.split(), 1)}


OLD_TYPES = numbered(
    "BOOL UINT8 INT4 INT8 INT16 INT32 INT48 FP32 UINT16 FP16 BF16 SHAPE FP8E4M3 FP8E5M2"
)
OLD_OPS = numbered("""
    ARGMAX AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FULLY_CONNECTED MATMUL MAX_POOL2D
    TRANSPOSE_CONV2D CLAMP RESERVED SIGMOID TANH ADD ARITHMETIC_RIGHT_SHIFT BITWISE_AND BITWISE_OR
    BITWISE_XOR INTDIV LOGICAL_AND LOGICAL_LEFT_SHIFT LOGICAL_RIGHT_SHIFT LOGICAL_OR LOGICAL_XOR
    MAXIMUM MINIMUM MUL POW SUB TABLE ABS BITWISE_NOT CEIL CLZ EXP FLOOR LOG LOGICAL_NOT NEGATE
    RECIPROCAL RSQRT SELECT EQUAL GREATER GREATER_EQUAL REDUCE_ANY REDUCE_ALL REDUCE_MAX REDUCE_MIN
    REDUCE_PRODUCT REDUCE_SUM CONCAT PAD RESHAPE REVERSE SLICE TILE TRANSPOSE GATHER SCATTER RESIZE
    CAST RESCALE CONST IDENTITY CUSTOM COND_IF WHILE_LOOP FFT2D RFFT2D ERF DIM CONST_SHAPE
    CONCAT_SHAPE ADD_SHAPE SUB_SHAPE MUL_SHAPE DIV_SHAPE COS SIN
""")
TABLES = """
    Pool Conv TransposeConv Pad Axis Reshape Slice Tile Resize Clamp Rescale Mul
    ArithmeticRightShift CondIf WhileLoop Transpose Table MatMul FullyConnected Negate Custom
    FFT RFFT
"""
EARLY_TAGS = numbered(TABLES)
LATE_TAGS = numbered(TABLES.replace("Reshape Slice Tile", ""))
STAMPS = {
    "0.80": (0, 80, 1, False),
    "0.90": (0, 90, 0, False),
    "0.100": (0, 100, 0, True),
    "rc0": (1, 0, 0, True),
}


def padded(data):
    return data + bytes(-len(data) % 8)


def packed(values, kind):
    """At the type's own width."""
    values = np.asarray(values).astype(DTYPES[kind]).ravel()
    if kind == "INT4":
        nibbles = np.append(values, [0] * (values.size % 2)).astype(np.uint8) & 0xF
        return (nibbles[::2] | nibbles[1::2] << 4).tobytes()
    if kind == "INT48":
        return values.view(np.uint8).reshape(-1, 8)[:, :6].tobytes()
    return values.tobytes()


def write_field(builder, value):
    """Writes a field that is no scalar. A tuple is a table of its fields in id order."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, bytes):
        return builder.CreateByteVector(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, tuple):
        return write_table(builder, value)
    if all(isinstance(item, int | np.integer) for item in value):
        return builder.CreateNumpyVector(np.array(value, np.int32))
    offsets = [write_field(builder, item) for item in value]
    builder.StartVector(4, len(offsets), 4)
    for offset in reversed(offsets):
        builder.PrependUOffsetTRelative(offset)
    return builder.EndVector()


def write_table(builder, fields):
    scalars = {
        bool: builder.PrependBoolSlot,
        int: builder.PrependInt32Slot,
        np.uint8: builder.PrependUint8Slot,
        np.uint64: builder.PrependUint64Slot,
    }
    offsets = {
        index: write_field(builder, value)
        for index, value in enumerate(fields)
        if value is not None and type(value) not in scalars
    }
    builder.StartObject(len(fields))
    for index, value in enumerate(fields):
        if index in offsets:
            builder.PrependUOffsetTRelativeSlot(index, offsets[index], 0)
        elif value is not None:
            scalars[type(value)](index, value, None)
    return builder.EndObject()


def flatbuffer(*graph_fields):
    builder = flatbuffers.Builder()
    builder.Finish(write_table(builder, graph_fields), b"TOSA")
    return bytes(builder.Output())


@dataclass
class Tensor:
    name: str
    kind: str
    shape: list


class OldBlock:
    def __init__(self, graph, name):
        self.graph, self.name = graph, name
        self.operators, self.tensors, self.inputs, self.outputs = [], [], [], []

    def tensor(self, kind, shape, data=None, variable=False):
        tensor = Tensor(f"{self.name}_{len(self.tensors)}", kind, list(shape))
        self.tensors.append((tensor.name, tensor.shape, OLD_TYPES[kind], data, variable))
        return tensor

    def input(self, kind, shape):
        tensor = self.tensor(kind, shape)
        self.inputs.append(tensor.name)
        return tensor

    def constant(self, kind, values):
        stored = kind
        if kind == "SHAPE" and self.graph.version == "0.80":
            stored = "INT48"
        if kind in FLOATS[2:] and self.graph.wide_floats:
            stored = "FP32"
        tensor = self.tensor(kind, np.shape(values), padded(packed(values, stored)))
        is_shape = kind == "SHAPE" and self.graph.version != "0.80"
        self.operator("CONST_SHAPE" if is_shape else "CONST", [], [tensor])
        return tensor

    def operator(self, op, inputs, outputs, table=None, *fields):
        tag = np.uint8(self.graph.tags[table] if table else 0)
        names = ([tensor.name for tensor in tensors] for tensors in (inputs, outputs))
        self.operators.append((OLD_OPS[op], tag, fields if table else None, *names))

    def apply(self, op, inputs, kind, shape, table=None, *fields):
        result = self.tensor(kind, shape)
        self.operator(op, inputs, [result], table, *fields)
        return result

    def output(self, *tensors):
        self.outputs += [tensor.name for tensor in tensors]

    def fields(self):
        return self.name, self.operators, self.tensors, self.inputs, self.outputs


class OldGraph(OldBlock):
    """The block `main`. It keeps the inputs to run with and the outputs to expect."""

    def __init__(self, version):
        super().__init__(self, "main")
        self.version = version
        self.early = version in ("0.80", "0.90")
        self.tags = EARLY_TAGS if self.early else LATE_TAGS
        self.wide_floats = self.early
        self.blocks = [self]
        self.feeds, self.expected = {}, {}
        self.random = np.random.default_rng(1)

    def block(self, name):
        self.blocks.append(OldBlock(self, name))
        return self.blocks[-1]

    def feed(self, kind, values):
        tensor = self.input(kind, np.shape(values))
        self.feeds[tensor.name] = np.asarray(values).astype(DTYPES[kind])
        return tensor

    def expect(self, values, op, inputs, kind, table=None, *fields):
        result = self.apply(op, inputs, kind, np.shape(values), table, *fields)
        self.output(result)
        self.expected[result.name] = np.asarray(values).astype(DTYPES[kind])

    def integers(self, *shape, limit=100):
        return self.random.integers(-limit, limit + 1, shape)

    def scalar(self, kind, value):
        """A pad value or a clamp limit."""
        if kind in FLOATS and self.wide_floats:
            return struct.pack("<f", value)
        return padded(packed([value], kind))

    def file(self):
        blocks = [block.fields() for block in self.blocks]
        return flatbuffer(STAMPS[self.version], [("main", blocks)])
