"""What a call from Python adds to a run, beside LiteRT's Python interface."""

import argparse
import statistics
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

import npuforge
from bench.measuring import elapsed_ms, interleaved, median_ms, print_goals, print_row, processor
from tools.tflite_builder import ModelBuilder

CALLS = 2000
GOAL_MICROSECONDS = 20


def corner_model(side: int) -> bytes:
    """Reads one pixel of its image, so that a call's cost shows, and so would a copy."""
    builder = ModelBuilder()
    image = builder.tensor("image", [1, side, side, 3], "uint8", scale=1.0)
    pixel = builder.tensor("pixel", [1, 1, 1, 3], "uint8", scale=1.0)
    window = {"padding": 1, "strideW": side, "strideH": side, "filterWidth": 1, "filterHeight": 1}
    builder.operator("AVERAGE_POOL_2D", [image], [pixel], "Pool2DOptions", **window)
    return builder.finish([image], [pixel])


def measure(model: Path, rounds: int) -> list[float]:
    """Microseconds for a run in C++, one from Python, and one of LiteRT from Python."""
    session = npuforge.Session(model, threads=1)
    image = np.full(session.program.inputs[0].shape, 7, np.uint8)
    peer = Interpreter(model_path=str(model), num_threads=1)
    peer.allocate_tensors()

    def litert() -> None:
        peer.set_tensor(0, image)
        peer.invoke()
        peer.get_tensor(1)

    times = interleaved(
        rounds,
        partial(median_ms, model, CALLS),
        lambda: statistics.median(elapsed_ms(lambda: session.run(image)) for _ in range(CALLS)),
        lambda: statistics.median(elapsed_ms(litert) for _ in range(CALLS)),
    )
    return [milliseconds * 1000 for milliseconds in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="turns that each side takes")
    rounds = max(1, parser.parse_args().rounds)
    print(f"{processor()}, one thread. Microseconds; medians of {rounds} alternating rounds.\n")
    print_row("Input", "`npuforge bench`", "`Session.run`", "Added", "LiteRT from Python")
    print_row("---", *["---:"] * 4)
    added = []
    with tempfile.TemporaryDirectory() as folder:
        for side in (1, 224, 640):
            model = Path(folder, f"{side}.tflite")
            model.write_bytes(corner_model(side))
            native, python, peer = measure(model, rounds)
            added.append(python - native)
            cells = (f"{value:.1f}" for value in (native, python, added[-1], peer))
            print_row(f"{side} x {side} x 3", *cells)
    goal = f"a call adds under {GOAL_MICROSECONDS} microseconds"
    print_goals("of Python", [(goal, f"{max(added):.1f}", max(added) < GOAL_MICROSECONDS)])


if __name__ == "__main__":
    main()
