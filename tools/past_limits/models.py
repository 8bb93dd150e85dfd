"""TFLite, ONNX and TOSA models, and their inputs."""

import io
import struct
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from onnx import NodeProto, TensorProto, helper, numpy_helper

from tools.flat_files import (
    Table,
    flatbuffer,
    int32s,
    tosa_bools,
    tosa_file,
    tosa_function,
    tosa_operator,
    tosa_region,
)
from tools.past_limits.trial import Attempt, Case, Refusal, Trial, of_file
from tools.tflite_builder import ModelBuilder

DIGITS = str(Path(__file__).resolve().parents[2] / "examples/digits/digits.tflite")
MOST_GROUPS = 4096
BALLAST = bytes(32 << 20)  # a small file would sooner pass the limit on what is made from it


def tflite_of(shape: Sequence[int], inputs: int = 1) -> bytes:
    model = ModelBuilder()
    x, y = (model.tensor(name, shape, np.float32) for name in "xy")
    model.operator("RELU", [x], [y])
    return model.finish([x] * inputs, [y])


def flat_tflite(code: int, tensors: list[Table], operators: list[Table], data: int = 0) -> bytes:
    """From tensor 0 to the last. Buffer 1 has `data` zeros."""
    graph = {0: tensors, 1: int32s(0), 2: int32s(len(tensors) - 1), 3: operators}
    buffers = [{}, {0: np.zeros(data, np.uint8)}]
    return flatbuffer({0: np.uint32(3), 1: [{3: np.int32(code)}], 2: [graph], 4: buffers}, b"TFL3")


def tflite_operators(count: int) -> bytes:
    relu: Table = {1: int32s(0), 2: int32s(1)}
    return flat_tflite(schema.BuiltinOperator.RELU, [{}, {}], [relu] * count)


def tflite_groups(groups: int, layers: int = 1) -> bytes:
    model = ModelBuilder()
    weights = model.constant("weights", np.ones((groups, 1, 1, 1), np.float32))
    bias = model.constant("bias", np.ones(groups, np.float32))
    images = [model.tensor(f"x{i}", [1, 1, 1, groups], np.float32) for i in range(layers + 1)]
    for i in range(layers):
        operands = [images[i], weights, bias]
        model.operator("CONV_2D", operands, [images[i + 1]], "Conv2DOptions", strideH=1, strideW=1)
    return model.finish(images[:1], images[-1:])


def tflite_tensors(count: int) -> bytes:
    """A group has at least an input, weights, a bias and a result."""
    return tflite_groups(MOST_GROUPS, count // (4 * MOST_GROUPS) + 1) + BALLAST


def tflite_window(stride: int) -> bytes:
    model = ModelBuilder()
    x, y = (model.tensor(name, [1, 1, 1, 1], np.float32) for name in "xy")
    window = {"filterHeight": 1, "filterWidth": 1, "strideH": stride, "strideW": 1}
    model.operator("MAX_POOL_2D", [x], [y], "Pool2DOptions", version=1, **window)
    return model.finish([x], [y])


def tflite_sparse(size: int) -> bytes:
    model = ModelBuilder()
    x = model.sparse_constant("x", [size], np.ones(1, np.int8), schema.SparsityParametersT())
    y = model.tensor("y", [size], np.int8)
    model.operator("DENSIFY", [x], [y])
    return model.finish([], [y])


def onnx_of(
    nodes: Sequence[NodeProto], shape: Sequence[int] = (1,), weights: Sequence[TensorProto] = ()
) -> bytes:
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)
    y = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(nodes, "main", [x], [y], weights),
        opset_imports=[helper.make_opsetid("", 21)],
    )
    return bytes(model.SerializeToString())


def onnx_relu(shape: Sequence[int]) -> bytes:
    return onnx_of([helper.make_node("Relu", ["x"], ["y"])], shape)


def field(number: int, contents: bytes) -> bytes:
    """Of a protobuf message, whose own library is slow at millions and refuses deep nests."""
    size = len(contents)
    groups = [size >> shift & 127 | 128 for shift in range(0, size.bit_length() or 1, 7)]
    groups[-1] &= 127
    return bytes([number << 3 | 2, *groups]) + contents


def raw_onnx(graph: bytes) -> bytes:
    return b"\x08\x0a" + field(7, graph)


def onnx_operators(count: int) -> bytes:
    return raw_onnx(field(1, helper.make_node("Relu", ["x"], ["y"]).SerializeToString()) * count)


def onnx_fields(count: int) -> bytes:
    """Empty attributes, which ask for the most memory. Each counts its end too."""
    return raw_onnx(field(1, field(5, b"") * (count // 2 + 1)))


def onnx_nest(depth: int) -> bytes:
    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return raw_onnx(graph)


def onnx_groups(groups: int, layers: int = 1) -> bytes:
    """With two channels in each, since with one it would be a depthwise layer."""
    names = ["x", *(f"x{i}" for i in range(layers))]
    nodes = [
        helper.make_node("Conv", [names[i], "w"], [names[i + 1]], group=groups)
        for i in range(layers)
    ]
    weights = numpy_helper.from_array(np.ones((2 * groups, 2, 1, 1), np.float32), "w")
    return onnx_of(nodes, [1, 2 * groups, 1, 1], [weights])


def onnx_tensors(count: int) -> bytes:
    return onnx_groups(MOST_GROUPS, count // (4 * MOST_GROUPS) + 1) + field(6, BALLAST)


def onnx_constants(size: int) -> bytes:
    """Each node makes 16 MiB of floats."""
    names = [f"x{i}" for i in range((size >> 24) + 2)]
    nodes = [helper.make_node("ConstantOfShape", ["shape"], [name]) for name in names]
    shape = numpy_helper.from_array(np.array([1 << 22]), "shape")
    return onnx_of([*nodes, helper.make_node("Sum", ["x", *names], ["y"])], weights=[shape])


def onnx_ports(count: int) -> bytes:
    return onnx_of([helper.make_node("Concat", ["x"] * count, ["y"], axis=0)])


def tosa_of(
    shape: Sequence[int] = (1,), operators: int = 1, tensors: int = 2, inputs: int = 1
) -> bytes:
    copies = [tosa_operator("IDENTITY", ["x"], ["y"])] * operators
    declared = [tosa_bools("x", *shape)] * (tensors - 1) + [tosa_bools("y", *shape)]
    return tosa_file([tosa_region("main", copies, declared, ["x"] * inputs, ["y"])])


def tosa_nest(depth: int) -> bytes:
    names = ["main", *(f"branch{i}" for i in range(1, depth)), "leaf"]
    regions = [
        tosa_function(names[i], tosa_operator("COND_IF", ["x", "x"], ["y"], names[i + 1], "leaf"))
        for i in range(depth)
    ]
    return tosa_file([*regions, tosa_function("leaf", tosa_operator("IDENTITY", ["x"], ["y"]))])


def npy_of(shape: Sequence[int]) -> bytes:
    """Only the header."""
    file = io.BytesIO()
    header = {"descr": "|i1", "fortran_order": False, "shape": tuple(shape)}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue()


def png_of(pixels: int) -> bytes:
    """Only the header, of 16,384 grey columns."""

    def chunk(contents: bytes) -> bytes:
        size, checksum = len(contents) - 4, zlib.crc32(contents)
        return struct.pack(">I", size) + contents + struct.pack(">I", checksum)

    header = struct.pack(">IIB4x", 1 << 14, -(-pixels >> 14), 8)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT")


def bmp_of(pixels: int) -> bytes:
    sizes = struct.pack("<IiiHH24x", 40, 1 << 14, -(-pixels >> 14), 1, 24)
    return b"BM" + struct.pack("<I4xI", 0, 54) + sizes


def tflite(make: Callable[[int], bytes]) -> Attempt:
    return of_file("model.tflite", make, "compile")


def onnx(make: Callable[[int], bytes]) -> Attempt:
    return of_file("model.onnx", make, "compile")


def tosa(make: Callable[[int], bytes]) -> Attempt:
    return of_file("model.tosa", make, "compile")


def model_input(name: str, make: Callable[[int], bytes]) -> Attempt:
    def attempt(trial: Trial, count: int) -> Refusal:
        return trial.refuse("run", DIGITS, trial.write(name, make(count)))

    return attempt


RANK = "Dimensions of a tensor"
ELEMENTS = "Elements of a tensor"
OPERATORS = "Operators in a file"
TENSORS = "Tensors, once imported"
PORTS = "Inputs, or outputs, of a model or an operator"
GROUPS = "Groups of a convolution"

CASES = [
    Case(RANK, "TFLite", tflite(lambda n: tflite_of([1] * n))),
    Case(RANK, "ONNX", onnx(lambda n: onnx_relu([1] * n))),
    Case(RANK, ".npy", model_input("x.npy", lambda n: npy_of([1] * n))),
    Case("Dimensions of a TOSA tensor", "TOSA", tosa(lambda n: tosa_of([1] * n))),
    Case(ELEMENTS, "TFLite", tflite(lambda n: tflite_of([n]))),
    Case(ELEMENTS, "ONNX", onnx(lambda n: onnx_relu([2, -(-n // 2)]))),
    Case(ELEMENTS, "TOSA", tosa(lambda n: tosa_of([n]))),
    Case(ELEMENTS, ".npy", model_input("x.npy", lambda n: npy_of([n]))),
    Case(OPERATORS, "TFLite", tflite(tflite_operators)),
    Case(OPERATORS, "ONNX", onnx(onnx_operators)),
    Case(OPERATORS, "TOSA", tosa(lambda n: tosa_of(operators=n))),
    Case(TENSORS, "TFLite", tflite(tflite_tensors)),
    Case(TENSORS, "ONNX", onnx(onnx_tensors)),
    Case(TENSORS, "TOSA", tosa(lambda n: tosa_of(tensors=n))),
    Case(PORTS, "TFLite", tflite(lambda n: tflite_of([1], n))),
    Case(PORTS, "ONNX", onnx(onnx_ports)),
    Case(PORTS, "TOSA", tosa(lambda n: tosa_of(inputs=n))),
    Case("What is computed from a small file", "ONNX", onnx(onnx_constants)),
    Case(GROUPS, "TFLite", tflite(tflite_groups)),
    Case(GROUPS, "ONNX", onnx(onnx_groups)),
    Case("A window's span, stride or padding", "TFLite", tflite(tflite_window)),
    Case("TFLite's sparse tensors, with their zeros", "TFLite", tflite(tflite_sparse)),
    Case("Names, attributes and their numbers in an ONNX file", "ONNX", onnx(onnx_fields)),
    Case("Nesting of ONNX's branches and functions", "ONNX", onnx(onnx_nest)),
    Case("Nesting of TOSA's branches and loops", "TOSA", tosa(tosa_nest)),
    Case("Pixels of an image", "PNG", model_input("x.png", png_of)),
    Case("Pixels of an image", "BMP", model_input("x.bmp", bmp_of)),
]
