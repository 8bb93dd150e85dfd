"""Each operator whose form changed computes in a file of each old version what NumPy does."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from tests.tosa_files.graphs import OLD_OPS, OLD_TYPES, STAMPS, OldGraph
from tests.tosa_files.programs import assert_values, decoded


def windows(image, taps, pad, stride, dilation=(1, 1, 1), fill=0):
    """[batch, *positions, channel, *taps]"""
    axes = tuple(range(1, len(taps) + 1))
    image = np.pad(image, [(0, 0), *np.reshape(pad, (-1, 2)), (0, 0)], constant_values=fill)
    spans = [(size - 1) * step + 1 for size, step in zip(taps, dilation, strict=False)]
    every = [slice(None, None, step) for step in [1, *stride, 1, *dilation[: len(taps)]]]
    return sliding_window_view(image, spans, axes)[tuple(every)]


def accumulator(graph, kind):
    return [] if graph.early else [OLD_TYPES[kind]]


def weighted(graph, image_shape, weight_shape, channels):
    arrays = [graph.integers(*shape) for shape in (image_shape, weight_shape, [channels])]
    image, weights, bias = arrays
    operands = [graph.feed("INT8", image), graph.constant("INT8", weights)]
    return image - 5, weights + 3, bias, [*operands, graph.constant("INT32", bias)]


def convolutions(graph):
    rest = [5, -3, False, *accumulator(graph, "INT32")]
    window = [1, 0, 2, 1], [2, 1], [1, 2]
    image, weights, bias, operands = weighted(graph, [2, 6, 5, 3], [4, 3, 2, 3], 4)
    sums = np.einsum("nyxchw,ohwc->nyxo", windows(image, [3, 2], *window), weights)
    graph.expect(sums + bias, "CONV2D", operands, "INT32", "Conv", *window, *rest)

    image, weights, bias, operands = weighted(graph, [2, 6, 5, 3], [3, 2, 3, 2], 6)
    sums = np.einsum("nyxchw,hwcm->nyxcm", windows(image, [3, 2], *window), weights)
    sums = sums.reshape(*sums.shape[:3], 6)
    graph.expect(sums + bias, "DEPTHWISE_CONV2D", operands, "INT32", "Conv", *window, *rest)

    window = [0, 1, 1, 0, 2, 1], [1, 2, 1], [1, 1, 2]
    image, weights, bias, operands = weighted(graph, [1, 3, 6, 5, 3], [4, 2, 3, 2, 3], 4)
    sums = np.einsum("nzyxcdhw,odhwc->nzyxo", windows(image, [2, 3, 2], *window), weights)
    graph.expect(sums + bias, "CONV3D", operands, "INT32", "Conv", *window, *rest)


def transposed_convolution(graph):
    image, weights, bias, operands = weighted(graph, [1, 3, 4, 2], [3, 3, 2, 2], 3)
    sums = np.zeros([1, 8, 7, 3], int)
    for y, x in np.ndindex(3, 2):
        sums[:, 1 + y : 6 + y : 2, x : x + 4] += image @ weights[:, y, x].T
    shape = [] if graph.version == "rc0" else [list(sums.shape)]
    fields = [[1, 0, 0, 2], [2, 1], *shape, 5, -3, False, *accumulator(graph, "INT32")]
    graph.expect(sums + bias, "TRANSPOSE_CONV2D", operands, "INT32", "TransposeConv", *fields)


def fully_connected(graph):
    rows, weights, bias, operands = weighted(graph, [3, 7], [4, 7], 4)
    sums = rows @ weights.T + bias
    graph.expect(sums, "FULLY_CONNECTED", operands, "INT32", "FullyConnected", 5, -3)
    operands[1] = graph.feed("INT8", weights - 3)
    graph.expect(sums, "FULLY_CONNECTED", operands, "INT32", "FullyConnected", 5, -3)


def float32_sums_of_16_bit_floats(graph):
    rows, weights, bias = graph.integers(3, 7), graph.integers(4, 7), graph.integers(4)
    for kind in ("FP16", "BF16"):
        operands = [graph.constant(kind, rows), graph.constant(kind, weights)]
        operands.append(graph.constant("FP32", bias))
        graph.expect(rows @ weights.T + bias, "FULLY_CONNECTED", operands, "FP32", "FullyConnected")
        if graph.early:
            operands[:2] = (graph.constant(kind, m[:, None, None]) for m in (rows, weights))
            sums = (rows @ weights.T + bias)[:, None, None]
            graph.expect(sums, "CONV2D", operands, "FP32", "Conv", [0] * 4, [1, 1], [1, 1])


def matrix_product(graph):
    a, b = graph.integers(2, 3, 4), graph.integers(2, 4, 5)
    operands = [graph.feed("INT8", a), graph.feed("INT8", b)]
    graph.expect((a - 7) @ (b + 2), "MATMUL", operands, "INT32", "MatMul", 7, -2)


def pools(graph):
    image = graph.integers(1, 5, 7, 2, limit=20) * 6
    operands = [graph.feed("INT8", image)]
    fields = [[0] * 4, [3, 1], [1, 2], 6, -4, OLD_TYPES["INT32"]]
    means = windows(image - 6, [3, 1], [0] * 4, [1, 2]).mean((-2, -1)) - 4
    graph.expect(means, "AVG_POOL2D", operands, "INT8", "Pool", *fields)
    largest = windows(image, [3, 2], [1, 0, 0, 1], [1, 2], fill=-128).max((-2, -1))
    graph.expect(largest, "MAX_POOL2D", operands, "INT8", "Pool", [1, 0, 0, 1], [3, 2], [1, 2])


def elementwise(graph):
    a, b = graph.integers(3, 4), graph.integers(1, 4)
    operands = [graph.feed("INT32", a), graph.feed("INT32", b)]
    graph.expect(np.maximum(a, b), "MAXIMUM", operands, "INT32")
    graph.expect(np.minimum(a, b), "MINIMUM", operands, "INT32")
    if graph.early:
        graph.expect((a * b + 4) >> 3, "MUL", operands, "INT32", "Mul", 3)
    else:
        graph.expect((a * b + 4) >> 3, "MUL", [*operands, graph.constant("INT8", 3)], "INT32")
    shifted = [operands[0], graph.constant("INT32", [[2]])]
    graph.expect(
        (a + 2) >> 2, "ARITHMETIC_RIGHT_SHIFT", shifted, "INT32", "ArithmeticRightShift", True
    )
    graph.expect(9 - (a - 4), "NEGATE", [graph.feed("INT8", a)], "INT8", "Negate", 4, 9)
    graph.expect(-a, "NEGATE", [graph.feed("FP32", a)], "FP32", "Negate")


def tables(graph):
    values, table = graph.integers(9), graph.integers(256).astype(np.int16)
    graph.expect(table[values + 128], "TABLE", [graph.feed("INT8", values)], "INT8", "Table", table)
    table = graph.integers(513, limit=9000).astype(np.int16)
    looked_up = table[values + 256].astype(int) * 128
    graph.expect(looked_up, "TABLE", [graph.feed("INT16", values * 128)], "INT32", "Table", table)


def along_an_axis(graph):
    values = graph.integers(3, 4, limit=5)
    floats, flags = graph.feed("FP32", values), graph.feed("BOOL", values > -3)
    for op, function in {"MAX": np.max, "MIN": np.min, "SUM": np.sum, "PRODUCT": np.prod}.items():
        graph.expect(
            function(values, 1, keepdims=True), f"REDUCE_{op}", [floats], "FP32", "Axis", 1
        )
    for op, function in {"ANY": np.any, "ALL": np.all}.items():
        expected = function(values > -3, 1, keepdims=True)
        graph.expect(expected, f"REDUCE_{op}", [flags], "BOOL", "Axis", 1)
    graph.expect(values.argmax(1), "ARGMAX", [floats], "INT32", "Axis", 1)
    graph.expect(values[:, ::-1], "REVERSE", [floats], "FP32", "Axis", 1)
    graph.expect(np.hstack([values, values]), "CONCAT", [floats, floats], "FP32", "Axis", 1)


def movement(graph):
    values = graph.integers(2, 3, 4)
    source = graph.feed("INT16", values)

    def expect(expected, op, *lists):
        if graph.version == "0.80":
            graph.expect(expected, op, [source], "INT16", op.title(), *lists)
        else:
            shapes = [graph.constant("SHAPE", each) for each in lists]
            graph.expect(expected, op, [source, *shapes], "INT16")

    expect(values.reshape(4, 6), "RESHAPE", [4, 6])
    expect(values.reshape(2, 12), "RESHAPE", [2, -1])
    expect(values[1:, :2, 1:], "SLICE", [1, 0, 1], [1, 2, 3])
    expect(np.tile(values, [2, 1, 3]), "TILE", [2, 1, 3])
    graph.expect(values.transpose(2, 0, 1), "TRANSPOSE", [source], "INT16", "Transpose", [2, 0, 1])


def resize(graph):
    image = graph.integers(1, 3, 4, 2)
    lists = [[2, 1, 1, 1], [-1, 0], [0, -1]]
    expected = image.repeat(2, axis=1)[:, :, :3]
    operands = [graph.feed("INT8", image)]
    if not graph.early:
        operands += [graph.constant("SHAPE", each) for each in lists]
    fields = [np.int16(each if graph.early else []) for each in lists]
    graph.expect(expected, "RESIZE", operands, "INT8", "Resize", *fields, 1)


def rescales(graph):
    def expect(expected, source, kind, zero_points, multipliers, shifts, *flags):
        operands, lists = [source], [multipliers, shifts]
        if not graph.early:
            operands.append(graph.constant("INT32" if flags[0] else "INT16", multipliers))
            operands.append(graph.constant("INT8", shifts))
            lists = []
        graph.expect(expected, "RESCALE", operands, kind, "Rescale", *zero_points, *lists, *flags)

    values = np.arange(-30, 30).reshape(-1, 2)
    source = graph.feed("INT32", values)
    once = (values + 2) >> 2
    twice = np.sign(values) * ((np.abs((values + 1) >> 1) + 1) >> 1)
    expect(once + 3, source, "INT8", [0, 3], [2**30], [32], True, False, False)
    expect(twice + 3, source, "INT8", [0, 3], [2**30], [32], True, True, False)
    expect(values * [3, 5], source, "INT16", [0, 0], [3072, 2560], [10, 9], False, False, True)

    same = [2**30], [30], True, False, False
    expect(values * 4 - 1, graph.feed("UINT8", values * 4 + 130), "INT8", [131, 0], *same)
    expect(values + 200, graph.feed("INT8", values), "UINT8", [0, 200], *same)
    expect(values, graph.feed("UINT16", values + 32768), "INT16", [32768, 0], *same)
    expect(values + 32768, graph.feed("INT16", values), "UINT16", [0, 32768], *same)
    flagged = graph.feed("INT8", values + 150)
    expect(values, flagged, "INT8", [150, 0], *same, True, False)


def fourier_transforms(graph):
    impulse = graph.feed("FP32", [[[3, 0], [0, 0]]])
    for op, inputs, table in ("FFT2D", [impulse] * 2, "FFT"), ("RFFT2D", [impulse], "RFFT"):
        parts = [graph.tensor("FP32", [1, 2, 2]) for _ in range(2)]
        graph.operator(op, inputs, parts, table, True)
        graph.expect(np.full([1, 2, 2], 3), "IDENTITY", parts[:1], "FP32")


def computed_shapes(graph):
    values = graph.integers(4, 6)
    source = graph.feed("INT8", values)
    if graph.version == "0.80":  # where nothing could use a shape
        graph.apply("DIM", [source], "SHAPE", [], "Axis", 1)
        graph.expect(values, "IDENTITY", [source], "INT8")
        return

    def shape(op, *operands):
        return graph.apply(f"{op}_SHAPE", operands, "SHAPE", [1])

    four, six = (graph.apply("DIM", [source], "SHAPE", [1], "Axis", axis) for axis in (0, 1))
    two, ten = shape("SUB", six, four), shape("ADD", four, six)
    one, five = graph.constant("SHAPE", [1]), shape("DIV", ten, two)
    for parts in [two, five], [one, shape("MUL", two, two)]:
        size = graph.apply("CONCAT_SHAPE", parts, "SHAPE", [2])
        expected = values[:2, :5] if parts[0] is two else values[:1, :4]
        graph.expect(expected, "SLICE", [source, graph.constant("SHAPE", [0, 0]), size], "INT8")
    graph.operators.reverse()


def control_flow(graph):
    """A loop around a branch, whose blocks read an input and a constant of the outermost one."""
    values = graph.integers(3)
    step, one = graph.feed("INT32", values), graph.constant("INT32", 1)
    limit = graph.feed("INT32", 5)
    condition, body = graph.block("condition"), graph.block("body")
    count, _ = condition.input("INT32", []), condition.input("INT32", [3])
    condition.output(condition.apply("GREATER", [limit, count], "BOOL", []))

    count, total = body.input("INT32", []), body.input("INT32", [3])
    is_late = body.apply("GREATER", [count, one], "BOOL", [])
    branch = body.apply("COND_IF", [is_late, total], "INT32", [3], "CondIf", "then", "else")
    body.output(body.apply("ADD", [count, one], "INT32", []), branch)
    then, otherwise = graph.block("then"), graph.block("else")
    then.output(then.apply("ADD", [then.input("INT32", [3]), step], "INT32", [3]))
    otherwise.output(otherwise.apply("ADD", [otherwise.input("INT32", [3]), total], "INT32", [3]))

    results = [graph.tensor("INT32", []), graph.tensor("INT32", [3])]
    starts = [graph.constant("INT32", 0), graph.constant("INT32", [1, 2, 3])]
    graph.operator("WHILE_LOOP", starts, results, "WhileLoop", "condition", "body")
    graph.expect(np.array([4, 8, 12]) + 3 * values, "IDENTITY", results[1:], "INT32")


CASES = [
    convolutions,
    transposed_convolution,
    fully_connected,
    float32_sums_of_16_bit_floats,
    matrix_product,
    pools,
    elementwise,
    tables,
    along_an_axis,
    movement,
    resize,
    rescales,
    fourier_transforms,
    computed_shapes,
    control_flow,
]


@pytest.mark.parametrize("version", STAMPS)
@pytest.mark.parametrize("build", CASES)
def test_old_operators(run_file, rewrite, build, version):
    graph = OldGraph(version)
    build(graph)
    outputs = run_file(rewrite.write("old.tosa", graph.file()), graph.feeds, graph.expected)
    for actual, (name, expected) in zip(outputs, graph.expected.items(), strict=True):
        assert_values(actual, expected, name)


def test_every_old_number_keeps_its_meaning(convert):
    removed = ["FULLY_CONNECTED", "RESERVED", "DIM"]
    names = [op for op in OLD_OPS if op not in removed and "_SHAPE" not in op]
    graph = OldGraph("0.100")
    makers = {graph.apply(op, [], "FP32", []).name: op for op in names}
    block = decoded(convert(graph.file()))["regions"][0]["blocks"][0]
    assert makers.items() <= {op["outputs"][0]: op["op"] for op in block["operators"]}.items()
