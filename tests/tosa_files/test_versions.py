"""Arm's example files of every version, and files that must be refused."""

import json

import numpy as np
import pytest

from tests.tosa_files.graphs import OldGraph, flatbuffer
from tests.tosa_files.programs import arm_file, decoded, run_in_arm_model

ADD = "test_add_1x4x4x4_f32"
CONV = "test_conv2d_1x1_1x32x32x8_f32_st11_padSAME_dilat11"
INT8_CONV = "test_conv2d_1x1_1x32x32x8_qi8_st11_padSAME_dilat11"
LSTM = "test_lstm_stateful_13x21x3_f32"
FOLDERS = {
    "0.80": [ADD, CONV, INT8_CONV],
    "0.90": [ADD, CONV],
    "0.100-draft": [ADD, CONV, INT8_CONV, LSTM],
    "1.0-rc0": [ADD, CONV, INT8_CONV],
    "1.0": [ADD, CONV, INT8_CONV, LSTM],
    "1.1-draft": [ADD, CONV, INT8_CONV, LSTM],
}
CASES = [f"{folder}/{case}" for folder, cases in FOLDERS.items() for case in cases]


@pytest.mark.parametrize("case", CASES)
def test_samples_give_tflites_answer(run_file, samples, case):
    folder = samples / case / "flatbuffer-tflite"
    test = json.loads((folder / "desc.json").read_text())
    arrays = [np.load(folder / file) for file in test["ifm_file"]]
    inputs = dict(zip(test["ifm_name"], arrays, strict=True))
    (actual,) = run_file(folder / test["tosa_file"], inputs, test["ofm_name"])
    # Sums of floats are in another order than TFLite's.
    tolerance = 0 if case.endswith((ADD, INT8_CONV)) else 4e-6
    expected = np.load(samples / case / "tflite_result.npy")
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, strict=True)


def test_the_result_is_stamped_1_0_and_keeps_locations(convert, samples):
    source = samples / "1.0/simple_maxpool2d/simple_maxpool2d.tosa"
    before, after = decoded(source), decoded(convert(source))
    assert after["version"] == {"_major": 1, "_minor": 0, "_patch": 0, "_draft": False}
    operators = [graph["regions"][0]["blocks"][0]["operators"] for graph in (before, after)]
    assert operators[0] == operators[1]
    assert operators[1][0]["location"]["text"]


def test_files_before_0_80_are_refused(refusal, samples):
    paths = [*samples.glob("older/*.tosa"), *samples.glob("0.60/**/*.tosa")]
    assert len(paths) == 9
    for path in paths:
        assert "0.80" in refusal(path)


def draft(operators=(), tensors=(), features=0, version=(1, 1, 0, True)):
    block = ("main", list(operators), list(tensors), [], [], [])
    return flatbuffer(version, [("main", [block])], None, (None, np.uint64(features)))


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"operators": [(79, np.uint8(79), ())]}, "operator DIM exists only in the draft of"),
        ({"operators": [(101, np.uint8(101), ())]}, "operator ARGMIN exists only"),
        ({"operators": [(65, np.uint8(65), (True,))]}, "input_unsigned exists only"),
        ({"tensors": [("x", [1], 17)]}, "tensor 'x': the type INT64 exists only"),
        ({"tensors": [("x", [1], 15)]}, "the type FP4E2M1 exists only"),
        ({"tensors": [("x", [32], 11, *[None] * 6, 16)]}, "block scaling exists only"),
        ({"features": 2}, "MXFP exists only"),
        ({"features": 4}, "CAST_INPUT_UNSIGNED exists only"),
        ({"features": 1 << 40}, "0x10000000000"),
        ({"version": (2, 0, 0, False)}, "TOSA 2.0.0, but only"),
        ({"tensors": [("x\n", [1], 99)]}, r"tensor 'x\x0A': no version of TOSA has a type 99"),
        ({"tensors": [("x", [3], 5, bytes(8))]}, "needs 12 bytes but it holds 8"),
        ({"tensors": [("x", [2**31 - 1] * 4, 6, bytes(8))]}, "but it holds 8"),
    ],
)
def test_refusals_name_the_cause(refusal, parts, message):
    assert message.lower() in refusal(draft(**parts)).lower()


def test_a_layout_between_rc0_and_1_0_is_refused(refusal):
    graph = OldGraph("rc0")
    values, zero = graph.input("INT8", [1, 1, 1]), graph.constant("INT8", [0])
    graph.apply("MATMUL", [values, values, zero, zero], "INT32", [1, 1, 1], "MatMul")
    assert "between TOSA 1.0.0-rc0 and 1.0" in refusal(graph.file())


def test_what_1_0_cannot_express_is_refused(refusal):
    graph = OldGraph("0.90")
    graph.apply("ADD_SHAPE", [graph.input("SHAPE", [1])] * 2, "SHAPE", [1])
    assert "not constant" in refusal(graph.file())

    graph = OldGraph("0.90")
    graph.apply("DIV_SHAPE", [graph.constant("SHAPE", [0])] * 2, "SHAPE", [1])
    assert "no valid dimension" in refusal(graph.file())

    graph = OldGraph("0.80")
    graph.apply("CAST", [graph.input("UINT8", [1])], "INT32", [1])
    assert "only RESCALE computes with unsigned" in refusal(graph.file())

    graph = OldGraph("0.80")
    graph.apply("NEGATE", [graph.input("INT8", [1])], "INT8", [1], "Negate", 200)
    assert "200 does not fit int8" in refusal(graph.file())


def test_shapes_that_double_without_end_are_refused(refusal):
    graph = OldGraph("0.90")
    shape = graph.constant("SHAPE", [1])
    for power in range(1, 31):
        shape = graph.apply("CONCAT_SHAPE", [shape, shape], "SHAPE", [2**power])
    assert "the same parts so often" in refusal(graph.file())


def test_a_truncated_file_is_refused(refusal, samples):
    whole = next(samples.glob(f"1.0/{LSTM}/*/*.tosa")).read_bytes()
    for size in (8, 12, 100, len(whole) // 2, len(whole) - 8):
        assert "truncated or damaged" in refusal(whole[:size])


@pytest.mark.parametrize("case", [f"1.0/{LSTM}", f"1.1-draft/{INT8_CONV}"])
def test_json_holds_the_same_as_the_binary(rewrite, convert, samples, case):
    folder = samples / case / "flatbuffer-tflite"
    text = b"\xef\xbb\xbf" + (folder / "decoded.json").read_bytes().replace(b"\n", b"\r\n")
    rewrite.text("json", rewrite.write("graph.json", text), "json.tosa", arm_file("tosa.fbs"))
    expected = convert(next(folder.glob("*.tosa"))).read_bytes()
    assert (rewrite.folder / "json.tosa").read_bytes() == expected


def test_bad_json_and_bad_schemas_are_refused(rewrite):
    def message(text, schema=None):
        path = rewrite.write("bad.fbs", schema) if schema else arm_file("tosa.fbs")
        return rewrite.refusal("json", rewrite.write("graph.json", text), "out.tosa", path)

    for text in (b"", b" ", b"[]", b'{"version": {', b'{"regions": []}', b'{"a":' * 10000):
        assert "not a TOSA graph in JSON" in message(text)
    assert "schema is not valid" in message(b"{}", b"table")
    assert "not TOSA's schema" in message(b"{}", b"table A {} root_type A;")


def test_a_loop_may_use_a_variable_of_the_outer_block(convert):
    graph = OldGraph("0.90")
    graph.tensor("INT8", [3])  # which nothing uses
    variable = graph.tensor("FP32", [1], np.float32([2.5]).tobytes(), variable=True)
    condition, body = graph.block("condition"), graph.block("body")
    limit = graph.constant("FP32", [9])
    condition.output(condition.apply("GREATER", [limit, condition.input("FP32", [1])], "BOOL", [1]))
    step = body.apply("IDENTITY", [variable], "FP32", [1])
    body.operator("IDENTITY", [body.apply("ADD", [step, step], "FP32", [1])], [variable])
    body.output(body.apply("ADD", [body.input("FP32", [1]), step], "FP32", [1]))
    start = graph.feed("FP32", [1])
    graph.expect([18.5], "WHILE_LOOP", [start], "FP32", "WhileLoop", "condition", "body")
    assert run_in_arm_model(convert(graph.file()), graph.feeds, graph.expected)[0] == [18.5]
