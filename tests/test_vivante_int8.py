"""Models with a scale for each channel keep their meaning on the three Vivante chips."""

import numpy as np
import pytest

from tests.best_boxes import assert_same_ssd_box, best_yolo_boxes

CHIPS = ["a311d", "imx8mp", "stm32mp25"]
V2 = "tf2_mobilenet_v2_1.0_224_ptq"
SSD = "ssd_mobileNetv2_224_0_5_int8"
YOLO = "yolo-fastest-1.1-int8"
CLASSIFIERS = {
    V2: "cat",
    "kws_ref_model": "random",
    "pretrainedResnet_quant": "cat",
    "vww_96_int8": "grace_hopper",
}
CASES = {**CLASSIFIERS, SSD: "grace_hopper", YOLO: "cat", "ad01_int8": "random"}


@pytest.fixture(params=CHIPS)
def target(request):
    return ("--target", request.param)


def files(models, model):
    return models / f"{model}.tflite", models / f"cases/{model}.{CASES[model]}.in0.npy"


@pytest.fixture
def run(npuforge, models, target):
    """Returns our outputs and those recorded from LiteRT."""

    def outputs(model):
        goldens = sorted(models.glob(f"cases/{model}.{CASES[model]}.out*.npy"))
        return npuforge.outputs(*files(models, model), *target), [np.load(path) for path in goldens]

    return outputs


@pytest.mark.parametrize("model", CASES)
def test_the_npu_takes_the_work_and_each_layer_is_within_two_steps(npuforge, models, target, model):
    arguments = (*files(models, model), *target, "--reference", "cpu", "--strict")
    report = npuforge.json("compare", *arguments)
    assert report["npu_mac_share"] >= 0.99
    assert max(layer["local_max_error"] for layer in report["layers"]) <= 2
    assert not report["whole_run_differs"]


@pytest.mark.parametrize("model", CLASSIFIERS)
def test_a_classifier_keeps_its_top_class(run, model):
    (ours,), (golden,) = run(model)
    assert ours.argmax() == golden.argmax()


def test_the_ssd_keeps_its_best_box(run):
    assert_same_ssd_box(*run(SSD))


def test_yolo_keeps_its_best_box(run, npuforge, models):
    ports = npuforge.json("inspect", models / f"{YOLO}.tflite")["outputs"]
    ours, golden = run(YOLO)
    # LiteRT's second best is another anchor of the same cell, 0.005 behind. Version 7 ties the two.
    (best,) = best_yolo_boxes(golden, ports)
    assert best in best_yolo_boxes(ours, ports)


def test_compare_allows_two_steps_only_by_default(npuforge, models):
    arguments = (*files(models, "pretrainedResnet_quant"), "--target", "a311d")
    assert "each is within 2 steps" in npuforge.text("compare", *arguments)
    assert "first wrong layer" in npuforge.text("compare", *arguments, "--tolerance", 1.5)


def test_a_tosa_file_reaches_the_npu(npuforge, models, target):
    model, sample = files(models, "pretrainedResnet_quant")
    npuforge.text("convert", model, "-o", "model.tosa")
    report = npuforge.json("compare", "model.tosa", sample, *target, "--strict")
    assert report["npu_mac_share"] >= 0.99
