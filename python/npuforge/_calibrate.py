"""From a float model and sample inputs to an int8 model."""

import json
import operator
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from npuforge import _native
from npuforge._programs import FilePath, Model, Program, model_for
from npuforge._programs import per_channel as channel_values
from npuforge._tensors import Inputs, input_arrays


@dataclass(frozen=True)
class Calibration:
    model: Model
    """In int8, with the float model's inputs and outputs. `compile` and `compare` take it."""
    report: dict[str, Any] = field(repr=False)
    """What `npuforge compile --calibrate --json` prints under "calibration"."""


def calibrate(
    model: Model | Program | FilePath,
    samples: FilePath | Iterable[Inputs],
    *,
    target: str | None = None,
    min_cosine: float = 0.99,
    per_channel: bool = True,
    equalize: bool = True,
    threads: int = 0,
    mean: float | Sequence[float] = (),
    std: float | Sequence[float] = (),
    progress: Callable[[str, int, int], object] | None = None,
) -> Calibration:
    """Quantises a float model to int8, and measures what that costs.

    `samples` is a folder as `--calibrate` takes it, or else each is what `Session.run` takes. The
    most sensitive tensors stay in float until the last layers reach `min_cosine`. Without
    `per_channel`, or for a Vivante `target`, a layer's weights share one scale, and `equalize`
    evens out the channels between layers first.
    `progress(stage, done, total)` may raise to stop.
    """
    if isinstance(samples, (str, os.PathLike)):
        loaded = model_for(model, samples)
    else:
        samples = list(samples)
        loaded = model_for(model, samples[0] if samples else ())
    options = {
        "min_cosine": float(min_cosine),
        "per_channel": bool(per_channel),
        "target": target or "",
        "equalize": bool(equalize),
        "threads": operator.index(threads),
        "mean": channel_values(mean),
        "deviation": channel_values(std),
        "progress": progress,
    }
    if isinstance(samples, (str, os.PathLike)):
        result = _native.Calibration.of_folder(loaded._handle, samples, options)
    else:
        arrays = [input_arrays(sample, loaded.inputs) for sample in samples]
        result = _native.Calibration.of_arrays(loaded._handle, arrays, options)
    return Calibration(Model(result.model(), loaded.path, mean, std), json.loads(result.json()))
