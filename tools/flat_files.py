"""Writes FlatBuffers with no schema, and TOSA 1.0 files with them.

What occurs several times is stored once, so a list of a million tables takes no time to make.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
from numpy.typing import NDArray

# By field number. A value is a NumPy scalar, an array, a text, a Table, or a list of the last two.
Table = Mapping[int, Any]


def flatbuffer(root: Table, identifier: bytes | None = None) -> bytes:
    builder = flatbuffers.Builder()
    offsets: dict[int, int] = {}

    def offset_of(value: Any) -> int:
        if id(value) not in offsets:
            offsets[id(value)] = write(value)
        return offsets[id(value)]

    def write(value: Any) -> Any:
        if isinstance(value, str):
            return builder.CreateString(value)
        if isinstance(value, np.ndarray):
            return builder.CreateNumpyVector(value)
        if isinstance(value, list):
            targets = np.array([offset_of(item) for item in value], np.int64)
            builder.Prep(4, 0)
            places = builder.Offset() + 4 * np.arange(len(value), 0, -1)
            return builder.CreateNumpyVector((places - targets).astype(np.uint32))
        children = {n: offset_of(v) for n, v in value.items() if not isinstance(v, np.generic)}
        builder.StartObject(max(value, default=0) + 1)
        for number, field in value.items():
            if number in children:
                builder.PrependUOffsetTRelative(children[number])
            else:
                getattr(builder, f"Prepend{field.dtype.name.capitalize()}")(field.item())
            builder.Slot(number)
        return builder.EndObject()

    builder.Finish(offset_of(root), identifier)
    return bytes(builder.Output())


def int32s(*values: int) -> NDArray[np.int32]:
    return np.array(values, np.int32)


_TOSA_OPERATORS = {"LOGICAL_NOT": 40, "IDENTITY": 68, "COND_IF": 70, "WHILE_LOOP": 71}


def tosa_bools(name: str, *shape: int) -> Table:
    return {0: name, 1: int32s(*shape), 2: np.uint32(1)}


def tosa_operator(kind: str, inputs: list[str], outputs: list[str], *regions: str) -> Table:
    number = _TOSA_OPERATORS[kind]
    return {
        0: np.uint32(number),
        1: np.uint8(number),
        2: dict(enumerate(regions)),
        3: inputs,
        4: outputs,
    }


def tosa_region(
    name: str, operators: list[Table], tensors: list[Table], inputs: list[str], outputs: list[str]
) -> Table:
    return {0: name, 1: [{0: name, 1: operators, 2: tensors, 3: inputs, 4: outputs}]}


def tosa_function(name: str, operator: Table) -> Table:
    """A region whose one operator makes the bool y of the bool x."""
    return tosa_region(name, [operator], [tosa_bools("x", 1), tosa_bools("y", 1)], ["x"], ["y"])


def tosa_file(regions: Sequence[Table]) -> bytes:
    version = {0: np.int32(1), 1: np.int32(0), 2: np.int32(0), 3: np.uint8(0)}
    return flatbuffer({0: version, 1: list(regions)}, b"TOSA")
