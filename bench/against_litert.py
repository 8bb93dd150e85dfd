"""Times the simulators against LiteRT on one thread, and prints Markdown.

Their rounds and ours alternate, so that a noisy machine slows both.
"""

import argparse
import json
import statistics
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from ai_edge_litert.interpreter import OpResolverType

from bench import rk3588
from bench.measuring import (
    DATA,
    NPUFORGE,
    ROOT,
    compiling_goal,
    elapsed_ms,
    interleaved,
    litert,
    median_ms,
    output_of,
    peak_megabytes,
    print_goals,
    print_row,
    processor,
)

DIGITS = ROOT / "examples/digits"
V2 = "mobilenet_v2_1.0_224_quant"
PER_CHANNEL_V2 = "tf2_mobilenet_v2_1.0_224_ptq"
MODELS = [
    "mobilenet_v1_0.25_128_quant",
    "mobilenet_v1_1.0_224_quant_embedding_extractor",
    V2,
    PER_CHANNEL_V2,
    "ad01_int8",
]
ROUND_MS = 100
CHIPS = ["a311d", "imx8mp", "stm32mp25"]


@dataclass(frozen=True)
class Medians:
    """Milliseconds for one inference."""

    xnnpack: float
    simulators: dict[str, float]

    def ratio(self, chip: str) -> float:
        return self.simulators[chip] / self.xnnpack


def simulator(chip: str) -> tuple[str, ...]:
    return ("--target", chip, "--device", "sim")


def time_inference(model: Path, rounds: int) -> Medians:
    invoke = litert(model, OpResolverType.AUTO)
    runs = max(5, round(ROUND_MS / min(elapsed_ms(invoke) for _ in range(3))))

    def theirs() -> float:
        return statistics.median(elapsed_ms(invoke) for _ in range(runs))

    ours = [partial(median_ms, model, runs, *simulator(chip)) for chip in CHIPS]
    xnnpack, *times = interleaved(rounds, theirs, *ours)
    return Medians(xnnpack, dict(zip(CHIPS, times, strict=True)))


def print_times(models: list[Path], rounds: int) -> dict[str, Medians]:
    print_row("Model", "XNNPACK ms", *(f"`{chip}` ms (ratio)" for chip in CHIPS))
    print_row("---", *["---:"] * (1 + len(CHIPS)))
    results = {}
    for model in models:
        times = results[model.stem] = time_inference(model, rounds)
        cells = (f"{times.simulators[chip]:.3f} ({times.ratio(chip):.2f})" for chip in CHIPS)
        print_row(model.stem, f"{times.xnnpack:.3f}", *cells)
    return results


def check_goals(times: Medians, rounds: int) -> None:
    model = DATA / f"{V2}.tflite"
    peak = peak_megabytes(
        *(NPUFORGE, "run", model, DATA / "images/cat.bmp", *simulator("a311d")),
        *("--labels", DATA / "labels/imagenet_labels.txt"),
    )
    worst = max(map(times.ratio, CHIPS))
    print_goals(
        "on uint8 MobileNet V2",
        [
            (
                "each chip's simulator takes at most 2.5 times as long",
                f"at most {worst:.2f} times",
                worst <= 2.5,
            ),
            compiling_goal("compiling", model, "a311d", rounds),
            ("`run` on the simulator peaks under 150 MB", f"{peak:.0f} MB", peak < 150),
        ],
    )


def check_per_channel_goal(times: Medians) -> None:
    worst = max(map(times.ratio, CHIPS))
    goal = "each chip's simulator takes at most 5 times as long"
    print_goals("on per-channel MobileNet V2", [(goal, f"at most {worst:.2f} times", worst <= 5)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="turns that each side takes")
    rounds = max(1, parser.parse_args().rounds)
    kernels = json.loads(output_of(NPUFORGE, "doctor", "--json"))["instruction_set"]
    print(
        f"{processor()}, one thread; our {kernels} kernels and LiteRT {version('ai-edge-litert')}."
        f"\nMedians of {rounds} alternating rounds. A ratio is our time over XNNPACK's.\n"
    )
    if not DATA.is_dir():
        print("../shared/data is absent, so this times only the bundled model, and no goals.\n")
        print_times([DIGITS / "digits.tflite"], rounds)
        return
    results = print_times([DATA / f"{name}.tflite" for name in MODELS], rounds)
    check_goals(results[V2], rounds)
    check_per_channel_goal(results[PER_CHANNEL_V2])
    rk3588.check_goals(rounds)


if __name__ == "__main__":
    main()
