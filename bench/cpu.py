"""The `cpu` target against LiteRT with XNNPACK on every shared model, as Markdown.

Their rounds and ours alternate, so that a noisy machine slows both.
"""

import argparse
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType

from bench.measuring import (
    DATA,
    NPUFORGE,
    elapsed_ms,
    interleaved,
    litert,
    loadable_by_litert,
    median_ms,
    multiply_adds,
    output_of,
    peak_megabytes,
    print_goals,
    print_row,
    processor,
)

CEILING = NPUFORGE.parent.parent / "bench/multiply_add_ceiling"
ROUND_MS = 60
THREADS = (1, 2)
FLOAT_MODELS = {"face_detection_short_range", "selfie_segmentation", "pretrainedResnet"}
# XNNPACK has no kernels for it, so LiteRT runs its own.
INT16_MODEL = "resnet8_int16x8"
# Its layers are all convolutions or pools, so it takes an image of any size.
RESIZABLE = DATA / "mobilenet_v1_1.0_224_quant_embedding_extractor.tflite"
RUN_LITERT = """
import sys
from ai_edge_litert.interpreter import Interpreter
interpreter = Interpreter(sys.argv[1], num_threads=1)
interpreter.allocate_tensors()
interpreter.invoke()
"""


@dataclass(frozen=True)
class Times:
    """Milliseconds for one inference."""

    theirs: float
    ours: float

    @property
    def speed(self) -> float:
        return self.theirs / self.ours


def time_model(model: Path, threads: int, rounds: int) -> Times:
    def theirs() -> float:
        # Made anew each time, since its idle threads spin and would take a core from ours.
        invoke = litert(model, OpResolverType.AUTO, threads, delegated=model.stem != INT16_MODEL)
        return statistics.median(elapsed_ms(invoke) for _ in range(runs))

    runs = 3
    runs = max(5, round(ROUND_MS / theirs()))
    return Times(*interleaved(rounds, theirs, partial(median_ms, model, runs, threads=threads)))


def our_peak(model: Path) -> float:
    return peak_megabytes(NPUFORGE, "bench", model, "--threads", 1, "--runs", 1)


def litert_peak(model: Path, folder: Path) -> float:
    """Of the whole process, less that of Python and NumPy."""
    copy = folder / model.name
    copy.write_bytes(loadable_by_litert(model))
    python = peak_megabytes(sys.executable, "-c", "import numpy")
    return peak_megabytes(sys.executable, "-c", RUN_LITERT, copy) - python


def arithmetic_of(name: str) -> str:
    return "float32" if name in FLOAT_MODELS else "int16x8" if name == INT16_MODEL else "8-bit"


def print_table(models: list[Path], rounds: int, folder: Path) -> None:
    ceilings = json.loads(output_of(CEILING))
    for arithmetic, rate in ceilings.items():
        print(f"The {arithmetic} ceiling is {rate / 1e9:.0f} G multiply-adds a second.")
    print()
    columns = [f"{what}, {n}" for n in THREADS for what in ("XNNPACK ms", "our ms", "speed")]
    print_row("Model", *columns, "of the ceiling, 1", "LiteRT MB", "our MB")
    print_row("---", *["---:"] * (len(columns) + 3))
    speeds: dict[int, dict[str, float]] = {threads: {} for threads in THREADS}
    memory = []
    # No peak reads lower than the process that measures it, so one near that is only a bound.
    floor = 1.05 * peak_megabytes("true")
    for model in models:
        times = {threads: time_model(model, threads, rounds) for threads in THREADS}
        cells = [model.stem]
        for threads, pair in times.items():
            speeds[threads][model.stem] = pair.speed
            cells += [f"{ms:#.3g}".rstrip(".") for ms in (pair.theirs, pair.ours)]
            cells.append(f"{pair.speed:.2f}")
        theirs, ours = litert_peak(model, folder), our_peak(model)
        if ours > floor:
            memory.append(ours / theirs)
        rate = 1000 * multiply_adds(model) / times[1].ours
        ceiling = ceilings.get(arithmetic_of(model.stem))
        print_row(
            *cells,
            f"{rate / ceiling:.0%}" if ceiling else "",
            f"{theirs:.1f}",
            f"{ours:.1f}" if ours > floor else f"under {floor:.1f}",
        )
    goals = [goal for threads in THREADS for goal in speed_goals(threads, speeds[threads])]
    if memory:
        goal = f"peak memory is at most LiteRT's, on the {len(memory)} models where it shows"
        goals.append((goal, f"{max(memory):.2f} times", max(memory) <= 1))
    print_goals("of `cpu`", goals + scaling_goals(rounds, folder))


def speed_goals(threads: int, speeds: dict[str, float]) -> list[tuple[str, str, bool]]:
    """The int16 model is left out of the means, which it would flatter."""
    delegated = {name: speed for name, speed in speeds.items() if name != INT16_MODEL}
    groups = {
        "all models": list(delegated.values()),
        "8-bit models": [speed for name, speed in delegated.items() if name not in FLOAT_MODELS],
    }
    means = {name: statistics.geometric_mean(group) for name, group in groups.items() if group}
    least = min(speeds.values())
    on = "1 thread" if threads == 1 else f"{threads} threads"
    return [
        (f"{on}: the geometric mean of {name} is at least 1.25", f"{mean:.2f}", mean >= 1.25)
        for name, mean in means.items()
    ] + [(f"{on}: no model is under 0.9", f"{least:.2f}", least >= 0.9)]


def resized(side: int, folder: Path) -> Path:
    model = schema.ModelT.InitFromPackedBuf(RESIZABLE.read_bytes())
    graph = model.subgraphs[0]
    graph.tensors[graph.inputs[0]].shape = [1, side, side, 3]
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    path = folder / f"side_{side}.tflite"
    path.write_bytes(builder.Output())
    return path


def scaling_goals(rounds: int, folder: Path) -> list[tuple[str, str, bool]]:
    small, large = resized(224, folder), resized(round(224 * 10**0.5), folder)
    times = interleaved(rounds, partial(median_ms, small, 20), partial(median_ms, large, 5))
    ratios = {"time": times[1] / times[0], "memory": our_peak(large) / our_peak(small)}
    return [
        (f"ten times the pixels take at most 12 times the {what}", f"{ratio:.1f}", ratio <= 12)
        for what, ratio in ratios.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    parser.add_argument("--models", default="*", help="a pattern for their names")
    arguments = parser.parse_args()
    models = sorted(DATA.glob(f"{arguments.models}.tflite"))
    if not models:
        print(f"There is no {arguments.models}.tflite in ../shared/data/models to time.")
        return
    kernels = json.loads(output_of(NPUFORGE, "doctor", "--json"))["instruction_set"]
    print(
        f"{processor()}; our {kernels} kernels and LiteRT {version('ai-edge-litert')}."
        "\nA speed is XNNPACK's time over ours; the number in a heading counts threads."
    )
    with tempfile.TemporaryDirectory() as folder:
        print_table(models, max(1, arguments.rounds), Path(folder))


if __name__ == "__main__":
    main()
