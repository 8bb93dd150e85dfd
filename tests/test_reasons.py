"""The reason for a CPU fallback names the operator as its model does."""

import re

import pytest

NO_JOB = re.compile(r"(?:have NPU jobs|on integers|to work on a chip) \(here: (.+)\)$")


def without_jobs(npuforge, model, target):
    operators = npuforge.json("compile", model, "--target", target)["operators"]
    return {found[1] for op in operators if (found := NO_JOB.search(op["reason"]))}


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("a311d", {"CAST", "MUL", "RESIZE_BILINEAR", "a step of GATHER_ND"}),
        ("rk3588", {"CAST", "a step of GATHER_ND"}),
    ],
)
def test_tflite(npuforge, models, target, expected):
    named = without_jobs(npuforge, models / "movenet_single_pose_lightning_ptq.tflite", target)
    assert expected <= named
    assert not named & {"COMBINE", "CONVERT", "GATHER", "INTERPOLATE", "REDUCE"}


def test_a_layers_transpositions_are_steps_of_it(npuforge, models):
    model = models.parent / "rockchip/two_conv/test.onnx"
    assert without_jobs(npuforge, model, "a311d") == {"a step of Conv"}


def test_tosa(npuforge, models):
    (model,) = (models.parent / "tosa/1.0").glob("test_lstm_*/*/*.tosa")
    named = without_jobs(npuforge, model, "a311d")
    assert "SIGMOID" in named
    assert "LOGISTIC" not in named
