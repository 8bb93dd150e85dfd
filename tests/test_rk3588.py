"""Quantised models that we compile for the RK3588 keep their meaning on its simulator."""

import numpy as np
import pytest
from PIL import Image

from tests.best_boxes import assert_same_ssd_box, best_yolo_boxes
from tests.litert import reference_output
from tests.program import DIGITS, SEVEN, assert_identical
from tests.random_graphs import SEEDS
from tests.random_layers import KINDS, Layer
from tools.tflite_builder import ModelBuilder

TARGET = ("--target", "rk3588")
V2 = "mobilenet_v2_1.0_224_quant"
PER_CHANNEL_V2 = "tf2_mobilenet_v2_1.0_224_ptq"
SSD = "ssd_mobileNetv2_224_0_5_int8"
YOLO = "yolo-fastest-1.1-int8"
MOVENET = "movenet_single_pose_lightning_ptq"
DEEPLAB = "deeplabv3_mnv2_dm05_pascal_quant"
LAYERS = ("convolution", "depthwise_convolution", "fully_connected", "add", "average_pool", "mean")
CASES = {
    V2: "cat",
    PER_CHANNEL_V2: "cat",
    SSD: "grace_hopper",
    YOLO: "cat",
    MOVENET: "squat",
    DEEPLAB: "bird_segmentation",
    "person_detect": "person",
    "kws_ref_model": "random",
    "micro_speech_quantized": "random",
    "ad01_int8": "random",
}


@pytest.fixture
def run(npuforge, models):
    """Returns our outputs and those recorded from LiteRT."""

    def outputs(model, case=None, *options):
        stem = f"{model}.{case or CASES[model]}"
        ours = npuforge.outputs(
            models / f"{model}.tflite", models / f"cases/{stem}.in0.npy", *TARGET, *options
        )
        return ours, [np.load(path) for path in sorted(models.glob(f"cases/{stem}.out*.npy"))]

    return outputs


@pytest.mark.parametrize("model", CASES)
def test_the_npu_takes_the_work_and_each_layer_is_within_a_step(npuforge, models, model):
    path = models / f"{model}.tflite"
    sample = models / f"cases/{model}.{CASES[model]}.in0.npy"
    report = npuforge.json("compare", path, sample, *TARGET, "--reference", "cpu", "--strict")
    assert report["npu_mac_share"] >= 0.99
    assert max(layer["local_max_error"] for layer in report["layers"]) <= 1
    assert not report["whole_run_differs"]
    # Each of MoveNet's three bilinear resizes is the host's, and the layers behind it need it.
    submits = npuforge.text("disasm", path, *TARGET).count(", on the NPU, for ")
    assert submits == (4 if model == MOVENET else 1)


@pytest.mark.parametrize("case", ["cat", "grace_hopper"])
@pytest.mark.parametrize("model", [V2, PER_CHANNEL_V2])
def test_mobilenet_keeps_its_top_class(run, model, case):
    (ours,), (golden,) = run(model, case)
    assert ours.argmax() == golden.argmax()


def test_the_ssd_keeps_its_best_box(run):
    assert_same_ssd_box(*run(SSD))


def test_yolo_keeps_its_best_box(run, npuforge, models):
    ports = npuforge.json("inspect", models / f"{YOLO}.tflite")["outputs"]
    ours, golden = run(YOLO)
    assert best_yolo_boxes(ours, ports) == best_yolo_boxes(golden, ports)


def test_movenet_finds_upstreams_keypoints(run, models):
    (ours,), _ = run(MOVENET)
    upstream = np.loadtxt(models / f"images/{MOVENET}_reference.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(ours[0, 0, :, :2], upstream[:, [5, 4]], atol=0.05)


def test_deeplab_finds_upstreams_mask(run, models):
    (ours,), _ = run(DEEPLAB)
    truth = np.array(Image.open(models / "images/bird_segmentation_mask.bmp"))
    assert np.mean(ours[0] == np.where(truth == 255, 0, truth)) >= 0.95


@pytest.mark.parametrize("cores", [2, 3])
def test_cores_share_the_tasks_and_change_no_byte(npuforge, cores):
    npuforge.text("compile", DIGITS, *TARGET, "--cores", cores, "-o", "digits.npuf")
    assert f"list {cores - 1}," in npuforge.text("disasm", "digits.npuf")
    assert_identical(npuforge.output("digits.npuf", SEVEN), npuforge.output(DIGITS, SEVEN, *TARGET))


def test_cores_are_refused_where_they_mean_nothing(npuforge):
    assert "only the target rk3588" in npuforge.refusal("compile", DIGITS, "--cores", 2)
    npuforge.text("compile", DIGITS, *TARGET, "-o", "digits.npuf")
    assert "compile its model again" in npuforge.refusal("run", "digits.npuf", SEVEN, "--cores", 2)


def test_a_compiled_program_is_reproducible_and_can_be_looked_into(npuforge):
    for name in ("first", "second"):
        npuforge.text("compile", DIGITS, *TARGET, "-o", f"{name}.npuf", "--dump", name)
    first, second = (
        (npuforge.folder / f"{name}.npuf").read_bytes() for name in ("first", "second")
    )
    assert first == second
    assert any("commands" in path.name for path in (npuforge.folder / "first").iterdir())
    assert "rk3588" in npuforge.text("inspect", "first.npuf")
    assert "CNA.kernel_shape" in npuforge.text("disasm", "first.npuf")
    assert npuforge.json("bench", "first.npuf", "--runs", 1)["median_ms"] > 0


def test_a_tosa_file_reaches_the_npu(npuforge, models):
    npuforge.text("convert", models / f"{PER_CHANNEL_V2}.tflite", "-o", "model.tosa")
    stem = models / f"cases/{PER_CHANNEL_V2}.cat"
    sample = npuforge.write("cat.npy", np.load(f"{stem}.in0.npy").view(np.int8))
    assert npuforge.json("compile", "model.tosa", *TARGET)["npu_mac_share"] >= 0.99
    ours = npuforge.output("model.tosa", sample, *TARGET).view(np.uint8)
    assert ours.argmax() == np.load(f"{stem}.out0.npy").argmax()


@pytest.mark.parametrize(("make", "dtype"), [kind for kind in KINDS if kind[0].__name__ in LAYERS])
def test_random_layers_are_within_a_step_of_litert(npuforge, make, dtype):
    for seed in range(SEEDS // 8):
        layer = make(Layer(seed, dtype))
        arrays = list(layer.inputs.values())
        model = npuforge.write("layer.tflite", layer.model)
        inputs = [npuforge.write(f"in{i}.npy", array) for i, array in enumerate(arrays)]
        ours = npuforge.output(model, *inputs, *TARGET, "--cores", 1 + seed % 3)
        expected = reference_output(layer.model, *arrays)
        np.testing.assert_allclose(ours.astype(int), expected, atol=1, err_msg=f"seed {seed}")


@pytest.mark.parametrize("scale", [None, [0.5, 0.25]])
def test_bytes_without_one_scale_are_moved_unchanged(npuforge, scale):
    values = np.random.default_rng(0).integers(0, 256, [1, 2, 3, 16], np.uint8)
    model = ModelBuilder()
    source = model.tensor("x", values.shape, np.uint8, scale=scale, axis=1)
    result = model.tensor("y", [1, 2, 6, 16], np.uint8)
    model.operator("CONCATENATION", [source, source], [result], "ConcatenationOptions", axis=2)
    path = npuforge.write("bytes.tflite", model.finish([source], [result]))
    assert npuforge.json("compile", path, *TARGET)["npu_mac_share"] == 1
    joined = npuforge.output(path, npuforge.write("x.npy", values), *TARGET)
    assert_identical(joined, np.concatenate([values, values], 2))
