"""One test of Arm's suite: Arm's model gives the expected result, Arm's verifier the verdict."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from tosa_tools.generator.datagenerator import GenerateLibrary

from tools.conformance import arm

EXIT_ERROR = 2


def run_model(program: Path, test: Path, results: Path, *options: str) -> tuple[int, str]:
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir()
    done = arm.run(
        *(program, "--tosa_level", "EIGHTK", "--operator_fbs", arm.SCHEMA),
        *("--test_desc", test / "desc.json", "--output_dir", results, *options),
    )
    return done.returncode, done.stderr.strip()


def make_inputs(test: Path, description: dict[str, Any]) -> None:
    if all((test / name).exists() for name in description["ifm_file"]):
        return
    library = GenerateLibrary(arm.DATA_LIBRARY)
    library.set_config(description)
    library.write_numpy_files(test)


def expected_results(test: Path) -> Path:
    folder = test / "expected"
    if not folder.exists():
        partial = test / "partial"
        code, message = run_model(arm.MODEL, test, partial, "--precise_mode=1")
        if code != 0:
            raise RuntimeError(f"{test}: Arm's model exits with {code}: {message}")
        partial.rename(folder)
    return folder


def verify(test: Path, description: dict[str, Any], expected: Path, ours: Path) -> str | None:
    needs_bounds = description["test_requirements"].get("bounds_file_required")
    for name, file in zip(description["ofm_name"], description["ofm_file"], strict=True):
        verdict = arm.run(
            *(arm.VERIFIER, "--test_desc", test / "desc.json", "--ofm_name", name),
            *("--ref_result_file", expected / file, "--imp_result_file", ours / file),
            *(("--bnd_result_file", expected / f"bounds_{file}") if needs_bounds else ()),
        )
        if verdict.returncode != 0:
            return f"{name}: {(verdict.stdout + verdict.stderr).strip()}"
    return None


def compare_precisely(expected: Path, ours: Path) -> str | None:
    """Both folders are from precise mode, so they differ by the rounding of float64 alone."""
    for path in sorted(expected.iterdir()):
        if not (ours / path.name).exists():
            return f"precise mode writes no {path.name}"
        want, got = np.load(path), np.load(ours / path.name)
        if (want.dtype, want.shape) != (got.dtype, got.shape):
            return f"{path.name} is {got.dtype}{got.shape}, not {want.dtype}{want.shape}"
        same = want == got
        if want.dtype == np.float64:
            # The error of a sum grows with its terms, which is what the bounds measure.
            bounds = path.with_name(f"bounds_{path.name}")
            scale = np.abs(want) + (np.abs(np.load(bounds)) if bounds.exists() else 0)
            with np.errstate(invalid="ignore"):
                same |= np.isnan(want) & np.isnan(got) | (np.abs(want - got) <= scale * 2.0**-36)
        if not same.all():
            return f"precise mode gives {got[~same][0]} in {path.name}, not {want[~same][0]}"
    return None


def judge(program: Path, test: Path, precise: bool = False) -> str | None:
    """Why `program` fails the test in that folder; None if it passes.

    With `precise`, its own precise mode and bounds must also agree with those of Arm's model.
    """
    description = json.loads((test / "desc.json").read_text())
    make_inputs(test, description)
    ours = test / "ours"
    try:
        if description["expected_failure"]:
            code, message = run_model(program, test, ours)
            return None if code == EXIT_ERROR else f"exit code {code}, not {EXIT_ERROR}: {message}"
        expected = expected_results(test)
        code, message = run_model(program, test, ours)
        if code != 0:
            return f"exit code {code}: {message}"
        failure = verify(test, description, expected, ours)
        if failure or not precise:
            return failure
        _, message = run_model(program, test, ours, "--precise_mode=1")
        return message or compare_precisely(expected, ours)
    finally:
        shutil.rmtree(ours, ignore_errors=True)
