"""What `npuforge compare` costs on MobileNet V2, in runs of the `reference` target."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from bench.measuring import (
    DATA,
    NPUFORGE,
    elapsed_ms,
    interleaved,
    median_ms,
    output_of,
    print_goals,
    processor,
)

MODEL = DATA / "mobilenet_v2_1.0_224_quant.tflite"
IMAGE = DATA / "images/cat.bmp"
CASES = [
    ("--target", "a311d", "--device", "sim"),
    ("--target", "cpu"),
    ("--target", "a311d", "--device", "sim", "--reference", "cpu"),
]


def compare_ms(page: Path, options: tuple[str, ...]) -> float:
    """The whole process: reading, compiling, running, and writing the page."""
    command = (NPUFORGE, "compare", MODEL, IMAGE, "--threads", 1, "--html", page, *options)
    return elapsed_ms(lambda: output_of(*command))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="turns that each side takes")
    rounds = max(1, parser.parse_args().rounds)
    if not DATA.is_dir():
        print("../shared/data is absent, so `compare` is not timed.")
        return
    print(f"{processor()}, one thread. Medians of {rounds} alternating rounds.")
    with tempfile.TemporaryDirectory() as folder:
        reference, *times = interleaved(
            rounds,
            partial(median_ms, MODEL, 1, "--target", "reference"),
            *(partial(compare_ms, Path(folder) / "report.html", options) for options in CASES),
        )
    print_goals(
        "of `compare` on uint8 MobileNet V2",
        [
            (
                f"`{' '.join(options)}` costs under 3 runs of the `reference` target",
                f"{time / reference:.2f} runs ({time:.0f} ms against {reference:.0f} ms)",
                time < 3 * reference,
            )
            for options, time in zip(CASES, times, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
