"""Models of 1x1 convolutions, with the flaws that `npuforge compare` looks for."""

import numpy as np

from tools.tflite_builder import ModelBuilder

SHAPE = [1, 8, 8, 16]
CHANNELS = SHAPE[-1]


def noise(seed=0):
    return np.random.default_rng(seed).integers(-127, 128, SHAPE).astype(np.int8)


class Chain:
    """By default each layer keeps its values well inside their range."""

    def __init__(self):
        self.builder = ModelBuilder()
        self.inputs = []
        self.scales = {}
        self.random = np.random.default_rng(1)

    def tensor(self, name, scale):
        index = self.builder.tensor(name, SHAPE, "int8", scale=scale)
        self.scales[index] = scale
        return index

    def input(self, name="input", scale=0.05):
        self.inputs.append(self.tensor(name, scale))
        return self.inputs[-1]

    def convolution(self, name, source, scale=0.1, weights=None, weight_scale=0.003, **options):
        if weights is None:
            weights = self.random.integers(-127, 128, (CHANNELS, 1, 1, CHANNELS))
        bias_scale = np.float32(weight_scale) * np.float32(self.scales[source])
        operands = [
            source,
            self.builder.constant("weights", weights.astype(np.int8), scale=weight_scale),
            self.builder.constant("bias", np.zeros(CHANNELS, np.int32), scale=bias_scale),
        ]
        output = self.tensor(name, scale)
        self.builder.operator(
            "CONV_2D", operands, [output], "Conv2DOptions", strideW=1, strideH=1, **options
        )
        return output

    def overflowing(self, name, source):
        """Its rescaled sums pass 32 bits, where LiteRT wraps and the NPU clamps."""
        weights = np.full((CHANNELS, 1, 1, CHANNELS), 127)
        return self.convolution(name, source, self.scales[source] / 30000, weights, 1.0)

    def add(self, name, first, second, scale=0.15):
        output = self.tensor(name, scale)
        self.builder.operator("ADD", [first, second], [output], "AddOptions")
        return output

    def finish(self, *outputs):
        return self.builder.finish(self.inputs, outputs)


def with_a_wrong_layer():
    chain = Chain()
    source = chain.input()
    before = chain.convolution("before", source)
    culprit = chain.overflowing("culprit", source)
    return chain.finish(before, chain.convolution("after", culprit, chain.scales[culprit] * 2))


def deep(names):
    """One layer for each name. Every fourth is an ADD, and every fiftieth needs the CPU."""
    chain = Chain()
    mixing = np.eye(CHANNELS)[:, None, None, :] * 100
    tensors = [chain.input(scale=0.1)]
    for index, name in enumerate(names):
        if index % 4 == 3:
            tensors.append(chain.add(name, tensors[-1], tensors[-3], 0.1))
            continue
        gain = 0.005 if index % 4 == 0 else 0.01
        options = {"fusedActivationFunction": "RELU6" if index % 50 == 2 else "NONE"}
        tensors.append(chain.convolution(name, tensors[-1], 0.1, mixing, gain, **options))
    return chain.finish(tensors[-1])
