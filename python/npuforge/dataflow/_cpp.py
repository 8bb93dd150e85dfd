"""Compiles the C++ source of a kernel for this machine.

The compiler gives the types of the arguments (npuforge/kernel_export.h). Only their names, and
which function is the last, are read from the preprocessed text.
"""

import functools
import os
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from npuforge import _native
from npuforge._errors import Error, InputError

# Without contraction, floats do not depend on whether the processor has a fused multiply-add.
# Kernels for the AI Engine cast their buffers freely, and take char to be signed.
_FLAGS = "-std=c++20 -O2 -w -ffp-contract=off -fno-strict-aliasing -fsigned-char"
_LINKING = "-shared -fPIC -fvisibility=hidden -s -Wl,--no-undefined"
_MESSAGE_LINES = 30

_TOKEN = re.compile(
    r"""R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'|\d[\w.']*|\w+|::|\S""", re.S
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_DECORATIONS = {"__attribute__", "alignas", "decltype", "noexcept", "throw"}
_QUALIFIERS = {"const", "volatile", "__restrict", "__restrict__", "struct", "enum"}
_TYPE_WORDS = {"bool", "char", "short", "int", "long", "signed", "unsigned", "float", "double"}
_START = "npuforge_source_starts_here"


@dataclass(frozen=True)
class Compiled:
    kernel: _native.HostKernel
    shared_object: bytes


@dataclass(frozen=True)
class _Function:
    scope: tuple[str, ...]
    name: str
    arguments: tuple[str, ...]


def _end_of_group(tokens: list[str], start: int) -> int:
    """The index after the bracket that closes the one at `start`."""
    depth = 0
    for index in range(start, len(tokens)):
        depth += (tokens[index] in _CLOSERS) - (tokens[index] in _CLOSERS.values())
        if depth <= 0:
            return index + 1
    return len(tokens)


def _outline(tokens: list[str]) -> list[str]:
    """`tokens` without brackets, attributes and template arguments."""
    kept, index, angles = [], 0, 0
    while index < len(tokens):
        token = tokens[index]
        index = _end_of_group(tokens, index)
        angles += (token == "<") - (token == ">" and angles > 0)
        if not angles and token not in {*_CLOSERS, *_DECORATIONS, ">"}:
            kept.append(token)
    return kept


def _argument_names(tokens: list[str]) -> tuple[str, ...]:
    declarations = " ".join(_outline(tokens)).split(",")
    if declarations in ([""], ["void"]):
        return ()
    names = []
    for index, declaration in enumerate(declarations):
        words = [word for word in declaration.split("=")[0].split() if word not in _QUALIFIERS]
        is_named = len(words) > 1 and words[-2] != "::" and words[-1] not in _TYPE_WORDS
        names.append(words[-1] if is_named and words[-1].isidentifier() else f"arg{index}")
    return tuple(names)


def _function_of(head: list[str], scope: tuple[str, ...]) -> _Function | None:
    """What the tokens before a brace define, if it is a free function."""
    index = 0
    while index < len(head) and head[index] not in ("=", "template", "operator"):
        end = _end_of_group(head, index)
        if head[index] == "(" and index > 1 and head[index - 1] not in _DECORATIONS:
            if head[index - 2] == "::":
                return None
            return _Function(scope, head[index - 1], _argument_names(head[index + 1 : end - 1]))
        index = end
    return None


def _functions_in(preprocessed: str) -> list[_Function]:
    text = re.sub(r"^#.*", "", preprocessed.rpartition(_START)[2], flags=re.M)
    tokens = [match[0] for match in _TOKEN.finditer(text)]
    functions: list[_Function] = []
    scopes: list[tuple[str, ...]] = [()]
    start = index = 0
    while index < len(tokens):
        token, head = tokens[index], tokens[start:index]
        is_scope = token == "{" and ("namespace" in head or head[-2:-1] == ["extern"])
        index = index + 1 if is_scope else _end_of_group(tokens, index)
        if is_scope:
            names = set(filter(str.isidentifier, head)) - {"namespace", "inline", "extern"}
            scopes.append((*scopes[-1], *(word for word in _outline(head) if word in names)))
        elif token == "}" and len(scopes) > 1:
            scopes.pop()
        elif token == "{" and (function := _function_of(head, scopes[-1])):
            functions.append(function)
        if token in ("{", "}", ";"):
            start = index
    return functions


def _run_compiler(source: str, folder: Path, *options: str) -> str:
    compiler = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    folders = [Path(__file__).parent / "include", Path(_native.__file__).parent / "include", folder]
    command = [*compiler, *_FLAGS.split(), *(f"-I{path}" for path in folders), "-xc++", "-"]
    try:
        process = subprocess.run(
            [*command, *options],
            input=f"#include <npuforge_prelude.h>\nextern int {_START};\n{source}\n",
            cwd=folder,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            check=False,
        )
    except OSError as error:
        raise Error(
            f"a C++ kernel needs a compiler, but {compiler[0]} does not start: {error.strerror}; "
            "install g++, or name another in CXX"
        ) from None
    if process.returncode == 0:
        return process.stdout
    message = "\n".join(process.stderr.splitlines()[:_MESSAGE_LINES])
    if re.search(r"error: .*\baie\b", message):
        raise InputError(
            "it does not compile. Of AMD's vector API (aie::), host kernels have only what moves, "
            f"compares and adds lanes; write the rest as plain loops:\n{message}"
        )
    raise InputError(f"it does not compile:\n{message}")


def _choose(functions: list[_Function], name: str | None) -> _Function:
    for function in reversed(functions):
        if name in (None, function.name, "::".join((*function.scope, function.name))):
            return function
    raise InputError(f"the source defines no function {name or 'to be the kernel'}")


@functools.lru_cache(maxsize=64)
def _compile(source: str, folder: Path, top_function: str | None, _headers: str) -> Compiled:
    """`_headers` only tells apart the compilations of one source."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "kernel.so"
        try:
            function = _choose(_functions_in(_run_compiler(source, folder, "-E")), top_function)
        except InputError:
            _run_compiler(source, folder, "-fsyntax-only")  # which knows the cause better
            raise
        using = f"using {'::'.join((*function.scope, function.name))};" if function.scope else ""
        export = f'NPUFORGE_EXPORT_KERNEL({function.name}, "{" ".join(function.arguments)}")'
        _run_compiler(f"{source}\n\n{using}{export}", folder, *_LINKING.split(), "-o", str(path))
        return Compiled(_native.HostKernel.load(path), path.read_bytes())


def compile_source(source: str, name: str, folder: Path, top_function: str | None) -> Compiled:
    """Messages call it `name`, and its own headers are in `folder`."""
    label = re.sub(r"[^\w.+-]", "_", name)
    source = f'#line 1 "{label}"\n{source}'
    has_headers = re.search(r'#\s*include\s*"', source)
    headers = _run_compiler(source, folder, "-E") if has_headers else ""
    return _compile(source, folder, top_function, headers)


def compile_file(path: Path, top_function: str | None) -> Compiled:
    try:
        contents = path.read_bytes()
    except OSError as error:
        raise InputError(f"it cannot be read: {error.strerror}") from None
    if contents.startswith((b"\xff\xfe", b"\xfe\xff")):
        source = contents.decode("utf-16", "replace")
    else:
        source = contents.decode("utf-8-sig", "surrogateescape")
    return compile_source(source, path.name, path.resolve().parent, top_function)
