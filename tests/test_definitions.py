"""Rules of the source that no compiler checks."""

import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent
NAMESPACE = re.compile(r"namespace ?([\w:]*) \{$")
DECLARATIONS = re.compile(r"namespace \w+ \{\n(?:(?:struct|class) \w+;\n)+\}.*\n")
TYPE = re.compile(r"(?:struct|class|union|enum|enum class) (\w+)(?: final)?(?: :[^;]*| \{.*)$")


def types_with_linkage(path):
    namespaces = []
    for line in DECLARATIONS.sub("", path.read_text()).splitlines():
        if opened := NAMESPACE.match(line):
            namespaces.append(opened[1])
        elif line.startswith("}  // namespace"):
            namespaces.pop()
        elif (defined := TYPE.match(line)) and "" not in namespaces:
            yield "::".join([*namespaces, defined[1]])


def test_no_type_is_defined_in_two_files():
    """The rooms of a family share a namespace and cannot see each other's headers. Of two types
    with one name, the linker keeps either's destructor for both."""
    files = defaultdict(set)
    for path in [*ROOT.glob("src/**/*.h"), *ROOT.glob("src/**/*.cc"), *ROOT.glob("include/**/*.h")]:
        for name in types_with_linkage(path):
            files[name].add(str(path.relative_to(ROOT)))
    assert files["npuforge::ir::Graph"] == {"src/ir/graph.h"}
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}
