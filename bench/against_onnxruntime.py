"""Float ONNX models on `cpu` and the simulated RK3588 against ONNX Runtime, as Markdown.

Both run in this process and take turns, so that a noisy machine slows both. `./dev onnx-models`
makes the models.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

import npuforge
from bench.measuring import (
    NPUFORGE,
    elapsed_ms,
    interleaved,
    peak_megabytes,
    print_goals,
    print_row,
    processor,
)
from tools.onnx_models import input_paths, model_path

MODELS = [
    "resnet18",
    "resnet50",
    "mobilenetv2",
    "mobilenetv3",
    "mobilenetv3_small",
    "yolov8",
    "vit",
    "minilm",
]
ROUND_MS = 60
# Idle workers spin for a while, on the processor that the other side is about to need.
SETTLE_SECONDS = 0.1
# Of the largest value of an output.
TOLERANCE = {"cpu": 1e-4, "rk3588": 5e-2}
RUN_PEER = """
import sys, numpy, onnxruntime
if len(sys.argv) > 1:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
    names = [port.name for port in session.get_inputs()]
    session.run(None, dict(zip(names, map(numpy.load, sys.argv[2:]))))
"""

Run = Callable[[], Sequence[NDArray[Any]]]


@dataclass(frozen=True)
class Case:
    name: str
    inputs: dict[str, NDArray[Any]]

    def theirs(self, threads: int) -> Run:
        return partial(peer_session(self.name, threads).run, None, self.inputs)

    def ours(self, threads: int, target: str = "cpu") -> Run:
        shapes = {name: array.shape for name, array in self.inputs.items()}
        model = npuforge.load(model_path(self.name), input_shapes=shapes)
        assert isinstance(model, npuforge.Model)
        session = npuforge.Session(
            npuforge.compile(model, target),
            device="auto" if target == "cpu" else "sim",
            threads=threads,
        )
        return partial(session.run, self.inputs)


def peer_session(name: str, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model_path(name), options, ["CPUExecutionProvider"])


def read_case(name: str) -> Case:
    ports = [port.name for port in peer_session(name, 1).get_inputs()]
    return Case(name, dict(zip(ports, map(np.load, input_paths(name)), strict=True)))


def checked_error(case: Case, theirs: Run, ours: Run, target: str) -> float:
    error = max(
        float(np.abs(actual - expected).max() / np.abs(expected).max())
        for expected, actual in zip(theirs(), ours(), strict=True)
    )
    if not error <= TOLERANCE[target]:
        sys.exit(f"{case.name} on {target} is {error:.1e} of its largest value from ONNX Runtime's")
    return error


def turn(run: Run, threads: int) -> float:
    """One thread is timed by its own clock, which stands still while others have the processor."""
    clock = time.thread_time if threads == 1 else time.perf_counter
    if threads > 1:
        time.sleep(SETTLE_SECONDS)
    times: list[float] = []
    while sum(times) < ROUND_MS:
        start = clock()
        run()
        times.append((clock() - start) * 1000)
    return statistics.median_low(times)


def print_times(cases: list[Case], rounds: int) -> dict[str, tuple[float, float]]:
    """Gives the ratios of `cpu` and of the simulator, on one thread."""
    print_row(
        *("Model", "ONNX Runtime ms", "`cpu` ms", "ratio", "ONNX Runtime ms, 2 threads"),
        *("`cpu` ms", "ratio", "`rk3588` simulator ms, 1 thread", "ratio", "`cpu` error"),
    )
    print_row("---", *["---:"] * 9)
    ratios = {}
    for case in cases:
        runs = [case.theirs(1), case.ours(1), case.ours(1, "rk3588")]
        error = checked_error(case, runs[0], runs[1], "cpu")
        checked_error(case, runs[0], runs[2], "rk3588")
        theirs, ours, simulator = interleaved(rounds, *(partial(turn, run, 1) for run in runs))
        runs = [case.theirs(2), case.ours(2)]
        checked_error(case, runs[0], runs[1], "cpu")
        theirs_2, ours_2 = interleaved(rounds, *(partial(turn, run, 2) for run in runs))
        ratios[case.name] = (ours / theirs, simulator / theirs)
        figures = (theirs, ours, ours / theirs, theirs_2, ours_2, ours_2 / theirs_2)
        figures_of_simulator = (simulator, simulator / theirs)
        print_row(case.name, *(f"{x:.2f}" for x in figures + figures_of_simulator), f"{error:.0e}")
    return ratios


def first_answer_and_peak(*command: object) -> tuple[float, float]:
    peaks: list[float] = []
    return elapsed_ms(lambda: peaks.append(peak_megabytes(*command))), peaks[0]


def print_starts(cases: list[Case]) -> None:
    """Whole processes that load a model and run it once. Python's own share is taken off."""
    print()
    print_row("Model", "ONNX Runtime ms to an answer", "`cpu` ms", "its peak MB", "`cpu` peak MB")
    print_row("---", *["---:"] * 4)
    peer = (sys.executable, "-c", RUN_PEER)
    python_ms, python_peak = first_answer_and_peak(*peer)
    for case in cases:
        files = (model_path(case.name), *input_paths(case.name))
        shapes = [
            f"--input-shape={name}={','.join(map(str, array.shape))}"
            for name, array in case.inputs.items()
        ]
        their_ms, their_peak = first_answer_and_peak(*peer, *files)
        our_ms, our_peak = first_answer_and_peak(NPUFORGE, "run", *files, "--threads=1", *shapes)
        figures = (their_ms - python_ms, our_ms, their_peak - python_peak, our_peak)
        print_row(case.name, *(f"{x:.0f}" for x in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MODELS))
    parser.add_argument("--rounds", type=int, default=7, help="turns that each side takes")
    arguments = parser.parse_args()
    names, rounds = arguments.names or MODELS, max(1, arguments.rounds)
    if absent := [name for name in names if not model_path(name).exists()]:
        print(f"Left out until `./dev onnx-models` has made them: {', '.join(absent)}")
    cases = [read_case(name) for name in names if name not in absent]
    if not cases:
        return
    print(
        f"{processor()}, against ONNX Runtime {onnxruntime.__version__}. Medians of {rounds} "
        "alternating rounds. A ratio is our time over its time.\n"
    )
    ratios = print_times(cases, rounds)
    print_starts(cases)
    worst = max(cpu for cpu, _ in ratios.values())
    goals = [("`cpu` takes at most 1.1 times as long", f"at most {worst:.2f} times", worst <= 1.1)]
    if "minilm" in ratios:
        ratio = ratios["minilm"][1]
        goal = "the simulated FP16 MiniLM takes at most 3 times as long"
        goals.append((goal, f"{ratio:.2f} times", ratio <= 3))
    print_goals("on one thread", goals)


if __name__ == "__main__":
    main()
