"""`npuforge app run` on applications from our builder."""

import re

import numpy as np
import pytest
from PIL import Image

from npuforge import InputError
from npuforge.dataflow import AppBuilder, AppRunner, Kernel
from npuforge.dataflow.library import PlusN
from tests.program import assert_identical

PICTURE = np.random.default_rng(0).integers(0, 256, (6, 8, 4), np.uint8)
RUN = ("app", "run", "Add.xclbin")


class Add(AppBuilder):
    def callgraph(self, x):
        return PlusN(x, x.nbytes, 1)


@pytest.fixture
def add(npuforge):
    """Add.xclbin adds 1 to each byte of a picture, which is in in.png and in.npy."""
    Add().build(PICTURE, folder=npuforge.folder)
    Image.fromarray(PICTURE).save(npuforge.folder / "in.png")
    npuforge.write("in.npy", PICTURE)
    return npuforge


def without_declarations(add):
    binding = add.text("app", "binding", "Add.xclbin")
    return re.sub(r"^(input|output) .*\n", "", binding, flags=re.MULTILINE)


def test_a_float_reaches_a_cpp_kernel(npuforge, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(npuforge.folder / "ours"))
    kernel = Kernel("void test(uint8_t* a, uint8_t* b, float* out, float size) { *out = size; }")
    kernel.out.array = np.zeros(1, np.float32)

    class Copy(AppBuilder):
        def callgraph(self, a, b):
            return kernel(a, b, 0.0)

    Copy().build(PICTURE, PICTURE + 1, folder=npuforge.folder)
    npuforge.write("in.npy", PICTURE)
    command = ("app", "run", "Copy.xclbin", "in.npy", "in.npy", "--set", "test_0.size=2.5")
    report = npuforge.json(*command)
    assert report["outputs"][0]["first"] == [2.5]
    assert report["parameters"] == [
        {"name": "test_0.size", "type": "float32", "value": 2.5, "word": 0x40200000}
    ]

    assert "test_0.size = 0.1 (" in npuforge.text(*command, "--set", "test_0.size=0.1")
    assert npuforge.json(*command, "--set", "test_0.size=-inf")["parameters"][0]["value"] == "-inf"

    monkeypatch.setenv("XDG_CACHE_HOME", str(npuforge.folder / "another user's"))
    assert "--kernel" in npuforge.refusal(*command)
    assert "\n  2.5\n" in npuforge.text(*command, "--kernel", "Copy.test.so")


def test_every_kind_of_file_goes_in_and_out(add):
    add.write("in.bin", PICTURE.tobytes())
    for source in ("in.png", "in.npy", "in.bin"):
        add.text(*RUN, source, "-o", "out.bin", "--output-dir", "all", "--set", "plusn_0.n=3")
        assert (add.folder / "out.bin").read_bytes() == (PICTURE + 3).tobytes()
        assert_identical(np.load(add.folder / "all/out0.npy"), PICTURE + 3)
    for name, kind in [("new/out.PNG", "PNG"), ("out.bmp", "BMP"), ("out.jpeg", "JPEG")]:
        add.text(*RUN, "in.png", "-o", name)
        picture = Image.open(add.folder / name)
        assert (picture.format, picture.size) == (kind, (8, 6))
        if kind != "JPEG":
            assert_identical(np.asarray(picture), PICTURE[..., :3] + 1)


def test_without_declared_buffers_the_sequence_gives_their_sizes(add):
    add.write("bare.cores", without_declarations(add).encode())
    add.text(*RUN, "in.png", "--binding", "bare.cores", "-o", "out.png")
    assert_identical(np.asarray(Image.open(add.folder / "out.png")), PICTURE[..., :3] + 1)
    add.write("short.bin", bytes(191))
    assert "191 bytes, but the sequence reads 192" in add.refusal(
        *RUN, "short.bin", "--binding", "bare.cores"
    )
    assert "is no image" in add.refusal(*RUN, "in.npy", "--binding", "bare.cores", "-o", "x.png")


def test_a_binding_names_the_words_of_a_patched_sequence(add):
    binding = without_declarations(add)
    address = re.findall(r"load \w+ (\w+)", binding)[-1]
    add.write("named.cores", f"{binding}parameter adder.step int8 {address}\n".encode())
    add.write("five.seq", add.text("app", "sequence", "Add.seq", "--set=plusn_0.n=5").encode())
    (add.folder / "Add.json").unlink()
    assert "Add.json, which is missing" in add.refusal(*RUN, "in.npy")

    command = (
        *RUN,
        "in.npy",
        "--sequence",
        "five.seq",
        "--binding",
        "named.cores",
        "-o",
        "out.bin",
    )
    for settings, expected in [((), PICTURE + 5), (("--set=adder.step=-2",), PICTURE - 2)]:
        add.text(*command, *settings)
        assert (add.folder / "out.bin").read_bytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "give one file for each input"),
        (("short.npy",), r"uint8\[5,8,4\], but the input .* is uint8\[6,8,4\]"),
        (("Add.json",), "not a .npy array or a PNG"),
        (("in.png", "-o", "out.gif"), "name an output .png"),
        (("in.png", "-o", "a.png", "-o", "b.png"), "one -o for each output"),
        (("in.png", "--set", "plusn_0.n=2.5"), "plusn_0.n.*uint8"),
        (("in.png", "--set", "plusn_0.m=2"), r"plusn_0.m.*plusn_0.n \(uint8\)"),
        (("in.png", "--device", "board"), "cannot run on a board"),
        (("in.png", "--sequence", "none.seq"), "none.seq"),
        (("in.png", "--binding", "Add.json"), "Add.json: line 1"),
        (("in.png", "--binding", "small.cores"), "a descriptor reaches 192 bytes into buffer 0"),
    ],
)
def test_what_cannot_work_is_refused(add, words, message):
    add.write("short.npy", PICTURE[:5])
    add.write("small.cores", b"input x uint8 188\noutput y uint8 192\n")
    assert re.search(message, add.refusal(*RUN, *words, "--output-dir", "results"))


def test_a_deadlock_is_a_failure_that_writes_nothing(add):
    binding = add.text("app", "binding", "Add.xclbin")
    add.write("stuck.cores", re.sub(r" *release .*\n", "", binding).encode())
    process = add.start(*RUN, "in.png", "--binding", "stuck.cores", "-o", "out.png")
    assert process.returncode == 1
    assert re.search(
        r"deadlock.*waits for lock \d+ of \(0,2\).*nothing releases it", process.stderr
    )
    assert not (add.folder / "out.png").exists()


def test_a_buffer_serves_only_its_own_runner(add):
    first, second = (AppRunner(add.folder / "Add.xclbin") for _ in range(2))
    with pytest.raises(InputError, match="buffer 1 was allocated by another"):
        first.call(first.allocate(PICTURE.shape), second.allocate(PICTURE.shape))


@pytest.mark.parametrize(
    ("address", "message"),
    [("0x70000", "does not write exactly once"), ("0x400", "outside its core's own memory")],
)
def test_a_binding_cannot_name_what_the_sequence_does_not_write(add, address, message):
    binding = f"{without_declarations(add)}parameter adder.step int8 {address}\n"
    add.write("named.cores", binding.encode())
    (add.folder / "Add.json").unlink()
    assert re.search(f"adder.step.*{message}", add.refusal(*RUN, "in.npy", "--binding=named.cores"))


def test_an_empty_side_json_is_damaged_and_not_missing(add):
    add.write("own.cores", without_declarations(add).encode())
    add.write("Add.json", b"")
    assert "Add.json: the file is empty" in add.refusal(*RUN, "in.npy", "--binding=own.cores")


@pytest.mark.parametrize("given", ["Add.xclbin", "Add.seq"])
def test_a_patched_sequence_replaces_no_file_of_the_application(add, given):
    for output in ("Add.seq", "Add.json", "Add.xclbin"):
        assert "write another" in add.refusal("app", "sequence", given, "-o", output)


def test_a_binding_is_printed_without_its_kernels(npuforge):
    def copy(x, out):
        out[:] = x

    class Copy(AppBuilder):
        def callgraph(self, x):
            return Kernel(copy)(x)

    Copy().build(PICTURE, folder=npuforge.folder)
    assert "call own:copy_0" in npuforge.text("app", "binding", "Copy.xclbin")
