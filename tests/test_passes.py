"""What the compiler folds and joins. test_operators checks that no result changes."""

import re
from collections import Counter

import numpy as np
import pytest

from tests.litert import litert_outputs
from tests.program import assert_identical
from tests.random_graphs import KINDS
from tests.seeded_graph import Graph


def count_steps(npuforge, model, target="cpu"):
    text = npuforge.text("disasm", model, "--target", target)
    return Counter(re.findall(r"^step .*\n.*?\b([A-Z][A-Z_2]+)\b", text, re.MULTILINE))


@pytest.mark.parametrize(
    ("model", "gone"),
    [
        ("face_detection_short_range", ["CONVERT", "RESHAPE"]),
        ("selfie_segmentation", ["CONVERT", "CLAMP"]),
        ("yolo-fastest-1.1-int8", ["PAD"]),
        ("ssd_mobileNetv2_224_0_5_int8", ["RESHAPE"]),
    ],
)
def test_steps_of_real_models_vanish(npuforge, models, model, gone):
    steps = count_steps(npuforge, models / f"{model}.tflite")
    assert steps.total() > 50
    assert not set(gone) & set(steps)


def test_functions_of_a_byte_become_one_table(npuforge):
    def make(g, _):
        value = g.apply("DEQUANTIZE", [g.input([3, 300])], {}, dtype="float32")
        value = g.apply("QUANTIZE", [g.apply("ABS", [value], {}, dtype="float32")], g.encoding())
        constant = g.builder.constant("c", np.int8([90] * 300), scale=0.01)
        return g.apply(
            "TANH",
            [g.apply("MUL", [value, constant], g.encoding(), "MulOptions")],
            g.fraction(True),
        )

    graph = Graph(0, "int8").build(make, None)
    (array,) = graph.inputs.values()
    model = npuforge.write("chain.tflite", graph.model)
    assert count_steps(npuforge, model) == {"MAP": 1}
    assert count_steps(npuforge, model, "reference").total() == 5
    types = [operator["type"] for operator in npuforge.json("compile", model)["operators"]]
    assert types == ["DEQUANTIZE", "ABS", "QUANTIZE", "MUL", "TANH"]
    assert_identical(
        npuforge.output(model, npuforge.write("x.npy", array)), *litert_outputs(graph.model, array)
    )


def test_a_relu_and_a_concatenation_need_no_step(npuforge):
    def make(g, _):
        encoding = g.encoding()
        source = g.input([2, 5], encoding)
        sums = [g.apply("ADD", [source, source], encoding, "AddOptions") for _ in range(2)]
        parts = [g.apply("RELU", sums[:1], encoding), sums[1]]
        both = g.apply("CONCATENATION", parts, encoding, "ConcatenationOptions")
        return g.apply("SOFTMAX", [both], g.fraction(False), "SoftmaxOptions", beta=1.0)

    model = npuforge.write("m.tflite", Graph(0, "int8").build(make, None).model)
    steps = count_steps(npuforge, model)
    assert (steps.total(), steps["CONCATENATION"]) == (3, 0)


@pytest.mark.parametrize(
    "kind", [kind for kind in KINDS if kind.endswith(("-int8", "-int16", "-float32"))]
)
def test_a_compiled_file_gives_the_same(npuforge, kind):
    graph = KINDS[kind](2)
    model = npuforge.write("m.tflite", graph.model)
    inputs = [npuforge.write(f"in{i}.npy", array) for i, array in enumerate(graph.inputs.values())]
    npuforge.text("compile", model, "-o", "m.npuf")
    for stored, direct in zip(
        npuforge.outputs("m.npuf", *inputs), npuforge.outputs(model, *inputs), strict=True
    ):
        assert_identical(stored, direct)
