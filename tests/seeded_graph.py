"""Draws the shapes, encodings and values of one TFLite model from a seed."""

import math

import numpy as np

from tools.tflite_builder import ModelBuilder

BYTES = ["uint8", "int8"]
QUANTIZED = [*BYTES, "int16"]
INT32_CODE = 2


class Graph:
    """One model under construction. An odd seed takes powers of two as scales, to cause ties."""

    def __init__(self, seed, dtype):
        self.random = np.random.default_rng(seed)
        self.dtype = np.dtype(dtype)
        self.is_quantized = dtype in QUANTIZED
        self.ties = seed % 2 == 1
        self.builder = ModelBuilder()
        self.inputs = {}
        self.model = b""

    def build(self, make, operator):
        outputs = make(self, operator)
        self.model = self.builder.finish(list(self.inputs), np.ravel(outputs).tolist())
        return self

    def between(self, low, high):
        return int(self.random.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def flag(self):
        return self.pick(False, True)

    def shape(self, rank=None, largest=6):
        return [self.between(1, largest) for _ in range(rank or self.between(1, 4))]

    def axis(self, rank):
        return self.between(-rank, rank - 1)

    def activation(self):
        return {
            "fusedActivationFunction": self.pick("NONE", "NONE", "RELU", "RELU_N1_TO_1", "RELU6")
        }

    def broadcast_shapes(self):
        shape = self.shape()
        other = [self.pick(size, size, 1) for size in shape[self.between(0, len(shape)) :]]
        return self.pick((shape, shape), (shape, other), (other, shape))

    def encoding(self, reach=4.0, dtype=None):
        """One whose values go up to about `reach`."""
        dtype = np.dtype(dtype or self.dtype)
        if dtype.name not in QUANTIZED:
            return {}
        exponent = math.log2(reach) + 1 - 8 * dtype.itemsize + self.random.uniform(-1, 1)
        zero_point = 0 if dtype == np.int16 else np.iinfo(dtype).min + self.between(64, 192)
        return {
            "scale": 2.0 ** (round(exponent) if self.ties else exponent),
            "zero_point": zero_point,
        }

    def fraction(self, signed):
        """The fixed encoding of results from 0, or from -1, to 1."""
        if not self.is_quantized:
            return {}
        if self.dtype == np.int16:
            return {"scale": 2.0**-15}
        return {"scale": (1 + signed) / 256, "zero_point": np.iinfo(self.dtype).min + 128 * signed}

    def values(self, shape, dtype=None, lowest=None):
        dtype = np.dtype(dtype or self.dtype)
        if dtype.kind == "f":
            return self.random.uniform(-4 if lowest is None else lowest, 4, shape).astype(dtype)
        if dtype.kind == "b":
            return np.asarray(self.random.random(shape) < 0.5)
        limits = np.iinfo(dtype if dtype.itemsize < 4 else np.int8)
        lowest = limits.min if lowest is None else lowest
        return self.random.integers(lowest, limits.max, shape, dtype, endpoint=True)

    def feed(self, array, **encoding):
        index = self.builder.tensor(f"in{len(self.inputs)}", array.shape, array.dtype, **encoding)
        self.inputs[index] = array
        return index

    def input(self, shape, encoding=None):
        return self.feed(self.values(shape), **(encoding or self.encoding()))

    def operand(self, shape, encoding=None):
        """An input, or at times a constant."""
        if self.between(0, 2) > 0:
            return self.input(shape, encoding)
        return self.builder.constant("c", self.values(shape), **(encoding or self.encoding()))

    def integers(self, values):
        return self.builder.constant("integers", np.array(values, np.int32))

    def result(self, encoding, dtype=None, shape=()):
        return self.builder.tensor("result", shape, dtype or self.dtype, **encoding)

    def apply(self, operator, operands, encoding, options=None, *, dtype=None, **fields):
        output = self.result(encoding, dtype)
        self.builder.operator(operator, operands, [output], options, **fields)
        return output

    def move(self, operator, shape, lists, options=None, **fields):
        """An operator that keeps the encoding, and whose other inputs are lists of integers."""
        encoding = self.encoding()
        operands = [self.input(shape, encoding), *map(self.integers, lists)]
        return self.apply(operator, operands, encoding, options, **fields)

    def layer(self, source_encoding, shape, axis, wide_bias=True):
        """Weights, bias, and an encoding that suits their sums."""
        channels = shape[axis]
        reach = 4 * math.sqrt(math.prod(shape) / channels)
        if not self.is_quantized:
            dtype = self.pick("float32", "float16")
            weights = self.builder.constant("w", self.values(shape, dtype) / 4)
            if dtype == "float16":
                halves, weights = weights, self.builder.tensor("w32", shape, self.dtype)
                self.builder.operator("DEQUANTIZE", [halves], [weights])
            return weights, self.builder.constant("b", self.values([channels])), {}
        if self.dtype == np.uint8:
            encoding, values = self.encoding(1), self.values(shape)
        else:
            scales = [self.encoding(1, "int8")["scale"] for _ in range(self.pick(1, channels))]
            encoding, values = {"scale": scales, "axis": axis}, self.values(shape, "int8", -127)
        wide = self.dtype == np.int16
        bias = self.values([channels], "int64" if wide and wide_bias else "int32") * (
            9999 if wide else 39
        )
        bias_scale = np.float32(encoding["scale"]) * np.float32(source_encoding["scale"])
        return (
            self.builder.constant("w", values, **encoding),
            self.builder.constant("b", bias, scale=bias_scale),
            self.encoding(reach),
        )

    def window(self, dilated=True):
        fields = {
            "padding": self.pick("SAME", "VALID"),
            "strideH": self.between(1, 3),
            "strideW": self.between(1, 3),
        }
        if dilated:
            fields |= {"dilationHFactor": self.between(1, 2), "dilationWFactor": self.between(1, 2)}
        return fields | self.activation()

    def image(self, channels):
        return [self.between(1, 2), self.between(5, 9), self.between(5, 9), channels]

    def sums(self):
        """Whether the bias is wide, and the option that says so."""
        narrow = self.dtype == np.int16 and self.flag()
        return not narrow, {"quantizedBiasType": INT32_CODE} if narrow else {}
