"""The runner in Python."""

import gc
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from npuforge import Error, InputError
from npuforge.dataflow import AppRunner, Kernel, MTPassThrough, read_image, write_image
from npuforge.dataflow.library import PlusN
from tests.program import ROOT, assert_identical
from tests.xdna_builder.applications import builder_of, load, noise, run


@pytest.fixture
def app():
    return load(lambda x: PlusN(x, x.nbytes, 1), noise(8, 8))


def test_a_sequence_may_skip_a_buffer():
    x = noise(64)
    xclbin = builder_of(lambda x: MTPassThrough(x)).build(x)
    seq = xclbin.with_suffix(".seq")
    # The descriptor of the output names buffer 2 in place of 1.
    seq.write_text(re.sub(r"(?m)^(060001)1", r"\g<1>2", seq.read_text()))
    Path("none.cores").write_text("# It declares no buffers.\n")
    app = AppRunner(xclbin, binding="none.cores")
    assert_identical(run(app, x)[1], x)


def test_a_call_takes_whole_allocated_buffers_of_the_right_size(app):
    x, out = app.allocate((8, 8)), app.allocate(16, np.float32)
    app.call(x.reshape(-1), out)
    for buffers, message in [
        ((x, app.allocate(60)), "64.*60|60.*64"),
        ((x,), "2 buffers"),
        ((x, np.zeros(64, np.uint8)), r"copy it into one from allocate\(\)"),
        ((x, x.copy()), r"copy it into one from allocate\(\)"),
        ((x, app.allocate(128)[64:]), "buffer 1 is a slice"),
    ]:
        with pytest.raises(InputError, match=message):
            app.call(*buffers)


def test_a_buffer_is_an_array_that_outlives_its_runner():
    app = load(lambda x: PlusN(x, x.nbytes, 1), noise(64))
    x, out = app.allocate(64), app.allocate(shape=(8, 8), dtype="u1")
    x += 6
    x.sync_to_npu()
    app.call(x, out)
    row = out[3]
    del app, x, out
    gc.collect()
    row.sync_from_npu()
    assert_identical(row + 1, np.full(8, 8, np.uint8))
    assert (type(row + 1), type(row.max())) == (np.ndarray, np.uint8)


def test_threads_take_turns(app):
    inputs = noise(32, 8, 8)
    with ThreadPoolExecutor(4) as pool:
        outputs = list(pool.map(lambda x: run(app, x)[0], inputs))
    assert_identical(np.array(outputs), inputs + 1)


def test_host_kernels_are_refused_on_a_board(app):
    assert app.device == "sim"
    with pytest.raises(Error, match="cannot run on a board: its kernels are host functions"):
        AppRunner("app.xclbin", device="board")


def test_native_code_beside_an_application_runs_only_if_this_user_built_or_names_it(monkeypatch):
    source = "void negate(int* in, int* out) { *out = -*in; }"
    x = np.int32([5])
    builder_of(lambda x: Kernel(source)(x)).build(x, folder="built")
    shutil.copytree("built", "received")
    assert run(AppRunner("received/app.xclbin"), x) == [-5]

    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("another_user").resolve()))
    with pytest.raises(InputError, match="negate"):
        AppRunner("received/app.xclbin")
    for kernel in ("received/app.negate.so", source, Kernel(source)):
        assert run(AppRunner("received/app.xclbin", kernels=[kernel]), x) == [-5]
    Path("text.so").write_text("no object")
    with pytest.raises(InputError, match=r"text\.so: it cannot be loaded"):
        AppRunner("received/app.xclbin", kernels=["text.so"])


def test_images_go_in_and_out():
    pixels = noise(6, 8, 4)
    write_image("gray.PNG", pixels[..., 0])
    assert_identical(np.asarray(Image.open("gray.PNG")), pixels[..., 0])
    write_image("in.png", pixels)
    assert_identical(np.asarray(Image.open("in.png")), pixels[..., :3])
    pixels[..., 3] = 255
    assert_identical(read_image("in.png", (6, 8, 4)), pixels)
    assert read_image("in.png", (3, 4)).shape == (3, 4)
    with pytest.raises(InputError, match="float32"):
        write_image("out.png", np.zeros((4, 4), np.float32))


@pytest.mark.parametrize("name", ["color_threshold_v2_720p", "edge_detect_720p"])
def test_amds_applications_give_the_words_of_riallto_and_the_frames_of_the_model(
    riallto, xdna, name
):
    expected = json.loads((xdna / f"expected/{name}.json").read_text())
    app = AppRunner(riallto / f"npu/lib/applications/binaries/{name}.xclbin", device="sim")
    assert "not executed" in app.notice
    assert app.parameters_lag == name.startswith("edge")
    assert app.sequence == [int(word, 16) for word in expected["words_after_load"].split()]

    mixed = np.arange(720 * 1280 * 4, dtype=np.uint32) * np.uint32(2654435761)
    frame = ((mixed ^ mixed >> 15) * np.uint32(2246822519) >> 24).astype(np.uint8)
    for call in ("first", "second"):
        (output,) = run(app, frame.reshape(720, 1280, 4))
        digest = hashlib.sha256(output).hexdigest()
        assert digest == expected["model_run"][f"output_sha256_{call}_call"]

    for rtp, value in zip(expected["rtps"], expected["set_values"], strict=True):
        getattr(getattr(app, rtp["kernel"]), rtp["name"]).value = value
    assert app.sequence == [int(word, 16) for word in expected["words_after_set"].split()]


def test_the_example_paints_an_edge_and_the_command_line_runs_what_it_built(command):
    picture = np.zeros((720, 1280, 3), np.uint8)
    picture[:, 640:] = 40
    Image.fromarray(picture).save("step.png")
    example = [sys.executable, ROOT / "examples/xdna_highlight/highlight.py", "step.png"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(example, check=True, env=environment)
    picture[:, 639, 1] = 100  # The Laplacian is 40 there, and the gain 2.5.
    assert_identical(np.asarray(Image.open("highlight/painted.png")), picture)

    words = ["app", "run", "highlight/Highlight.xclbin", "step.png", "--set", "paint_0.gain=0.5"]
    picture[:, 639, 1] = 20
    command.text(*words, "-o", "found.png")
    shutil.rmtree("cache")
    assert "--kernel" in command.refusal(*words)
    command.text(*words, "-o", "named.png", "--kernel", "highlight/Highlight.paint.so")
    for name in ("found.png", "named.png"):
        assert_identical(np.asarray(Image.open(name)), picture)
