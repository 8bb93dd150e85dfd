"""Calls `run` as Arm's users do, on graphs from Arm's serialiser, and prints what came of each.

It runs in the Python of tosa-tools: once as it is, and once with the stand-in on the path.
"""

import json
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import tosa_tools.tosa_reference_model as model
import tosa_tools.tosa_serializer as ts


def graph(op, kinds, result, shape=(2, 3), result_shape=None, **attribute_fields):
    builder = ts.TosaSerializer("", targetMajor=1, targetMinor=0, targetPatch=0, targetDraft=False)
    names = [f"in{index}" for index in range(len(kinds))]
    for name, kind in zip(names, kinds, strict=True):
        builder.addInputTensor(
            builder.currRegion.currBasicBlock.addTensor(name, list(shape), getattr(ts.DType, kind))
        )
    builder.addOutput(list(result_shape or shape), getattr(ts.DType, result), "out")
    attribute = ts.TosaSerializerAttribute()
    getattr(attribute, op.title().replace("_", "") + "Attribute")(*attribute_fields.values())
    builder.addOperator(getattr(ts.Op, op), names, ["out"], attribute)
    return builder.serialize()


def outcome(binary, inputs, **options):
    try:
        outputs, status = model.run(binary, inputs, **options)
    except (ValueError, TypeError) as error:
        return "ValueError" if isinstance(error, ValueError) else "TypeError"
    return [
        status.name,
        *([array.dtype.str, array.shape, array.tobytes().hex()] for array in outputs),
    ]


def identity(kind, values, **options):
    return outcome(graph("IDENTITY", [kind], kind), [values], **options)


STEPS = np.arange(-3, 3).reshape(2, 3)
REALS = np.float32(STEPS / 3)
BF16 = REALS.astype(ml_dtypes.bfloat16)
ADD = graph("ADD", ["FP32"] * 2, "FP32")
SUB = graph("SUB", ["INT32"] * 2, "INT32")
SUM = graph("REDUCE_SUM", ["FP32"], "FP32", result_shape=(2, 1), axis=1)
EXECUTORCH = {
    "verbosity": "NONE",
    "debug_mode": None,
    "initialize_variable_tensor_from_numpy": True,
}

SAME = {
    "executorch": lambda: outcome(ADD, [REALS, REALS * 7], **EXECUTORCH),
    "order": lambda: outcome(SUB, (np.int32(STEPS), np.int32(STEPS * 5))),
    "fortran": lambda: outcome(ADD, [np.asfortranarray(REALS), REALS[::-1]]),
    "raw bytes": lambda: outcome(ADD, [REALS.ravel().view(np.uint8), REALS.view(np.int32)]),
    "inherit": lambda: outcome(ADD, [REALS] * 2, threading_policy=model.ThreadingPolicy.INHERIT),
    "bool": lambda: identity("BOOL", STEPS > 0),
    "int8": lambda: identity("INT8", np.int8(STEPS)),
    "int16": lambda: identity("INT16", np.int16(STEPS)),
    "fp16": lambda: identity("FP16", np.float16(REALS)),
    "bf16": lambda: identity("BF16", BF16.view(np.uint16)),
    "e4m3": lambda: identity("FP8E4M3", np.uint8(STEPS + 60)),
    "e5m2": lambda: identity("FP8E5M2", np.uint8(STEPS + 60)),
    "overflow": lambda: outcome(SUB, [np.full((2, 3), 2**31 - 1, np.int32), np.int32(STEPS)])[:1],
    "illegal types": lambda: outcome(
        graph("ADD", ["FP32", "INT32"], "FP32"), [REALS, np.int32(STEPS)]
    ),
    "illegal shape": lambda: outcome(
        graph("ADD", ["FP32"] * 2, "FP32", result_shape=(3, 3)), [REALS] * 2
    ),
    "illegal axis": lambda: outcome(
        graph("REDUCE_SUM", ["FP32"], "FP32", result_shape=(2, 1), axis=5), [REALS]
    ),
    "level": lambda: outcome(ADD, [REALS] * 2, tosa_level="EIGHTK"),
    "no such level": lambda: outcome(ADD, [REALS] * 2, tosa_level="9K"),
    "no such option": lambda: outcome(ADD, [REALS] * 2, speed=11),
    "no graph": lambda: outcome(b"not a graph at all", []),
    "too few inputs": lambda: outcome(ADD, [REALS]),
    "too large an input": lambda: outcome(ADD, [REALS, np.float64(REALS)]),
    "bytearray": lambda: outcome(bytearray(ADD), [REALS] * 2),
    "bounds alone": lambda: outcome(SUM, [REALS], bounds_mode=True),
}

GAPS = {
    "no such verbosity": lambda: outcome(ADD, [REALS] * 2, verbosity="LOUD"),
    "no such mode": lambda: outcome(ADD, [REALS] * 2, debug_mode="LOUD"),
    "int4": lambda: identity("INT4", np.int8(STEPS)),
    "beyond int4": lambda: identity("INT4", np.int8(STEPS * 4)),
    "int48": lambda: identity("INT48", STEPS << 40),
    "ml_dtypes": lambda: identity("BF16", BF16),
    "ml_dtypes int4": lambda: identity("INT4", STEPS.astype(ml_dtypes.int4)),
    "big-endian": lambda: identity("FP32", REALS.astype(">f4")),
    "precise bf16": lambda: identity("BF16", BF16.view(np.uint16), precise_mode=1),
    "precise": lambda: outcome(ADD, [REALS, REALS * 7], precise_mode=1),
    "bounds": lambda: outcome(SUM, [REALS], precise_mode=1, bounds_mode=True),
}

if __name__ == "__main__":
    results = {name: call() for name, call in {"same": SAME, "gaps": GAPS}[sys.argv[1]].items()}
    Path(sys.argv[2]).write_text(json.dumps([model.run.__module__, results]))
