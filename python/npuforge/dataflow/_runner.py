"""Running an application."""

import json
import os
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from npuforge import _native
from npuforge._errors import InputError
from npuforge._programs import FilePath
from npuforge._session import Device, device_named
from npuforge._tensors import TensorInfo
from npuforge.dataflow._linking import KernelSource, kernels_for
from npuforge.dataflow._parameters import KernelParameters, Parameter
from npuforge.dataflow._values import UnknownNameError, address_of, dtype_named


class _Memory:
    """The base of a Buffer and of all its views, which keeps the memory alive."""

    def __init__(self, handle: _native.AppBuffer) -> None:
        self.handle = handle
        self.__array_interface__ = {
            "version": 3,
            "shape": (handle.size(),),
            "typestr": "|u1",
            "data": (handle.address(), False),
        }


def _handle_behind(array: object) -> _native.AppBuffer:
    while isinstance(array, np.ndarray):
        array = array.base
    if not isinstance(array, _Memory):
        raise InputError("the NPU cannot reach this array; copy it into one from allocate()")
    return array.handle


class Buffer(np.ndarray[Any, np.dtype[Any]]):
    """An array in memory that the NPU can reach. A view syncs all of its buffer."""

    def sync_to_npu(self) -> None:
        """Call this between writing an input and `call`."""
        _handle_behind(self).sync_to_npu()

    def sync_from_npu(self) -> None:
        """Call this between `call` and reading an output."""
        _handle_behind(self).sync_from_npu()

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from a Buffer is a plain array or a scalar."""
        if isinstance(array, Buffer) and np.may_share_memory(array, self):
            return array
        return np.asarray(array) if array.ndim else array[()]


class AppRunner:
    """An application, loaded on a board or on the simulator. Its kernels are attributes.

    `fw_sequence` and `handoff` default to NAME.seq and NAME.json beside the xclbin. `binding` names
    a file that binds the cores to host kernels. Kernels that this process built are found, as are
    C++ ones that this user built. Others go in `kernels`: Kernels, functions, or files of source or
    NAME.FUNCTION.so.
    """

    __slots__ = ("__weakref__", "_handle", "_kernels", "_turn", "parameters")

    def __init__(
        self,
        xclbin: FilePath,
        fw_sequence: FilePath | None = None,
        handoff: FilePath | None = None,
        *,
        device: Device = "auto",
        binding: FilePath | None = None,
        kernels: Iterable[KernelSource] = (),
    ) -> None:
        path = Path(os.fsdecode(xclbin))
        metadata = Path(os.fsdecode(handoff)) if handoff else _native.beside(path, ".json")
        sources = [kernels] if callable(kernels) or isinstance(kernels, str | Path) else kernels
        self._handle = _native.AppRunner(
            path,
            device_named(device),
            fw_sequence or "",
            handoff or "",
            binding or "",
            kernels_for(path, metadata, sources),
        )
        self._turn = threading.RLock()
        self.parameters: dict[str, Parameter] = {}
        """By full name, such as "plusn_0.n"."""
        by_kernel: dict[str, dict[str, Parameter]] = {}
        for index, (kernel, name, _) in enumerate(self._handle.parameters()):
            parameter = Parameter(self._handle, self._turn, index)
            self.parameters[parameter.name] = by_kernel.setdefault(kernel, {})[name] = parameter
        self._kernels = {name: KernelParameters(name, own) for name, own in by_kernel.items()}

    def __getattr__(self, name: str) -> KernelParameters:
        if name in AppRunner.__slots__ or name.startswith("__"):
            raise AttributeError(name)
        if name not in self._kernels:
            raise UnknownNameError(
                f"{self.name} has no kernel {name} with parameters; "
                f"it has {', '.join(self._kernels) or 'none'}"
            )
        return self._kernels[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._kernels]

    @property
    def name(self) -> str:
        return self._handle.name()

    @property
    def device(self) -> str:
        """What runs it: "sim" or "board"."""
        return self._handle.device()

    @property
    def notice(self) -> str:
        """A sentence on what runs. On the simulator it says that no core program does."""
        return self._handle.notice()

    @property
    def parameters_lag(self) -> bool:
        """Whether new values apply only from the second call, as in AMD's edge_detect."""
        return self._handle.parameters_lag()

    @property
    def metadata(self) -> dict[str, Any]:
        """The side JSON; empty if there is none."""
        return dict(json.loads(self._handle.metadata() or "{}"))

    @property
    def arguments(self) -> list[TensorInfo]:
        """The buffers that `call` takes."""
        return [TensorInfo(**fields) for fields in self._handle.arguments()]

    @property
    def sequence(self) -> list[int]:
        """The words that the next call sends."""
        with self._turn:
            return list(self._handle.sequence())

    def allocate(self, shape: int | Sequence[int], dtype: Any = "uint8") -> Buffer:
        """Zeros. The memory lives as long as the array or any view of it."""
        like = np.broadcast_to(np.zeros((), dtype_named(dtype)), shape)
        if like.dtype.hasobject:
            raise InputError("a buffer holds numbers, not objects")
        with self._turn:
            memory = _Memory(self._handle.allocate(like.nbytes))
        return np.asarray(memory).view(like.dtype).reshape(like.shape).view(Buffer)

    def call(self, *buffers: Buffer) -> None:
        """Runs the sequence on the inputs and the outputs. Threads that share it take turns."""
        handles = list(map(_handle_behind, buffers))
        for index, (buffer, handle) in enumerate(zip(buffers, handles, strict=True)):
            is_whole = (address_of(buffer), buffer.nbytes) == (handle.address(), handle.size())
            if not is_whole or not buffer.flags.c_contiguous:
                raise InputError(f"buffer {index} is a slice, but a call takes whole buffers")
        with self._turn:
            self._handle.call(handles)

    def __repr__(self) -> str:
        return f"<AppRunner of {self.name}. {self.notice}>"

    def __reduce__(self) -> str:
        raise TypeError("an AppRunner cannot be pickled; pass the path of its xclbin")
