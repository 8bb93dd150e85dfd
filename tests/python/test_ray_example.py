"""examples/ray_evaluate, on a Ray instance of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import npuforge
from tests.litert import reference_output
from tests.program import DIGITS, LABELS, ROOT, SEVEN


def offline_environment(home):
    """Keeps Ray on the loopback address."""
    # Unless this file names a provider, Ray asks the clouds' metadata servers which one it is on,
    # even with usage statistics off.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return os.environ | {
        "HOME": home,
        "PYTHONPATH": str(Path(npuforge.__file__).parent.parent),
        "RAY_ADDRESS": "local",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_TMPDIR": home,
        "RAY_USAGE_STATS_ENABLED": "0",
    }


def test_a_folder_is_classified_as_litert_does_it(tmp_path):
    (tensor,) = npuforge.load(DIGITS).inputs
    labels = LABELS.read_text().split()
    seven = np.asarray(Image.open(SEVEN).convert("L").resize(tensor.shape[1:3]))
    (tmp_path / "seven").mkdir()
    expected = []
    for index in range(40):
        pixels = np.roll(np.rot90(seven, index % 4), index // 4 - 5, axis=1)
        Image.fromarray(pixels).save(tmp_path / f"seven/{index:02}.png")
        stored = np.int8(np.int16(pixels) - 128).reshape(tensor.shape)
        scores = reference_output(DIGITS.read_bytes(), stored)
        expected.append(f"seven/{index:02}.png: {labels[scores.argmax()]}")
    right = sum(line.endswith(" seven") for line in expected)
    assert 0 < right < 40
    (tmp_path / "seven/cut.png").write_bytes(SEVEN.read_bytes()[:60])

    example = ROOT / "examples/ray_evaluate/evaluate.py"
    # Ray's sockets lie under this folder, and pytest's own is too long a path for them.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        process = subprocess.run(
            [sys.executable, example, DIGITS, tmp_path, "--labels", LABELS],
            env=offline_environment(home),
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert process.returncode == 0, process.stderr
    assert process.stdout.splitlines()[-41:] == [*expected, f"{right} of 40 right on cpu"]
    assert f"skipped {tmp_path}/seven/cut.png: " in process.stderr
