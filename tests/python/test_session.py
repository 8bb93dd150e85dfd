"""Session.run: its answers, the arrays that it takes, and threads."""

import ctypes
import mmap
import os
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import npuforge
from tests.litert import reference_output
from tests.program import DIGITS, assert_identical
from tests.random_layers import KINDS, Layer
from tests.small_models import identity
from tests.tosa_files.graphs import OldGraph

SHAPE = (1, 4, 6, 3)
VALUES = np.arange(72, dtype=np.float32).reshape(SHAPE)


@pytest.fixture
def echo(write_model):
    return npuforge.Session(write_model(identity(SHAPE, "float32")))


def random_images(count):
    (tensor,) = npuforge.load(DIGITS).inputs
    return list(np.random.default_rng(0).integers(-128, 128, (count, *tensor.shape), np.int8))


def fenced(array, at_end):
    """A read-only copy that touches an unreadable page with its last byte, or with its first."""
    page = mmap.PAGESIZE
    size = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, size + 2 * page), np.uint8)
    start = page + (size - array.nbytes if at_end else 0)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    protect, address = ctypes.CDLL(None).mprotect, memory.ctypes.data
    assert protect(ctypes.c_void_p(address), ctypes.c_size_t(memory.size), 0) == 0
    assert protect(ctypes.c_void_p(address + page), ctypes.c_size_t(size), mmap.PROT_READ) == 0
    return copy


@pytest.mark.parametrize(("make", "dtype"), KINDS)
def test_layers_equal_litert_and_keep_within_the_callers_arrays(write_model, make, dtype):
    for seed in range(10):
        layer = make(Layer(seed, dtype))
        arrays = list(layer.inputs.values())
        session = npuforge.Session(write_model(layer.model), threads=1 + seed % 2)
        for at_end in (False, True):
            (actual,) = session.run([fenced(array, at_end) for array in arrays])
            assert_identical(actual, reference_output(layer.model, *arrays), f"seed {seed}")


def test_mobilenet_gives_the_recorded_answer(models):
    stem = models / "cases/mobilenet_v2_1.0_224_quant.cat"
    session = npuforge.Session(models / "mobilenet_v2_1.0_224_quant.tflite")
    assert_identical(*session.run(np.load(f"{stem}.in0.npy")), np.load(f"{stem}.out0.npy"))


@pytest.mark.parametrize("kind", ["BOOL", "INT4", "INT48", "FP16", "BF16", "FP8E4M3", "FP8E5M2"])
def test_tosas_types_have_numpy_dtypes(write_model, kind):
    graph, values = OldGraph("rc0"), np.arange(-3, 3)
    graph.expect(values, "IDENTITY", [graph.feed(kind, values)], kind)
    (actual,) = npuforge.Session(write_model(graph.file())).run(graph.feeds)
    assert_identical(actual, *graph.expected.values())


def test_a_later_run_and_the_end_of_the_session_leave_outputs_alone(write_model):
    session = npuforge.Session(write_model(identity(SHAPE, "float32")))
    (first,) = session.run(VALUES)
    session.run(VALUES + 1)
    del session
    assert_identical(first, VALUES)


def test_a_contiguous_input_is_not_copied(write_model):
    array = np.zeros((1, 1 << 20), np.float32)
    session = npuforge.Session(write_model(identity(array.shape, "float32")))
    tracemalloc.start()
    session.run(array)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert array.nbytes <= peak < 1.1 * array.nbytes


@pytest.mark.parametrize(
    "given",
    [
        pytest.param(np.asfortranarray(VALUES), id="fortran order"),
        pytest.param(np.repeat(VALUES, 2, axis=2)[:, :, ::2], id="strided"),
        pytest.param(VALUES[..., ::-1].copy()[..., ::-1], id="reversed channels"),
        pytest.param(VALUES.astype(">f4"), id="big-endian"),
        pytest.param(VALUES[0], id="no batch"),
        pytest.param(memoryview(VALUES), id="buffer"),
        pytest.param(
            np.frombuffer(b"\0" + VALUES.tobytes(), np.float32, offset=1).reshape(SHAPE),
            id="unaligned and read-only",
        ),
        pytest.param([VALUES], id="list"),
        pytest.param({"input": VALUES}, id="dict"),
    ],
)
def test_every_form_of_an_array_gives_the_same(echo, given):
    assert_identical(*echo.run(given), VALUES)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (np.float64(VALUES), r"wrong dtype.*'input' float32\[1,4,6,3\].* is float64\[1,4,6,3\]"),
        (VALUES.astype(object), "wrong dtype.*object"),
        (VALUES.transpose(0, 3, 1, 2), r"wrong shape.*\[1,4,6,3\].*\[1,3,4,6\]"),
        ("cat.jpg", r"read_input\(\) reads a file"),
        (None, "wrong shape.*object"),
        ([], r"one array for each input: 'input' float32\[1,4,6,3\]; you gave 0"),
        ([VALUES, VALUES], "you gave 2"),
        ({"image": VALUES}, r"named \['input'\], not \['image'\]"),
    ],
)
def test_a_wrong_array_is_refused_by_its_cause(echo, given, cause):
    with pytest.raises(npuforge.InputError, match=cause):
        echo.run(given)
    assert_identical(*echo.run(VALUES), VALUES)


def test_floats_for_a_quantised_input_are_pointed_to_quantize():
    with pytest.raises(ValueError, match=r"quantize\(\)"):
        npuforge.Session(DIGITS).run(np.float32(random_images(1)[0]))


def test_wrong_options_are_refused_by_name():
    with pytest.raises(npuforge.InputError, match="no device 'gpu'"):
        npuforge.Session(DIGITS, device="gpu")
    with pytest.raises(npuforge.InputError, match="thread count"):
        npuforge.Session(DIGITS, threads=-1)


def test_threads_may_share_a_session():
    images = random_images(200)
    session = npuforge.Session(DIGITS)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(session.run, images))
    for image, (scores,) in zip(images, results, strict=True):
        assert_identical(scores, reference_output(DIGITS.read_bytes(), image))


def test_other_threads_go_on_during_a_run():
    session = npuforge.Session(npuforge.compile(DIGITS, "reference"))
    (image,) = random_images(1)
    started, seen = threading.Event(), []
    other = threading.Thread(target=lambda: seen.append(started.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that this thread never gives up the GIL unasked
    try:
        other.start()
        started.set()
        assert any(session.run(image) and seen for _ in range(5000))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_interpreter_may_exit_while_a_daemon_thread_runs():
    script = """
import sys, threading, numpy, npuforge
def work():
    session = npuforge.Session(sys.argv[1], threads=1)
    image = numpy.zeros(session.program.inputs[0].shape, "int8")
    while session.run(image):
        running.set()
running = threading.Event()
threading.Thread(target=work, daemon=True).start()
running.wait(30)
"""
    environment = os.environ | {"PYTHONPATH": str(Path(npuforge.__file__).parent.parent)}
    process = subprocess.run(
        [sys.executable, "-c", script, DIGITS], env=environment, capture_output=True, timeout=60
    )
    assert (process.returncode, process.stderr) == (0, b"")


def test_a_program_outlives_the_rewriting_of_its_file(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(DIGITS.read_bytes())
    program = npuforge.compile(path, "reference")
    path.write_bytes(bytes(path.stat().st_size))
    (tensor,) = program.inputs
    values = np.random.default_rng(1).integers(-128, 128, tensor.shape, np.int8)
    (scores,) = npuforge.Session(program).run(values)
    assert_identical(scores, reference_output(DIGITS.read_bytes(), values))


def test_a_forked_child_may_use_and_replace_an_inherited_session():
    script = f"""
import os, numpy, npuforge
session = npuforge.Session({str(DIGITS)!r}, threads=2)
values = numpy.zeros(session.program.inputs[0].shape, "int8")
(expected,) = session.run(values)
if os.fork() == 0:
    inherited, session = session, npuforge.Session(session.program, threads=2)
    same = (inherited.run(values)[0] == expected).all()
    del inherited
    os._exit(0 if same and (session.run(values)[0] == expected).all() else 1)
raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    environment = os.environ | {"PYTHONPATH": str(Path(npuforge.__file__).parent.parent)}
    assert (
        subprocess.run([sys.executable, "-c", script], env=environment, timeout=60).returncode == 0
    )
