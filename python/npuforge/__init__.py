"""An open compiler, runtime and simulator for edge NPUs.

>>> program = npuforge.compile("model.tflite", target="a311d")
>>> (scores,) = npuforge.Session(program).run(program.read_input("cat.jpg"))
"""

from npuforge import _native
from npuforge._calibrate import Calibration, calibrate
from npuforge._compare import compare
from npuforge._errors import Error, InputError
from npuforge._programs import Model, OperatorInfo, Program, compile, load, read_labels, targets
from npuforge._session import Session
from npuforge._tensors import TensorInfo

__version__: str = _native.version

__all__ = [
    "Calibration",
    "Error",
    "InputError",
    "Model",
    "OperatorInfo",
    "Program",
    "Session",
    "TensorInfo",
    "calibrate",
    "compare",
    "compile",
    "load",
    "read_labels",
    "targets",
]
