"""What 10,000 runs, and 1,000 cycles of loading, running and destroying, add to a process."""

import ctypes
import gc
import json
import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

import npuforge
from bench.measuring import NPUFORGE, output_of, print_goals, print_row
from npuforge.compat import RKNNLite
from tools.tflite_builder import ModelBuilder

BUILD = NPUFORGE.parent.parent
RUNS, CYCLES = 10_000, 1_000
GOAL_KIB = 256
IMAGE = np.arange(64, dtype=np.uint8).reshape(1, 4, 4, 4)

Run = Callable[[], object]


class Mallinfo2(ctypes.Structure):
    _fields_ = (
        ("before", ctypes.c_size_t * 4),
        ("mapped", ctypes.c_size_t),
        ("between", ctypes.c_size_t * 2),
        ("in_use", ctypes.c_size_t),
        ("after", ctypes.c_size_t * 2),
    )


mallinfo2 = ctypes.CDLL(None).mallinfo2
mallinfo2.restype = Mallinfo2


@dataclass(frozen=True)
class Census:
    resident_bytes: int
    heap_bytes: int
    """With the small blocks that glibc keeps cached for a thread."""
    python_blocks: int
    mapped_bytes: int
    descriptors: int
    threads: int


def take_census() -> Census:
    gc.collect()
    spans = [
        line.split()[0].split("-")
        for line in Path("/proc/self/maps").read_text().splitlines()
        if not line.endswith(("[heap]", "[stack]"))
    ]
    mapped = sum(int(end, 16) - int(start, 16) for start, end in spans)
    del spans
    heap = mallinfo2()
    return Census(
        int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE"),
        heap.in_use + heap.mapped,
        sys.getallocatedblocks(),
        mapped,
        len(os.listdir("/proc/self/fd")),
        len(os.listdir("/proc/self/task")),
    )


def growth(work: Run, count: int) -> Census:
    """Over `count` calls. A tenth as many go before, to let the allocators find their size."""
    for _ in range(count // 10):
        work()
    take_census()
    before = take_census()
    for _ in range(count):
        work()
    after = take_census()
    return Census(*(new - old for new, old in zip(astuple(after), astuple(before), strict=True)))


def write_model(folder: Path) -> Path:
    """One small convolution."""
    builder = ModelBuilder()
    image, result = (
        builder.tensor(name, IMAGE.shape, "uint8", scale=0.05, zero_point=128)
        for name in ("image", "result")
    )
    weights = builder.constant("weights", IMAGE[0, :, :1, None] + 120, scale=0.01, zero_point=128)
    bias = builder.constant("bias", np.arange(4, dtype=np.int32), scale=0.05 * 0.01)
    sliding: dict[str, Any] = {"padding": "SAME", "strideH": 1, "strideW": 1}
    builder.operator("CONV_2D", [image, weights, bias], [result], "Conv2DOptions", **sliding)
    path = folder / "model.tflite"
    path.write_bytes(builder.finish([image], [result]))
    npuforge.compile(path, "rk3588", strict=True).save(path.with_suffix(".npuf"))
    return path


def load_session(target: str, model: Path) -> Run:
    program = npuforge.compile(model, target, strict=True)
    return partial(npuforge.Session(program, device="sim", threads=2).run, IMAGE)


def load_rknnlite(model: Path) -> Run:
    """Needs NPUFORGE_DEVICE=sim."""
    lite = RKNNLite()
    if lite.load_rknn(model.with_suffix(".npuf")) != 0 or lite.init_runtime() != 0:
        raise RuntimeError("RKNNLite did not load the model")

    def run() -> None:
        if lite.inference([IMAGE]) is None:
            raise RuntimeError("RKNNLite did not run the model")

    return run


def load_delegated(target: str, model: Path) -> Run:
    delegate = load_delegate(
        str(BUILD / "compat/libteflon.so"), {"target": target, "device": "sim"}
    )
    interpreter = Interpreter(
        str(model),
        experimental_delegates=[delegate],
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        num_threads=2,
    )
    interpreter.allocate_tensors()
    if interpreter._get_ops_details()[-1]["op_name"] != "DELEGATE":
        raise RuntimeError("the delegate did not take the model")

    def run() -> object:
        interpreter.set_tensor(0, IMAGE)
        interpreter.invoke()
        return interpreter.get_tensor(1)

    return run


TARGETS = ("cpu", "a311d", "rk3588")
WORKLOADS: dict[str, Callable[[Path], Run]] = {
    **{f"python_{target}": partial(load_session, target) for target in TARGETS},
    "python_rknnlite": load_rknnlite,
    **{f"delegate_{target}": partial(load_delegated, target) for target in TARGETS},
}
"""Those that need Python. The others are in tests/endurance/workloads.cc."""


def growth_over_runs(name: str, model: Path) -> Census:
    return growth(WORKLOADS[name](model), RUNS)


def growth_over_cycles(name: str, model: Path) -> Census:
    return growth(lambda: WORKLOADS[name](model)(), CYCLES)


def main() -> None:
    os.environ["NPUFORGE_DEVICE"] = "sim"
    rows: dict[str, list[int]] = {}
    for line in output_of(BUILD / "bench/endurance_bench", RUNS, CYCLES).splitlines():
        name, _, resident, heap = json.loads(line)
        rows.setdefault(name, []).extend([resident // 1024, heap])
    with tempfile.TemporaryDirectory() as folder:
        model = write_model(Path(folder))
        for name in WORKLOADS:
            for grown in (growth_over_runs(name, model), growth_over_cycles(name, model)):
                rows.setdefault(name, []).extend([grown.resident_bytes // 1024, grown.heap_bytes])

    print("Growth on tiny models, after a tenth as many to warm up. Drivers are on stand-ins.\n")
    runs, cycles = f"{RUNS:,} runs", f"{CYCLES:,} cycles"
    print_row(
        "Workload", f"{runs}: resident KiB", "heap bytes", f"{cycles}: resident KiB", "heap bytes"
    )
    print_row("---", *["---:"] * 4)
    for name, cells in rows.items():
        print_row(name, *map(str, cells))
    worst = max(max(cells[::2]) for cells in rows.values())
    goal = f"resident memory grows by less than {GOAL_KIB} KiB"
    print_goals("of endurance", [(goal, f"at most {worst} KiB", worst < GOAL_KIB)])


if __name__ == "__main__":
    main()
