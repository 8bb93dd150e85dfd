"""Four encoder layers with seeded weights, in float32 or int8.

In int8, tables stand in for the exponential, the reciprocal and the activation, and there is no
normalisation: the operators and sizes are a quantised transformer's, but not the arithmetic.
"""

import math

import numpy as np

from bench.tosa_graphs.builder import PROPAGATE, Builder, Tensor
from bench.tosa_graphs.mobilenet import BYTE_DEVIATION, add, sum_type

LAYERS, TOKENS, WIDTH, HEADS = 4, 128, 256, 4


def matmul(graph: Builder, a: Tensor, b: Tensor) -> Tensor:
    zero = graph.constant(0, a.type)
    shape = (*a.shape[:2], b.shape[2])
    sums = graph.apply("MatMul", [a, b, zero, zero], shape=shape, type=sum_type(a))
    if a.type == "float32":
        return sums
    return graph.rescale(sums, 1 / BYTE_DEVIATION / math.sqrt(a.shape[2]), "int8")


def linear(graph: Builder, x: Tensor, width: int) -> Tensor:
    weights = graph.values((1, x.shape[2], width), x.type, 1 / math.sqrt(x.shape[2]))
    return matmul(graph, x, graph.constant(weights, x.type))


def multiply(graph: Builder, a: Tensor, b: Tensor | float) -> Tensor:
    factor = b if isinstance(b, Tensor) else graph.constant([[[b]]], a.type)
    return graph.apply("Mul", [a, factor, graph.constant(0, "int8")], type=sum_type(a))


def reduce(graph: Builder, operator: str, x: Tensor, *attributes: object) -> Tensor:
    return graph.apply(operator, [x], 2, *attributes, shape=(*x.shape[:2], 1))


def table(graph: Builder, x: Tensor) -> Tensor:
    return graph.apply("Table", [x, graph.constant(np.sort(graph.values([256], "int8")), "int8")])


def softmax(graph: Builder, x: Tensor) -> Tensor:
    largest = reduce(graph, "ReduceMax", x, PROPAGATE)
    if x.type == "float32":
        powers = graph.apply("Exp", [graph.apply("Sub", [x, largest])])
        total = reduce(graph, "ReduceSum", powers)
        return multiply(graph, powers, graph.apply("Reciprocal", [total]))
    gaps = graph.apply("Sub", [graph.rescale(y, 1, "int32") for y in (x, largest)])
    powers = table(graph, graph.rescale(gaps, 1, "int8", (0, 127)))
    total = reduce(graph, "ReduceSum", graph.rescale(powers, 1, "int32"))
    reciprocal = table(graph, graph.rescale(total, 1 / TOKENS, "int8"))
    return graph.rescale(multiply(graph, powers, reciprocal), 1 / 128, "int8")


def normalize(graph: Builder, x: Tensor) -> Tensor:
    if x.type == "int8":
        return x
    x = graph.apply("Sub", [x, multiply(graph, reduce(graph, "ReduceSum", x), 1 / WIDTH)])
    variance = multiply(graph, reduce(graph, "ReduceSum", multiply(graph, x, x)), 1 / WIDTH)
    return multiply(graph, x, graph.apply("Rsqrt", [variance]))


def attend(graph: Builder, x: Tensor) -> Tensor:
    def heads(*axes: int) -> Tensor:
        split = graph.reshape(linear(graph, x, WIDTH), TOKENS, HEADS, WIDTH // HEADS)
        return graph.transpose(split, *axes)

    scores = matmul(graph, heads(1, 0, 2), heads(1, 2, 0))
    if x.type == "float32":
        scores = multiply(graph, scores, math.sqrt(HEADS / WIDTH))
    mixed = graph.transpose(matmul(graph, softmax(graph, scores), heads(1, 0, 2)), 1, 0, 2)
    return linear(graph, graph.reshape(mixed, 1, TOKENS, WIDTH), WIDTH)


def transformer(graph: Builder, type: str) -> Tensor:
    x = graph.input((1, TOKENS, WIDTH), type)
    for _ in range(LAYERS):
        x = add(graph, x, attend(graph, normalize(graph, x)))
        y = linear(graph, normalize(graph, x), 4 * WIDTH)
        y = table(graph, y) if type == "int8" else multiply(graph, y, graph.apply("Sigmoid", [y]))
        x = add(graph, x, linear(graph, y, WIDTH))
    return x
