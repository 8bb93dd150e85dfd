"""From a call graph to an application."""

import importlib
import inspect
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from npuforge import _native
from npuforge._errors import InputError
from npuforge._programs import FilePath
from npuforge._tensors import Array, spell
from npuforge.dataflow import _linking
from npuforge.dataflow._kernel import Kernel, ParameterPort
from npuforge.dataflow._trace import Trace


class _HostArray(np.ndarray[Any, np.dtype[Any]]):
    """An argument of a direct run. It takes a result as a DMA would: whole, and in any shape."""

    def __setitem__(self, index: Any, result: Any) -> None:
        place = np.asarray(self)[index]
        if isinstance(result, np.ndarray):
            if (result.dtype, result.size) != (place.dtype, place.size):
                raise InputError(
                    f"the result is {spell(result.dtype, result.shape)}, but the slice is "
                    f"{spell(place.dtype, place.shape)}; a DMA neither converts nor broadcasts"
                )
            result = result.reshape(place.shape)
        super().__setitem__(index, result)


def _plain(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_plain, value))
    return np.asarray(value) if isinstance(value, _HostArray) else value


class AppBuilder:
    """Subclass this, and write `callgraph`. Calling the builder runs that directly on arrays.

    Its array arguments are the application's host buffers; the others are constants of the build.
    """

    _name: str | None = None
    _arguments: tuple[Any, ...] | None = None

    def __init__(self, name: str | None = None) -> None:
        self._name = name

    @property
    def name(self) -> str:
        """Of the application and its files. Default: that of the class."""
        return self._name or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    def callgraph(self, *arguments: Any, **keywords: Any) -> Any:
        """Calls kernels, and writes their results to arguments or returns them."""
        raise NotImplementedError(f"{type(self).__name__} must define callgraph()")

    def __call__(self, *arguments: Any) -> Any:
        self._arguments = arguments
        views = (a.view(_HostArray) if isinstance(a, np.ndarray) else a for a in arguments)
        return _plain(self.callgraph(*views))

    def _trace(self, arguments: tuple[Any, ...]) -> Trace:
        """Without arguments it takes the latest ones."""
        if not arguments and self._arguments is None:
            raise InputError(f"{self.name} has not seen its arguments yet; build it, or call it")
        self._arguments = arguments = arguments or self._arguments or ()
        trace = self._record(Trace(self.name), arguments)
        # A kernel is named at its first call, when it is unknown whether an older one will follow.
        if numbers := trace.numbers_by_age():
            trace = self._record(Trace(self.name, numbers), arguments)
        return trace

    def _record(self, trace: Trace, arguments: tuple[Any, ...]) -> Trace:
        names = inspect.getfullargspec(self.callgraph).args[inspect.ismethod(self.callgraph) :]
        operands = list(arguments)
        for index, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                name = names[index] if index < len(names) else f"arg{index}"
                operands[index] = trace.buffer(name, argument)
        returned = self.callgraph(*operands)
        trace.write_to_new_buffers(returned if isinstance(returned, tuple | list) else [returned])
        return trace

    def build(self, *arguments: Any, folder: FilePath = ".") -> Path:
        """Writes NAME.xclbin, .seq and .json, and NAME.FUNCTION.so for each C++ kernel.

        Of arrays only the shapes and types count. Returns the path of the xclbin.
        """
        trace = self._trace(arguments)
        trace.builder.build(folder, trace.objects)
        xclbin = Path(os.fsdecode(folder)) / f"{self.name}.xclbin"
        _linking.publish(trace, xclbin)
        return xclbin

    def to_json(self, *arguments: Any) -> dict[str, Any]:
        """What NAME.json holds: the placed kernels, their ports and their connections."""
        return dict(json.loads(self._trace(arguments).builder.metadata()))

    to_metadata = to_json

    @property
    def metadata(self) -> dict[str, Any]:
        return self.to_json()

    def to_svg(self, *arguments: Any) -> str:
        """A drawing of the column: tiles, buffers, parameters and routes."""
        return self._trace(arguments).builder.drawing()

    def save(self, filename: FilePath | None = None) -> None:
        """Writes the drawing. Default: NAME.svg."""
        _native.write_file(filename or f"{self.name}.svg", self.to_svg().encode())

    def display(self) -> None:
        """Shows the drawing in a notebook."""
        display = importlib.import_module("IPython.display")
        display.display(display.SVG(self.to_svg()))


class RGB720pBuilder(AppBuilder):
    """One kernel on each line of a 1280 by 720 RGBA image, in an application of its name.

    The parameter `nbytes` is the size of a line. The others start at 128, or at their type's most.
    """

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel.function)
        self._kernel = kernel
        self._arguments = (np.zeros((720, 1280, 4), np.uint8),) * 2

    def callgraph(self, x_in: Array, x_out: Array) -> None:
        for image in (x_in, x_out):
            if image.shape != (720, 1280, 4) or image.dtype != np.uint8:
                raise InputError(
                    f"{self.name} takes uint8[720,1280,4], not {spell(image.dtype, image.shape)}"
                )
        parameters = {
            name: x_in[0].nbytes
            if name == "nbytes"
            else {"bool": 1, "int8": 127}.get(port.type, 128)
            for name, port in self._kernel.ports.items()
            if isinstance(port, ParameterPort)
        }
        for row, line in enumerate(x_in):
            x_out[row] = self._kernel(line, **parameters)
