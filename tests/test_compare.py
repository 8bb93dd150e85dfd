"""`npuforge compare`, checked against LiteRT's values and NumPy's arithmetic."""

import json
import os
import shutil

import numpy as np
import pytest

from tests import chains
from tests.litert import reference_output
from tests.program import DIGITS, LABELS, SEVEN, cosine
from tests.test_labels import FORMS, NAMES
from tools.tflite_builder import ModelBuilder

NPU = ("--target", "a311d", "--device", "sim")
LAYERS = ["stem", "depthwise", "pointwise", "residual", "downsample", "flatten", "logits", "scores"]


def compare_many(npuforge, *words):
    """The report, and what went to stderr meanwhile."""
    process = npuforge.start("compare", *words, "--json")
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout), process.stderr


@pytest.fixture
def photos(npuforge):
    folder = npuforge.folder / "photos"
    (folder / "more").mkdir(parents=True)
    for name in ("a.png", "c.png", "more/d.png"):
        shutil.copy(SEVEN, folder / name)
    return folder


@pytest.mark.parametrize("target", ["reference", "cpu"])
def test_host_targets_are_exact_in_every_layer(npuforge, target):
    report = npuforge.json("compare", DIGITS, SEVEN, "--target", target, "--tolerance", 0)
    assert (report["device"], report["first_wrong_layer"]) == ("cpu", None)
    assert [
        tuple(layer[key] for key in ("name", "placement", "local_max_error", "max_error", "cosine"))
        for layer in report["layers"]
    ] == [(name, "cpu", 0, 0, 1) for name in LAYERS]


def test_layers_are_described_as_compile_describes_them(npuforge):
    layers = npuforge.json("compare", DIGITS, SEVEN, *NPU)["layers"]
    operators = npuforge.json("compile", DIGITS, *NPU)["operators"]
    assert [{key: layer[key] for key in operators[0]} for layer in layers] == operators
    assert layers[LAYERS.index("residual")]["sources"] == [0, 2]


@pytest.mark.parametrize("reference", ["reference", "cpu"])
def test_errors_are_those_of_models_cut_by_hand(npuforge, reference):
    """A prefix of the model gives the accumulated error, and a layer alone its own."""
    weights = np.random.default_rng(2).integers(-127, 128, (5, 16, 1, 1, 16))
    scales = [0.05, 0.06, 0.04, 0.03, 0.02, 0.01]

    def cut(first, last):
        chain = chains.Chain()
        tensor = chain.input(scale=scales[first])
        for index in range(first, last + 1):
            tensor = chain.convolution(f"conv{index}", tensor, scales[index + 1], weights[index])
        return chain.finish(tensor)

    def on_npu(model, array):
        files = npuforge.write("cut.tflite", model), npuforge.write("cut.npy", array)
        return npuforge.output(*files, *NPU).astype(int)

    source = chains.noise()
    files = npuforge.write("whole.tflite", cut(0, 4)), npuforge.write("noise.npy", source)
    layers = npuforge.json("compare", *files, *NPU, "--reference", reference)["layers"]
    before = source
    for index, layer in enumerate(layers):
        expected = reference_output(cut(0, index), source)
        accumulated, own = on_npu(cut(0, index), source), on_npu(cut(index, index), before)
        assert layer["max_error"] == np.abs(accumulated - expected).max()
        assert layer["mean_error"] == pytest.approx(np.abs(accumulated - expected).mean())
        assert layer["cosine"] == pytest.approx(cosine(accumulated, expected), abs=1e-12)
        assert layer["local_max_error"] == np.abs(own - expected).max()
        assert layer["local_mean_error"] == pytest.approx(np.abs(own - expected).mean())
        before = expected
    assert layers[-1]["mean_error"] > layers[-1]["local_mean_error"], "the case is too easy"


@pytest.fixture
def flawed(npuforge):
    model = npuforge.write("flawed.tflite", chains.with_a_wrong_layer())
    return ["compare", model, npuforge.write("noise.npy", chains.noise()), *NPU]


def test_the_first_wrong_layer_is_named_with_its_cause(npuforge, flawed):
    report = npuforge.json(*flawed)
    assert report["first_wrong_layer"] == 1
    assert [layer["cause"] and layer["cause"]["kind"] for layer in report["layers"]] == [
        None,
        "saturation",
        None,
    ]
    assert report["layers"][2]["max_error"] > 1
    verdict, cause = npuforge.text(*flawed).splitlines()[-2:]
    assert "first wrong layer is 1 (CONV_2D 'culprit')" in verdict
    assert "saturates" in cause


def test_strict_fails_on_a_wrong_layer_but_still_reports(npuforge, flawed):
    process = npuforge.start(*flawed, "--strict", "--html", "out/report.html")
    assert process.returncode == 1
    assert "'culprit'" in process.stderr
    assert "'culprit'" in process.stdout
    assert (npuforge.folder / "out/report.html").is_file()
    npuforge.text(*flawed, "--strict", "--tolerance", 255)


def test_only_the_default_tolerance_allows_more_for_per_channel_weights(npuforge):
    chain = chains.Chain()
    layer = chain.convolution("layer", chain.input(), weight_scale=np.linspace(0.001, 0.002, 16))
    files = npuforge.write("m.tflite", chain.finish(layer)), npuforge.write("x.npy", chains.noise())
    assert npuforge.json("compare", *files, *NPU)["tolerance"] == 2
    assert npuforge.json("compare", *files, *NPU, "--tolerance", 1)["tolerance"] == 1


def test_the_verdict_says_if_the_npu_did_nothing(npuforge):
    chain = chains.Chain()
    layer = chain.convolution("layer", chain.input(), fusedActivationFunction="RELU6")
    model = npuforge.write("model.tflite", chain.finish(layer))
    report = npuforge.json("compare", model, npuforge.write("noise.npy", chains.noise()), *NPU)
    assert "none ran on the NPU" in report["verdict"]


def narrow_weights():
    weights = np.random.default_rng(3).integers(-127, 128, (16, 1, 1, 16))
    weights[8:] = np.sign(weights[8:]) * 2
    return weights


FLAWS = {
    "none": (lambda chain: chain.convolution("layer", chain.input()), []),
    "a range that is too small": (
        lambda chain: chain.convolution("layer", chain.input(), scale=0.01),
        ["saturation"],
    ),
    "scales per channel": (
        lambda chain: chain.convolution(
            "layer", chain.input(), weight_scale=np.repeat([0.003, 0.00003], 8)
        ),
        ["channel_spread", "mixed_ranges"],
    ),
    "one scale for unlike channels": (
        lambda chain: chain.convolution("layer", chain.input(), weights=narrow_weights()),
        ["channel_spread", "mixed_ranges"],
    ),
    "unlike operands": (
        lambda chain: chain.add("layer", chain.input("a", 0.1), chain.input("b", 0.001)),
        ["mixed_ranges"],
    ),
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_warnings_about_the_quantisation(npuforge, flaw):
    build, kinds = FLAWS[flaw]
    chain = chains.Chain()
    model = npuforge.write("model.tflite", chain.finish(build(chain)))
    inputs = [npuforge.write(f"{i}.npy", chains.noise(i)) for i in range(len(chain.inputs))]
    (layer,) = npuforge.json("compare", model, *inputs, *NPU)["layers"]
    assert [warning["kind"] for warning in layer["warnings"]] == kinds
    assert layer["cause"] is None
    assert npuforge.text("compare", model, *inputs).count("warning:") == len(kinds)


def float_layers(*gains):
    """Fully connected layers, each of which multiplies 32 values by its gain."""
    builder = ModelBuilder()
    value = source = builder.tensor("x", [4, 32], np.float32)
    for index, gain in enumerate(gains):
        weights = builder.constant(f"w{index}", np.eye(32, dtype=np.float32) * gain)
        result = builder.tensor(f"layer{index}", [4, 32], np.float32)
        builder.operator("FULLY_CONNECTED", [value, weights], [result], "FullyConnectedOptions")
        value = result
    return builder.finish([source], [value])


@pytest.mark.parametrize(("peak", "overflows"), [(65, False), (66, True), (-66, True)])
def test_values_past_fp16_are_pointed_out(npuforge, peak, overflows):
    model = npuforge.write("model.tflite", float_layers(1000, 0.001))
    values = npuforge.write("x.npy", np.linspace(0, peak, 128, dtype=np.float32).reshape(4, 32))
    report = npuforge.json("compare", model, values, "--target", "rk3588", "--device", "sim")
    warned = [layer for layer in report["layers"] if layer["warnings"]]
    assert not report["whole_run_differs"]
    if not overflows:
        assert (warned, report["first_wrong_layer"]) == ([], None)
        return
    wrong = report["layers"][report["first_wrong_layer"]]
    assert (wrong, wrong["name"], wrong["placement"]) == (warned[0], "layer0", "npu")
    assert wrong["cause"]["kind"] == "fp16_overflow"
    assert "6.6e+04" in wrong["cause"]["explanation"]
    assert "overflows FP16" in npuforge.text("compare", model, values)


def test_the_memory_plan_of_an_rk3588_is_read_from_its_registers(npuforge, models):
    model = models / "mobilenet_v1_0.25_128_quant.tflite"
    cat = models / "cases/mobilenet_v1_0.25_128_quant.cat.in0.npy"
    report = npuforge.json("compare", model, cat, "--target", "rk3588", "--reference", "cpu")
    (arena,) = (arena for arena in report["arenas"] if arena["on_device"])
    for index, layer in enumerate(report["layers"]):
        if layer["multiply_adds"]:
            block = [block for block in arena["blocks"] if block["layer"] == index][-1]
            assert np.prod(layer["output"]["shape"]) <= block["bytes"]
            assert block["offset"] + block["bytes"] <= arena["bytes"]
            assert block["first"] < block["last"]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_folder_gives_agreement_and_the_distribution(npuforge, models, threads):
    model = models / "mobilenet_v1_0.25_128_quant.tflite"
    cat = np.load(models / "cases/mobilenet_v1_0.25_128_quant.cat.in0.npy")
    (npuforge.folder / "set").mkdir()
    expected, actual = [], []
    for index in range(12):
        array = np.roll(cat, 11 * index, axis=1 + index % 2)
        expected.append(reference_output(model.read_bytes(), array)[0].astype(int))
        actual.append(npuforge.output(model, npuforge.write(f"set/{index:02}.npy", array), *NPU)[0])
    errors = np.abs(np.array(expected) - actual)
    classes = np.argmax(expected, 1), np.argmax(actual, 1)

    report, progress = compare_many(npuforge, model, "set", *NPU, "--threads", threads)
    assert report["top1_agreement"] == np.mean(classes[0] == classes[1])
    assert [
        (sample["reference_class"], sample["target_class"], sample["max_error"])
        for sample in report["samples"]
    ] == list(zip(*classes, errors.max(1), strict=True))
    histogram = report["outputs"][0]["histogram"]
    assert list(np.cumsum([bin["count"] for bin in histogram])) == [
        np.sum(errors <= bin["up_to"]) for bin in histogram
    ]
    assert histogram[-2]["up_to"] < errors.max() <= histogram[-1]["up_to"]
    assert progress.splitlines()[-1] == "12/12 inputs"
    assert len(progress.splitlines()) == 10


def test_unreadable_files_in_a_folder_are_named_and_skipped(npuforge, photos):
    (photos / "b.png").write_bytes(SEVEN.read_bytes()[:60])
    (photos / "empty.jpg").touch()
    (photos / "gone.png").symlink_to("nowhere")
    os.mkfifo(photos / "pipe.png")
    (photos / "notes.txt").write_text("taken in May")
    (photos / ".DS_Store").write_bytes(b"\0")
    report, log = compare_many(npuforge, DIGITS, "photos")
    assert [sample["name"] for sample in report["samples"]] == [
        "photos/a.png",
        "photos/c.png",
        "photos/more/d.png",
    ]
    reasons = {entry["name"]: entry["reason"] for entry in report["skipped"]}
    names = ["b.png", "empty.jpg", "gone.png", "notes.txt", "pipe.png"]
    assert list(reasons) == [f"photos/{name}" for name in names]
    assert "truncated" in reasons["photos/b.png"]
    assert all(f"skipped {name}: {reason}\n" in log for name, reason in reasons.items())
    assert "3 inputs (5 skipped)" in npuforge.start("compare", DIGITS, "photos").stdout
    assert npuforge.start("compare", DIGITS, "photos", "--strict").returncode == 1


def test_links_lead_to_each_folder_once_and_never_upwards(npuforge, photos):
    (npuforge.folder / "elsewhere").mkdir()
    npuforge.write("elsewhere/e.png", SEVEN.read_bytes())
    npuforge.write("above.png", SEVEN.read_bytes())
    links = {"far": "../elsewhere", "loop": ".", "same": "more", "up": "..", "far/back": photos}
    for name, target in links.items():
        (photos / name).symlink_to(target)
    report, _ = compare_many(npuforge, DIGITS, "photos")
    names = [sample["name"].removeprefix("photos/") for sample in report["samples"]]
    assert (names, report["skipped"]) == (["a.png", "c.png", "far/e.png", "more/d.png"], [])


def test_folders_of_several_inputs_pair_up_by_name(npuforge):
    chain = chains.Chain()
    model = chain.finish(chain.add("sum", chain.input("left"), chain.input("right")))
    command = [npuforge.write("sum.tflite", model), "left", "right"]
    for folder in command[1:]:
        (npuforge.folder / folder).mkdir()
    npuforge.write("left/x.npy", chains.noise(0))
    npuforge.write("right/x.bin", chains.noise(1).tobytes())
    assert len(compare_many(npuforge, *command)[0]["samples"]) == 1
    npuforge.write("left/y.npy", chains.noise(2))
    assert "right: this folder has no file named 'y'" in npuforge.refusal("compare", *command)
    assert "for each input" in npuforge.refusal("compare", *command[:2])
    assert "both kinds" in npuforge.refusal("compare", *command[:2], "right/x.bin")


@pytest.mark.parametrize("form", FORMS)
def test_labels_as_people_save_them(npuforge, form):
    builder = ModelBuilder()
    scores = builder.tensor("scores", [1, 4], "uint8", scale=1)
    shares = builder.tensor("shares", [1, 4], "uint8", scale=1 / 256)
    builder.operator("SOFTMAX", [scores], [shares], "SoftmaxOptions", beta=1.0)
    report = npuforge.json(
        "compare",
        npuforge.write("four.tflite", builder.finish([scores], [shares])),
        npuforge.write("scores.npy", np.array([[1, 9, 2, 3]], np.uint8)),
        "--labels",
        npuforge.write("labels.txt", FORMS[form].encode()),
    )
    assert (report["labels"], report["samples"][0]["target_class"]) == (NAMES, 1)


REFUSALS = {
    "no input": ([], "for each input"),
    "a missing file": (["nowhere.png"], "nowhere.png"),
    "a damaged file that is named": ([SEVEN, "bad/cut.png", "--threads", 2], "truncated"),
    "an empty folder": (["empty"], "holds no files"),
    "a folder of unreadable files": (["bad"], "bad/cut.png: this image is truncated"),
    "labels that do not fit": ([SEVEN, "--labels", "two.txt"], "two.txt: its 2 labels"),
    "a negative tolerance": ([SEVEN, "--tolerance", -1], "tolerance"),
    "an unknown target": ([SEVEN, "--target", "tpu"], "no target 'tpu'"),
    "a page in place of an input": (["seven.png", "--html", "seven.png"], "overwrite"),
    "a page whose name is forgotten": (["--html", "seven.png", SEVEN], "overwrite"),
}


@pytest.mark.parametrize("kind", REFUSALS)
def test_refusals(npuforge, kind):
    for folder in ("empty", "bad"):
        (npuforge.folder / folder).mkdir()
    npuforge.write("bad/cut.png", SEVEN.read_bytes()[:60])
    npuforge.write("seven.png", SEVEN.read_bytes())
    npuforge.write("two.txt", b"cat\ndog\n")
    words, cause = REFUSALS[kind]
    assert cause in npuforge.refusal("compare", DIGITS, *words)


def test_a_compiled_program_is_refused_with_the_way_out(npuforge):
    npuforge.text("compile", DIGITS, "-o", "digits.npuf")
    assert "give the model" in npuforge.refusal("compare", "digits.npuf", SEVEN, "--labels", LABELS)
