"""Models, and the Programs that are compiled from them."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from npuforge import _native
from npuforge._errors import Error, InputError
from npuforge._tensors import Array, TensorInfo

FilePath: TypeAlias = str | os.PathLike[str]
Shapes: TypeAlias = Mapping[str, int | Sequence[int]]


@dataclass(frozen=True)
class OperatorInfo:
    """What became of one operator of the source model."""

    name: str
    type: str
    placement: Literal["npu", "cpu"]
    reason: str
    """Why it fell back to the CPU; empty if it did not."""
    multiply_adds: int
    jobs: int
    weight_bytes: int


class _Network:
    _handle: _native.Model | _native.Program

    @functools.cached_property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return tuple(TensorInfo(**fields) for fields in self._handle.inputs())

    @functools.cached_property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return tuple(TensorInfo(**fields) for fields in self._handle.outputs())

    @functools.cached_property
    def operators(self) -> tuple[OperatorInfo, ...]:
        return tuple(OperatorInfo(**fields) for fields in self._handle.operators())

    def _signature(self) -> str:
        return " -> ".join(", ".join(map(str, side)) for side in (self.inputs, self.outputs))


class Model(_Network):
    """A model that `load` has read and verified."""

    _handle: _native.Model

    def __init__(
        self,
        handle: _native.Model,
        path: FilePath,
        mean: float | Sequence[float] = (),
        std: float | Sequence[float] = (),
    ) -> None:
        """`mean` and `std` are those of the pictures that it was calibrated on."""
        self._handle = handle
        self._pictures = per_channel(mean), per_channel(std)
        self.path = os.fspath(path)

    def __repr__(self) -> str:
        return f"<npuforge.Model: {self._signature()}>"

    def __reduce__(self) -> str:
        raise TypeError("a Model cannot be pickled; compile it, and pickle the Program")


class Program(_Network):
    """A model compiled for one target. It is immutable, and pickles as its .npuf file."""

    _handle: _native.Program

    def __init__(self, handle: _native.Program) -> None:
        self._handle = handle

    @property
    def target(self) -> str:
        return self._handle.target()

    @property
    def npu_mac_share(self) -> float:
        """The share of the multiply-adds that the NPU does, from 0 to 1."""
        return self._handle.npu_mac_share()

    def save(self, path: FilePath) -> None:
        """Writes a .npuf file, whole or not at all."""
        self._handle.save(path)

    def to_bytes(self) -> bytes:
        """The contents of a .npuf file."""
        return self._handle.serialize()

    @staticmethod
    def from_bytes(contents: bytes) -> "Program":
        return Program(_native.Program.parse(contents, "the program's bytes"))

    def disassemble(self) -> str:
        """Every step, with the NPU's commands by field name."""
        return self._handle.disassemble()

    def read_input(
        self,
        path: FilePath,
        index: int = 0,
        *,
        mean: float | Sequence[float] = (),
        std: float | Sequence[float] = (),
    ) -> Array:
        """An input from an image, a .npy or a .bin file, as `npuforge run` reads it."""
        if not 0 <= index < len(self.inputs):
            raise InputError(f"there is no input {index}: the model has {len(self.inputs)}")
        contents = self._handle.read_input(index, path, per_channel(mean), per_channel(std))
        return np.frombuffer(contents, self.inputs[index].dtype).reshape(self.inputs[index].shape)

    def __repr__(self) -> str:
        return f"<npuforge.Program for {self.target}: {self._signature()}>"

    def __reduce__(self) -> tuple[Callable[[bytes], "Program"], tuple[bytes]]:
        return Program.from_bytes, (self.to_bytes(),)


def per_channel(values: float | Sequence[float]) -> list[float]:
    return [float(value) for value in np.ravel(values)]


def _sizes(name: str, shape: int | Sequence[int]) -> list[int]:
    sizes = np.ravel(shape)
    if sizes.dtype.kind not in "iu" or not all(1 <= size < 2**31 for size in sizes):
        raise InputError(f"the sizes of '{name}' must be whole numbers from 1 up, not {shape!r}")
    return [int(size) for size in sizes]


def _expect_cores(cores: int) -> None:
    if cores not in (1, 2, 3):
        raise InputError(f"cores must be 1, 2 or 3, not {cores!r}")


def load(
    path: FilePath,
    *,
    cores: int = 1,
    input_shapes: Shapes | None = None,
    start_at: int | str | None = None,
    stop_at: int | str | None = None,
) -> Model | Program:
    """Reads a model, or the Program in a .npuf, .rknn or .nb file.

    `cores` picks a .rknn file's program for 1, 2 or 3 cores. `input_shapes` settles what an ONNX
    model leaves open, by the names of inputs or of dimensions: `{"input_ids": (1, 128)}` or
    `{"batch": 1}`. `start_at` and `stop_at` choose the layers of a .nb file by number or by name;
    with `stop_at`, which itself does not run, the outputs are what each layer computed. The file
    is copied, so it may change afterwards.
    """
    if not isinstance(path, (str, os.PathLike)):
        raise TypeError(f"give the path of a file, not {type(path).__name__}")
    _expect_cores(cores)
    if not isinstance(input_shapes or {}, Mapping):
        raise InputError(f"input_shapes must map names to sizes, not {input_shapes!r}")
    shapes = {name: _sizes(name, shape) for name, shape in (input_shapes or {}).items()}
    if shapes and _native.Program.is_compiled(path):
        raise InputError(f"{path}: a compiled program has its shapes; compile its model again")
    layers = ["" if layer is None else str(layer) for layer in (start_at, stop_at)]
    if "" in (start_at, stop_at):
        raise InputError("start_at and stop_at must not be empty")
    # What is only named as one is damaged, and reading it says how.
    is_nb = _native.Program.is_nb(path) or (any(layers) and Path(path).suffix.lower() == ".nb")
    if any(layers) and not is_nb:
        raise InputError(f"{path}: start_at and stop_at choose layers of a .nb file")
    if _native.Program.is_rknn(path):
        return Program(_native.Program.load_rknn(path, 2**cores - 1 if cores > 1 else 0))
    if cores > 1:
        raise InputError(
            f"{path}: only a .rknn file has programs for several cores; a model gets its cores "
            "from compile"
        )
    if is_nb:
        return Program(_native.Program.load_nb(path, layers[0], layers[1]))
    if _native.Program.is_compiled(path):
        return Program(_native.Program.load(path))
    return Model(_native.Model.load(path, shapes, []), path)


def model_for(source: Model | Program | FilePath, sample: object) -> Model:
    """`sample`, a path or what `Session.run` takes, settles what a file leaves open."""
    if isinstance(source, Model):
        return source
    if isinstance(source, Program) or _native.Program.is_compiled(source):
        raise InputError(f"{source}: this is compiled already; give the model that it came from")
    shapes = [
        _native.sample_shape(part) if isinstance(part, (str, os.PathLike)) else list(part.shape)
        for part in (sample if isinstance(sample, (list, tuple)) else [sample])
        if isinstance(part, (str, os.PathLike, np.ndarray))
    ]
    return Model(_native.Model.load(source, {}, shapes), source)


def compile(
    source: Model | Program | FilePath,
    target: str | None = None,
    *,
    strict: bool = False,
    cores: int = 1,
    calibrate: FilePath | None = None,
    input_shapes: Shapes | None = None,
    mean: float | Sequence[float] = (),
    std: float | Sequence[float] = (),
) -> Program:
    """The Program for `target`, by default "cpu". One that is compiled already stays as it is.

    What the NPU cannot run goes to the CPU, and `Program.operators` says why. With `strict` that
    is an Error. `cores` is how many of the RK3588's three share each layer. With `calibrate`, a
    folder of sample inputs, a float model becomes int8 first; the function of that name has more
    options, and reports the cost. `input_shapes` is as in `load`. The Program keeps `mean` and
    `std` for those who give it pictures; a calibrated Model brings its own.
    """
    _expect_cores(cores)
    if input_shapes:
        if isinstance(source, (Model, Program)):
            raise InputError("this is loaded already; give input_shapes to load")
        source = load(source, input_shapes=input_shapes)
    if calibrate is not None:
        from npuforge import _calibrate  # which imports this module

        source = _calibrate.calibrate(source, calibrate, target=target, mean=mean, std=std).model
    if isinstance(source, Program) and cores > 1:
        raise InputError("this program has its cores; compile its model again")
    if isinstance(source, (Model, Program)):
        loaded = source
    else:
        loaded = load(source)
        if isinstance(loaded, Program) and cores > 1:
            loaded = load(source, cores=cores)
    if isinstance(loaded, Model):
        pictures = per_channel(mean), per_channel(std)
        chosen = "cpu" if target is None else target
        handle = loaded._handle.compile(
            chosen, cores, *(pictures if any(pictures) else loaded._pictures)
        )
        loaded = Program(handle)
    if target not in (None, loaded.target):
        raise InputError(
            f"this program is compiled for {loaded.target}, not {target}; "
            "leave out the target, or compile its model again"
        )
    if strict and (fallbacks := [op for op in loaded.operators if op.reason]):
        first = fallbacks[0]
        raise Error(
            f"strict allows no CPU fallback, but found {len(fallbacks)}, "
            f"first {first.type} '{first.name}': {first.reason}"
        )
    return loaded


def targets() -> list[str]:
    """The names that `compile` knows."""
    return _native.targets()


def read_labels(path: FilePath) -> list[str]:
    """Class names by index: one on each line, each optionally after its index."""
    return _native.read_labels(path)
