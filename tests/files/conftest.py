"""One clean file of each kind, in a folder whose name has spaces and accents."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from npuforge.dataflow.library import PlusN
from tests.program import DIGITS, LABELS, ROOT, SEVEN, Program
from tests.rknn_writer import transformer
from tests.xdna_builder.applications import builder_of, noise
from tools.tflite_builder import ModelBuilder

BUILD = ROOT / "build/release"


def two_outputs():
    """The second is the larger, so a disk can fill up after the first."""
    builder = ModelBuilder()
    x, small = (builder.tensor(name, [1, 4, 50], "float32") for name in ("x", "small"))
    large = builder.tensor("large", [2, 4, 50], "float32")
    builder.operator("TANH", [x], [small])
    builder.operator("CONCATENATION", [x, small], [large], "ConcatenationOptions", axis=0)
    return builder.finish([x], [small, large])


@pytest.fixture(scope="session")
def clean_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    program = Program(BUILD / "bin/npuforge", folder)
    for file in (DIGITS, SEVEN, LABELS):
        shutil.copy(file, folder)
    program.write("two.tflite", two_outputs())
    program.write("x.npy", np.linspace(-1, 1, 200, dtype=np.float32).reshape(1, 4, 50))
    program.text("convert", "two.tflite", "-o", "two.tosa")
    program.text("compile", DIGITS, "--target", "rk3588", "-o", "digits.npuf")
    program.write("copy.rknn", transformer("exNorm", "none", np.ones((1, 8, 8), np.float16)))
    description = {
        "tosa_file": "two.tosa",
        "ifm_name": ["x"],
        "ifm_file": ["x.npy"],
        "ofm_name": ["small", "large"],
        "ofm_file": ["out/small.npy", "out/large.npy"],
    }
    program.write("desc.json", json.dumps(description, indent=1).encode())
    builder_of(lambda x: PlusN(x, x.nbytes, 3)).build(noise(8, 16), folder=folder)
    program.write("frame.npy", noise(8, 16))
    return folder


@pytest.fixture
def folder(clean_files, tmp_path, monkeypatch):
    folder = shutil.copytree(clean_files, tmp_path / "mes modèles 猫")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def start(folder):
    """Runs a command line, in which @NAME is the whole path of a file."""
    programs = {
        "npuforge": BUILD / "bin/npuforge",
        "tosa_reference_model": BUILD / "compat/tosa_reference_model",
    }

    def run(line, **options):
        words = line.split() if isinstance(line, str) else line
        words = [
            folder / word[1:] if word[0] == "@" else programs.get(word, word) for word in words
        ]
        return subprocess.run(words, capture_output=True, text=True, timeout=60, **options)

    return run
