"""`npuforge app run` on AMD's prebuilt applications, from the copy that RIALLTO_DIR names."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.program import assert_identical

MODELLED = [
    "color_detect_720p",
    "color_detect_1080p",
    "color_threshold_v1_720p",
    "color_threshold_v1_1080p",
    "color_threshold_v2_720p",
    "denoise_data_parallel_720p",
    "denoise_data_parallel_1080p",
    "denoise_task_parallel_720p",
    "edge_detect_720p",
]
SIZES = {"720p": (720, 1280), "1080p": (1080, 1920)}
RUN = ("app", "run", "--device", "sim")


@pytest.fixture(scope="module")
def binaries():
    if "RIALLTO_DIR" not in os.environ:
        pytest.skip("RIALLTO_DIR names no copy of AMDResearch/Riallto")
    return Path(os.environ["RIALLTO_DIR"]).resolve() / "npu/lib/applications/binaries"


@pytest.fixture
def edges(binaries, npuforge):
    """A copy of edge_detect_720p as edges.xclbin, and a frame for it as in.npy."""
    for ending in ("xclbin", "seq", "json"):
        shutil.copyfile(
            binaries / f"edge_detect_720p.{ending}", npuforge.folder / f"edges.{ending}"
        )
    npuforge.write("in.npy", noise("720p"))
    return (*RUN, "edges.xclbin", "in.npy")


def noise(size):
    return np.random.default_rng(1).integers(0, 256, (*SIZES[size], 4), np.uint8)


def output(npuforge, xclbin, frame, *words):
    npuforge.text(*RUN, xclbin, npuforge.write("in.npy", frame), "-o", "out.npy", *words)
    return np.load(npuforge.folder / "out.npy")


def gray(frame):
    return (frame[..., :3].astype(int) @ [9798, 19235, 3736] + 16384) >> 15


@pytest.mark.parametrize("name", MODELLED)
def test_two_frames_have_the_hashes_of_the_other_model(npuforge, binaries, models, name):
    expected = json.loads((models.parent / f"xdna/expected/{name}.json").read_text())
    run = expected["model_run"]
    values = np.arange(run["input_bytes"], dtype=np.uint32) * np.uint32(2654435761)
    frame = ((values ^ values >> 15) * np.uint32(2246822519) >> 24).astype(np.uint8).tobytes()
    assert hashlib.sha256(frame).hexdigest() == run["input_sha256"]
    settings = [
        f"--set=denoise_{rtp['tile'][1] - 2}.{rtp['name']}={run['word_patches'][str(rtp['word'])]}"
        for rtp in expected["rtps"]
        if str(rtp["word"]) in run["word_patches"]
    ]
    command = (*RUN, binaries / f"{name}.xclbin", npuforge.write("in.bin", frame), *settings)
    for calls, which in enumerate(["first", "second"], 1):
        report = npuforge.json(*command, "--calls", calls, "-o", "out.bin")
        digest = hashlib.sha256((npuforge.folder / "out.bin").read_bytes()).hexdigest()
        assert digest == run[f"output_sha256_{which}_call"]
        assert (report["device"], report["core_programs_executed"]) == ("sim", False)


@pytest.mark.parametrize("size", SIZES)
def test_edge_detect_equals_its_arithmetic_on_the_whole_image(npuforge, binaries, size):
    frame = noise(size)
    p = np.pad(gray(frame), 1, "edge")
    laplacian = p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * p[1:-1, 1:-1]
    marks = np.stack([np.where(laplacian > 200, 255, 0)] * 3 + [np.full(SIZES[size], 255)], -1)
    expected = np.minimum(marks + frame // 2, 255).astype(np.uint8)
    settings = ("--set=threshold_0.thresholdValue:uint8=200", "--set=addWeightedLine_0.beta=8192")
    xclbin = binaries / f"edge_detect_{size}.xclbin"
    assert_identical(output(npuforge, xclbin, frame, *settings), expected)


@pytest.mark.parametrize("size", SIZES)
def test_denoise_equals_its_arithmetic_on_the_whole_image(npuforge, binaries, size):
    frame = noise(size)
    p = np.pad(gray(frame), ((0, 0), (1, 1)), "edge")
    residue = gray(frame) - np.median([p[:, :-2], p[:, 1:-1], p[:, 2:]], axis=0)
    expected = np.where(residue > 10, 0, 77).astype(np.uint8)[..., None]
    xclbin = binaries / f"denoise_task_parallel_{size}.xclbin"
    assert_identical(output(npuforge, xclbin, frame, "--set=threshold_0.maxValue=77"), expected)


@pytest.mark.parametrize("size", SIZES)
def test_each_band_of_color_threshold_has_its_own_parameters(npuforge, binaries, size):
    frame = noise(size)
    limits = np.arange(16).reshape(4, 4) * 15 + 10
    settings = [f"--set=threshold4ChLine_{band}.thresholdType=1" for band in range(4)] + [
        f"--set=threshold4ChLine_{band}.thresholdValue{channel + 1}={limit}"
        for (band, channel), limit in np.ndenumerate(limits)
    ]
    expected = np.where(frame.reshape(4, -1, 4) > limits[:, None], 255, 0).astype(np.uint8)
    xclbin = binaries / f"color_threshold_v2_{size}.xclbin"
    assert_identical(output(npuforge, xclbin, frame, *settings), expected.reshape(frame.shape))


def test_a_photo_of_any_size_gives_a_picture_and_a_notice(npuforge, edges):
    photo = np.zeros((90, 160, 3), np.uint8)
    photo[:, 80:] = 255
    Image.fromarray(photo).save(npuforge.folder / "photo.png")
    words = ("photo.png", "-o", "edges.png", "--set", "threshold_0.thresholdValue=5")
    assert "core programs were not executed" in npuforge.text(*RUN, "edges.xclbin", *words)
    picture = np.asarray(Image.open(npuforge.folder / "edges.png"))
    assert picture.shape == (720, 1280, 3)
    assert picture[:, 630:650].any()
    assert not picture[:, :630].any()


def test_a_binding_file_beside_the_application_replaces_ours(npuforge, edges):
    npuforge.write("edges.cores", b"")  # as a shell's redirection leaves it
    binding = npuforge.text("app", "binding", "edges.xclbin")
    npuforge.write("edges.cores", binding.replace("limit 255", "limit 99").encode())
    npuforge.text(*edges, "-o", "out.npy")
    assert set(np.unique(np.load(npuforge.folder / "out.npy")[..., 0])) == {0, 99}

    npuforge.write("edges.cores", binding.replace("release 0 1", "", 1).encode())
    process = npuforge.start(*edges)
    assert process.returncode == 1
    assert "deadlock" in process.stderr
    assert (
        "core (0,3) waits for lock 0 of (0,3) to reach 1 (it holds 0, and nothing" in process.stderr
    )


def test_a_missing_side_file_is_named(npuforge, edges):
    (npuforge.folder / "edges.json").unlink()
    assert "are in edges.json, which is missing" in npuforge.refusal(*edges)


def test_an_unknown_application_asks_for_a_binding(npuforge, edges):
    contents = bytearray((npuforge.folder / "edges.xclbin").read_bytes())
    uuid_offset = 0x1A0
    contents[uuid_offset] ^= 1
    npuforge.write("edges.xclbin", contents)
    assert "does not execute core programs; give it a file" in npuforge.refusal(*edges)
