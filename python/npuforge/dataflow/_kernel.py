"""A kernel on one core: called on arrays it computes, and on traced ones it is recorded."""

import itertools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from npuforge import _native
from npuforge._errors import InputError
from npuforge._programs import FilePath
from npuforge._tensors import Array, spell
from npuforge.dataflow import _cpp
from npuforge.dataflow._functions import PythonFunction
from npuforge.dataflow._trace import Trace, TracedArray, trace_of
from npuforge.dataflow._values import (
    Number,
    UnknownNameError,
    as_float,
    decode,
    spec_of,
    within,
    zeros_of,
)

_GUARD_BYTES = 64 << 10
_GUARD = b"\xa5" * _GUARD_BYTES
_serials = itertools.count()


@dataclass(slots=True)
class BufferPort:
    name: str
    array: Any = None
    """An input's data for `behavioralfx`. An output has the shape and the type of this one."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(np.shape(self.array))


@dataclass(slots=True)
class ParameterPort:
    name: str
    type: str
    value: Number | None = None
    """Of the latest call, as its type holds it."""


def _compile(source: FilePath, top_function: str | None) -> _cpp.Compiled:
    if isinstance(source, str) and (not source or set(source) & set("{;\n")):
        with within("the kernel"):
            return _cpp.compile_source(source, "kernel.cc", Path.cwd(), top_function)
    with within(os.fsdecode(source)):
        return _cpp.compile_file(Path(os.fsdecode(source)), top_function)


class Kernel:
    """One instance of a kernel, from C++ source, the path of that, or a Python function.

    Of C++ it takes the last function, or `top_function`. Pointers are buffers, and the other
    arguments are run-time parameters. A call's arrays go to the first buffers, and the other
    buffers are returned.

    `behavioralfx(kernel)` stands in for the kernel on real arrays: it reads `kernel.PORT.array`
    and `kernel.PARAMETER.value`, and assigns each output's `array`. That gives the outputs their
    shapes, as does assigning it beforehand. Otherwise they are like the first input.
    """

    def __init__(
        self,
        source: FilePath | Callable[..., Any] | _native.HostKernel,
        behavioralfx: Callable[["Kernel"], Any] | None = None,
        top_function: str | None = None,
        *,
        name: str | None = None,
        tloc: tuple[int, int] | None = None,
    ) -> None:
        self._python: PythonFunction | None = None
        self._shared_object: bytes | None = None
        if isinstance(source, _native.HostKernel):
            self._host = source
        elif callable(source):
            self._python = PythonFunction(source)
            self._host = self._python.host_kernel(self._python.name)
        else:
            compiled = _compile(source, top_function)
            self._host, self._shared_object = compiled.kernel, compiled.shared_object
        self._buffers = [BufferPort(port.name) for port in self._host.buffers]
        self._parameters = [ParameterPort(port.name, port.type()) for port in self._host.parameters]
        self._encoders = self._host.parameters
        for port in self._parameters:
            if port.type.endswith("64"):
                raise InputError(
                    f"{self._host.name}.{port.name} is {port.type} on this machine, but a run-time "
                    "parameter is one word; declare it as uint32_t, int32_t or float"
                )
        self._instance: _native.KernelInstance | None = None
        self._own_name = name
        self._serial = next(_serials)
        self.function: str = self._host.name
        self.name = name or f"{self.function}_0"
        """Unless it is given, a trace numbers a function's instances as they were made."""
        self.behavioralfx = behavioralfx
        self.tloc = tloc
        """Pins it to a compute tile: (0, 2) to (0, 5)."""
        self.ports: dict[str, Any] = {port.name: port for port in self._buffers}
        self.ports |= {port.name: port for port in self._parameters}

    def __getattr__(self, name: str) -> Any:
        ports = self.__dict__.get("ports", {})
        if name not in ports:
            function = self.__dict__.get("function")
            raise UnknownNameError(f"{function} has no port {name}; it has {', '.join(ports)}")
        return ports[name]

    def __repr__(self) -> str:
        ports = [port.name for port in self._buffers]
        ports += [f"{port.name}: {port.type}" for port in self._parameters]
        return f"<Kernel {self.function}({', '.join(ports)})>"

    def __call__(self, *operands: Any, **parameters: Any) -> Any:
        """Returns the output, or a tuple of several."""
        inputs: list[Any] = []
        numbers: list[Any] = []
        for operand in operands:
            (inputs if isinstance(operand, np.ndarray | TracedArray) else numbers).append(operand)
        if not 0 < len(inputs) < len(self._buffers):
            raise InputError(
                f"{self!r} is called with {len(inputs)} arrays, but needs at least one input, "
                "and a buffer after its inputs to be its output"
            )
        values = self._bind(numbers, parameters)
        words = self._encode(values)
        outputs: Sequence[Any]
        if trace := trace_of(inputs, self.function):
            outputs = trace.call(self, lambda: self._add_to(trace, inputs), inputs, values)
        elif self.behavioralfx:
            outputs = self._behave(self.behavioralfx, inputs)
        else:
            outputs = self._compute(inputs, words)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    def _bind(self, numbers: list[Any], by_name: dict[str, Any]) -> list[float]:
        ports = self._parameters
        rest = [port.name for port in ports[len(numbers) :]]
        if len(numbers) > len(ports) or set(rest) != set(by_name):
            given = [type(number).__name__ for number in numbers] + list(by_name)
            raise InputError(
                f"{self!r} takes {len(ports)} parameters, "
                f"but is called with {len(given)}: ({', '.join(given)})"
            )
        values = []
        for port, number in zip(ports, numbers + [by_name[name] for name in rest], strict=True):
            with within(f"{self.function}.{port.name}"):
                values.append(as_float(number, port.type))
        return values

    def _encode(self, values: list[float]) -> list[int]:
        words = []
        for port, encoder, value in zip(self._parameters, self._encoders, values, strict=True):
            with within(f"{self.function}.{port.name}"):
                words.append(encoder.encode(value))
            port.value = decode(words[-1], port.type).item()
        return words

    def _behave(self, behavioralfx: Callable[["Kernel"], Any], inputs: list[Array]) -> list[Array]:
        for port, array in zip(self._buffers, inputs, strict=False):
            port.array = np.array(array)
        behavioralfx(self)
        outputs = self._buffers[len(inputs) :]
        for port in outputs:
            if port.array is None:
                raise InputError(f"the behavioralfx of {self.function} must set {port.name}.array")
        return [np.array(port.array) for port in outputs]

    def _output_specs(self, inputs: list[Array]) -> list[_native.ArraySpec]:
        declared = [port.array for port in self._buffers[len(inputs) :]]
        if all(array is not None for array in declared):
            return [spec_of(np.asarray(array)) for array in declared]
        defaults = self._host.default_outputs(list(map(spec_of, inputs)))
        return [
            default if array is None else spec_of(np.asarray(array))
            for array, default in zip(declared, defaults, strict=True)
        ]

    def _compute(self, inputs: list[Array], words: list[int]) -> list[Array]:
        arrays = [np.array(array, order="C") for array in inputs]
        arrays += map(zeros_of, self._output_specs(inputs))
        with within(self.function):
            if self._python:
                self._python.call(arrays, words)
            else:
                self._call_guarded(arrays, words)
        return arrays[len(inputs) :]

    def _call_guarded(self, arrays: list[Array], words: list[int]) -> None:
        """C++ that overruns a buffer by less than a tile's memory is caught, and harms nothing."""
        self._instance = self._instance or self._host.instantiate()
        rooms = [bytearray(array.tobytes()) + _GUARD for array in arrays]
        self._instance.call([memoryview(room)[:-_GUARD_BYTES] for room in rooms], words)
        for port, array, room in zip(self._buffers, arrays, rooms, strict=True):
            if not room.endswith(_GUARD):
                raise InputError(
                    f"it writes past the end of {port.name}, which is "
                    f"{spell(array.dtype, array.shape)}"
                )
            array[...] = np.frombuffer(room, array.dtype, array.size).reshape(array.shape)

    def _row(self) -> int | None:
        if self.tloc is None:
            return None
        if tuple(self.tloc) not in [(0, row) for row in range(2, 6)]:
            raise InputError(
                f"{self.name} is pinned to {self.tloc}, but the compute tiles are (0, 2) to (0, 5)"
            )
        return int(self.tloc[1])

    def _add_to(self, trace: Trace, traced: list[TracedArray]) -> _native.AppNode:
        inputs = [array.layout for array in traced]
        if self.behavioralfx:
            with np.errstate(all="ignore"):  # It gets zeros, and only its shapes count.
                self._behave(self.behavioralfx, inputs)
        outputs = self._output_specs(inputs)
        if self._own_name:
            self.name = trace.claim(self._own_name)
        else:
            self.name = trace.claim_instance(self.function, self._serial)

        kernel, bound_as = self._host, None
        if self._python:
            # Each instance is bound by itself, since each has its own shapes.
            kernel = self._python.host_kernel(self.function, [*map(spec_of, inputs), *outputs])
            bound_as = self.name
        elif self._shared_object:
            if trace.objects.setdefault(self.function, self._shared_object) != self._shared_object:
                raise InputError(f"two different C++ kernels are named {self.function}; rename one")
            bound_as = self.function
        return trace.builder.kernel(kernel, self.name, bound_as, outputs, self._row())


def load_ipython_extension(shell: Any) -> None:
    """After `%load_ext npuforge.dataflow`, a cell `%%kernel` defines a Kernel from its C++."""

    def define(_line: str, cell: str) -> None:
        kernel = Kernel(f"#include <aie_api/aie.hpp>\n#line 1\n{cell}")
        shell.user_ns[kernel.function] = kernel

    shell.register_magic_function(define, "cell", "kernel")
