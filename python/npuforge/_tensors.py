"""Between NumPy's arrays and a model's inputs and outputs."""

import functools
import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from npuforge._errors import InputError

Array: TypeAlias = NDArray[Any]
Inputs: TypeAlias = ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike]

_WIDENED = {"int4": "int8", "int48": "int64"}


@functools.cache
def dtype_of(element_type: str) -> np.dtype[Any]:
    if element_type.startswith(("bfloat", "float8")):
        importlib.import_module("ml_dtypes")  # which teaches NumPy those names
    return np.dtype(_WIDENED.get(element_type, element_type))


_NARROW_BITS = {"int4": 4, "int48": 48}


def spell(element_type: object, shape: Sequence[int]) -> str:
    return f"{element_type}[{','.join(map(str, shape))}]"


@dataclass(frozen=True)
class TensorInfo:
    """An input or an output. Its real value is `scale * (stored - zero_point)`."""

    name: str
    type: str
    shape: tuple[int, ...]
    scale: float
    """0 if it is not quantised."""
    zero_point: int
    raw: bool
    """The model normalises this input itself, and takes any numeric type."""

    @functools.cached_property
    def dtype(self) -> np.dtype[Any]:
        """int4 is held in int8 and int48 in int64; bfloat16 and float8 are from ml_dtypes."""
        return dtype_of(self.type)

    def quantize(self, real: ArrayLike) -> Array:
        """The stored values for real ones. As in TFLite, halves round away from zero."""
        if not self.scale:
            return np.asarray(real, self.dtype)
        steps = np.asarray(real, np.float32) / np.float32(self.scale)
        if np.isnan(steps).any():
            raise InputError(f"'{self.name}' is quantised, and has no value for NaN")
        rounded = np.trunc(steps.astype(np.float64) + np.copysign(0.5, steps))
        limits = np.iinfo(self.dtype)
        return np.asarray(np.clip(rounded + self.zero_point, limits.min, limits.max), self.dtype)

    def dequantize(self, stored: ArrayLike) -> NDArray[np.float32]:
        """The real values of stored ones."""
        steps = np.asarray(stored, np.float32) - np.float32(self.zero_point)
        return steps * np.float32(self.scale or 1)

    def __str__(self) -> str:
        return f"'{self.name}' {spell(self.type, self.shape)}"


def _conform(value: ArrayLike, tensor: TensorInfo) -> Array:
    """`value` itself if the model can read it where it lies; else a dense copy."""
    array = np.asarray(value)
    if array.shape != tensor.shape and (1, *array.shape) != tensor.shape:
        raise _mismatch(array, tensor, "shape")
    if array.dtype != tensor.dtype:
        only_byte_order = array.dtype.newbyteorder("=") == tensor.dtype
        if not only_byte_order and not (tensor.raw and array.dtype.kind in "buif"):
            raise _mismatch(array, tensor, "dtype")
    array = np.asarray(array, tensor.dtype, order="C")
    check_range(array, tensor)
    return array


def check_range(array: Array, tensor: TensorInfo) -> None:
    """int4 and int48 are held in more bits than they have. `array` is dense."""
    if (bits := _NARROW_BITS.get(tensor.type)) and array.nbytes % tensor.dtype.itemsize == 0:
        values = array.ravel().view(tensor.dtype)
        limit = 1 << (bits - 1)
        if (outside := values[(values < -limit) | (values >= limit)]).size:
            raise InputError(f"the input {tensor} cannot hold {outside[0]}")


def _mismatch(array: Array, tensor: TensorInfo, what: str) -> InputError:
    message = (
        f"wrong {what}: the input is {tensor}, but this array is {spell(array.dtype, array.shape)}"
    )
    if array.dtype.kind == "U":
        message += "; Program.read_input() reads a file"
    elif what == "dtype" and tensor.scale and array.dtype.kind == "f":
        message += "; the input's quantize() turns real values into stored ones"
    elif what == "dtype":
        message += f"; convert it to {tensor.dtype}"
    return InputError(message)


def input_arrays(given: object, tensors: Sequence[TensorInfo]) -> list[Array]:
    """A dense array for each of `tensors`, from one array, a list of them or a dict by name."""
    values: Sequence[Any]
    if isinstance(given, np.ndarray):
        values = (given,)
    elif isinstance(given, (list, tuple)):
        values = given
    elif isinstance(given, Mapping):
        names = [tensor.name for tensor in tensors]
        if set(given) != set(names):
            raise InputError(f"the inputs are named {names}, not {list(given)}")
        values = [given[name] for name in names]
    else:
        values = (given,)
    if len(values) != len(tensors):
        wanted = ", ".join(map(str, tensors)) or "there is none"
        raise InputError(f"give one array for each input: {wanted}; you gave {len(values)}")
    return list(map(_conform, values, tensors))
