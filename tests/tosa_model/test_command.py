"""Options, descriptions and arrays of tosa_reference_model."""

import json
import re

import ml_dtypes
import numpy as np
import pytest

from tests.program import assert_identical
from tests.tosa_model.graphs import Graph, addition

NO_RESULT = 3
SUM = np.int32([11, 22, 33])


def identity(kind, values):
    graph = Graph()
    graph.output(graph.apply("IDENTITY", graph.feed(kind, values)))
    return graph


def test_it_has_every_option_of_arms_model(ours, arms):
    def options(model):
        return set(re.findall(r"^ +((?:-\w, )?--\w+)", model.run("--help").stdout, re.MULTILINE))

    assert len(options(arms)) > 20
    assert options(arms) <= options(ours)


@pytest.mark.parametrize("option", ["--help", "--no_such_option", "--precise_mode=maybe"])
def test_usage_has_the_exit_code_of_arms_model(ours, arms, option):
    assert ours.run(option).code == arms.run(option).code == 1


@pytest.mark.parametrize("words", ["--terminate_early 1", "--tosa_file= --custom_op_lib_path="])
def test_what_arms_model_lets_pass_does_no_harm(ours, arms, words):
    for model in ours, arms:
        assert_identical(model.evaluate(addition(), *words.split()).outputs["out0"], SUM)


def test_options_replace_the_description_or_stand_for_it(ours):
    description = addition().save(ours.folder)
    options = ["--ifm_file", "main_1.npy,main_1.npy", "--ofm_file=twice.npy"]
    assert ours.run(*options).outputs["twice"].tolist() == [20, 40, 60]
    description.unlink()
    options += ["--tosa_file=graph.tosa", "--ifm_name=main_1,main_0", "--ofm_name", "main_2"]
    assert ours.run(*options).outputs["twice"].tolist() == [20, 40, 60]


@pytest.mark.parametrize("option", ["--validate_only=1", "--eval=0", "--output_tensors=0"])
def test_what_stops_early_writes_nothing(ours, option):
    result = ours.evaluate(addition(), option)
    assert (result.code, result.outputs) == (0, {})


def test_the_log_shows_steps_and_values(ours):
    graph = addition([0.5], [1], "FP32")
    result = ours.evaluate(graph, "--dump_intermediates=1", "--fp_format=0.2", "-d", "ALL")
    assert "ADD(" in result.stdout
    assert "main_2 float32[1]: 1.50\n" in result.stdout


def test_a_description_may_be_saved_on_windows(ours):
    path = addition().save(ours.folder)
    text = json.dumps(json.loads(path.read_text()), indent=2) + "\n\n"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert_identical(ours.run().outputs["out0"], SUM)


@pytest.mark.parametrize(
    "array", [np.int8([1, 2, 3]), np.uint16([[1], [2], [3]]), np.array([1, 2, 3], ">i4")]
)
def test_the_graph_decides_an_inputs_type_and_shape(ours, array):
    addition().save(ours.folder)
    np.save(ours.folder / "main_0.npy", array)
    assert_identical(ours.run().outputs["out0"], SUM)


@pytest.mark.parametrize(
    ("kind", "stored", "code"),
    [
        ("BF16", ml_dtypes.bfloat16, "<V2"),
        ("BF16", np.float32, "<V2"),
        ("FP8E4M3", ml_dtypes.float8_e4m3fn, "<V1"),
        ("FP8E5M2", ml_dtypes.float8_e5m2, "|u1"),
        ("INT4", ml_dtypes.int4, "|i1"),
        ("INT48", np.int64, "<i8"),
    ],
)
def test_types_that_numpy_lacks_go_in_and_out(ours, kind, stored, code):
    graph = identity(kind, [-6, 3])
    graph.save(ours.folder)
    np.save(ours.folder / "main_0.npy", np.array([-6, 3]).astype(stored))
    assert ours.run().code == 0
    file = (ours.folder / "results/out0.npy").read_bytes()
    assert f"'descr': '{code}'".encode() in file[:128]
    assert file[128:] == graph.feeds["main_0"].tobytes()


def test_npuforge_run_refuses_an_int4_that_is_too_large(npuforge):
    identity("INT4", [7, 100]).save(npuforge.folder)
    assert "it holds 100" in npuforge.refusal("run", "graph.tosa", "main_0.npy")


def change_description(folder, **keys):
    path = folder / "desc.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | keys))


def cut(path, size):
    path.write_bytes(path.read_bytes()[:size])


DAMAGES = {
    "desc.json: cannot open": lambda folder: (folder / "desc.json").unlink(),
    "desc.json: malformed JSON: parse error at line 1": lambda folder: cut(
        folder / "desc.json", 30
    ),
    "desc.json: the JSON must be an object": lambda folder: (folder / "desc.json").write_text("[]"),
    "desc.json: the JSON is nested more than 64 deep": lambda folder: (
        folder / "desc.json"
    ).write_text('{"variable_name": ' + "[" * 300_000 + "]" * 300_000 + "}"),
    "key 'tosa_file' not found": lambda folder: (folder / "desc.json").write_text("{}"),
    "ifm_name must be a list": lambda folder: change_description(folder, ifm_name="main_0"),
    "ifm_file has 0": lambda folder: change_description(folder, ifm_file=[]),
    "no input 'x'; it has 'main_0', 'main_1'": lambda folder: change_description(
        folder, ifm_name=["x", "main_1"]
    ),
    "no file is named for the graph's input 'main_1'": lambda folder: change_description(
        folder, ifm_name=["main_0", "main_0"]
    ),
    "no output 'x'": lambda folder: change_description(folder, ofm_name=["x"]),
    "graph.tosa: cannot open": lambda folder: (folder / "graph.tosa").unlink(),
    "graph.tosa: ": lambda folder: cut(folder / "graph.tosa", 200),
    "main_0.npy: cannot open": lambda folder: (folder / "main_0.npy").unlink(),
    "main_0.npy: this is not a .npy": lambda folder: cut(folder / "main_0.npy", 3),
    "main_0.npy: ": lambda folder: cut(folder / "main_0.npy", 130),
    "it has 2 elements": lambda folder: np.save(folder / "main_0.npy", np.int32([1, 2])),
    "it is float32, but": lambda folder: np.save(folder / "main_0.npy", np.float32([1, 2, 3])),
    "which is no int32": lambda folder: np.save(folder / "main_0.npy", np.int64([1, 2, 2**31])),
}


@pytest.mark.parametrize("message", DAMAGES)
def test_a_bad_file_is_named_and_gives_no_verdict(ours, message):
    addition().save(ours.folder)
    DAMAGES[message](ours.folder)
    result = ours.run()
    assert (result.code, result.outputs) == (NO_RESULT, {})
    (line,) = result.stderr.splitlines()
    assert message in line


def test_no_changed_byte_of_a_graph_crashes_it(ours):
    addition().save(ours.folder)
    path = ours.folder / "graph.tosa"
    whole = path.read_bytes()
    codes = set()
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        codes.add(ours.run().code)
    assert {0, 2, NO_RESULT} <= codes <= {0, 1, 2, NO_RESULT}


def test_the_count_of_threads_changes_nothing(ours):
    graph = Graph()
    values = np.random.default_rng(1).normal(size=(70, 50, 30)).astype(np.float32)
    turned = graph.apply(
        "TRANSPOSE", graph.feed("FP32", values), shape=[30, 70, 50], perms=[2, 0, 1]
    )
    graph.output(graph.apply("REDUCE_MAX", turned, shape=[30, 1, 50], axis=1, nan_mode="PROPAGATE"))
    for threads in 1, 3:
        result = ours.evaluate(graph, "--threads", threads)
        assert_identical(result.outputs["out0"], values.transpose(2, 0, 1).max(1, keepdims=True))
