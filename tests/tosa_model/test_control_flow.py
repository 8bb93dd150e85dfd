import json

import numpy as np
import pytest

from tests.program import SEVEN, assert_identical
from tests.tosa_model.graphs import Graph, addition

NO_RESULT = 3


def add_loop(graph, owner, name, state, limit, step):
    """While state[0] < limit: state = state[0] + 1, *step(body, the rest)."""
    condition, body = graph.block(f"{name}_condition"), graph.block(f"{name}_body")
    counter, *_ = [condition.input(value.kind, value.shape) for value in state]
    most = condition.constant("INT32", limit)
    condition.output(condition.apply("GREATER", most, counter, kind="BOOL"))
    counter, *rest = [body.input(value.kind, value.shape) for value in state]
    body.output(body.apply("ADD", counter, body.constant("INT32", 1)), *step(body, *rest))
    results = [owner.tensor(value.kind, value.shape) for value in state]
    owner.operator("WHILE_LOOP", state, results, cond_graph=condition.name, body_graph=body.name)
    return results[1:]


def fibonacci(rounds):
    """Its body hands one of its inputs on in another place."""
    graph = Graph()
    state = [graph.constant("INT32", 0), graph.feed("INT32", [0, 2]), graph.feed("INT32", [1, 1])]
    step = lambda body, a, b: (b, body.apply("ADD", a, b))  # noqa: E731
    graph.output(add_loop(graph, graph, "loop", state, rounds, step)[0])
    return graph


def nested(outer_rounds, inner_rounds):
    """The inner body adds a value that it takes from `main`, and then makes others of its size."""
    graph = Graph()
    doubled = graph.apply("ADD", *[graph.feed("INT32", np.arange(64))] * 2)

    def inner(body, total):
        more = body.apply("ADD", total, doubled)
        for _ in range(4):
            more = body.apply("BITWISE_NOT", more)
        return [more]

    def outer(body, total):
        state = [body.constant("INT32", 0), total]
        return add_loop(graph, body, "inner", state, inner_rounds, inner)

    state = [graph.constant("INT32", 0), graph.constant("INT32", np.zeros(64))]
    graph.output(*add_loop(graph, graph, "outer", state, outer_rounds, outer))
    return graph


@pytest.mark.parametrize(("rounds", "expected"), [(0, [0, 2]), (1, [1, 1]), (10, [55, 123])])
def test_a_loop_gives_the_fibonacci_and_lucas_numbers(ours, rounds, expected):
    assert ours.evaluate(fibonacci(rounds)).outputs["out0"].tolist() == expected


def test_what_a_loop_reads_from_outside_lasts_through_every_iteration(ours):
    assert ours.evaluate(nested(3, 5)).outputs["out0"].tolist() == list(range(0, 64 * 30, 30))


def quantised_layer(block, image, input_zero, output_zero):
    weights = np.random.default_rng(input_zero + 128).integers(-127, 128, (4, 1, 1, 4))
    zero = block.constant("INT8", [0])
    operands = image, block.constant("INT8", weights), block.constant("INT32", [0] * 4)
    window = {"pad": [0] * 4, "stride": [1, 1], "dilation": [1, 1], "acc_type": "INT32"}
    zero_points = block.constant("INT8", [input_zero]), zero
    sums = block.apply("CONV2D", *operands, *zero_points, kind="INT32", **window)
    scale = block.constant("INT32", [2**30]), block.constant("INT8", [38])
    zero_points = block.constant("INT32", [0]), block.constant("INT8", [output_zero])
    rounding = {"scale32": True, "rounding_mode": "SINGLE_ROUND"}
    return block.apply("RESCALE", sums, *scale, *zero_points, kind="INT8", **rounding)


@pytest.mark.parametrize("layer_before", [False, True])
def test_a_fused_layer_in_a_branch_keeps_its_own_zero_point(ours, arms, npuforge, layer_before):
    graph = Graph()
    image = graph.feed("INT8", np.random.default_rng(1).integers(-128, 128, (1, 4, 4, 4)))
    argument = quantised_layer(graph, image, 0, -100) if layer_before else image
    for name, zero_point in ("yes", 50), ("no", 5):
        arm = graph.block(name)
        arm.output(quantised_layer(arm, arm.input("INT8", image.shape), zero_point, 3))
    operands = graph.constant("BOOL", True), argument
    like = {"kind": "INT8", "shape": image.shape}
    graph.output(graph.apply("COND_IF", *operands, then_graph="yes", else_graph="no", **like))

    expected = arms.evaluate(graph).outputs["out0"]
    assert_identical(ours.evaluate(graph).outputs["out0"], expected)
    on_npu = npuforge.output("graph.tosa", "main_0.npy", "--target", "a311d")
    assert np.abs(on_npu.astype(int) - expected).max() <= 1 + layer_before


def test_fusion_gives_an_input_no_scale_for_pixels(npuforge):
    graph = Graph()
    graph.output(quantised_layer(graph, graph.feed("INT8", np.zeros((1, 4, 4, 4))), 7, 3))
    graph.save(npuforge.folder)
    assert "zero point" not in npuforge.text("run", "graph.tosa", SEVEN)
    assert "without a scale" in npuforge.refusal("run", "graph.tosa", SEVEN, "--std", 127.5)


def test_convert_passes_on_a_value_that_a_block_declares_again(arms, npuforge):
    graph = Graph()
    values = graph.feed("INT32", [-4, 5])
    for name in "yes", "no":
        arm = graph.block(name)
        arm.fields["tensors"].append(graph.fields["tensors"][0])
        arm.output(arm.apply("ABS", values))
    like = {"kind": "INT32", "shape": [2]}
    flag = graph.constant("BOOL", True)
    graph.output(graph.apply("COND_IF", flag, then_graph="yes", else_graph="no", **like))
    graph.save(npuforge.folder)
    npuforge.text("convert", "graph.tosa", "-o", "closed.tosa")
    assert arms.run("--tosa_file", "closed.tosa").outputs["out0"].tolist() == [4, 5]


def test_an_endless_loop_stops_at_the_default_limit(ours):
    graph = Graph()
    add_loop(graph, graph, "loop", [graph.feed("INT32", 0)], 2**31 - 1, lambda body: [])
    graph.output(graph.constant("INT8", 1))
    result = ours.evaluate(graph)
    assert (result.code, result.outputs) == (NO_RESULT, {})
    assert "limit of 1000000 iterations" in result.stderr


def test_the_limit_counts_all_loops_together(ours):
    assert ours.evaluate(nested(3, 5), "--max_loop_iterations", 18).code == 0
    assert ours.evaluate(nested(3, 5), "--max_loop_iterations", 17).code == NO_RESULT


def test_a_compiled_loop_is_stored_with_its_limit(npuforge):
    fibonacci(10).save(npuforge.folder)
    inputs = ["main_1.npy", "main_2.npy"]
    for target in "reference", "cpu", "a311d":
        npuforge.text("compile", "graph.tosa", "--target", target, "-o", "loop.npuf")
        assert npuforge.output("loop.npuf", *inputs).tolist() == [55, 123]
    assert "JUMP" in npuforge.text("disasm", "loop.npuf")
    npuforge.text("compile", "graph.tosa", "--max-loop-iterations", 9, "-o", "loop.npuf")
    assert "limit of 9 iterations" in npuforge.refusal("run", "loop.npuf", *inputs)


def test_compare_takes_a_loop(npuforge):
    fibonacci(10).save(npuforge.folder)
    report = npuforge.json("compare", "graph.tosa", "main_1.npy", "main_2.npy", "--html", "r.html")
    assert {layer["max_error"] for layer in report["layers"]} == {0}


def test_compare_gives_every_input_to_the_same_variables(npuforge):
    graph = Graph()
    total = graph.variable("FP32", [0])
    result = graph.apply("ADD", graph.apply("IDENTITY", total), graph.feed("FP32", [50]))
    graph.operator("IDENTITY", [result], [total])
    graph.output(result)
    graph.save(npuforge.folder)
    process = npuforge.start("compare", "graph.tosa", *["main_2.npy"] * 3, "--threads", 2, "--json")
    report = json.loads(process.stdout)
    assert {layer["max_error"] for layer in report["layers"]} == {0}


def test_a_block_that_uses_itself_is_an_error(ours):
    graph = Graph()
    again = graph.block("again")
    for block, flag in (graph, graph.feed("BOOL", True)), (again, again.input("BOOL", [])):
        block.output(block.apply("COND_IF", flag, flag, then_graph="again", else_graph="again"))
    for level in "EIGHTK", "NONE":
        result = ours.evaluate(graph, "--tosa_level", level)
        assert (result.code, "nested more than" in result.stderr) == (2, True)


def test_blocks_that_double_at_every_level_are_refused(ours):
    graph = Graph()
    block, flag = graph, graph.feed("BOOL", True)
    for depth in range(60):
        name = f"level_{depth}"
        block.output(block.apply("COND_IF", flag, flag, then_graph=name, else_graph=name))
        block = graph.block(name)
        flag = block.input("BOOL", [])
    block.output(flag)
    result = ours.evaluate(graph, "--tosa_level", "NONE")
    assert (result.code, "more than the limit" in result.stderr) == (NO_RESULT, True)


def test_operators_may_come_in_any_order(ours):
    graph = Graph()
    value = graph.feed("INT32", [1])
    one = graph.constant("INT32", [1])
    for _ in range(20000):
        value = graph.apply("ADD", value, one)
    graph.output(value)
    graph.fields["operators"].reverse()
    assert ours.evaluate(graph).outputs["out0"].tolist() == [20001]


def test_a_cycle_is_an_error(ours):
    graph = addition()
    graph.fields["operators"][0]["inputs"][1] = "main_2"
    result = ours.evaluate(graph)
    assert (result.code, "depends on its own result" in result.stderr) == (2, True)


@pytest.mark.parametrize("ops", [("IDENTITY", "IDENTITY"), ("VARIABLE_READ", "VARIABLE_WRITE")])
def test_a_variable_goes_from_run_to_run_through_its_file(ours, ops):
    graph = Graph()
    total = graph.variable("FP32", [100, 200])
    result = graph.apply("ADD", graph.apply(ops[0], total), graph.feed("FP32", [1, 2]))
    graph.operator(ops[1], [result], [total])
    graph.output(result)
    options = ["--variable_name", total.name, "--variable_file", "total.npy"]
    assert ours.evaluate(graph, *options).outputs["out0"].tolist() == [101, 202]
    ours.evaluate(graph, *options, "--initialize_variable_tensor_from_numpy=1")
    assert_identical(np.load(ours.folder / "total.npy"), np.float32([102, 204]))
