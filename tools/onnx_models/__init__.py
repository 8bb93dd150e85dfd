"""Real ONNX models for tests and benchmarks. `./dev onnx-models` makes them."""

import os
from pathlib import Path

FOLDER = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "npuforge/onnx"


def model_path(name: str) -> Path:
    return FOLDER / f"{name}.onnx"


def input_paths(name: str) -> list[Path]:
    """One array for each of the model's inputs. No calibration sample is made from its source."""
    return sorted(FOLDER.glob(f"{name}.in*.npy"))


def samples_path(name: str) -> Path:
    """The folder to calibrate with."""
    return FOLDER / f"{name}.samples"
