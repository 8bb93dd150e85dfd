"""Making Arm's tests for one operator."""

import json
import shutil
from pathlib import Path

from tools.conformance import arm


def generate(operator: str, folder: Path) -> list[Path]:
    """The folders of the operator's tests in the official suite. Generates them once."""
    tests = folder / "tests"
    if not tests.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        # Inputs are made as each test runs, where the generator can: it skips the rest silently.
        support = json.loads(arm.CONFIGURATION.read_text())[operator]["support_for"]
        arm.run_generator(
            "tosa_verif_conformance_generator",
            *("--profile", "all", "--extension", "all", "--operators", operator, "-j", 1),
            *("--output-type", "binary", "--output-directory", folder / "partial"),
            *("--build-directory", folder / "build"),
            *(("--lazy-data-generation",) if "lazy_data_gen" in support else ()),
        )
        shutil.rmtree(folder / "build", ignore_errors=True)
        (folder / "partial").rename(tests)
    return sorted(description.parent for description in tests.rglob("desc.json"))
