"""Published models give the answers recorded from LiteRT's reference kernels."""

import numpy as np
import pytest

from tests.litert import reference_output
from tests.program import TARGETS, assert_identical, assert_matches, cosine

V1 = "mobilenet_v1_0.25_128_quant"
EXTRACTOR = "mobilenet_v1_1.0_224_quant_embedding_extractor"
V2 = "mobilenet_v2_1.0_224_quant"
INPUTS = {
    V1: ["cat", "grace_hopper"],
    EXTRACTOR: ["grace_hopper"],
    V2: ["cat", "grace_hopper"],
    "tf2_mobilenet_v2_1.0_224_ptq": ["cat", "grace_hopper"],
    "pretrainedResnet_quant": ["cat"],
    "vww_96_int8": ["cat", "grace_hopper"],
    "kws_ref_model": ["random"],
    "ad01_int8": ["random"],
    "person_detect": ["person", "no_person"],
    "micro_speech_quantized": ["random"],
}
ALL_INPUTS = INPUTS | {
    "ssd_mobileNetv2_224_0_5_int8": ["grace_hopper"],
    "yolo-fastest-1.1-int8": ["cat"],
    "movenet_single_pose_lightning_ptq": ["squat"],
    "deeplabv3_mnv2_dm05_pascal_quant": ["bird_segmentation"],
    "face_detection_short_range": ["grace_hopper"],
    "selfie_segmentation": ["grace_hopper"],
    "pretrainedResnet": ["cat"],
    "resnet8_int16x8": ["cat"],
}
INT16_LAYERS = [
    "add0",
    "conv0",
    "conv1",
    "conv15",
    "leaky_relu11",
    "pad0",
    "quantize0",
    "strided_slice0",
    "sub0",
    "transpose_conv1",
]
CASES = [(model, case) for model, cases in ALL_INPUTS.items() for case in cases]


@pytest.fixture
def run_case(npuforge, models):
    """Returns our output and the golden one."""

    def run(model, case, *options):
        stem = f"{models}/cases/{model}.{case}"
        actual = npuforge.output(models / f"{model}.tflite", f"{stem}.in0.npy", *options)
        return actual, np.load(f"{stem}.out0.npy")

    return run


@pytest.mark.parametrize("target", ["reference", "cpu"])
@pytest.mark.parametrize(("model", "case"), CASES)
def test_host_targets_match_at_any_thread_count(npuforge, models, model, case, target):
    stem = f"{model}.{case}"
    words = [models / f"{model}.tflite", models / f"cases/{stem}.in0.npy", "--target", target]
    goldens = map(np.load, sorted(models.glob(f"cases/{stem}.out*.npy")))
    runs = [npuforge.outputs(*words, "--threads", threads) for threads in (1, 2)]
    for golden, alone, shared in zip(goldens, *runs, strict=True):
        assert_identical(shared, alone)
        # DeepLab's classes are stored as bytes.
        assert_matches(alone, golden.astype(np.int64) if alone.dtype == np.int64 else golden, 1e-3)


@pytest.mark.parametrize("target", ["reference", "cpu"])
@pytest.mark.parametrize("layer", INT16_LAYERS)
def test_int16_layers_are_exact(npuforge, models, layer, target):
    def read(path):
        return np.loadtxt(path, path.stem.split("_")[-1], delimiter=",").ravel()

    folder = models / "seanet_int16x8"
    model = folder / f"{layer}.tflite"
    files = sorted(folder.glob(f"{layer}_input*.csv"))
    ports = npuforge.json("inspect", model)["inputs"]
    arrays = [read(file).reshape(port["shape"]) for file, port in zip(files, ports, strict=True)]
    inputs = [npuforge.write(f"in{i}.npy", array) for i, array in enumerate(arrays)]
    actual = npuforge.output(model, *inputs, "--target", target)
    assert_identical(actual, reference_output(model.read_bytes(), *arrays))
    # In one value of one layer, LiteRT itself differs from the published answer.
    differing = np.count_nonzero(actual.ravel() != read(folder / f"{layer}_golden_int16.csv"))
    assert differing == (layer == "leaky_relu11")


@pytest.mark.parametrize("model", [V1, EXTRACTOR, V2, "ad01_int8"])
def test_the_npu_takes_the_work(npuforge, models, model):
    report = npuforge.json("compile", models / f"{model}.tflite", "--target", "a311d")
    assert report["npu_mac_share"] >= 0.99


@pytest.mark.parametrize("model", ALL_INPUTS)
def test_every_fallback_has_a_reason(npuforge, models, model):
    report = npuforge.json("compile", models / f"{model}.tflite", "--target", "a311d")
    assert report["operators"]
    for operator in report["operators"]:
        assert operator["placement"] == ("cpu" if operator["reason"] else "npu"), operator


@pytest.mark.parametrize("case", INPUTS[V2])
def test_v2_keeps_its_top_class_on_the_npu(run_case, case):
    actual, golden = run_case(V2, case, "--target", "a311d")
    assert actual.argmax() == golden.argmax()


@pytest.mark.parametrize("case", INPUTS[V1])
def test_v1_keeps_its_top_class_in_the_top_two_on_the_npu(run_case, case):
    actual, golden = run_case(V1, case, "--target", "a311d")
    assert golden.argmax() in np.argsort(-actual.ravel().astype(int), kind="stable")[:2]


def test_the_extractor_keeps_its_features_on_the_npu(run_case):
    assert cosine(*run_case(EXTRACTOR, "grace_hopper", "--target", "a311d")) >= 0.99


def test_the_autoencoder_keeps_its_output_on_the_npu(run_case):
    actual, golden = run_case("ad01_int8", "random", "--target", "a311d")
    zero_point = 96.0
    assert cosine(actual - zero_point, golden - zero_point) >= 0.99


@pytest.mark.parametrize("target", TARGETS)
def test_the_cat_is_an_egyptian_cat(npuforge, models, target):
    text = npuforge.text(
        *("run", models / f"{V2}.tflite", models / "images/cat.bmp", "--target", target),
        *("--labels", models / "labels/imagenet_labels.txt"),
    )
    best = next(line for line in text.splitlines() if line.split()[0].isdigit())
    assert best.split()[0] == "286"
    assert best.endswith("Egyptian cat")
