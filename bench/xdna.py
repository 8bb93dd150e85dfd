"""The XDNA simulator on a 720p edge detector, against its kernels called directly."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np

from bench.measuring import NPUFORGE, output_of, peak_megabytes, print_goals, processor

TIMER = NPUFORGE.parent.parent / "bench/xdna_bench"
PREBUILT = "npu/lib/applications/binaries/edge_detect_720p.xclbin"
GOAL_RATIO = 3
GOAL_MEGABYTES = 100


def goals(name: str, timing: str, xclbin: Path, folder: Path) -> list[tuple[str, str, bool]]:
    times = json.loads(timing)
    simulated, direct = times["simulated_ms"], times["direct_ms"]
    frame = folder / "frame.npy"
    np.save(frame, np.random.default_rng(0).integers(0, 256, (720, 1280, 4), np.uint8))
    run = ("app", "run", xclbin, frame, "-o", folder / "edges.png", "--device", "sim")
    peak = peak_megabytes(NPUFORGE, *run)
    return [
        (
            f"{name} takes at most {GOAL_RATIO} times its kernels' time",
            f"{simulated / direct:.2f} times ({simulated:.2f} ms against {direct:.2f} ms; "
            f"{1000 / simulated:.0f} frames a second)",
            simulated <= GOAL_RATIO * direct,
        ),
        (f"{name} peaks under {GOAL_MEGABYTES} MB", f"{peak:.0f} MB", peak < GOAL_MEGABYTES),
    ]


def main() -> None:
    print(processor())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        timing = output_of(TIMER, "ours", folder)
        results = goals("Our edge detector", timing, folder / "edges.xclbin", folder)
        if riallto := os.environ.get("RIALLTO_DIR"):
            xclbin = Path(riallto) / PREBUILT
            timing = output_of(TIMER, "prebuilt", xclbin)
            results += goals("AMD's edge_detect", timing, xclbin, folder)
        else:
            print("AMD's edge_detect is left out: RIALLTO_DIR names no copy of AMDResearch/Riallto")
    print_goals("of the XDNA simulator", results)


if __name__ == "__main__":
    main()
