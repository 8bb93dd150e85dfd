import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tests.tosa_files.programs import BUILD, arm_file


@dataclass
class Result:
    code: int
    stdout: str
    stderr: str
    outputs: dict


@dataclass
class ReferenceModel:
    """A tosa_reference_model that works in the test's folder."""

    path: Path
    folder: Path

    def run(self, *options):
        results = self.folder / "results"
        shutil.rmtree(results, ignore_errors=True)
        results.mkdir()
        process = subprocess.run(
            [self.path, "--output_dir", results, *map(str, options)],
            cwd=self.folder,
            env={"PATH": os.devnull},  # or Arm's model starts a debugger when it fails
            capture_output=True,
            errors="replace",
            timeout=60,
        )
        outputs = {path.stem: np.load(path) for path in results.iterdir()}
        return Result(process.returncode, process.stdout, process.stderr, outputs)

    def evaluate(self, graph, *options):
        return self.run("--test_desc", graph.save(self.folder), *options)


@pytest.fixture
def ours(tmp_path):
    return ReferenceModel(BUILD / "compat/tosa_reference_model", tmp_path)


@pytest.fixture
def arms(tmp_path):
    return ReferenceModel(arm_file("tosa_reference_model"), tmp_path)
