"""The Python interface of Arm's TOSA reference model, of tosa-tools 2026.11."""

import enum
import logging
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npuforge import _native
from npuforge._errors import InputError
from npuforge._tensors import Array, TensorInfo, check_range, spell

_log = logging.getLogger("npuforge.compat")
_MOST_THREADS = 256
_RAW_OUTPUTS = {"bfloat16": "V2", "float8_e4m3fn": "V1", "float8_e5m2": "V1"}


class GraphStatus(enum.IntEnum):
    TOSA_VALID = 0
    TOSA_UNPREDICTABLE = 1
    TOSA_ERROR = 2


class ThreadingPolicy(enum.IntEnum):
    AUTOMATIC = 0
    INHERIT = 1


def _expect_one_of(name: str, value: str, choices: str) -> None:
    if value not in choices.split():
        raise InputError(f"{name} must be one of {choices}, not {value!r}")


def _threads() -> int:
    first = re.match(r"\s*([0-9]+)", os.environ.get("OMP_NUM_THREADS", ""))
    return min(int(first[1]), _MOST_THREADS) if first else 0


def _stored(value: ArrayLike, tensor: TensorInfo) -> Array:
    """An array whose bytes are the input's. The graph decides the type, not the array."""
    array = np.asarray(value)
    if array.dtype.hasobject or array.dtype.kind in "SU":
        raise InputError(f"the input {tensor} takes an array of numbers, not of {array.dtype}")
    if array.dtype.name == "int4":  # of ml_dtypes, which does not extend the sign
        array = array.astype(np.int8)
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    check_range(array, tensor)
    return array


def _array(tensor: TensorInfo, contents: bytearray, dtype: Any = None) -> Array:
    return np.frombuffer(contents, dtype or tensor.dtype).reshape(tensor.shape)


def _dump(graph: _native.TosaGraph, fp_format: str) -> str:
    lines = []
    for fields, contents in graph.intermediates():
        tensor = TensorInfo(**fields)
        form = f" %{fp_format}f" if "float" in tensor.type else " %d"
        values = "".join(form % value for value in _array(tensor, contents).flat)
        lines.append(f"{tensor.name} {spell(tensor.type, tensor.shape)}:{values}\n")
    return "".join(lines)


def run(
    tosa_binary: bytes | bytearray | memoryview,
    inputs: Sequence[ArrayLike],
    *,
    inst_id: int = 0,
    debug_filename: str | None = None,
    is_unbuffered: bool = False,
    debug_mode: str | None = None,
    verbosity: str = "NONE",
    dump_intermediates: int = 0,
    initialize_variable_tensor_from_numpy: int = 0,
    fp_format: str = "0.5",
    precise_mode: int = 0,
    bounds_mode: bool = False,
    tosa_level: str = "NONE",
    threading_policy: ThreadingPolicy = ThreadingPolicy.AUTOMATIC,
    max_loop_iterations: int = _native.max_loop_iterations,
) -> tuple[list[Array], GraphStatus]:
    """Runs a serialised graph on the raw bytes of `inputs`, which are in the graph's order.

    A damaged or illegal graph, or inputs that do not fit it, raise a ValueError. What goes wrong
    while it runs is the status, whose reason goes to the logger "npuforge.compat".
    """
    _expect_one_of("tosa_level", tosa_level, "NONE EIGHTK")
    _expect_one_of("verbosity", verbosity, "NONE INFO IFACE LOW MED HIGH")
    for mask in debug_mode.split(",") if debug_mode else ():
        _expect_one_of("debug_mode", mask, "CONFIG GT OP ALL")
    if dump_intermediates and not re.fullmatch(r"[0-9]{0,2}(\.[0-9]{1,2})?", fp_format):
        raise InputError(f"fp_format takes a width and digits such as 0.5, not {fp_format!r}")
    mode = _native.TosaMode.normal
    if precise_mode:
        mode = _native.TosaMode.bounds if bounds_mode else _native.TosaMode.precise

    level_8k, keep = tosa_level == "EIGHTK", bool(dump_intermediates)
    graph = _native.TosaGraph(tosa_binary, mode, level_8k, keep, _threads(), max_loop_iterations)
    if graph.status() == GraphStatus.TOSA_ERROR:
        raise InputError(f"the graph is illegal: {graph.reason()}")
    tensors = [TensorInfo(**fields) for fields in graph.inputs()]
    if len(inputs) != len(tensors):
        raise InputError(f"the graph has {len(tensors)} inputs, but you gave {len(inputs)}")
    for index, (value, tensor) in enumerate(zip(inputs, tensors, strict=True)):
        graph.set_input(index, _stored(value, tensor))
    graph.run()

    log = (graph.listing() if debug_mode else "") + _dump(graph, fp_format)
    if debug_filename:
        _native.write_file(debug_filename, log.encode())
    elif log:
        sys.stderr.write(log)
    status = GraphStatus(graph.status())
    if status != GraphStatus.TOSA_VALID:
        _log.warning("%s: %s", status.name, graph.reason())
    values = [] if status == GraphStatus.TOSA_ERROR else graph.outputs()
    outputs = [
        _array(TensorInfo(**fields), contents, _RAW_OUTPUTS.get(fields["type"]))
        for fields, contents in values
    ]
    return outputs, status
