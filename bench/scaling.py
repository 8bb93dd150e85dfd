"""How soon an input past a limit is refused, and what ten times the model costs.

A cost is the processor time or the peak memory of a whole process on one thread, less that of the
same command on the least model of its kind, so that start-up hides no growth. The larger
model no longer fits the processor's caches, so even linear work may take over ten times as long.
It needs GNU time, and the right to turn off random addresses, which move a peak by 0.4 MB.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import growing_models as models
from bench.measuring import NPUFORGE, output_of, print_goals, print_row, processor
from tools.past_limits import CASES
from tools.past_limits.trial import Trial, stated_limits

SCALES = (0, 1, 10)
MOST_GROWTH = 12
MOST_ROUNDS = 9
# A ratio of times that is this far from 10, to either side, is measured in at least so many rounds.
# A virtual machine can take longer to hand out fresh memory than the program takes to use it.
SURPRISE, ROUNDS_AFTER_SURPRISE = 2, 2
# A cost below these counts as these, since the ratio of two specks of noise means nothing.
LEAST_MS, LEAST_MEGABYTES = 2.0, 1.0
# The kernel counts a process's pages in batches, and malloc asks for them in batches.
MEGABYTES_OF_DOUBT = 0.5

VIVANTE = ["a311d", "imx8mp", "stm32mp25"]
# Every format becomes the same Graph, so only one needs to meet every target. Vivante's chips
# share all but the coding of weights, which the series of pixels and of channels try on each.
TARGETS = {
    "tflite": ["reference", "cpu", "a311d", "rk3588"],
    "onnx": ["cpu", "rk3588"],
    "tosa": ["cpu", "a311d"],
}
SHAPES = [
    models.residual_layers,
    models.activations,
    models.turns_of_npu_and_cpu,
    models.tensors_alive_at_once,
    models.inputs_and_outputs,
    models.pixels,
]


@dataclass
class Series:
    """One model at each of SCALES."""

    name: str
    format: str
    paths: list[Path]
    targets: list[str]


@dataclass
class Growth:
    ms: float
    megabytes: float
    of_time: float
    of_memory: float
    least_of_memory: float  # if the smaller's peak was counted too low

    def __str__(self) -> str:
        return (
            f"{self.ms:.0f} ms, x{self.of_time:.1f}; {self.megabytes:.0f} MB, x{self.of_memory:.1f}"
        )


def cost_of(words: list[object]) -> tuple[float, float]:
    """A child's peak starts from its parent's, so GNU time, which is small, stands in between."""
    command = ["setarch", "--addr-no-randomize", "time", "--format=%M", NPUFORGE, *words]
    with subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        assert process.stderr
        report = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(report)
    return (usage.ru_utime + usage.ru_stime) * 1000, int(report.split()[-1]) * 1024 / 1e6


def growth_of(command: Callable[[Path], list[object]], paths: list[Path], budget_ms: int) -> Growth:
    """The scales take turns, and each has its least cost."""
    samples: list[list[tuple[float, float]]] = []

    def above_start(kind: int, least: float, doubt: float = 0) -> tuple[float, float]:
        start, small, large = (min(row[i][kind] for row in samples) for i in range(len(paths)))
        return max(large - start, 0), max(large - start, least) / max(small - start + doubt, least)

    def wants_more() -> bool:
        if sum(row[-1][0] for row in samples) < budget_ms:
            return len(samples) < MOST_ROUNDS
        surprises = abs(above_start(0, LEAST_MS)[1] - SCALES[-1]) > SURPRISE
        return surprises and len(samples) < ROUNDS_AFTER_SURPRISE

    while not samples or wants_more():
        samples.append([cost_of(command(path)) for path in paths])
    ms, of_time = above_start(0, LEAST_MS)
    megabytes, of_memory = above_start(1, LEAST_MEGABYTES)
    _, least_of_memory = above_start(1, LEAST_MEGABYTES, MEGABYTES_OF_DOUBT)
    return Growth(ms, megabytes, of_time, of_memory, least_of_memory)


def all_series(folder: Path, wanted: Callable[[str], bool]) -> Iterator[Series]:
    def written(name: str, format: str, make: Callable[[int], bytes]) -> list[Path]:
        paths = [folder / f"{name}{scale}.{format}" for scale in SCALES]
        for scale, path in zip(SCALES, paths, strict=True):
            if not path.exists():
                path.write_bytes(make(scale))
        return paths

    for shape in SHAPES:
        name = shape.__name__
        if not wanted(name):
            continue
        paths = {
            "tflite": written(name, "tflite", partial(shape, models.Int8Tflite)),
            "onnx": written(name, "onnx", partial(shape, models.FloatOnnx)),
        }
        paths["tosa"] = [path.with_suffix(".tosa") for path in paths["tflite"]]
        for source, converted in zip(paths["tflite"], paths["tosa"], strict=True):
            if not converted.exists():
                output_of(NPUFORGE, "convert", source, "-o", converted)
        for format, targets in TARGETS.items():
            more = VIVANTE[1:] if (shape, format) == (models.pixels, "tflite") else []
            yield Series(name, format, paths[format], targets + more)
    for make, format, targets in [
        (models.channels_with_their_own_scales, "tflite", ["cpu", *VIVANTE, "rk3588"]),
        (models.loops, "tosa", ["cpu"]),
    ]:
        if wanted(make.__name__):
            yield Series(make.__name__, format, written(make.__name__, format, make), targets)


def compiling(target: str, model: Path) -> list[object]:
    return ["compile", model, "--target", target, "-o", model.with_suffix(".npuf")]


def running(model: Path) -> list[object]:
    return ["bench", model.with_suffix(".npuf"), "--threads", 1, "--runs", 1]


def measure_growth(series: Iterator[Series], budget_ms: int) -> list[tuple[str, str, bool]]:
    print("Each cell: the cost at ten times the size, and how many times the smaller's that is.\n")
    print_row("Ten times the", "Format", "Target", "Import", "Compile", "Load .npuf and run twice")
    print_row(*["---"] * 3, *["---:"] * 3)
    growths: list[Growth] = []
    for one in series:
        imported: Growth | str = growth_of(lambda model: ["inspect", model], one.paths, budget_ms)
        for target in one.targets:
            cells = [
                imported,
                growth_of(partial(compiling, target), one.paths, budget_ms),
                growth_of(running, one.paths, budget_ms),
            ]
            print_row(one.name.replace("_", " "), one.format, target, *map(str, cells))
            growths += [cell for cell in cells if isinstance(cell, Growth)]
            imported = ""

    def goal(what: str, ratios: list[float], note: str = "") -> tuple[str, str, bool]:
        over = sum(ratio > MOST_GROWTH for ratio in ratios)
        measured = f"at most {max(ratios):.1f}; {over} of {len(ratios)} over{note}"
        return (
            f"Ten times the size costs at most {MOST_GROWTH} times the {what}",
            measured,
            not over,
        )

    certain = sum(growth.least_of_memory > MOST_GROWTH for growth in growths)
    note = f", {certain} beyond a doubt of {MEGABYTES_OF_DOUBT} MB"
    return [
        goal("time", [growth.of_time for growth in growths]),
        goal("memory", [growth.of_memory for growth in growths], note),
    ]


def measure_refusals() -> tuple[str, str, bool]:
    limits = stated_limits()
    times = {}
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(NPUFORGE.resolve(), Path(folder))
            times[str(case)] = case.attempt(trial, limits[case.row].value + 1).seconds
    print_row(f"The slowest of {len(times)} refusals, under a cap of 1 GB", "ms")
    print_row("---", "---:")
    for name in sorted(times, key=lambda name: -times[name])[:10]:
        print_row(name, f"{times[name] * 1000:.0f}")
    print()
    slowest = max(times.values())
    return "An input past a limit is refused within a second", f"{slowest:.2f} s", slowest < 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="refusals, or functions of growing_models.py")
    parser.add_argument("--budget-ms", type=int, default=100, help="for repeating each command")
    parser.add_argument("--keep", type=Path, help="a folder for the models, kept from run to run")
    arguments = parser.parse_args()

    def wanted(part: str) -> bool:
        return not arguments.parts or part in arguments.parts

    print(f"On {processor()}\n")
    goals = [measure_refusals()] if wanted("refusals") else []
    if arguments.parts != ["refusals"]:
        with tempfile.TemporaryDirectory() as folder:
            series = all_series(arguments.keep or Path(folder), wanted)
            goals += measure_growth(series, arguments.budget_ms)
    print_goals("of scaling", goals)


if __name__ == "__main__":
    main()
