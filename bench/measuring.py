"""What the benchmarks share: the peer, the clocks and the tables."""

import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

ROOT = Path(__file__).resolve().parent.parent
NPUFORGE = Path(os.environ.get("NPUFORGE_BIN", ROOT / "build/release/bin/npuforge"))
DATA = ROOT.parent / "shared/data/models"

# A child's ru_maxrss starts from that of its parent, so a bare interpreter is put in between.
PRINT_PEAK_KIB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def elapsed_ms(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def interleaved(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """The median of each measure, taking them in turn."""
    samples = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def loadable_by_litert(model: Path) -> bytes:
    """LiteRT refuses person_detect, whose one-dimensional biases are quantised along axis 3."""
    contents = bytearray(model.read_bytes())
    graph = schema.Model.GetRootAs(contents).Subgraphs(0)
    for tensor in map(graph.Tensors, range(graph.TensorsLength())):
        quantization = tensor.Quantization()
        if tensor.ShapeLength() == 1 and quantization and quantization.QuantizedDimension():
            table, quantized_dimension_slot = quantization._tab, 16
            contents[table.Pos + table.Offset(quantized_dimension_slot)] = 0
    return bytes(contents)


def litert(
    model: Path, kernels: OpResolverType, threads: int = 1, delegated: bool = True
) -> Callable[[], None]:
    """One inference on random bytes, as `npuforge bench` does. It has been run once."""
    interpreter = Interpreter(
        model_content=loadable_by_litert(model),
        num_threads=threads,
        experimental_op_resolver_type=kernels,
    )
    interpreter.allocate_tensors()
    for details in interpreter.get_input_details():
        noise = np.random.default_rng(0).integers(0, 256, details["shape"])
        values = noise / 255 if details["dtype"] == np.float32 else noise
        interpreter.set_tensor(details["index"], values.astype(details["dtype"]))
    used = any(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details())
    if kernels == OpResolverType.AUTO and delegated and not used:
        sys.exit(f"{model.name}: LiteRT did not use XNNPACK, so the comparison would be unfair")
    invoke: Callable[[], None] = interpreter.invoke
    invoke()
    return invoke


def peak_megabytes(*command: object) -> float:
    return int(output_of(sys.executable, "-I", "-S", "-c", PRINT_PEAK_KIB, *command)) * 1024 / 1e6


def processor() -> str:
    name = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return name[1] if name else platform.machine()


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def median_ms(model: Path, runs: int, *options: str, threads: int = 1) -> float:
    """Ours."""
    command = (NPUFORGE, "bench", model, "--threads", threads, "--runs", runs, "--json", *options)
    return float(json.loads(output_of(*command))["median_ms"])


def multiply_adds(model: Path) -> int:
    report = json.loads(output_of(NPUFORGE, "compile", model, "--json"))
    return sum(op["multiply_adds"] for op in report["operators"])


def print_goals(subject: str, goals: list[tuple[str, str, bool]]) -> None:
    """Each is a goal, what was measured, and whether that meets it."""
    print()
    print_row(f"Goal {subject}", "Measured", "Result")
    print_row("---", "---:", "---")
    for goal, measured, met in goals:
        print_row(goal, measured, "met" if met else "missed")


def compiling_goal(subject: str, model: Path, target: str, rounds: int) -> tuple[str, str, bool]:
    """The whole compiling process against two runs of LiteRT's reference kernels."""
    invoke = litert(model, OpResolverType.BUILTIN_REF)
    with tempfile.TemporaryDirectory() as folder:
        command = (NPUFORGE, "compile", model, "--target", target, "-o", f"{folder}/model.npuf")
        compiling, reference = interleaved(
            rounds,
            lambda: elapsed_ms(lambda: output_of(*command)),
            lambda: elapsed_ms(invoke) + elapsed_ms(invoke),
        )
    return (
        f"{subject} takes less than two runs of LiteRT's reference kernels",
        f"{compiling:.0f} ms against {reference:.0f} ms",
        compiling < reference,
    )
