"""Drives the npuforge program as a user does."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
DIGITS = ROOT / "examples/digits/digits.tflite"
SEVEN = ROOT / "examples/digits/seven.png"
LABELS = ROOT / "examples/digits/labels.txt"
TARGETS = ["reference", "cpu", "a311d"]


@dataclass
class Program:
    path: Path
    folder: Path

    def start(self, *words):
        """Returns the finished process, whatever its exit code."""
        return subprocess.run(
            [self.path, *map(str, words)],
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=60,
        )

    def text(self, *words):
        """The stdout of a command that must succeed with nothing on stderr."""
        process = self.start(*words)
        assert (process.returncode, process.stderr) == (0, "")
        return process.stdout

    def json(self, *words):
        return json.loads(self.text(*words, "--json"))

    def outputs(self, model, *words):
        """Runs a model and returns its outputs."""
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            self.text("run", model, *words, "--output-dir", folder)
            count = len(list(Path(folder).iterdir()))
            return [np.load(Path(folder) / f"out{index}.npy") for index in range(count)]

    def output(self, model, *words):
        return self.outputs(model, *words)[0]

    def refusal(self, *words):
        """The message of a command that must exit 2 with one line, and write nothing."""
        before = set(self.folder.rglob("*"))
        process = self.start(*words)
        assert (process.returncode, process.stdout) == (2, ""), process.stderr
        (line,) = process.stderr.splitlines()
        assert line.startswith("npuforge: ")
        assert set(self.folder.rglob("*")) == before
        return line

    def write(self, name, contents):
        """Saves bytes, or an array as .npy, where commands find it by name."""
        path = self.folder / name
        if isinstance(contents, np.ndarray):
            np.save(path, contents)
        else:
            path.write_bytes(contents)
        return path


def assert_identical(actual, expected, context=""):
    np.testing.assert_array_equal(actual, expected, err_msg=context, strict=True)


def assert_matches(actual, expected, share_of_range, context=""):
    """Integers are identical. Floats are within a share of the range of the expected ones and 0."""
    if expected.dtype.kind != "f":
        return assert_identical(actual, expected, context)
    tolerance = share_of_range * np.ptp(np.append(expected[np.isfinite(expected)], 0))
    np.testing.assert_allclose(actual, expected, 0, tolerance, err_msg=context, strict=True)


def cosine(first, second):
    first, second = (np.ravel(values).astype(np.float64) for values in (first, second))
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)
