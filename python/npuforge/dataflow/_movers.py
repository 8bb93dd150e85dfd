"""The nodes that only move data: buffers in the memory tile (MT), and the host's interface (IT).

Given its operands, each function here makes a node and calls it. Without them it returns the node,
for a loop to call in every turn.
"""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from npuforge._errors import InputError
from npuforge._tensors import spell
from npuforge.dataflow._trace import TracedArray, trace_of


class _PassThrough:
    def __call__(self, array: Any) -> Any:
        if trace := trace_of([array], "MTPassThrough"):
            return trace.call(self, trace.builder.pass_through, [array])[0]
        return np.array(array)


class _Split:
    def __init__(self, parts: int) -> None:
        self._parts = operator.index(parts)

    def __call__(self, array: Any) -> list[Any]:
        if not array.ndim or not 0 < self._parts <= len(array) or len(array) % self._parts:
            raise InputError(
                f"MTSplit: the first axis of {spell(array.dtype, array.shape)} "
                f"does not split into {self._parts} equal parts"
            )
        if trace := trace_of([array], "MTSplit"):
            return trace.call(self, lambda: trace.builder.split(self._parts), [array])
        return list(np.split(np.array(array), self._parts))


class _Concat:
    def __call__(self, arrays: Iterable[Any]) -> Any:
        parts = list(arrays)
        if trace := trace_of(parts, "MTConcat"):
            return trace.call(self, trace.builder.concat, parts)[0]
        return np.concatenate(parts, casting="no")


def _read(array: Any) -> Any:
    return array


def _write(result: Any, bufref: Any = None) -> Any:
    if bufref is not None:
        bufref[...] = result
        return bufref
    if isinstance(result, TracedArray):
        result.trace.unplaced.append(result)
    return result


def MTPassThrough(array: Any = None) -> Any:
    """Stages an array in the memory tile."""
    return _PassThrough() if array is None else _PassThrough()(array)


def MTSplit(array_or_parts: Any, parts: int | None = None) -> Any:
    """`MTSplit(array, parts)` is a list of equal parts of the first axis."""
    return _Split(array_or_parts) if parts is None else _Split(parts)(array_or_parts)


def MTConcat(arrays: Iterable[Any] | None = None) -> Any:
    """Joins arrays along the first axis."""
    return _Concat() if arrays is None else _Concat()(arrays)


def ITRead(array: Any = None) -> Any:
    """Reads from the host, as passing the array itself does."""
    return _read if array is None else array


def ITWrite(result: Any = None, bufref: Any = None) -> Any:
    """`bufref[...] = result`. Without `bufref` the result gets a host buffer of its own."""
    return _write if result is None else _write(result, bufref)
