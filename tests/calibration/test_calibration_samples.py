"""`compile --calibrate` as users meet it: folders, progress, the report and refusals."""

import json

import numpy as np
import pytest
from PIL import Image

import npuforge as module
from tests.calibration.networks import Network, classifier, peer_outputs, relative_error
from tests.program import DIGITS


@pytest.fixture
def folder(tmp_path):
    """Ten samples for m.onnx."""
    net, _ = classifier(tmp_path / "m.onnx")
    (tmp_path / "samples").mkdir()
    for index, (array,) in enumerate(net.samples(10)):
        np.save(tmp_path / f"samples/{index}.npy", array)
    return tmp_path / "samples"


def compile_json(npuforge, *words):
    process = npuforge.start("compile", *words, "--json")
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def last_error(npuforge, *words):
    """Of a refusal that progress may precede."""
    process = npuforge.start("compile", *words, "-o", "refused.npuf")
    assert (process.returncode, process.stdout) == (2, ""), process.stderr
    assert not (npuforge.folder / "refused.npuf").exists()
    return process.stderr.splitlines()[-1]


def test_compare_takes_the_program_that_compile_makes(npuforge, folder):
    def operators(*words):
        process = npuforge.start(*words, "--target", "rk3588", "--json")
        report = json.loads(process.stdout)
        assert (report.get("first_wrong_layer"), report.get("whole_run_differs") or 0) == (None, 0)
        listed = report.get("layers") or report["operators"]
        return [(it["name"], it["jobs"], it["weight_bytes"]) for it in listed]

    choices = [(), ("--cores", 3), ("--calibrate", folder), ("--calibrate", folder, "--cores", 3)]
    compiled = [operators("compile", "m.onnx", *words) for words in choices]
    assert len(set(map(tuple, compiled))) == len(choices), "the case is too easy"
    assert [operators("compare", "m.onnx", folder, *words) for words in choices] == compiled


def test_progress_goes_to_stderr_and_the_cost_to_stdout(npuforge, folder):
    process = npuforge.start("compile", "m.onnx", "--calibrate", folder, "-o", "m.npuf")
    assert process.returncode == 0
    for stage in "ranges", "histograms", "errors":
        assert f"Calibrating, {stage}: 10/10 samples" in process.stderr
    assert "warning" not in process.stderr
    for words in "10 samples: 100% of the multiply-adds in int8", "cosine 0.99", "top class for":
        assert words in process.stdout
    sample = folder / "0.npy"
    (expected,) = peer_outputs(folder.parent / "m.onnx", [[np.load(sample)]])
    assert 0 < relative_error(npuforge.output("m.npuf", sample), expected) < 0.04


def test_python_gives_the_same_program_and_report(npuforge, folder):
    printed = compile_json(npuforge, "m.onnx", "--calibrate", folder, "-o", "m.npuf")
    stages = []
    calibration = module.calibrate(
        folder.parent / "m.onnx", folder, progress=lambda *state: stages.append(state)
    )
    assert calibration.report == printed["calibration"]
    program = module.compile(folder.parent / "m.onnx", calibrate=folder)
    assert program.to_bytes() == (folder.parent / "m.npuf").read_bytes()
    assert (stages[0], stages[-1]) == (("ranges", 1, 10), ("errors", 10, 10))


def test_images_raw_files_and_arrays_are_the_same_samples(npuforge, folder):
    pixels = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    array = ((pixels - np.float32(128)) / 64).transpose(2, 0, 1)[None]
    for name in "png", "bin", "npy":
        (folder / name).mkdir()
    Image.fromarray(pixels).save(folder / "png/a.PNG")
    (folder / "bin/a.bin").write_bytes(array.tobytes())
    np.save(folder / "npy/a.npy", np.ascontiguousarray(array))
    reports = [
        compile_json(npuforge, "m.onnx", "--calibrate", folder / name, "--mean=128", "--std=64")
        for name in ("png", "bin", "npy")
    ]
    assert reports[0] == reports[1] == reports[2]
    assert "1 sample may be too narrow" in reports[0]["calibration"]["warnings"][0]


def test_stray_files_are_skipped_and_named(npuforge, folder):
    (folder / "README.txt").write_text("pictures")
    (folder / ".DS_Store").write_text("")
    process = npuforge.start("compile", "m.onnx", "--calibrate", folder, "--json")
    assert "warning: skipped" in process.stderr and "README.txt" in process.stderr
    report = json.loads(process.stdout)["calibration"]
    assert (report["samples"], len(report["skipped"])) == (10, 1)


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (np.zeros((1, 16, 16, 3), np.float32), "float32[1,3,16,16]"),
        (np.zeros((1, 3, 16, 16), np.int32), "int32"),
        (np.full((1, 3, 16, 16), np.nan, np.float32), "NaN"),
        (np.full((1, 3, 16, 16), np.inf, np.float32), "infinite"),
        (b"", "not a .npy"),
    ],
)
def test_a_bad_sample_is_named(npuforge, folder, contents, words):
    npuforge.write("samples/bad.npy", contents)
    message = last_error(npuforge, "m.onnx", "--calibrate", folder)
    assert "bad.npy" in message and words in message


def test_folders_without_samples_are_refused(npuforge, folder):
    def refusal(name):
        return npuforge.refusal("compile", "m.onnx", "--calibrate", name)

    assert "absent: there is no such folder" in refusal("absent")
    (folder.parent / "empty").mkdir()
    assert "empty: this folder holds no files" in refusal("empty")
    npuforge.write("empty/notes.txt", b"")
    assert "empty: this folder holds no .npy" in refusal("empty")


def test_mistakes_are_refused_before_any_work(npuforge, folder):
    words = "compile", "m.onnx", "--calibrate", folder
    assert "rk3588" in npuforge.refusal(*words, "--target", "rk3589")
    assert "below 1" in npuforge.refusal(*words, "--min-cosine", "1.5")
    assert "quantised already" in npuforge.refusal("compile", DIGITS, "--calibrate", folder)
    net = Network()
    net.save(folder.parent / "m.onnx", net.apply("Relu", net.input("image", 1, 3, 16, 16)))
    assert "nothing to calibrate" in npuforge.refusal(*words)


def test_each_input_has_a_folder_by_name_or_number(npuforge, tmp_path):
    net = Network()
    left = net.convolve(net.input("left/eye", 1, 3, 8, 8), 3, 8)
    right = net.convolve(net.input("right", 1, 2, 8, 8), 2, 8)
    net.save(tmp_path / "m.onnx", net.apply("Add", left, right))
    words = "m.onnx", "--calibrate", "samples"
    (tmp_path / "samples/left_eye").mkdir(parents=True)
    assert "no 'right' or '1'" in last_error(npuforge, *words)
    (tmp_path / "samples/1").mkdir()
    for index, (first, second) in enumerate(net.samples(3)):
        npuforge.write(f"samples/left_eye/{index}.npy", first)
        npuforge.write(f"samples/1/{index}.bin", second.tobytes())
    npuforge.write("samples/1/notes.txt", b"")
    report = compile_json(npuforge, *words)["calibration"]
    assert report["samples"] == 3 and report["outputs"][0]["cosine"] > 0.999
    (tmp_path / "samples/1/2.bin").unlink()
    assert "no file named '2'" in last_error(npuforge, *words)


def test_open_dimensions_come_from_the_samples(npuforge, folder):
    net = Network()
    image = net.input("image", "batch", 3, "rows", "columns")
    net.save(folder.parent / "open.onnx", net.convolve(image, 3, 8))
    printed = compile_json(npuforge, "open.onnx", "--calibrate", folder)
    assert printed["inputs"][0]["shape"] == [1, 3, 16, 16]
