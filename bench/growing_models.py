"""Models that grow in one way each. `scale` is 1 or 10, or 0 for the least that there can be."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from tools.flat_files import tosa_bools, tosa_file, tosa_function, tosa_operator, tosa_region
from tools.tflite_builder import ModelBuilder

OPERATORS = 1000
CHANNELS = 16
WEIGHTS = np.random.default_rng(0).integers(-127, 128, (CHANNELS, 3, 3, CHANNELS), np.int8)
WEIGHT_STEP = 2**-10


class Net(Protocol):
    """All its images have one size."""

    def input(self) -> int: ...
    def convolution(self, x: int, side: int = 1) -> int: ...
    def add(self, x: int, y: int) -> int: ...
    def magnitude(self, x: int) -> int: ...
    def mirror(self, x: int) -> int:
        """No NPU takes it."""

    def finish(self, outputs: Sequence[int]) -> bytes: ...


class Int8Tflite:
    def __init__(self, rows: int, columns: int) -> None:
        self._shape = [1, rows, columns, CHANNELS]
        self._model = model = ModelBuilder()
        self._inputs: list[int] = []
        self._images = 0
        self._weights = {
            side: model.constant(f"weights{side}", WEIGHTS[:, :side, :side], scale=WEIGHT_STEP)
            for side in (1, 3)
        }
        self._axes = model.constant("axes", np.array([0, 2, 1, 3], np.int32))

    def _image(self) -> int:
        self._images += 1
        return self._model.tensor(f"image{self._images}", self._shape, np.int8, scale=1 / 128)

    def _apply(self, name: str, inputs: list[int], options: str | None = None, **more: int) -> int:
        result = self._image()
        self._model.operator(name, inputs, [result], options, **more)
        return result

    def input(self) -> int:
        self._inputs.append(self._image())
        return self._inputs[-1]

    def convolution(self, x: int, side: int = 1) -> int:
        operands = [x, self._weights[side], -1]
        return self._apply("CONV_2D", operands, "Conv2DOptions", strideH=1, strideW=1)

    def add(self, x: int, y: int) -> int:
        return self._apply("ADD", [x, y])

    def magnitude(self, x: int) -> int:
        return self._apply("ABS", [x])

    def mirror(self, x: int) -> int:
        return self._apply("TRANSPOSE", [x, self._axes])

    def finish(self, outputs: Sequence[int]) -> bytes:
        return self._model.finish(self._inputs, outputs)


class FloatOnnx:
    def __init__(self, rows: int, columns: int) -> None:
        self._shape = [1, CHANNELS, rows, columns]
        self._nodes: list[NodeProto] = []
        self._inputs: list[int] = []
        self._images = 0
        weights = WEIGHTS.transpose(0, 3, 1, 2) * np.float32(WEIGHT_STEP)
        self._constants = [
            *(numpy_helper.from_array(weights[..., :n, :n], f"weights{n}") for n in (1, 3)),
            *(numpy_helper.from_array(np.array([n]), str(n)) for n in (-1, -1_000_000, 2)),
        ]

    def _apply(self, name: str, images: list[int], *constants: str, pad: int | None = None) -> int:
        self._images += 1
        inputs = [*(f"image{image}" for image in images), *constants]
        pads = None if pad is None else [pad] * 4
        self._nodes.append(helper.make_node(name, inputs, [f"image{self._images}"], pads=pads))
        return self._images

    def input(self) -> int:
        self._images += 1
        self._inputs.append(self._images)
        return self._images

    def convolution(self, x: int, side: int = 1) -> int:
        """With a bias of its own, or equal layers would be merged."""
        bias = np.full(CHANNELS, 1 / len(self._constants), np.float32)
        self._constants.append(numpy_helper.from_array(bias, f"bias{self._images}"))
        return self._apply("Conv", [x], f"weights{side}", f"bias{self._images}", pad=side // 2)

    def add(self, x: int, y: int) -> int:
        return self._apply("Add", [x, y])

    def magnitude(self, x: int) -> int:
        return self._apply("Abs", [x])

    def mirror(self, x: int) -> int:
        return self._apply("Slice", [x], "-1", "-1000000", "2", "-1")

    def finish(self, outputs: Sequence[int]) -> bytes:
        def ports(images: Sequence[int]) -> list[ValueInfoProto]:
            return [
                helper.make_tensor_value_info(f"image{image}", TensorProto.FLOAT, self._shape)
                for image in images
            ]

        graph = helper.make_graph(
            self._nodes, "main", ports(self._inputs), ports(outputs), self._constants
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
        return bytes(model.SerializeToString())


Format = Callable[[int, int], Net]


def _chain(net: Net, operators: int, link: Callable[[int], int], length: int) -> bytes:
    x = net.input()
    for _ in range(max(operators // length, 1)):
        x = link(x)
    return net.finish([x])


def residual_layers(format: Format, scale: int) -> bytes:
    net = format(4, 4)
    return _chain(net, OPERATORS * scale, lambda x: net.add(x, net.convolution(x)), 2)


def activations(format: Format, scale: int) -> bytes:
    net = format(4, 4)
    return _chain(net, OPERATORS * scale, net.magnitude, 1)


def turns_of_npu_and_cpu(format: Format, scale: int) -> bytes:
    net = format(4, 4)
    return _chain(net, OPERATORS * scale, lambda x: net.mirror(net.convolution(x)), 2)


def tensors_alive_at_once(format: Format, scale: int) -> bytes:
    net = format(4, 4)
    total = net.input()
    for branch in [net.convolution(total) for _ in range(max(OPERATORS * scale // 2, 1))]:
        total = net.add(total, branch)
    return net.finish([total])


def inputs_and_outputs(format: Format, scale: int) -> bytes:
    net = format(4, 4)
    return net.finish([net.convolution(net.input()) for _ in range(max(OPERATORS * scale // 2, 1))])


def pixels(format: Format, scale: int) -> bytes:
    net = format(*{0: (4, 4), 1: (200, 200), 10: (500, 800)}[scale])
    x = net.input()
    return net.finish([net.magnitude(net.add(x, net.convolution(net.convolution(x, 3))))])


def channels_with_their_own_scales(scale: int) -> bytes:
    """A fully connected layer, in TFLite."""
    outputs, random = max(1600 * scale, 2), np.random.default_rng(0)
    model = ModelBuilder()
    x = model.tensor("x", [1, 256], np.int8, scale=1)
    weights = model.constant(
        "weights",
        random.integers(-127, 128, (outputs, 256), np.int8),
        scale=2 ** random.uniform(-12, -9, outputs),
    )
    y = model.tensor("y", [1, outputs], np.int8, scale=1)
    model.operator("FULLY_CONNECTED", [x, weights, -1], [y])
    return model.finish([x], [y])


def loops(scale: int) -> bytes:
    """One after another, in TOSA. Each turns its bool off."""
    names = [f"state{i}" for i in range(max(OPERATORS * scale, 1) + 1)]
    operators, regions = [], []
    for before, after in pairwise(names):
        test, body = f"{after}/test", f"{after}/body"
        operators.append(tosa_operator("WHILE_LOOP", [before], [after], test, body))
        regions += [tosa_function(test, _COPY), tosa_function(body, _NEGATION)]
    tensors = [tosa_bools(name, 1) for name in names]
    return tosa_file([tosa_region("main", operators, tensors, names[:1], names[-1:]), *regions])


_COPY = tosa_operator("IDENTITY", ["x"], ["y"])
_NEGATION = tosa_operator("LOGICAL_NOT", ["x"], ["y"])
