"""NumPy's types and numbers, as the extension takes and gives them."""

import contextlib
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from npuforge import _native
from npuforge._errors import Error, InputError
from npuforge._tensors import Array, dtype_of

Number: TypeAlias = bool | int | float

_PYTHON_TYPES = {int: "int32", float: "float32", "int": "int32", "float": "float32"}


class UnknownNameError(InputError, AttributeError):
    """An attribute names no kernel, port or parameter."""


@contextlib.contextmanager
def within(place: str) -> Iterator[None]:
    """Puts "`place`: " in front of the message of any Error."""
    try:
        yield
    except Error as error:
        error.args = (f"{place}: {error}",)
        raise


def dtype_named(what: Any) -> np.dtype[Any]:
    """As `np.dtype`, but "bfloat16" needs no import."""
    try:
        return dtype_of(what) if isinstance(what, str) else np.dtype(what)
    except TypeError:
        raise InputError(f"{what!r} is no type; use one such as uint8 or float32") from None


def scalar_type(what: Any) -> str:
    """The name of a parameter's type. Python's int and float stand for those of a core."""
    return _PYTHON_TYPES.get(what) or dtype_named(what).name


def spec_of(array: Array) -> _native.ArraySpec:
    if not array.dtype.isnative:
        raise InputError(f"the array is big-endian; convert it to {array.dtype.name}")
    return _native.ArraySpec(array.dtype.name, array.shape)


def zeros_of(spec: _native.ArraySpec) -> Array:
    return np.zeros(spec.shape, dtype_of(spec.type()))


def address_of(array: Array) -> int:
    return int(array.ctypes.data)


def as_float(value: Any, type_name: str) -> float:
    """A double holds every value of every parameter's type."""
    number = (
        value.item() if isinstance(value, np.generic | np.ndarray) and not value.ndim else value
    )
    if not isinstance(number, int | float):
        raise InputError(f"its type is {type_name}, so give a number, not {type(value).__name__}")
    try:
        return float(number)
    except OverflowError:
        raise InputError(f"the number is far beyond the range of {type_name}") from None


def decode(word: int, type_name: str) -> Any:
    """The NumPy scalar that a kernel sees."""
    if type_name == "bool":
        return np.bool_(word)
    return np.array([word], np.uint32).view(dtype_of(type_name))[0]
