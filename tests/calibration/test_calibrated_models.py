"""Real models, judged on pictures and sentences that are not among their samples."""

import functools

import numpy as np
import pytest

import npuforge
from tests.calibration.networks import our_outputs, peer_outputs, relative_error
from tests.litert import reference_output
from tests.program import cosine
from tools.onnx_models import input_paths, model_path, pictures, samples_path
from tools.onnx_models.pictures import Preparation

TARGETS = ["cpu", "rk3588"]


def exported(name):
    if not model_path(name).exists():
        pytest.skip(f"{name} is not exported; run ./dev onnx-models")
    return model_path(name)


@functools.cache
def calibrated(name):
    return npuforge.calibrate(exported(name), samples_path(name))


def unseen(count, *preparation):
    """The first is the whole cat."""
    parts = [pictures.held_out(), *pictures.unseen_crops(count - 1)]
    return [[Preparation(*preparation)(part)] for part in parts]


@pytest.mark.parametrize("target", TARGETS)
def test_resnet18_is_no_further_from_float_than_onnx_runtimes(target):
    peers_model = exported("resnet18_qdq")
    samples = unseen(10)
    expected = peer_outputs(exported("resnet18"), samples)
    ours = our_outputs(calibrated("resnet18").model, samples, target)
    theirs = peer_outputs(peers_model, samples)
    theirs_here = our_outputs(peers_model, samples[:1], target)
    assert calibrated("resnet18").report["int8_mac_share"] == 1
    assert ours[0].argmax() == theirs_here[0].argmax() == expected[0].argmax()
    assert relative_error(ours[0], expected[0]) <= relative_error(theirs[0], expected[0])
    assert relative_error(ours, expected) <= relative_error(theirs, expected)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["mobilenetv2", "mobilenetv3"])
def test_mobilenets_keep_their_answers(name, target):
    calibration = calibrated(name)
    samples = unseen(4)
    expected = peer_outputs(exported(name), samples)
    actual = our_outputs(calibration.model, samples, target)
    assert calibration.report["int8_mac_share"] > 0.85
    assert actual[0].argmax() == expected[0].argmax()
    assert cosine(actual, expected) > 0.98


@pytest.mark.parametrize("target", TARGETS)
def test_yolov8_keeps_its_scores(target):
    calibration = calibrated("yolov8")
    samples = unseen(2, 320, (0,), (1,))
    expected = peer_outputs(exported("yolov8"), samples)
    actual = our_outputs(calibration.model, samples, target)
    assert calibration.report["int8_mac_share"] > 0.99
    last = calibration.report["float_tensors"][-1]
    assert last["name"] == "output" and "mixes ranges" in last["reason"]
    # One scale for the whole output would have steps of 1.3, and round every score to 0 or 1.3.
    assert abs(actual - expected)[:, :, 4:].max() < 0.1
    assert relative_error(actual[:, :, :4], expected[:, :, :4]) < 0.01


def test_minilm_has_int8_projections_and_keeps_its_embedding():
    model = npuforge.load(
        exported("minilm"), input_shapes={"batch_size": 1, "sequence_length": 128}
    )
    calibration = npuforge.calibrate(model, samples_path("minilm"))
    samples = [[np.load(path) for path in input_paths("minilm")]]
    assert calibration.report["int8_mac_share"] > 0.25
    assert cosine(our_outputs(calibration.model, samples), peer_outputs(model.path, samples)) > 0.98


@pytest.mark.parametrize("target", TARGETS)
def test_a_tflite_classifier_and_its_tosa_form(models, command, target):
    path = models / "pretrainedResnet.tflite"
    command.text("convert", path, "-o", "resnet.tosa")

    def arrays(parts):
        return [
            [np.asarray(part.convert("RGB").resize((32, 32)), np.float32)[None]] for part in parts
        ]

    samples = arrays(pictures.unseen_crops(12))
    expected = np.array([reference_output(path.read_bytes(), *sample) for sample in samples])
    for source in path, command.folder / "resnet.tosa":
        calibration = npuforge.calibrate(source, arrays(pictures.crops(32)))
        assert calibration.report["int8_mac_share"] > 0.99
        assert cosine(our_outputs(calibration.model, samples, target), expected) > 0.99
