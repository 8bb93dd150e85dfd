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
MODELS = [
    "mobilenet_v1_0.25_128_quant",
    "mobilenet_v1_1.0_224_quant_embedding_extractor",
    V2,
    "ad01_int8",
]
ROUND_MS = 100
SIMULATOR = ("--target", "a311d", "--device", "sim")


@dataclass(frozen=True)
class Medians:
    """Milliseconds for one inference."""

    xnnpack: float
    simulator: float


def time_inference(model: Path, rounds: int) -> Medians:
    invoke = litert(model, OpResolverType.AUTO)
    runs = max(5, round(ROUND_MS / min(elapsed_ms(invoke) for _ in range(3))))

    def theirs() -> float:
        return statistics.median(elapsed_ms(invoke) for _ in range(runs))

    return Medians(*interleaved(rounds, theirs, partial(median_ms, model, runs, *SIMULATOR)))


def print_times(models: list[Path], rounds: int) -> dict[str, Medians]:
    print_row("Model", "XNNPACK ms", "`a311d` simulator ms", "ratio")
    print_row("---", *["---:"] * 3)
    results = {}
    for model in models:
        times = results[model.stem] = time_inference(model, rounds)
        ratio = times.simulator / times.xnnpack
        print_row(model.stem, f"{times.xnnpack:.3f}", f"{times.simulator:.3f}", f"{ratio:.2f}")
    return results


def check_goals(times: Medians, rounds: int) -> None:
    model = DATA / f"{V2}.tflite"
    peak = peak_megabytes(
        *(NPUFORGE, "run", model, DATA / "images/cat.bmp", *SIMULATOR),
        *("--labels", DATA / "labels/imagenet_labels.txt"),
    )
    simulator = times.simulator / times.xnnpack
    print_goals(
        "on uint8 MobileNet V2",
        [
            (
                "the simulator takes at most 3 times as long",
                f"{simulator:.2f} times",
                simulator <= 3,
            ),
            compiling_goal("compiling", model, "a311d", rounds),
            ("`run` on the simulator peaks under 150 MB", f"{peak:.0f} MB", peak < 150),
        ],
    )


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
    rk3588.check_goals(rounds)


if __name__ == "__main__":
    main()
