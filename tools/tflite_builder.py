"""Builds single-subgraph .tflite files without TensorFlow."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, DTypeLike, NDArray

_SCHEMA_VERSION = 3
_FILE_IDENTIFIER = b"TFL3"
_EMPTY_BUFFER = 0


class ModelBuilder:
    """Collects tensors, and operators in execution order.

    The graph is not validated, so that tests can build models a reader must refuse.
    """

    def __init__(self) -> None:
        self._tensors: list[Any] = []
        self._operators: list[Any] = []
        self._buffers: list[Any] = [schema.BufferT()]
        self._code_indices: dict[tuple[int, int, str | None], int] = {}

    def tensor(
        self,
        name: str,
        shape: Sequence[int],
        dtype: DTypeLike,
        *,
        scale: ArrayLike | None = None,
        zero_point: ArrayLike = 0,
        axis: int = 0,
    ) -> int:
        """Adds an activation and returns its index.

        A sequence of scales quantises per channel along `axis`; a single zero point then
        applies to every channel.
        """
        tensor = schema.TensorT()
        tensor.name = name
        tensor.shape = [int(extent) for extent in shape]
        tensor.type = _enum_value(schema.TensorType, np.dtype(dtype).name.upper())
        tensor.buffer = _EMPTY_BUFFER
        if scale is not None:
            tensor.quantization = _quantization(scale, zero_point, axis)
        self._tensors.append(tensor)
        return len(self._tensors) - 1

    def constant(
        self,
        name: str,
        array: NDArray[Any],
        *,
        scale: ArrayLike | None = None,
        zero_point: ArrayLike = 0,
        axis: int = 0,
    ) -> int:
        """Adds a tensor holding a copy of `array` and returns its index."""
        index = self.tensor(
            name, array.shape, array.dtype, scale=scale, zero_point=zero_point, axis=axis
        )
        self._tensors[index].buffer = len(self._buffers)
        self._buffers.append(_AlignedBuffer(array.astype(array.dtype.newbyteorder("<")).tobytes()))
        return index

    def sparse_constant(
        self, name: str, shape: Sequence[int], values: NDArray[Any], sparsity: Any
    ) -> int:
        """Adds a tensor that stores only the `values` that a SparsityParametersT places."""
        index = self.constant(name, values)
        self._tensors[index].shape = [int(extent) for extent in shape]
        self._tensors[index].sparsity = sparsity
        return index

    def operator(
        self,
        name: str,
        inputs: Sequence[int],
        outputs: Sequence[int],
        options: str | None = None,
        *,
        version: int = 1,
        **fields: object,
    ) -> None:
        """Appends a builtin operator. An input of -1 is an omitted optional one.

        `fields` fill the table named by `options`, spelled as in the generated schema
        (`strideW`). Padding and fused activation may be given by name ("SAME", "RELU").
        """
        code = _enum_value(schema.BuiltinOperator, name)
        operator = schema.OperatorT()
        operator.inputs = list(inputs)
        operator.outputs = list(outputs)
        if options is not None:
            _set_options(operator, options, fields)
        elif fields:
            raise ValueError(f"{name}: fields {sorted(fields)} need an options table")
        operator.opcodeIndex = self._code_indices.setdefault(
            (code, version, None), len(self._code_indices)
        )
        self._operators.append(operator)

    def custom_operator(
        self, name: str, inputs: Sequence[int], outputs: Sequence[int], options: bytes
    ) -> None:
        """Appends an operator that is known by its name, and reads `options` itself."""
        operator = schema.OperatorT()
        operator.inputs = list(inputs)
        operator.outputs = list(outputs)
        operator.customOptions = list(options)
        operator.opcodeIndex = self._code_indices.setdefault(
            (schema.BuiltinOperator.CUSTOM, 1, name), len(self._code_indices)
        )
        self._operators.append(operator)

    def finish(self, inputs: Sequence[int], outputs: Sequence[int]) -> bytes:
        """Returns the file. The same calls always give the same bytes."""
        subgraph = schema.SubGraphT()
        subgraph.name = "main"
        subgraph.tensors = self._tensors
        subgraph.operators = self._operators
        subgraph.inputs = list(inputs)
        subgraph.outputs = list(outputs)

        model = schema.ModelT()
        model.version = _SCHEMA_VERSION
        model.operatorCodes = [_operator_code(*key) for key in self._code_indices]
        model.subgraphs = [subgraph]
        model.buffers = self._buffers

        builder = flatbuffers.Builder()
        builder.Finish(model.Pack(builder), file_identifier=_FILE_IDENTIFIER)
        return bytes(builder.Output())


class _AlignedBuffer:
    """Replaces BufferT, whose Pack ignores the alignment that kernels reading in place need."""

    _ALIGNMENT = 16

    def __init__(self, data: bytes) -> None:
        self._data = data

    def Pack(self, builder: Any) -> int:
        builder.Prep(self._ALIGNMENT, len(self._data))
        data = builder.CreateByteVector(self._data)
        schema.BufferStart(builder)
        schema.BufferAddData(builder, data)
        return int(schema.BufferEnd(builder))


def _enum_value(enum: type, name: str) -> int:
    value = getattr(enum, name, None)
    if not isinstance(value, int):
        raise ValueError(f"{enum.__name__} has no member {name!r}")
    return value


def _quantization(scale: ArrayLike, zero_point: ArrayLike, axis: int) -> Any:
    scales = np.array(scale, np.float32, ndmin=1)
    zero_points = np.array(zero_point, np.int64)
    quantization = schema.QuantizationParametersT()
    quantization.scale = scales
    quantization.zeroPoint = zero_points if zero_points.ndim else np.full(scales.shape, zero_points)
    quantization.quantizedDimension = axis
    return quantization


def _set_options(operator: Any, table_name: str, fields: dict[str, object]) -> None:
    # The schema outgrew its first union of options, so newer tables are in a second.
    if hasattr(schema.BuiltinOptions2, table_name):
        operator.builtinOptions2Type = _enum_value(schema.BuiltinOptions2, table_name)
        operator.builtinOptions2 = _options_table(table_name, fields)
    else:
        operator.builtinOptionsType = _enum_value(schema.BuiltinOptions, table_name)
        operator.builtinOptions = _options_table(table_name, fields)


def _options_table(name: str, fields: dict[str, object]) -> Any:
    enums = {"padding": schema.Padding, "fusedActivationFunction": schema.ActivationFunctionType}
    table = getattr(schema, f"{name}T")()
    for field, value in fields.items():
        # A misspelt field would otherwise be dropped silently when packing.
        if field not in vars(table):
            raise ValueError(f"{name} has no field {field!r}; it has {sorted(vars(table))}")
        if field in enums and isinstance(value, str):
            value = _enum_value(enums[field], value)
        setattr(table, field, value)
    return table


def _operator_code(code: int, version: int, custom_name: str | None) -> Any:
    entry = schema.OperatorCodeT()
    entry.customCode = custom_name
    entry.builtinCode = code
    # The old field is a signed byte, and readers take the larger of the two.
    entry.deprecatedBuiltinCode = min(code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
    entry.version = version
    return entry
