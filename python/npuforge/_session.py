"""Running a Program."""

import threading
from typing import Literal, TypeAlias

import numpy as np

from npuforge import _native
from npuforge._errors import InputError
from npuforge._programs import FilePath, Model, Program, compile
from npuforge._tensors import Array, Inputs, input_arrays

Device: TypeAlias = Literal["auto", "sim", "board"]


def device_named(name: Device) -> _native.Device:
    if name not in _native.Device.__members__:
        raise InputError(f"there is no device {name!r}; choose auto, sim or board")
    return _native.Device[name]


class Session:
    """The memory and the threads to run one Program.

    A model is compiled for "cpu". The device "auto" is the board if there is a usable one, else the
    simulator. 0 threads are one for each processor, up to 8; the count never changes a result.
    """

    def __init__(
        self, program: Program | Model | FilePath, *, device: Device = "auto", threads: int = 0
    ) -> None:
        self._program = compile(program)
        self._handle = _native.Session(self._program._handle, device_named(device), threads)
        self._turn = threading.Lock()

    @property
    def program(self) -> Program:
        return self._program

    @property
    def device(self) -> str:
        """What runs it: "sim", "board", or "cpu" for a target without an NPU."""
        return self._handle.device()

    @property
    def threads(self) -> int:
        return self._handle.threads()

    def run(self, *inputs: Inputs) -> list[Array]:
        """The outputs, as new arrays, for one array per input, a list of them or a dict by name.

        The operators read and write the arrays where they lie; only an input that is not
        contiguous is copied. The GIL is released, and threads that share a Session take turns.
        """
        program = self._program
        arrays = input_arrays(inputs[0] if len(inputs) == 1 else inputs, program.inputs)
        outputs = [np.empty(tensor.shape, tensor.dtype) for tensor in program.outputs]
        with self._turn:
            self._handle.run(arrays, outputs)
        return outputs

    def __repr__(self) -> str:
        return f"<npuforge.Session for {self._program.target} on {self.device}>"

    def __reduce__(self) -> str:
        raise TypeError("a Session cannot be pickled; pickle its Program, and make a Session there")
