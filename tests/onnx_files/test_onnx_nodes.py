"""The ONNX package's own tests, of every operator and type that docs/onnx.md claims."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

from tests.onnx_files.graphs import HOSTS, documented_operators, our_outputs
from tests.program import ROOT

CLAIMED = documented_operators()
# The package has no test of these whose inputs and outputs are tensors. test_onnx_peer.py has.
WITHOUT_NODE_TESTS = {"SequenceAt", "SplitToSequence", "SimplifiedLayerNormalization"}

# The inputs that docs/onnx.md wants to be constants.
CONSTANT_INPUTS = {
    **dict.fromkeys(["ConstantOfShape", "If", "NonZero"], (0,)),
    **dict.fromkeys(["CumSum", "Expand", "OneHot", "Reshape", "Split", "Squeeze"], (1,)),
    **dict.fromkeys(["Tile", "Unsqueeze", "Upsample"], (1,)),
    **{name: (1,) for name in CLAIMED if name.startswith("Reduce")},
    "Dropout": (1, 2),
    "Pad": (1, 3),
    "Range": (0, 1, 2),
    "Resize": (1, 2, 3),
    "Slice": (1, 2, 3, 4),
}
# Tests of what docs/onnx.md rules out, and the words of their refusal.
REFUSED = {
    r"test_training_dropout(_default)?(_mask)?": "training mode is not supported",
    r"test_gemm_linear_empty_features_.*": r"cannot have the shape \[2,3,0\]",
    r"test_(add|sub|mul|div|mod|min|max|equal|greater|less|bitwise).*_ui(nt)?64.*": "be uint64",
}
# The operators that these spell out cannot give the expected result, in ONNX's evaluator either.
UNMEETABLE = r"test_logsoftmax_small_log_probability_float(32|64).*_expanded.*"
UNCLAIMED_TYPES = r"float[468]_.*|u?int2|complex.*|object"
FOUR_BITS = r"u?int4"


def operators_in(graph):
    for node in graph.node:
        yield f"{node.domain}.{node.op_type}".lstrip(".")
        for attribute in node.attribute:
            yield from operators_in(attribute.g)


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.array(value)


def is_claimed(case):
    graph = case.model.graph
    if not set(operators_in(graph)) <= CLAIMED:
        return False
    if not all(port.type.HasField("tensor_type") for port in [*graph.input, *graph.output]):
        return False
    inputs, outputs = (list(map(as_array, side)) for side in case.data_sets[0])
    return not (
        any(re.fullmatch(UNCLAIMED_TYPES, value.dtype.name) for value in inputs + outputs)
        or any(re.fullmatch(FOUR_BITS, value.dtype.name) or value.size == 0 for value in outputs)
    )


@pytest.fixture(scope="module")
def cases():
    """By operator: its own tests, and those that spell it in other operators."""
    with warnings.catch_warnings(action="ignore"):
        everything = collect_testcases(None)
    subjects = {}
    for case in everything:
        if "_expanded" not in case.name:
            subjects[case.name] = {node.op_type for node in case.model.graph.node}
    by_operator = {}
    for case in everything:
        subject = subjects.get(case.name.partition("_expanded")[0], {"unknown"})
        if subject <= CLAIMED and is_claimed(case) and not re.fullmatch(UNMEETABLE, case.name):
            for name in subject:
                by_operator.setdefault(name, []).append(case)
    return by_operator


def run_case(case, path, target):
    model = onnx.ModelProto.FromString(case.model.SerializeToString())
    constants = {
        name
        for node in model.graph.node
        for index, name in enumerate(node.input)
        if index in CONSTANT_INPUTS.get(node.op_type, ())
    }
    if case.name.startswith("test_range"):
        constants = {port.name for port in model.graph.input}
    inputs = []
    for port, value in zip(model.graph.input, map(as_array, case.data_sets[0][0]), strict=True):
        if port.name in constants or value.size == 0 or re.fullmatch(FOUR_BITS, value.dtype.name):
            model.graph.initializer.append(numpy_helper.from_array(value, port.name))
        else:
            inputs.append(value)
    onnx.save(model, path)
    return our_outputs(path, inputs, target)


def check(actual, expected, case):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), case.name
    if expected.dtype.kind in "biu":
        return np.testing.assert_array_equal(actual, expected, case.name)
    # ONNX's own runner allows bfloat16 this much.
    rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
    np.testing.assert_allclose(
        actual.astype(float), expected.astype(float), rtol, case.atol, err_msg=case.name
    )


@pytest.mark.parametrize("target", HOSTS)
@pytest.mark.parametrize("name", sorted(n for n in CLAIMED - WITHOUT_NODE_TESTS if "." not in n))
def test_operator(name, target, cases, tmp_path):
    passed = 0
    for case in cases[name]:
        refusals = [words for pattern, words in REFUSED.items() if re.fullmatch(pattern, case.name)]
        if refusals:
            with pytest.raises(ValueError, match=refusals[0]):
                run_case(case, tmp_path / f"{case.name}.onnx", target)
            continue
        outputs = run_case(case, tmp_path / f"{case.name}.onnx", target)
        for actual, expected in zip(outputs, case.data_sets[0][1], strict=True):
            check(actual, as_array(expected), case)
        passed += 1
    assert passed


def test_only_operators_without_node_tests_are_excused(cases):
    assert not WITHOUT_NODE_TESTS & set(cases)


def test_the_manual_lists_what_the_importer_reads():
    sources = "".join(path.read_text() for path in (ROOT / "src/formats/onnx").glob("*_reader*.cc"))
    assert {"If", *re.findall(r'\{"([\w.]+)",\s+(?:read_|\[\])', sources)} == CLAIMED
