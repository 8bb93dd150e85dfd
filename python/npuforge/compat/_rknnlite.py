"""Rockchip's RKNNLite, of rknn-toolkit-lite2 2.3.2."""

import logging
import math
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from npuforge import _native
from npuforge._errors import InputError
from npuforge._programs import FilePath
from npuforge._tensors import Array, TensorInfo, spell

_log = logging.getLogger("npuforge.compat")
_TYPE_CODES = {np.dtype(name): code for code, name in enumerate(_native.RknnContext.input_types())}
_FAILURES = (RuntimeError, ValueError, TypeError, MemoryError)


def _for_each(option: Any, count: int, name: str) -> Sequence[Any]:
    """An option of `inference` is one value for all inputs, or a list with one for each."""
    values = option if isinstance(option, (list, tuple)) else [option] * count
    if len(values) != count:
        raise InputError(f"{name} has {len(values)} entries, but the model has {count} inputs")
    return values


def _check_shape(array: Array, tensor: TensorInfo, channels_first: bool) -> None:
    shape = tensor.shape
    if channels_first and len(shape) == 4:
        shape = (shape[0], shape[3], shape[1], shape[2])
    if [size for size in array.shape if size != 1] == [size for size in shape if size != 1]:
        return
    message = (
        f"the input '{tensor.name}' has the shape {spell('', shape)}, "
        f"but this array is {spell(array.dtype, array.shape)}"
    )
    if array.size != math.prod(shape):
        raise InputError(message)
    # Programs that pass flat arrays are right, and must keep working.
    warnings.warn(f"{message}; its values are taken in order (see data_format)", stacklevel=4)


class RKNNLite:
    """Runs a .rknn or .npuf file on an RK3588, or on the simulator under NPUFORGE_DEVICE=sim.

    As in the original, a failure gives -1 or None. Its cause goes to the logger "npuforge.compat".
    """

    NPU_CORE_AUTO = 0
    NPU_CORE_0 = 1
    NPU_CORE_1 = 2
    NPU_CORE_2 = 4
    NPU_CORE_0_1 = 3
    NPU_CORE_0_1_2 = 7
    NPU_CORE_ALL = 0xFFFF

    def __init__(self, verbose: bool = False, verbose_file: str | None = None) -> None:
        """Both arguments are ignored: configure the logger instead."""
        self._file: _native.RknnFile | None = None
        self._context: _native.RknnContext | None = None
        self._inputs: list[TensorInfo] = []
        self._outputs: list[TensorInfo] = []
        self._turn = threading.Lock()

    def load_rknn(self, path: FilePath) -> int:
        try:
            self._file = _native.RknnFile.read(path)
        except _FAILURES as error:
            self._file = None
            _log.error("RKNNLite.load_rknn: %s", error)
            return -1
        return 0

    def init_runtime(
        self,
        target: str | None = None,
        device_id: str | None = None,
        async_mode: bool = False,
        core_mask: int = NPU_CORE_AUTO,
    ) -> int:
        """`async_mode` has no effect: `inference` always answers for the frame that it is given."""
        with self._turn:
            self._context = None
            try:
                if self._file is None:
                    raise InputError("there is no model; call load_rknn first")
                if device_id is not None or str(target).lower() not in ("none", "rk3588"):
                    raise InputError("only this machine's RK3588, or its simulator, can be used")
                context = _native.RknnContext(self._file, 0)
                context.set_core_mask(core_mask)
            except _FAILURES as error:
                _log.error("RKNNLite.init_runtime: %s", error)
                return -1
            self._inputs = [TensorInfo(**fields) for fields in self._file.inputs()]
            self._outputs = [TensorInfo(**fields) for fields in self._file.outputs()]
            self._context = context
        _log.info("RKNNLite.init_runtime: the device is %s", context.device())
        return 0

    def inference(
        self,
        inputs: Sequence[ArrayLike],
        data_type: str | Sequence[str] | None = None,
        data_format: str | Sequence[str] | None = None,
        inputs_pass_through: Sequence[int] | None = None,
        get_frame_id: bool = False,
    ) -> list[Any] | None:
        """The outputs as float32 arrays, followed by the frame's number if that is asked for."""
        with self._turn:
            try:
                if (context := self._context) is None:
                    raise InputError("there is no runtime; call init_runtime first")
                self._set_inputs(context, inputs, data_type, data_format, inputs_pass_through)
                context.run()
                outputs = [np.empty(tensor.shape, np.float32) for tensor in self._outputs]
                for index, output in enumerate(outputs):
                    context.get_output(index, output)
            except _FAILURES as error:
                _log.error("RKNNLite.inference: %s", error)
                return None
            return [*outputs, context.runs()] if get_frame_id else outputs

    def get_sdk_version(self) -> str | None:
        if (context := self._context) is None:
            _log.error("RKNNLite.get_sdk_version: there is no runtime; call init_runtime first")
            return None
        return f"API: 2.3.2 (npuforge {_native.version})\nDRV: {context.device()}"

    def release(self) -> None:
        with self._turn:
            self._context = None

    def _set_inputs(
        self, context: _native.RknnContext, inputs: Any, types: Any, formats: Any, passes: Any
    ) -> None:
        count = len(self._inputs)
        types = _for_each(types, count, "data_type")
        formats = _for_each(formats, count, "data_format")
        passes = _for_each(passes, count, "inputs_pass_through")
        if count > 1 and not isinstance(inputs, (list, tuple)):
            raise InputError(f"inputs must be a list of {count} arrays")
        for index, value in enumerate(_for_each(inputs, count, "inputs")):
            tensor, array = self._inputs[index], np.asarray(value, types[index], order="C")
            layout = str(formats[index] or "nhwc").lower()
            if layout not in ("nhwc", "nchw"):
                raise InputError(f"data_format must be 'nhwc' or 'nchw', not {formats[index]!r}")
            if array.dtype.kind not in "buif" or (passes[index] and array.dtype != tensor.dtype):
                wanted = f"{tensor.dtype} when it is passed through" if passes[index] else "numbers"
                raise InputError(f"the input '{tensor.name}' takes {wanted}, not {array.dtype}")
            if not passes[index]:
                _check_shape(array, tensor, layout == "nchw")
            if array.dtype not in _TYPE_CODES:
                array = array.astype(np.float32)
            code = _TYPE_CODES[array.dtype]
            context.set_input(index, array, code, layout == "nchw", bool(passes[index]))
