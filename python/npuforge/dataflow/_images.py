"""Pictures as the arrays that applications take and give."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from npuforge import _native
from npuforge._errors import InputError
from npuforge._programs import FilePath
from npuforge._tensors import spell

_FORMS = "uint8[rows,columns] or uint8[rows,columns,1, 3 or 4]"


def _picture_shape(dtype: object, shape: Sequence[int]) -> tuple[int, int, int]:
    if dtype != np.uint8 or len(shape) < 2 or tuple(shape[2:]) not in [(), (1,), (3,), (4,)]:
        raise InputError(f"an image is {_FORMS}, not {spell(dtype, shape)}")
    if not all(0 < side < 1 << 16 for side in shape):
        raise InputError(f"the sides of an image are from 1 to 65535, not {spell(dtype, shape)}")
    rows, columns, channels = (*shape, 1)[:3]
    return rows, columns, channels


def read_image(path: FilePath, shape: Sequence[int]) -> NDArray[np.uint8]:
    """A PNG, JPEG or BMP file, stretched to `shape`, as gray, RGB or RGBA."""
    pixels = _native.read_image(path, *_picture_shape(np.uint8, shape))
    return np.frombuffer(pixels, np.uint8).reshape(shape)


def write_image(path: FilePath, array: NDArray[np.uint8]) -> None:
    """Writes a .png, .jpg or .bmp file. It drops alpha, which AMD's applications leave at 0."""
    ending = os.path.splitext(os.fsdecode(path))[1][1:].lower().replace("jpeg", "jpg")
    if ending not in _native.ImageFormat.__members__:
        raise InputError(f"{os.fsdecode(path)}: name an image .png, .jpg or .bmp")
    opaque = np.reshape(array, _picture_shape(array.dtype, array.shape))[..., :3]
    _native.write_image(path, _native.ImageFormat[ending], opaque.tobytes(), *opaque.shape)
