"""A Python function as a kernel."""

import inspect
import typing
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from npuforge import _native
from npuforge._errors import InputError
from npuforge._tensors import dtype_of, spell
from npuforge.dataflow._values import decode, scalar_type, within

_Argument = inspect.Parameter


def _element_type(annotation: Any) -> str | None:
    """Of a buffer's annotation, such as NDArray[np.float32]. Nothing for a parameter's."""
    if annotation in (_Argument.empty, Any):
        return "uint8"
    origin = typing.get_origin(annotation) or annotation
    if origin is not np.ndarray and getattr(origin, "__name__", "") != "NDArray":
        return None
    element = typing.get_args(annotation)[-1:]
    element = element and (typing.get_args(element[0]) or element)
    is_concrete = element and element[0] in np.sctypeDict.values()
    return np.dtype(element[0]).name if is_concrete else "uint8"


class PythonFunction:
    """Arguments that are annotated as numbers are parameters, and the others are buffers."""

    def __init__(self, function: Callable[..., Any]) -> None:
        name = getattr(function, "__name__", "")
        self.name: str = name if name.isidentifier() else "kernel"
        self.buffers: list[_native.KernelPort] = []
        self.parameters: list[_native.KernelPort] = []
        self._function = function
        self._signature = inspect.signature(function, eval_str=True)
        for argument in self._signature.parameters.values():
            with within(f"{self.name}.{argument.name}"):
                self._add_port(argument)

    def _add_port(self, argument: _Argument) -> None:
        if argument.kind in (_Argument.VAR_POSITIONAL, _Argument.VAR_KEYWORD):
            raise InputError("a kernel has a fixed list of ports; name each one")
        if element := _element_type(argument.annotation):
            self.buffers.append(_native.KernelPort(argument.name, element))
        else:
            self.parameters.append(
                _native.KernelPort(argument.name, scalar_type(argument.annotation))
            )

    def call(self, arrays: Sequence[Any], words: Sequence[int]) -> None:
        values = {port.name: array for port, array in zip(self.buffers, arrays, strict=True)}
        arguments = self._signature.parameters
        for port, word in zip(self.parameters, words, strict=True):
            value = decode(word, port.type())
            is_builtin = arguments[port.name].annotation in (bool, int, float)
            values[port.name] = value.item() if is_builtin else value
        bound = inspect.BoundArguments(self._signature, values)
        result = self._function(*bound.args, **bound.kwargs)
        if result is not None and not any(result is array for array in arrays):
            raise InputError(
                f"it returns a value, but must fill its output: {self.buffers[-1].name}[:] = ..."
            )

    def host_kernel(self, name: str, specs: Sequence[_native.ArraySpec] = ()) -> _native.HostKernel:
        """A core has only bytes, to which `specs` give their shapes and types."""
        forms = [(dtype_of(spec.type()), spec.shape) for spec in specs]

        def call(buffers: list[bytearray], words: list[int]) -> None:
            arrays = []
            for buffer, (dtype, shape) in zip(buffers, forms, strict=True):
                if len(buffer) != dtype.itemsize * np.prod(shape):
                    raise InputError(f"{len(buffer)} bytes are not {spell(dtype, shape)}")
                arrays.append(np.frombuffer(buffer, dtype).reshape(shape))
            self.call(arrays, words)

        return _native.HostKernel.of_function(name, self.buffers, self.parameters, call)
