"""Times our tosa_reference_model against Arm's, whole processes on one thread, and prints Markdown.

Their runs and ours alternate, so that a noisy machine slows both.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.measuring import (
    ROOT,
    elapsed_ms,
    interleaved,
    output_of,
    peak_megabytes,
    print_goals,
    print_row,
    processor,
)

OURS = ROOT / "build/release/compat/tosa_reference_model"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
ARM_PYTHON = CACHE / "npuforge/tosa-venv/bin/python"
RUNS_IN_A_ROUND = 5


@dataclass(frozen=True)
class Case:
    title: str
    graph: str
    tolerance: float
    """Of the difference between the outputs, over the largest output."""
    goal: int | None = None
    """How many times faster than Arm's ours is to be."""
    precise: bool = False


CASES = [
    Case("MobileNet V2, int8", "mobilenet_int8", 0, goal=25),
    Case("MobileNet V2, float32", "mobilenet_float32", 1e-4, goal=20),
    Case("MobileNet V2, precise mode", "mobilenet_float32", 1e-12, goal=10, precise=True),
    Case("one ADD", "addition_float32", 0, goal=1),
    Case("transformer, int8", "transformer_int8", 0),
    Case("transformer, float32", "transformer_float32", 1e-4),
]


def arm_program() -> Path:
    """The program itself: the one in the environment's bin/ is a launcher written in Python."""
    script = "from tools.conformance import arm; print(arm.MODEL)"
    return Path(output_of(ARM_PYTHON, "-c", script).strip())


def command_for(program: Path, case: Case, graphs: Path, outputs: Path) -> list[str]:
    outputs.mkdir(exist_ok=True)
    return [
        str(program),
        f"--test_desc={graphs / case.graph / 'desc.json'}",
        f"--output_dir={outputs}",
        f"--precise_mode={int(case.precise)}",
    ]


def process_ms(command: list[str]) -> float:
    return elapsed_ms(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True))


def typical_ms(command: list[str], runs: int) -> float:
    return statistics.median(process_ms(command) for _ in range(runs))


def expect_agreement(case: Case, theirs: Path, ours: Path) -> None:
    expected, actual = (np.load(folder / "output.npy") for folder in (theirs, ours))
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        sys.exit(f"{case.title}: the outputs differ in type or shape")
    wide = expected.astype(np.float64)
    difference = np.abs(wide - actual).max() / np.abs(wide).max()
    if not difference <= case.tolerance:
        sys.exit(f"{case.title}: the outputs differ by {difference:.3g} of the largest")


def measure(case: Case, folder: Path, rounds: int) -> list[tuple[str, str, bool]]:
    """Prints the case's row and returns its goals."""
    theirs = command_for(arm_program(), case, folder, folder / "theirs")
    ours = command_for(OURS, case, folder, folder / "ours")
    their_mb, our_mb = peak_megabytes(*theirs), peak_megabytes(*ours)
    expect_agreement(case, folder / "theirs", folder / "ours")
    their_runs = RUNS_IN_A_ROUND if process_ms(theirs) < 100 else 1
    their_ms, our_ms = interleaved(
        rounds, lambda: typical_ms(theirs, their_runs), lambda: typical_ms(ours, RUNS_IN_A_ROUND)
    )
    speed = their_ms / our_ms
    print_row(case.title, *(f"{x:.1f}" for x in (their_ms, our_ms, speed, their_mb, our_mb)))
    if case.goal is None:
        return []
    if case.goal == 1:
        return [(f"{case.title}: no slower", f"{speed:.1f} times faster", speed >= 1)]
    return [
        (
            f"{case.title}: {case.goal} times faster, in no more memory",
            f"{speed:.1f} times, in {our_mb / their_mb:.2f} of the memory",
            speed >= case.goal and our_mb <= their_mb,
        )
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="turns that each side takes")
    rounds = max(1, parser.parse_args().rounds)
    os.environ["OMP_NUM_THREADS"] = "1"
    print(f"{processor()}, one thread, whole processes. Medians of {rounds} alternating rounds.")
    print(
        f"No peak reads below the {peak_megabytes('true'):.1f} MB of the process that starts it.\n"
    )
    print_row("Graph", "Arm's ms", "our ms", "times faster", "Arm's peak MB", "our peak MB")
    print_row("---", *["---:"] * 5)
    with tempfile.TemporaryDirectory() as folder:
        output_of(ARM_PYTHON, "-m", "bench.tosa_graphs", folder)
        goals = [goal for case in CASES for goal in measure(case, Path(folder), rounds)]
    print_goals("against Arm's model", goals)


if __name__ == "__main__":
    main()
