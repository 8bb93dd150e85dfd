"""Our kernels, under the names of Riallto's library. docs/xdna.md says what each computes.

`PlusN()` makes an instance, and `PlusN(x, x.nbytes, 3)` makes one and calls it.
"""

import functools
from collections.abc import Callable
from typing import Any

from npuforge import _native
from npuforge._errors import InputError
from npuforge.dataflow._kernel import Kernel


@functools.cache
def _kernels() -> dict[str, _native.HostKernel]:
    return {kernel.name: kernel for kernel in _native.HostKernel.library()}


def kernel(function: str) -> Kernel:
    """A new instance of the kernel that core bindings call `function`."""
    if function not in _kernels():
        raise InputError(f"the library has no kernel {function!r}; it has {', '.join(_kernels())}")
    return Kernel(_kernels()[function])


def _maker(function: str) -> Callable[..., Any]:
    def make(*operands: Any, **parameters: Any) -> Any:
        instance = kernel(function)
        return instance(*operands, **parameters) if operands or parameters else instance

    return make


def _filter_maker(suffix: str) -> Callable[..., Any]:
    def make(*operands: Any, linewidth: int = 1280, **parameters: Any) -> Any:
        heights = {1280: 720, 1920: 1080}
        if linewidth not in heights:
            raise InputError(f"the filter takes lines of 1280 or 1920 pixels, not {linewidth}")
        return _maker(f"filter2d_{heights[linewidth]}p{suffix}")(*operands, **parameters)

    return make


AddWeighted = _maker("addWeighted")
AddWeightedScalar = _maker("addweighted_scalar")
BitwiseAnd = _maker("bitwiseand")
BitwiseAndScalar = _maker("bitwiseand_scalar")
BitwiseOr = _maker("bitwiseOr")
BitwiseOrScalar = _maker("bitwiseor_scalar")
Filter2d = _filter_maker("")
Filter2dScalar = _filter_maker("_scalar")
Gray2Rgba = _maker("gray2rgba")
Gray2RgbaScalar = _maker("gray2rgba_scalar")
InRange = _maker("in_range")
Inverse = _maker("inverse")
Median = _maker("median")
MedianScalar = _maker("median_scalar")
Plus1 = _maker("plusone")
PlusN = _maker("plusn")
Rgba2Gray = _maker("rgba2gray")
Rgba2GrayScalar = _maker("rgba2gray_scalar")
Rgba2Hue = _maker("rgba2hue")
Rgba2HueScalar = _maker("rgba2hue_scalar")
RgbaInverse = _maker("rgba_inverse")
RgbaRtpThres = _maker("rgba_rtp_thresh")
ThresholdGrayscale = _maker("threshold_grayscale")
ThresholdRgba = _maker("thresholdRgba")
