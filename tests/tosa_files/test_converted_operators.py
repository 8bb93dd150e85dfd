"""Every TFLite operator that `convert` writes gives LiteRT's results in Arm's model."""

import os

import pytest

from tests import random_graphs
from tests.litert import litert_outputs
from tests.program import assert_matches
from tests.tosa_files.programs import as_tosa, run_ports_in_arm_model

SEEDS = int(os.environ.get("NPUFORGE_SEEDS", "3"))
INT16_LAYERS = "CONV_2D DEPTHWISE_CONV_2D TRANSPOSE_CONV FULLY_CONNECTED BATCH_MATMUL"
INT16_FUNCTIONS = "ADD SUB MUL PRELU DIV SOFTMAX RESIZE_BILINEAR"
UNWRITTEN = {
    *(f"{name}-int16" for name in f"{INT16_LAYERS} {INT16_FUNCTIONS}".split()),
    *(f"{name}-{dtype}" for name in ("DIV", "L2_NORMALIZATION") for dtype in ("uint8", "int8")),
    *(f"TFLite_Detection_PostProcess-{dtype}" for dtype in ("uint8", "float32")),
    *(f"{name}-float32" for name in ("FLOOR_DIV", "FLOOR_MOD", "QUANTIZE")),
}
# The kinds whose name is a phrase are made of the operators above.
KINDS = [
    kind
    for kind in random_graphs.KINDS
    if kind not in UNWRITTEN and not (" " in kind and kind.endswith("int16"))
]


@pytest.mark.parametrize("kind", KINDS)
def test_random_graphs(convert, kind):
    for seed in range(SEEDS):
        graph = random_graphs.KINDS[kind](seed)
        arrays = list(graph.inputs.values())
        outputs = run_ports_in_arm_model(convert(graph.model), arrays)
        for actual, wanted in zip(outputs, litert_outputs(graph.model, *arrays), strict=True):
            # Some tens of float32 roundings.
            assert_matches(actual, as_tosa(wanted), 1e-5, f"seed {seed}")


@pytest.mark.parametrize("kind", sorted(UNWRITTEN))
def test_the_others_are_refused_by_name(refusal, kind):
    message = refusal(random_graphs.KINDS[kind](0).model)
    assert "unsupported operators: " in message
    assert kind.split("-")[0] in message
