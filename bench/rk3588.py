"""The RK3588 simulator on the vendor's programs against XNNPACK, and the compiler's time."""

import json
import statistics
from functools import partial
from pathlib import Path

from ai_edge_litert.interpreter import OpResolverType

from bench.measuring import (
    DATA,
    NPUFORGE,
    compiling_goal,
    elapsed_ms,
    interleaved,
    litert,
    median_ms,
    multiply_adds,
    output_of,
    peak_megabytes,
    print_goals,
)

PEER = DATA / "tf2_mobilenet_v2_1.0_224_ptq.tflite"
UINT8 = DATA / "mobilenet_v2_1.0_224_quant.tflite"
MOBILENET = DATA.parent / "rockchip/mobilenet_v2/mobilenet_v2.rknn"
YOLO = DATA.parent / "rockchip/yolo/algaeV1-640-640-yolov8n.rknn"
SIMULATOR = ("--device", "sim")


def memory_goal(name: str, model: Path) -> tuple[str, str, bool]:
    arena = json.loads(output_of(NPUFORGE, "inspect", model, "--json"))["arena_bytes"]
    limit = (4 * model.stat().st_size + arena) / 1e6 + 30
    peak = peak_megabytes(NPUFORGE, "bench", model, "--threads", 1, "--runs", 1, *SIMULATOR)
    goal = f"{name} peaks under 4 times its file, its arena and 30 MB"
    return goal, f"{peak:.0f} MB against {limit:.0f} MB", peak < limit


def check_goals(rounds: int) -> None:
    invoke = litert(PEER, OpResolverType.AUTO)
    xnnpack, mobilenet, yolo = interleaved(
        rounds,
        lambda: statistics.median(elapsed_ms(invoke) for _ in range(9)),
        partial(median_ms, MOBILENET, 9, *SIMULATOR),
        partial(median_ms, YOLO, 3, *SIMULATOR),
    )
    their_rate = multiply_adds(PEER) / xnnpack / 1e6
    our_rate = multiply_adds(YOLO) / yolo / 1e6
    print_goals(
        "of the RK3588 simulator",
        [
            (
                "MobileNetV2 takes at most 2.5 times XNNPACK's time",
                f"{mobilenet / xnnpack:.2f} times ({mobilenet:.1f} ms against {xnnpack:.1f} ms)",
                mobilenet <= 2.5 * xnnpack,
            ),
            (
                "YOLOv8n reaches half of XNNPACK's multiply-adds a second",
                f"{our_rate:.1f} G against {their_rate:.1f} G ({yolo:.0f} ms)",
                our_rate >= their_rate / 2,
            ),
            memory_goal("MobileNetV2", MOBILENET),
            memory_goal("YOLOv8n", YOLO),
        ],
    )
    print_goals(
        "of the RK3588 compiler",
        [
            compiling_goal("compiling int8 MobileNet V2", PEER, "rk3588", rounds),
            compiling_goal("compiling uint8 MobileNet V2", UINT8, "rk3588", rounds),
        ],
    )
