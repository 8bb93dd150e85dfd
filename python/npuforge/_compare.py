"""A target against the reference, layer by layer."""

import json
import operator
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from npuforge import _native
from npuforge._errors import InputError
from npuforge._programs import FilePath, Model, model_for, per_channel, read_labels
from npuforge._session import Device, device_named
from npuforge._tensors import Inputs, input_arrays

_PATH = (str, os.PathLike)


def _spread(sample: Any) -> list[Any]:
    """A list of paths, as from `glob`, is so many samples."""
    is_paths = isinstance(sample, (list, tuple)) and all(isinstance(one, _PATH) for one in sample)
    return list(sample) if is_paths and sample else [sample]


def compare(
    model: Model | FilePath,
    *samples: FilePath | Sequence[FilePath] | Inputs,
    target: str | None = None,
    reference: str = "reference",
    device: Device = "auto",
    threads: int = 0,
    cores: int = 1,
    tolerance: float | None = None,
    labels: FilePath | Sequence[str] = (),
    mean: float | Sequence[float] = (),
    std: float | Sequence[float] = (),
    html: FilePath | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> dict[str, Any]:
    """What `npuforge compare --json` prints, as dicts, lists, numbers and strings.

    The samples are files and folders, or else each is what `Session.run` takes. `html` names a
    page to write. `progress(done, total)` is called after each sample, and may raise to stop.
    """
    if html is not None and Path(html).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{html}: the page's name must end in .html")
    samples = tuple(part for sample in samples for part in _spread(sample))
    paths = [sample for sample in samples if isinstance(sample, _PATH)]
    loaded = model_for(model, paths or (samples[0] if samples else ()))
    options = {
        "target": "cpu" if target is None else target,
        "reference": reference,
        "device": device_named(device),
        "threads": operator.index(threads),
        "cores": operator.index(cores),
        "tolerance": None if tolerance is None else float(tolerance),
        "title": loaded.path,
        "labels": read_labels(labels) if isinstance(labels, _PATH) else list(map(str, labels)),
        "mean": per_channel(mean),
        "deviation": per_channel(std),
        "progress": progress,
    }
    if not paths:
        arrays = [input_arrays(sample, loaded.inputs) for sample in samples]
        comparison = _native.Comparison.of_arrays(loaded._handle, arrays, options)
    elif len(paths) == len(samples):
        comparison = _native.Comparison.of_files(loaded._handle, paths, options)
    else:
        raise InputError("give either paths or arrays as the samples, not both")
    if html is not None:
        comparison.write_html(html)
    report: dict[str, Any] = json.loads(comparison.json())
    return report
