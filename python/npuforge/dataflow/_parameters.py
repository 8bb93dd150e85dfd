"""The run-time parameters of a loaded application, as attributes."""

import operator
import threading
from collections.abc import Iterator
from typing import Any

from npuforge import _native
from npuforge._errors import InputError
from npuforge.dataflow._values import Number, UnknownNameError, as_float, scalar_type, within


class Parameter:
    """One word that each call writes to a core's memory."""

    __slots__ = ("_handle", "_index", "_turn", "name")

    def __init__(self, handle: _native.AppRunner, turn: "threading.RLock", index: int) -> None:
        self._handle = handle
        self._turn = turn
        self._index = index
        self.name: str = ".".join(handle.parameters()[index][:2])

    @property
    def type(self) -> str:
        """Such as "uint8". Assign a name or a NumPy type to override a loose declaration."""
        with self._turn:
            return str(self._handle.parameters()[self._index][2])

    @type.setter
    def type(self, type: Any) -> None:
        with within(self.name):
            name = scalar_type(type)
        with self._turn:
            self._handle.set_type(self.name, name)

    @property
    def value(self) -> Number:
        """What the kernel sees. A fraction for an integer, or a value out of range, is refused."""
        with self._turn:
            value, name = self._handle.get(self.name), self.type
        if name == "bool":
            return bool(value)
        return value if "float" in name else int(value)

    @value.setter
    def value(self, value: Any) -> None:
        with within(self.name):
            number = as_float(value, self.type)
        with self._turn:
            self._handle.set(self.name, number)

    @property
    def word(self) -> int:
        """The 32 bits that are sent. Assigning them bypasses the type."""
        with self._turn:
            return self._handle.word(self.name)

    @word.setter
    def word(self, word: int) -> None:
        if not hasattr(word, "__index__") or not 0 <= word < 1 << 32:
            raise InputError(f"{self.name}: a word is from 0 to 0xffffffff, not {word!r}")
        with self._turn:
            self._handle.set_word(self.name, operator.index(word))

    def __repr__(self) -> str:
        try:
            return f"<{self.name}: {self.type} = {self.value}>"
        except InputError as error:
            return f"<{error}>"


class KernelParameters:
    """Those of one kernel. `kernel.size = 2.5` is short for `kernel.size.value = 2.5`."""

    _name: str
    _parameters: dict[str, Parameter]

    def __init__(self, name: str, parameters: dict[str, Parameter]) -> None:
        self.__dict__.update(_name=name, _parameters=parameters)

    def __getattr__(self, name: str) -> Parameter:
        if name.startswith("__"):
            raise AttributeError(name)
        if name not in self._parameters:
            known = ", ".join(f"{key} ({value.type})" for key, value in self._parameters.items())
            raise UnknownNameError(f"{self._name} has no parameter {name}; it has {known}")
        return self._parameters[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self.__getattr__(name).value = value

    def __iter__(self) -> Iterator[Parameter]:
        return iter(self._parameters.values())

    def __dir__(self) -> list[str]:
        return list(self._parameters)

    def __repr__(self) -> str:
        return repr(list(self))
