"""CONST, PAD and CLAMP of every type, between Arm's serialiser and ours, and from old files."""

import json
import struct

import numpy as np
import pytest

from tests.tosa_files.graphs import DTYPES, FLOATS, STAMPS, OldGraph, packed, padded
from tests.tosa_files.programs import arm_serialiser, assert_values, decoded, run_in_arm_model
from tests.tosa_files.values import CASES, PADDING, VALUES, limits, pad_value, result_of


@pytest.fixture(scope="module")
def from_arm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("from_arm")
    arm_serialiser("write", folder)
    return folder


def assert_runs_right(run, path, output, op, kind):
    expected = result_of(op, kind).astype(DTYPES[kind])
    for precise in (0, 1):
        (actual,) = run(path, {}, [output], f"--precise_mode={precise}")
        assert (actual.dtype == np.float64) == (precise and kind in FLOATS)
        assert_values(actual, expected, f"precise mode {precise}")


@pytest.mark.parametrize(("op", "kind"), CASES)
def test_files_from_arm_run_right(run_file, from_arm, op, kind):
    assert_runs_right(run_file, from_arm / f"{op}_{kind}.tosa", "result", op, kind)


def test_files_go_to_arm_and_back(convert, from_arm, tmp_path):
    for op, kind in CASES:
        convert(from_arm / f"{op}_{kind}.tosa", f"{op}_{kind}.ours.tosa")
    arm_serialiser("copy", tmp_path)
    for op, kind in CASES:
        stem = tmp_path / f"{op}_{kind}"
        seen = json.loads(stem.with_suffix(".json").read_text())
        assert bytes(seen["values"]) == padded(packed(VALUES[kind], kind))
        if op == "PAD":
            assert bytes(seen["value"]) == padded(packed([pad_value(kind)], kind))
        again = convert(stem.with_suffix(".arm.tosa"))
        assert again.read_bytes() == stem.with_suffix(".ours.tosa").read_bytes()
        if op == "CLAMP":
            stored = decoded(again)["regions"][0]["blocks"][0]["operators"][-1]["attribute"]
            expected = [padded(packed([limit], kind)) for limit in limits(kind)]
            assert [bytes(stored["min_val"]), bytes(stored["max_val"])] == expected


def old_file(graph, op, kind):
    values = graph.constant(kind, VALUES[kind])
    result = result_of(op, kind)
    is_float = kind in FLOATS

    def integer_and_float(value):
        return 0 if is_float else value, struct.pack("<f", value if is_float else 0)

    if op == "CONST":
        graph.expect(result, "IDENTITY", [values], kind)
    elif op == "PAD":
        operands = [values]
        if graph.version != "0.80":
            operands.append(graph.constant("SHAPE", PADDING))
        fields = [graph.scalar(kind, pad_value(kind))]
        if graph.early:
            fields = [PADDING if len(operands) == 1 else [], *integer_and_float(pad_value(kind))]
        graph.expect(result, op, operands, kind, "Pad", *fields)
    else:
        fields = [graph.scalar(kind, limit) for limit in limits(kind)]
        if graph.early:
            integers, floats = zip(*map(integer_and_float, limits(kind)), strict=True)
            fields = [*integers, *floats]
        graph.expect(result, op, [values], kind, "Clamp", *fields)
    return graph.file()


OLD_CASES = [
    (version, op, kind)
    for version in STAMPS
    for op, kind in CASES
    if not (version in ("0.80", "0.90") and kind.startswith("FP8"))
]


@pytest.mark.parametrize(("version", "op", "kind"), OLD_CASES)
def test_old_files_run_right(run_file, rewrite, version, op, kind):
    graph = OldGraph(version)
    path = rewrite.write("old.tosa", old_file(graph, op, kind))
    assert_runs_right(run_file, path, graph.outputs[0], op, kind)


@pytest.mark.parametrize(("op", "kind"), [case for case in CASES if case[1] in FLOATS[1:]])
def test_0_100_may_still_hold_narrow_floats_as_float32(run_file, rewrite, op, kind):
    graph = OldGraph("0.100")
    graph.wide_floats = True
    path = rewrite.write("old.tosa", old_file(graph, op, kind))
    assert_runs_right(run_file, path, graph.outputs[0], op, kind)


@pytest.mark.parametrize("kind", VALUES)
def test_constants_may_follow_the_flatbuffer(rewrite, refusal, convert, from_arm, kind):
    source = from_arm / f"CONST_{kind}.tosa"
    rewrite.text("outside", source, "outside.tosa")
    outside = rewrite.folder / "outside.tosa"
    assert outside.read_bytes().endswith(padded(packed(VALUES[kind], kind)))
    assert_runs_right(run_in_arm_model, outside, "result", "CONST", kind)
    assert convert(outside).read_bytes() == convert(source, "direct.tosa").read_bytes()
    assert "truncated" in refusal(outside.read_bytes()[:-1])
