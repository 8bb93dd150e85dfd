"""The stand-ins for arrays on which a call graph is traced."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from npuforge import _native
from npuforge._errors import InputError
from npuforge._tensors import Array, spell
from npuforge.dataflow._values import address_of, dtype_named, spec_of, within, zeros_of


class Trace:
    """One run of a call graph, as it is recorded."""

    def __init__(self, name: str, numbers: Sequence[int] = ()) -> None:
        """`numbers` are the `numbers_by_age` of an earlier trace of the same call graph."""
        self.builder = _native.AppBuilder(name)
        self.objects: dict[str, bytes] = {}
        """The shared object of each C++ kernel, by its function."""
        self.unplaced: list[TracedArray] = []
        """Results that ITWrite got without a place for them."""
        self._numbers = numbers
        self._instances: list[tuple[str, int]] = []
        """The function and the serial number of each numbered kernel, as they are first called."""
        self._names: set[str] = set()
        self._nodes: dict[object, _native.AppNode] = {}

    def claim(self, name: str) -> str:
        self._names.add(name)
        return name

    def claim_numbered(self, stem: str, number: int = 0) -> str:
        while f"{stem}_{number}" in self._names:
            number += 1
        return self.claim(f"{stem}_{number}")

    def claim_instance(self, function: str, serial: int) -> str:
        index = len(self._instances)
        self._instances.append((function, serial))
        return self.claim_numbered(function, self._numbers[index] if self._numbers[index:] else 0)

    def numbers_by_age(self) -> list[int]:
        """Of each instance among those of its function. Empty if they were called in that order."""
        by_age = sorted(self._instances)
        if by_age == sorted(self._instances, key=lambda instance: instance[0]):
            return []
        return [bisect(by_age, own) - 1 - bisect(by_age, own[:1]) for own in self._instances]

    def buffer(self, name: str, like: Array) -> "TracedArray":
        with within(name):
            spec = spec_of(like)
        return TracedArray(self, self.builder.buffer(self.claim(name), spec), is_result=False)

    def call(
        self,
        callee: object,
        make_node: Callable[[], _native.AppNode],
        inputs: Sequence["TracedArray"],
        parameters: Sequence[float] = (),
    ) -> list["TracedArray"]:
        """Records a call. Only the first of each callee makes a node."""
        if callee not in self._nodes:
            self._nodes[callee] = make_node()
        results = self._nodes[callee].call([array.handle for array in inputs], parameters)
        return [TracedArray(self, result, is_result=True) for result in results]

    def write_to_new_buffers(self, returned: Sequence[object]) -> None:
        """For the results among `returned`, in their order, and then for the other `unplaced`."""
        results = [
            array for array in returned if isinstance(array, TracedArray) and array.is_result
        ]
        results += [array for array in self.unplaced if not any(array is r for r in results)]
        for result in results:
            self.buffer(self.claim_numbered("result"), result.layout)[...] = result


def trace_of(arrays: Sequence[object], callee: str) -> Trace | None:
    """Nothing if these are real arrays."""
    traced = [array for array in arrays if isinstance(array, TracedArray)]
    if traced and len(traced) < len(arrays):
        raise InputError(
            f"{callee} gets an array that is not an argument of the call graph, "
            "and only those reach the NPU; pass it in"
        )
    return traced[0].trace if traced else None


def _is_basic(index: object) -> bool:
    is_integer = isinstance(index, int | np.integer) and not isinstance(index, bool)
    return is_integer or index is None or index is ... or isinstance(index, slice)


class TracedArray(NDArrayOperatorsMixin):
    """A view of a host buffer or the result of a call. It has a shape and a type, but no values."""

    def __init__(
        self, trace: Trace, handle: _native.AppArray, is_result: bool, layout: Array | None = None
    ) -> None:
        self.trace = trace
        self.handle = handle
        self.is_result = is_result
        self.layout = zeros_of(handle.spec()) if layout is None else layout
        """NumPy works out each view on this array, whose memory is never touched."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.layout.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.layout.dtype

    @property
    def ndim(self) -> int:
        return self.layout.ndim

    @property
    def size(self) -> int:
        return self.layout.size

    @property
    def itemsize(self) -> int:
        return self.layout.itemsize

    @property
    def nbytes(self) -> int:
        return self.layout.nbytes

    @property
    def T(self) -> "TracedArray":
        return self.transpose()

    def _with_layout(self, view: Array) -> "TracedArray":
        if view.size and not np.may_share_memory(view, self.layout):
            raise InputError(f"the slice {self} has gaps; reshape before slicing")
        if self.is_result and view.flags.c_contiguous and view.nbytes == self.nbytes:
            handle = self.handle.reshape(spec_of(view))
        else:
            offset = address_of(view) - address_of(self.layout)
            handle = self.handle.strided(spec_of(view), offset, view.strides)
        return TracedArray(self.trace, handle, self.is_result, view)

    def reshape(self, *shape: Any) -> "TracedArray":
        return self._with_layout(self.layout.reshape(*shape))

    def ravel(self) -> "TracedArray":
        return self.reshape(-1)

    flatten = ravel

    def squeeze(self) -> "TracedArray":
        return self._with_layout(self.layout.squeeze())

    def transpose(self, *axes: Any) -> "TracedArray":
        return self._with_layout(self.layout.transpose(*axes))

    def view(self, dtype: Any) -> "TracedArray":
        return self._with_layout(self.layout.view(dtype_named(dtype)))

    def __getitem__(self, index: Any) -> "TracedArray":
        parts = index if isinstance(index, tuple) else (index,)
        if not all(map(_is_basic, parts)):
            raise InputError("a DMA takes integers and slices as indexes, not lists or masks")
        # With an ellipsis even a single element is a view.
        return self._with_layout(self.layout[parts if ... in parts else (*parts, ...)])

    def __setitem__(self, index: Any, result: "TracedArray") -> None:
        if not isinstance(result, TracedArray):
            raise InputError(
                f"only the result of a kernel or of the memory tile can be written to {self}, "
                f"and it must come from the call graph's arguments; this is {type(result).__name__}"
            )
        self[index].handle.write(result.handle)

    def __len__(self) -> int:
        return len(self.layout)

    def __iter__(self) -> Iterator["TracedArray"]:
        return (self[index] for index in range(len(self)))

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError(
            f"{self} has no values while the call graph is traced; compute in a kernel, "
            "and split or join with MTSplit and MTConcat"
        )

    __array__ = __array_ufunc__ = __bool__ = __int__ = __float__ = astype = _refuse

    def __str__(self) -> str:
        return spell(self.dtype, self.shape)

    def __repr__(self) -> str:
        return f"<traced {self}>"
