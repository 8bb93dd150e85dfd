"""Photographs as the inputs of image models."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from sklearn.datasets import load_sample_images

SHARED = Path(__file__).resolve().parents[3] / "shared/data/models/images"


@dataclass(frozen=True)
class Preparation:
    """How a model was trained to see pixels from 0 to 1."""

    side: int = 224
    mean: tuple[float, ...] = (0.485, 0.456, 0.406)
    deviation: tuple[float, ...] = (0.229, 0.224, 0.225)

    def __call__(self, picture: Image.Image) -> NDArray[np.float32]:
        pixels = np.asarray(picture.convert("RGB").resize((self.side, self.side))) / 255
        planes = ((pixels - self.mean) / self.deviation).transpose(2, 0, 1)
        return np.ascontiguousarray(planes[None], np.float32)


def held_out() -> Image.Image:
    return Image.open(SHARED / "cat.bmp")


def crops(count: int) -> Iterator[Image.Image]:
    """Seeded parts of five other photographs, to calibrate with."""
    sources = [Image.fromarray(pixels) for pixels in load_sample_images().images]
    sources += [
        Image.open(SHARED / f"{name}.bmp")
        for name in ("grace_hopper", "bird_segmentation", "squat")
    ]
    return _parts_of(sources, count)


def unseen_crops(count: int) -> Iterator[Image.Image]:
    """Seeded parts of three photographs that are not among those."""
    others = ("rockchip/mobilenet_v2/bell.jpg", "xdna/hardware/input.jpg")
    return _parts_of([held_out(), *(Image.open(SHARED.parents[1] / one) for one in others)], count)


def _parts_of(sources: list[Image.Image], count: int) -> Iterator[Image.Image]:
    """Half of them are mirrored."""
    random = np.random.default_rng(0)
    for index in range(count):
        source = sources[index % len(sources)]
        size = (np.array(source.size) * random.uniform(0.5, 1)).astype(int)
        left, top = random.integers(0, source.size - size + 1)
        part = source.crop((left, top, left + size[0], top + size[1]))
        yield part.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if index % 2 else part
