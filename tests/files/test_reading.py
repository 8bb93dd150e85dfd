"""Files as people save and download them give the clean file's result, or name the cause."""

import ctypes
import io
import re
import shutil

import numpy as np
import pytest

import npuforge
from npuforge.dataflow import AppRunner, read_image
from tests.files.conftest import BUILD
from tests.rknnrt import MODEL_INVALID, Context

APP = "npuforge app run @app.xclbin @frame.npy --output-dir @out"
TOSA = "tosa_reference_model --test_desc @desc.json"
CLASSIFY = "npuforge run @digits.tflite @seven.png --labels @labels.txt"
TWO = "npuforge run @two.tflite @x.npy --output-dir @out"
GENERATE = "npuforge generate @pack --tokens 1,2,3 --new-tokens 2 --logits @out/logits.npy"


@pytest.fixture
def result(start, folder, request):
    """What a command prints, less its times, and what it writes to `out`."""

    def run(line):
        if "pack" in line and not (folder / "pack").exists():
            source = request.getfixturevalue("packs") / "tiny/qwen3"
            shutil.copytree(source, folder / "pack", copy_function=shutil.copyfile)
            (folder / "pack").chmod(0o755)
        process = start(line)
        written = [path.read_bytes() for path in sorted(folder.glob("out/*"))]
        shutil.rmtree(folder / "out", ignore_errors=True)
        return process.returncode, re.sub(r"\S+ ms", "", process.stdout), process.stderr, written

    return run


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def as_windows_saves(text):
    return b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n") + b"\r\n\r\n"


def with_blank_lines(text):
    return b"\n \n" + text.replace(b"\n", b"\n\n")


def in_fortran_order_and_big_endian(file):
    array = np.load(io.BytesIO(file))
    return saved(np.asfortranarray(array, array.dtype.newbyteorder(">")))


TEXTS = [("app.seq", APP), ("app.json", APP), ("desc.json", TOSA), ("pack/config.json", GENERATE)]
HARMLESS = [
    *[(*door, change) for door in TEXTS for change in (as_windows_saves, with_blank_lines)],
    ("labels.txt", CLASSIFY, as_windows_saves),
    ("x.npy", TWO, in_fortran_order_and_big_endian),
    ("x.npy", TOSA, in_fortran_order_and_big_endian),
    ("frame.npy", APP, in_fortran_order_and_big_endian),
]


@pytest.mark.parametrize(("name", "line", "change"), HARMLESS)
def test_the_form_does_not_matter(result, folder, name, line, change):
    clean = result(line)
    assert clean[0] == 0, clean
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    assert result(line) == clean


@pytest.mark.parametrize(
    "line",
    [
        CLASSIFY,
        APP,
        "npuforge app run @app.xclbin @frame.npy -o @out/frame.png",
        "npuforge app sequence @app.seq -o @out.bin",
        "npuforge inspect @app.json",
        "npuforge convert @two.tflite -o @two.tosa",
        "npuforge compare @digits.tflite @seven.png --html @report.html",
        "npuforge inspect @pack/model.q4nx",
    ],
)
def test_the_case_of_extensions_does_not_matter(result, folder, line):
    clean = result(line)
    assert clean[0] == 0, clean
    files = [*folder.glob("*.*"), *folder.glob("pack/*.q4nx")]
    before = {path.with_suffix(path.suffix.upper()): path.read_bytes() for path in files}
    for path in files:
        path.rename(path.with_suffix(path.suffix.upper()))
    code, text, *rest = result(re.sub(r"\.\w+", lambda ending: ending[0].upper(), line))
    assert (code, text.replace(".Q4NX", ".q4nx"), *rest) == clean
    assert all(path.read_bytes() == before[path] for path in before if path.suffix != ".HTML")


FAILED_DOWNLOADS = {
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "web page": b"\n\n\n<!DOCTYPE html>\n<html></html>\n",
    "refusal": b"Entry not found",
    "redirection": b"Found. Redirecting to https://example.org/" + b"x" * 1000,
}
DOWNLOADS = [
    *TEXTS,
    *[(name, CLASSIFY) for name in ("digits.tflite", "seven.png", "labels.txt")],
    *[("two.tflite", f"npuforge {it} @two.tflite") for it in ("inspect", "disasm", "compile")],
    ("two.tflite", "npuforge bench @two.tflite"),
    ("two.tflite", "npuforge compare @two.tflite @x.npy"),
    ("two.tosa", "npuforge convert @two.tosa -o @new.tosa"),
    ("two.tosa", TOSA),
    ("x.npy", TOSA),
    ("vendor.nb", "npuforge run @vendor.nb @seven.png --stop-at 3"),
    ("app.xclbin", APP),
    ("app.xclbin", "npuforge inspect @app.xclbin"),
    ("app.seq", "npuforge disasm @app.seq"),
    ("app.seq", "npuforge app sequence @app.seq"),
    ("pack/model.q4nx", GENERATE),
    ("pack/model.q4nx", "npuforge serve @pack --port 0"),
]


@pytest.mark.parametrize(("name", "line"), DOWNLOADS)
def test_commands_name_a_failed_download(result, folder, name, line):
    if "pack" in line:
        result(GENERATE)
    for cause, contents in FAILED_DOWNLOADS.items():
        (folder / name).write_bytes(contents)
        code, text, error, written = result(line)
        assert (code, text, written) == (3 if line == TOSA else 2, "", [])
        assert re.search(f"{folder / name}: .*{cause}", error)


@pytest.mark.parametrize(
    "read",
    [npuforge.load, npuforge.read_labels, AppRunner, lambda path: read_image(path, (8, 8))],
)
def test_python_names_a_failed_download(folder, read):
    for cause, contents in FAILED_DOWNLOADS.items():
        (folder / "file").write_bytes(contents)
        with pytest.raises(npuforge.InputError, match=f"{folder}/file: .*{cause}"):
            read(folder / "file")


def test_librknnrt_names_a_failed_download(folder, capfd, monkeypatch):
    monkeypatch.setenv("NPUFORGE_DEVICE", "sim")
    context = Context(ctypes.CDLL(BUILD / "compat/librknnrt.so"))
    for clean in ("copy.rknn", "digits.npuf"):
        assert (context.init(folder / clean), context.call("destroy")) == (0, 0)
    for cause, contents in FAILED_DOWNLOADS.items():
        (folder / "copy.rknn").write_bytes(contents)
        for model in (contents, folder / "copy.rknn"):
            assert context.init(model) == MODEL_INVALID
            assert cause in capfd.readouterr().err


def in_utf16(text):
    return text.decode().encode("utf-16")


@pytest.mark.parametrize(
    ("name", "line", "change", "cause"),
    [
        ("labels.txt", CLASSIFY, with_blank_lines, "counting 11 blank"),
        ("app.json", APP, in_utf16, "UTF-16"),
        ("desc.json", TOSA, in_utf16, "UTF-16"),
        ("x.nb", "npuforge run @x.nb --stop-at 3", lambda _: b"VPMX" + bytes(99), "with VPMN"),
    ],
)
def test_other_causes_are_named(result, folder, name, line, change, cause):
    (folder / name).touch()
    (folder / name).write_bytes(change((folder / name).read_bytes()))
    code, _, error, _ = result(line)
    assert code != 0
    assert re.search(f"{name}: .*{cause}", error)
