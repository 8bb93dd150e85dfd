"""A full disk or a kill while writing leaves the earlier output whole, and nothing else.

A limit on the size of files stands for both. The write that passes it fails if its signal is
ignored, and otherwise ends the process on the spot.
"""

import os
import resource
import signal
import sys

import pytest

from tests.files.conftest import BUILD
from tests.program import ROOT


def python(script):
    # Python ignores the signal as it starts.
    restore = (
        "import os, signal; signal.signal(signal.SIGXFSZ, signal.Handlers(int(os.getenv('X'))))"
    )
    return [sys.executable, "-Bc", f"{restore}\n{script}"]


WRITERS = {
    "--output-dir": "npuforge run two.tflite x.npy --output-dir out",
    "compile": "npuforge compile digits.tflite -o out/digits.npuf",
    "--dump": "npuforge compile digits.tflite --target a311d --dump out",
    "convert": "npuforge convert digits.tflite -o out/digits.tosa",
    "--html": "npuforge compare digits.tflite seven.png --html out/report.html",
    "app run": "npuforge app run app.xclbin frame.npy -o out/frame.bin --output-dir out",
    "app sequence": "npuforge app sequence app.seq -o out/app.seq",
    "TOSA": "tosa_reference_model --test_desc desc.json",
    "xclbin": python(
        "from npuforge.dataflow.library import PlusN\n"
        "from tests.xdna_builder.applications import builder_of, noise\n"
        "builder_of(lambda x: PlusN(x, x.nbytes, 3)).build(noise(8, 16), folder='out')"
    ),
}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def write(start):
    def run(writer, most_bytes=resource.RLIM_INFINITY, action=signal.SIG_DFL):
        def limit():
            signal.signal(signal.SIGXFSZ, action)
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

        own = {"X": str(action.value), "PYTHONPATH": f"{ROOT}:{BUILD}/python"}
        return start(WRITERS[writer], preexec_fn=limit, env=os.environ | own)

    return run


@pytest.mark.parametrize("writer", WRITERS)
def test_the_earlier_output_stays(write, folder, writer):
    (folder / "out").mkdir()
    assert write(writer).returncode == 0
    outputs = contents(folder / "out")
    nearly_enough = max(map(len, outputs.values())) - 1
    for path in outputs:
        path.unlink()
        path.symlink_to(f"../earlier {path.name}")
        path.write_bytes(b"earlier")
    before = contents(folder)

    full = write(writer, nearly_enough, signal.SIG_IGN)
    assert full.returncode == (3 if writer == "TOSA" else 1)
    assert "cannot write: File too large" in full.stderr
    assert contents(folder) == before
    assert write(writer, nearly_enough).returncode == -signal.SIGXFSZ
    assert contents(folder) == before

    assert write(writer).returncode == 0
    assert all(path.is_symlink() for path in outputs)
    assert contents(folder / "out") == outputs


@pytest.mark.parametrize("writer", ["--output-dir", "--dump", "--html", "app run", "TOSA"])
def test_a_new_folder_appears_only_with_its_files(write, folder, writer):
    assert write(writer, 10).returncode == -signal.SIGXFSZ
    assert not (folder / "out").exists()
