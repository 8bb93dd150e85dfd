"""Builds a TOSA 1.0 test case with Arm's serialiser."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tosa_tools import tosa_serializer as ts

TYPES = {"int8": ts.DType.INT8, "int32": ts.DType.INT32, "float32": ts.DType.FP32}
PROPAGATE = ts.NanPropagationMode.PROPAGATE


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]
    type: str


class Builder:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self._serializer = ts.TosaSerializer("", ts.ConstMode.EMBED, 1, 0, 0, False)
        self._inputs: dict[str, NDArray[Any]] = {}

    def values(self, shape: Sequence[int], type: str, deviation: float = 1) -> NDArray[Any]:
        """Bytes are spread evenly; the others are normal."""
        if type == "int8":
            return self.random.integers(-127, 128, shape, dtype=np.int8)
        return self.random.normal(0, deviation, shape).astype(type)

    def input(self, shape: tuple[int, ...], type: str) -> Tensor:
        tensor = self._serializer.addIntermediate(shape, TYPES[type])
        self._serializer.addInputTensor(tensor)
        self._inputs[tensor.name] = self.values(shape, type)
        return Tensor(tensor.name, shape, type)

    def constant(self, values: ArrayLike, type: str) -> Tensor:
        array = np.atleast_1d(np.asarray(values, type))
        name = self._serializer.addConst(array.shape, TYPES[type], array).name
        return Tensor(name, array.shape, type)

    def apply(
        self,
        operator: str,
        inputs: Sequence[Tensor],
        *attributes: object,
        shape: tuple[int, ...] | None = None,
        type: str | None = None,
    ) -> Tensor:
        """`operator` is spelt as in its attribute. By default the result is like input 0."""
        shape, type = shape or inputs[0].shape, type or inputs[0].type
        attribute = ts.TosaSerializerAttribute()
        getattr(attribute, f"{operator}Attribute")(*attributes)
        code = next(
            code
            for name, code in ts.Op.__members__.items()
            if name.replace("_", "") == operator.upper()
        )
        name = self._serializer.addIntermediate(shape, TYPES[type]).name
        self._serializer.addOperator(code, [x.name for x in inputs], [name], attribute)
        return Tensor(name, shape, type)

    def clamp(self, x: Tensor, lowest: float, highest: float) -> Tensor:
        limits = (list(np.array(v, x.type).tobytes().ljust(8, b"\0")) for v in (lowest, highest))
        return self.apply("Clamp", [x], *limits, PROPAGATE)

    def rescale(
        self, x: Tensor, factors: ArrayLike, type: str, zero_points: tuple[int, int] = (0, 0)
    ) -> Tensor:
        fractions, exponents = np.frexp(np.atleast_1d(factors))
        parameters = [
            self.constant(np.floor(fractions * 2**31), "int32"),
            self.constant(31 - exponents, "int8"),
            self.constant(zero_points[0], x.type),
            self.constant(zero_points[1], type),
        ]
        attributes = (True, ts.RoundingMode.SINGLE_ROUND, fractions.size > 1, False, False)
        return self.apply("Rescale", [x, *parameters], *attributes, type=type)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        assert math.prod(shape) == math.prod(x.shape)
        name = self._serializer.addConst([len(shape)], ts.DType.SHAPE, np.array(shape)).name
        return self.apply("Reshape", [x, Tensor(name, (len(shape),), "shape")], shape=shape)

    def transpose(self, x: Tensor, *axes: int) -> Tensor:
        return self.apply("Transpose", [x], axes, shape=tuple(x.shape[axis] for axis in axes))

    def save(self, output: Tensor, folder: Path) -> None:
        """Writes graph.tosa, the inputs, and a desc.json that names output.npy."""
        folder.mkdir()
        self._serializer.addOutputTensor(
            self._serializer.currRegion.currBasicBlock.tensors[output.name]
        )
        (folder / "graph.tosa").write_bytes(self._serializer.serialize())
        for name, values in self._inputs.items():
            np.save(folder / f"{name}.npy", values)
        description = {
            "tosa_file": "graph.tosa",
            "ifm_name": list(self._inputs),
            "ifm_file": [f"{name}.npy" for name in self._inputs],
            "ofm_name": [output.name],
            "ofm_file": ["output.npy"],
        }
        (folder / "desc.json").write_text(json.dumps(description))
