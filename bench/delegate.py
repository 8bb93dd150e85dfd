"""Times libteflon.so under LiteRT against `npuforge bench`, both on `cpu`, and prints Markdown."""

import argparse
import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter, load_delegate

from bench.measuring import (
    DATA,
    NPUFORGE,
    ROOT,
    elapsed_ms,
    interleaved,
    median_ms,
    print_goals,
    print_row,
    processor,
)

LIBRARY = NPUFORGE.parent.parent / "compat/libteflon.so"
MODELS = [
    "mobilenet_v2_1.0_224_quant",
    "tf2_mobilenet_v2_1.0_224_ptq",
    "mobilenet_v1_0.25_128_quant",
    "vww_96_int8",
]
ROUND_MS = 100


def delegated(model: Path) -> Interpreter:
    """With random bytes as input, like `npuforge bench`, and run once."""
    delegate = load_delegate(str(LIBRARY), {"target": "cpu"})
    interpreter = Interpreter(str(model), experimental_delegates=[delegate], num_threads=1)
    # Before the tensors are allocated, which is when XNNPACK would add partitions of its own.
    partitions = [op for op in interpreter._get_ops_details() if op["op_name"] == "DELEGATE"]
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    if not any(
        source["index"] in op["inputs"] and result["index"] in op["outputs"] for op in partitions
    ):
        sys.exit(f"{model.name}: the delegate does not run all of it, so the times do not compare")
    interpreter.allocate_tensors()
    noise = np.random.default_rng(0).integers(0, 256, source["shape"])
    interpreter.set_tensor(source["index"], noise.astype(source["dtype"]))
    interpreter.invoke()
    return interpreter


def time_both(model: Path, rounds: int) -> list[float]:
    """Milliseconds for one inference: through the delegate, and direct."""
    runs = max(5, round(ROUND_MS / elapsed_ms(delegated(model).invoke)))

    def through_the_delegate() -> float:
        # Fresh memory in each round, as the other side's process has.
        invoke = delegated(model).invoke
        return statistics.median(elapsed_ms(invoke) for _ in range(runs))

    return interleaved(
        rounds, through_the_delegate, partial(median_ms, model, runs, "--target", "cpu")
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="turns that each side takes")
    rounds = max(1, parser.parse_args().rounds)
    print(f"{processor()}, one thread. Medians of {rounds} alternating rounds.\n")
    models = [DATA / f"{name}.tflite" for name in MODELS]
    if not DATA.is_dir():
        print("../shared/data is absent, so this times only the bundled model, and no goals.\n")
        models = [ROOT / "examples/digits/digits.tflite"]
    print_row("Model", "`invoke` with the delegate, ms", "`npuforge bench` ms", "ratio")
    print_row("---", *["---:"] * 3)
    ratios = {}
    for model in models:
        delegate, direct = time_both(model, rounds)
        ratios[model.stem] = delegate / direct
        print_row(model.stem, f"{delegate:.3f}", f"{direct:.3f}", f"{delegate / direct:.2f}")
    if DATA.is_dir():
        goal, worst = "on `cpu` it is within 10% of `npuforge bench`", max(ratios.values())
        print_goals("of the delegate", [(goal, f"at most {worst:.2f} times", worst <= 1.1)])


if __name__ == "__main__":
    main()
