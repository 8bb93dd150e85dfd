"""MobileNet V2 at 224 x 224 with seeded weights, in float32 or in int8 with a scale per channel.

Weights and rescales are sized so that every layer's values stay spread over their range.
"""

import math

from bench.tosa_graphs.builder import TYPES, Builder, Tensor

# Table 2 of Sandler et al., 2018: expansion, output channels, blocks, first stride.
STAGES = [
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
]
BYTE_DEVIATION = 73
ZERO_POINT = -9


def sum_type(x: Tensor) -> str:
    return "int32" if x.type == "int8" else x.type


def zero_point(graph: Builder, x: Tensor) -> Tensor:
    return graph.constant(ZERO_POINT if x.type == "int8" else 0, x.type)


def convolve(
    graph: Builder, x: Tensor, channels: int | None, size: int, stride: int, relu: bool
) -> Tensor:
    """Depthwise without `channels`."""
    _, side, _, depth = x.shape
    shape = (channels, size, size, depth) if channels else (size, size, depth, 1)
    terms = size * size * (depth if channels else 1)
    outputs = channels or depth
    gain = math.sqrt((2 if relu else 1) / terms)
    weights = graph.constant(graph.values(shape, x.type, gain), x.type)
    biases = graph.values([outputs], sum_type(x), 1000 if x.type == "int8" else 0.1)
    zero_points = zero_point(graph, x), graph.constant(0, x.type)
    sums = graph.apply(
        "Conv2d" if channels else "DepthwiseConv2d",
        [x, weights, graph.constant(biases, sum_type(x)), *zero_points],
        *([size // 2 + 1 - stride, size // 2] * 2, [stride] * 2, [1, 1], False),
        TYPES[sum_type(x)],
        shape=(1, side // stride, side // stride, outputs),
        type=sum_type(x),
    )
    if x.type == "float32":
        return graph.clamp(sums, 0, 6) if relu else sums
    factors = gain / BYTE_DEVIATION * graph.random.uniform(0.8, 1.2, outputs)
    result = graph.rescale(sums, factors, "int8", (0, ZERO_POINT))
    return graph.clamp(result, ZERO_POINT, 120) if relu else result


def add(graph: Builder, a: Tensor, b: Tensor) -> Tensor:
    if a.type == "float32":
        return graph.apply("Add", [a, b])
    terms = [graph.rescale(x, 2**19 * f, "int32", (ZERO_POINT, 0)) for x, f in ((a, 1), (b, 0.7))]
    return graph.rescale(graph.apply("Add", terms), 0.8 / 2**19, "int8", (0, ZERO_POINT))


def mobilenet(graph: Builder, type: str) -> Tensor:
    x = convolve(graph, graph.input((1, 224, 224, 3), type), 32, 3, 2, relu=True)
    for expansion, channels, blocks, stride in STAGES:
        for block in range(blocks):
            y = convolve(graph, x, x.shape[3] * expansion, 1, 1, relu=True) if expansion > 1 else x
            y = convolve(graph, y, None, 3, 1 if block else stride, relu=True)
            y = convolve(graph, y, channels, 1, 1, relu=False)
            x = add(graph, x, y) if block else y
    x = convolve(graph, x, 1280, 1, 1, relu=True)
    window = ([7, 7], [1, 1], [0] * 4, TYPES[sum_type(x)])
    inputs = [x, zero_point(graph, x), zero_point(graph, x)]
    x = graph.apply("AvgPool2d", inputs, *window, shape=(1, 1, 1, 1280))
    return graph.reshape(convolve(graph, x, 1001, 1, 1, relu=False), 1, 1001)
