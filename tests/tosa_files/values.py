"""Values of each type for CONST, PAD and CLAMP."""

import numpy as np

# Five of each, in rising order, with the ends of the range; every one is exact in its type.
VALUES = {
    "BOOL": [0, 0, 1, 1, 1],
    "INT4": [-7, -3, 0, 2, 7],
    "INT8": [-128, -77, 1, 99, 127],
    "INT16": [-32768, -300, 1, 12345, 32767],
    "INT32": [-(2**31), -70000, 1, 2**20 + 1, 2**31 - 1],
    "INT48": [-(2**47), -(2**33) - 1, 1, 2**40 + 3, 2**47 - 1],
    "FP32": [-(2.0**127), -1.0000001192092896, 2.0**-100, 6.25, 2.0**127],
    "FP16": [-65504, -1.0009765625, 2.0**-14, 6.25, 65504],
    "BF16": [-(2.0**127), -1.0078125, 2.0**-100, 6.25, 2.0**127],
    "FP8E4M3": [-448, -1.125, 2.0**-9, 256, 448],
    "FP8E5M2": [-57344, -1.25, 2.0**-16, 6, 57344],
}
TYPES = {
    "CONST": list(VALUES),
    "PAD": [kind for kind in VALUES if kind not in ("INT4", "INT48")],
    "CLAMP": ["INT8", "INT16", "FP32", "FP16", "BF16"],
}
CASES = [(op, kind) for op, kinds in TYPES.items() for kind in kinds]
PADDING = [1, 2]


def pad_value(kind):
    return VALUES[kind][3]


def limits(kind):
    return VALUES[kind][1], VALUES[kind][3]


def result_of(op, kind):
    values = np.array(VALUES[kind])
    if op == "PAD":
        return np.pad(values, PADDING, constant_values=pad_value(kind))
    return np.clip(values, *limits(kind)) if op == "CLAMP" else values
