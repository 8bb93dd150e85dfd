"""Arm's example files, whose expected outputs are TensorFlow Lite's."""

import json
import shutil

import numpy as np
import pytest

from tests.tosa_files.programs import arm_file

VERSIONS = ["0.80", "0.90", "0.100-draft", "1.0-rc0", "1.0", "1.1-draft"]
NO_RESULT = 3


def assert_answer(actual, case):
    expected = np.load(case / "tflite_result.npy")
    # float32 sums in another order differ by a few units in the last place of the largest term.
    tolerance = 0 if "qi8" in case.name or "add" in case.name else 4e-6
    rounded = actual.astype(expected.dtype)  # from the float64 of precise mode
    np.testing.assert_allclose(rounded, expected, rtol=0, atol=tolerance, err_msg=case.name)


@pytest.mark.parametrize("precise", [0, 1])
@pytest.mark.parametrize("version", VERSIONS)
def test_every_case_gives_its_answer(ours, models, version, precise):
    cases = sorted((models.parent / "tosa" / version).glob("test_*"))
    assert len(cases) >= 2
    for case in cases:
        copy = shutil.copytree(case, ours.folder / case.name, copy_function=shutil.copyfile)
        result = ours.run("--test_desc", copy / "flatbuffer-tflite/desc.json", "-p", precise)
        assert (result.code, result.stderr) == (0, "")
        assert_answer(*result.outputs.values(), case)


@pytest.mark.parametrize("target", ["reference", "cpu"])
@pytest.mark.parametrize("version", VERSIONS)
def test_npuforge_runs_every_case(npuforge, models, version, target):
    for case in (models.parent / "tosa" / version).glob("test_*"):
        folder = case / "flatbuffer-tflite"
        description = json.loads((folder / "desc.json").read_text())
        inputs = [folder / name for name in description["ifm_file"]]
        graph = folder / description["tosa_file"]
        assert_answer(npuforge.output(graph, *inputs, "--target", target), case)


def test_files_before_0_80_are_refused(ours, npuforge, models):
    samples = models.parent / "tosa"
    files = [*samples.glob("older/*.tosa"), *samples.glob("0.60/*/*/*.tosa")]
    assert len(files) == 9
    lists = ["--ifm_name=", "--ifm_file=", "--ofm_name=", "--ofm_file="]
    for file in files:
        result = ours.run("--tosa_file", file, *lists)
        assert (result.code, "0.80" in result.stderr) == (NO_RESULT, True), result.stderr
        assert "0.80" in npuforge.refusal("inspect", file)


@pytest.mark.parametrize("suffix", ["tosa", "json"])
def test_the_pool_agrees_with_arms_model(ours, arms, models, suffix):
    graph = models.parent / f"tosa/1.0/simple_maxpool2d/simple_maxpool2d.{suffix}"
    block = json.loads(graph.with_suffix(".json").read_text())["regions"][0]["blocks"][0]
    shape = next(one["shape"] for one in block["tensors"] if one["name"] == block["inputs"][0])
    np.save(ours.folder / "in.npy", np.random.default_rng(1).integers(-128, 128, shape, np.int8))
    options = ["--tosa_file", graph, "--operator_fbs", arm_file("tosa.fbs")]
    options += ["--ifm_name", block["inputs"][0], "--ifm_file", ours.folder / "in.npy"]
    options += ["--ofm_name", block["outputs"][0], "--ofm_file", "out.npy"]
    np.testing.assert_equal(ours.run(*options).outputs["out"], arms.run(*options).outputs["out"])
