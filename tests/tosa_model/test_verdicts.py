"""What the conformance suite leaves out: REQUIRE, levels and illegal types, against Arm's model."""

import numpy as np
import pytest

from tests.program import assert_identical
from tests.tosa_model.graphs import Graph

VALID, UNPREDICTABLE, ERROR = range(3)
MOST, LEAST = 2**31 - 1, -(2**31)


def simple(op, kind, *operands, result=None, **attributes):
    graph = Graph()
    inputs = [graph.feed(kind, values) for values in operands]
    graph.output(graph.apply(op, *inputs, kind=result, **attributes))
    return graph


def multiply(first, second, shift, kind="INT32"):
    graph = Graph()
    inputs = graph.feed(kind, [first]), graph.feed(kind, [second]), graph.constant("INT8", [shift])
    graph.output(graph.apply("MUL", *inputs, kind="INT32"))
    return graph


def negate(kind, value, zero_point=0):
    graph = Graph()
    inputs = graph.feed(kind, [value]), graph.feed(kind, [zero_point]), graph.constant(kind, [0])
    graph.output(graph.apply("NEGATE", *inputs))
    return graph


def rescale(value, multiplier, shift):
    graph = Graph()
    inputs = [graph.feed("INT32", [value]), graph.feed("INT32", [multiplier])]
    inputs += [
        graph.feed("INT8", [shift]),
        graph.constant("INT32", [0]),
        graph.constant("INT8", [0]),
    ]
    result = graph.apply(
        "RESCALE", *inputs, kind="INT8", scale32=True, rounding_mode="SINGLE_ROUND"
    )
    graph.output(result)
    return graph


def convolution(bias, stride=1):
    """Adds 127 * 127 to the bias. Its RESCALE makes it one that may be fused."""
    graph = Graph()
    zero = graph.constant("INT8", [0])
    image, weights = graph.feed("INT8", [[[[127]]]]), graph.constant("INT8", [[[[127]]]])
    sums = graph.apply(
        *("CONV2D", image, weights, graph.constant("INT32", [bias]), zero, zero),
        **{"kind": "INT32", "acc_type": "INT32"},
        **{"pad": [0] * 4, "stride": [stride, 1], "dilation": [1, 1]},
    )
    scale = graph.constant("INT32", [2**30]), graph.constant("INT8", [55])
    result = graph.apply(
        *("RESCALE", sums, *scale, graph.constant("INT32", [0]), zero),
        **{"kind": "INT8", "scale32": True, "rounding_mode": "SINGLE_ROUND"},
    )
    graph.output(result)
    return graph


def summation(*values):
    graph = Graph()
    graph.output(graph.apply("REDUCE_SUM", graph.feed("INT32", values), shape=[1], axis=0))
    return graph


def indexing(op, *indices):
    graph = Graph()
    values = graph.feed("INT8", [[[1], [2], [3]]])
    inputs = [values, graph.feed("INT32", [indices])]
    if op == "SCATTER":
        graph.output(graph.apply(op, *inputs, graph.feed("INT8", [[[7], [8]]])))
    else:
        graph.output(graph.apply(op, *inputs, shape=[1, 2, 1]))
    return graph


def table(rise):
    graph = Graph()
    entries = np.full(513, -20000)
    entries[257] += rise
    inputs = graph.feed("INT16", [5]), graph.constant("INT16", entries)
    graph.output(graph.apply("TABLE", *inputs, kind="INT32"))
    return graph


# The last legal case, and the first beyond it.
EDGES = {
    "ADD": lambda step: simple("ADD", "INT32", [0, MOST], [0, step]),
    "SUB": lambda step: simple("SUB", "INT32", [LEAST], [step]),
    "ABS": lambda step: simple("ABS", "INT32", [LEAST + 1 - step]),
    "NEGATE": lambda step: negate("INT32", LEAST + 1 - step),
    "MUL": lambda step: multiply(2**30, 3 + step, 1),
    "MUL's shift": lambda step: multiply(5, 7, 63 + step),
    "MUL's shift of int8": lambda step: multiply(5, 7, step, "INT8"),
    "LOGICAL_LEFT_SHIFT": lambda step: simple("LOGICAL_LEFT_SHIFT", "INT8", [1], [7 + step]),
    "LOGICAL_RIGHT_SHIFT": lambda step: simple("LOGICAL_RIGHT_SHIFT", "INT16", [-1], [-step]),
    "ARITHMETIC_RIGHT_SHIFT": lambda step: simple(
        "ARITHMETIC_RIGHT_SHIFT", "INT32", [-5], [31 + step], round=True
    ),
    "RESCALE's value": lambda step: rescale(2**19 - 1 + step, 5, 20),
    "RESCALE's shift": lambda step: rescale(0, 5, 2 - step),
    "RESCALE's multiplier": lambda step: rescale(3, -step, 20),
    "CONV2D": lambda step: convolution(MOST - 127 * 127 + step),
    "CONV2D's stride": lambda step: convolution(0, 8192 + step),
    "REDUCE_SUM": lambda step: summation(MOST, step, -5),
    "GATHER": lambda step: indexing("GATHER", 0, 2 + step),
    "SCATTER's range": lambda step: indexing("SCATTER", 1, -step),
    "SCATTER's repeat": lambda step: indexing("SCATTER", 1, 2 - step),
    "TABLE": lambda step: table(32767 + step),
    "POW": lambda step: simple("POW", "FP32", [-step], [2]),
}
# Arm's model lets the first two pass, and crashes on the third.
ONLY_IN_THE_SPECIFICATION = {"MUL's shift of int8", "CONV2D", "SCATTER's range"}


@pytest.mark.parametrize("name", EDGES)
def test_the_last_legal_case_is_exact_and_the_next_unpredictable(ours, arms, name):
    legal, beyond = EDGES[name](0), EDGES[name](1)
    expected, actual = arms.evaluate(legal), ours.evaluate(legal)
    assert (expected.code, actual.code, actual.stderr) == (VALID, VALID, "")
    assert_identical(actual.outputs["out0"], expected.outputs["out0"])

    result = ours.evaluate(beyond)
    assert (result.code, result.outputs) == (UNPREDICTABLE, {})
    assert result.stderr.endswith("Graph result: UNPREDICTABLE.\n")
    if name not in ONLY_IN_THE_SPECIFICATION:
        assert arms.evaluate(beyond).code == UNPREDICTABLE


@pytest.mark.parametrize(("first", "second"), [(1, 0), (LEAST, -1)])
def test_a_division_that_would_crash_is_unpredictable(ours, first, second):
    assert ours.evaluate(simple("INTDIV", "INT32", [first], [second])).code == UNPREDICTABLE


def test_without_a_level_a_long_stride_is_valid(ours, arms):
    for model in ours, arms:
        assert model.evaluate(convolution(0, 8193), "--tosa_level", "NONE").code == VALID


def test_a_zero_point_that_is_an_input_is_checked_in_the_run(ours, arms):
    for model in ours, arms:
        assert model.evaluate(negate("INT16", 5, zero_point=1)).code == ERROR
    assert ours.evaluate(negate("INT16", 5, zero_point=1), "--validate_only=1").code == VALID


def test_seven_dimensions_are_an_error(ours, arms):
    for model in ours, arms:
        assert model.evaluate(simple("ABS", "INT32", np.ones([1] * 7))).code == ERROR


@pytest.mark.parametrize(
    ("op", "operands"),
    [("ABS", 1), ("CLZ", 1), ("BITWISE_NOT", 1), ("EXP", 1), ("ADD", 2), ("LOGICAL_AND", 2)],
)
def test_the_legal_types_are_those_of_arms_model(ours, arms, op, operands):
    graphs = [
        simple(op, kind, *[[1, 0]] * operands)
        for kind in ("BOOL", "INT8", "INT16", "INT32", "FP16", "FP32")
    ]
    codes = [ours.evaluate(graph).code for graph in graphs]
    assert codes == [arms.evaluate(graph).code for graph in graphs]
    assert {VALID, ERROR} == set(codes)


def test_types_that_only_the_draft_combines_get_no_verdict(ours, npuforge):
    graph = simple("CAST", "BOOL", [True], result="FP32")
    assert ours.evaluate(graph).code == ERROR
    graph.minor_version = 1
    result = ours.evaluate(graph)
    assert (result.code, "1.1 draft" in result.stderr) == (3, True)
    assert "1.1 draft" in npuforge.refusal("convert", "graph.tosa", "-o", "out.tosa")


def test_bench_makes_up_inputs_that_do_not_overflow(npuforge):
    simple("ADD", "INT32", [1] * 99, [1] * 99).save(npuforge.folder)
    assert npuforge.json("bench", "graph.tosa", "--runs", 1)["median_ms"] > 0


def test_an_overflow_stops_npuforge_run_and_names_the_layer(npuforge):
    graph = simple("ADD", "INT32", [MOST], [1])
    graph.save(npuforge.folder)
    message = npuforge.refusal("run", "graph.tosa", "main_0.npy", "main_1.npy")
    assert "ADD 'main_2': a result overflows its type" in message
