"""How a runner finds the kernels that a builder's application names."""

import json
import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

from npuforge import _native
from npuforge._errors import Error, InputError
from npuforge._programs import FilePath
from npuforge.dataflow._functions import PythonFunction
from npuforge.dataflow._kernel import Kernel
from npuforge.dataflow._trace import Trace

KernelSource: TypeAlias = Kernel | Callable[..., Any] | FilePath

_built: dict[Path, tuple[bytes, list[_native.HostKernel]]] = {}
"""The contents and the kernels of each xclbin that this process has written."""


def publish(trace: Trace, xclbin: Path) -> None:
    """Trusts the C++ kernels beside a new xclbin, and remembers all its kernels."""
    _built[xclbin.resolve()] = (xclbin.read_bytes(), trace.builder.own_kernels())
    for function in trace.objects:
        path = xclbin.with_suffix(f".{function}.so")
        try:
            _native.HostKernel.trust(path)
        except Error as error:
            warnings.warn(f"other processes must name {path} to use it: {error}", stacklevel=3)


def _instances_in(metadata: Path) -> dict[str, list[tuple[str, list[_native.ArraySpec]]]]:
    """For each function, the names of its instances and the forms of their buffers."""
    instances: dict[str, list[tuple[str, list[_native.ArraySpec]]]] = {}
    try:
        for kernel in json.loads(metadata.read_bytes())["kernels"].values():
            ports = [port for port in kernel["ports"].values() if port.get("ctype") != "rtp"]
            specs = [_native.ArraySpec(port["dtype"], port["shape"]) for port in ports]
            instances.setdefault(kernel["ktype"], []).append((kernel["name"], specs))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{metadata}: a Python kernel takes its shapes from this file, "
            f"which is not as the builder wrote it: {error!r}"
        ) from None
    return instances


def _bind_functions(
    functions: list[tuple[str | None, PythonFunction]], metadata: Path
) -> list[_native.HostKernel]:
    """Each comes with the name of its instance, or goes to the next of its function by number.

    The last of those serves all that remain.
    """
    kernels = []
    for name, instances in _instances_in(metadata).items():
        named = {own: function for own, function in functions if own and function.name == name}
        others = [function for own, function in functions if not own and function.name == name]
        for instance, specs in sorted(instances, key=lambda instance: instance[0]):
            if instance in named:
                kernels.append(named[instance].host_kernel(instance, specs))
            elif others:
                function = others.pop(0) if len(others) > 1 else others[0]
                kernels.append(function.host_kernel(instance, specs))
    return kernels


def kernels_for(
    xclbin: Path, metadata: Path, given: Iterable[KernelSource]
) -> list[_native.HostKernel]:
    """In the order of precedence: those given, trusted files, and those that this process built."""
    kernels, functions = [], []
    for source in given:
        if not callable(source) and os.fsdecode(source).lower().endswith(".so"):
            kernels.append(_native.HostKernel.load(source))
            continue
        kernel = source if isinstance(source, Kernel) else Kernel(source)
        if kernel._python:
            functions.append((kernel._own_name, kernel._python))
        else:
            kernels.append(kernel._host)
    if functions:
        kernels += _bind_functions(functions, metadata)
    # Another process may have built the same xclbin again, from other source.
    kernels += _native.HostKernel.trusted_beside(xclbin)
    contents, built = _built.get(xclbin.resolve(), (b"", []))
    if built and xclbin.is_file() and xclbin.read_bytes() == contents:
        kernels += built
    return kernels
