"""libteflon.so under LiteRT. Expected values are those of LiteRT's reference kernels."""

import ctypes as c
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType, load_delegate

from tests import random_graphs
from tests.best_boxes import assert_same_ssd_box
from tests.program import DIGITS, ROOT, assert_identical, assert_matches
from tests.random_layers import KINDS, Layer
from tests.teflon import (
    BYTES,
    CHANNELS,
    Chain,
    infer,
    left_to_tflite,
    noise,
    one_convolution,
    open_model,
    two_partitions,
)
from tools.tflite_builder import ModelBuilder

SEEDS = int(os.environ.get("NPUFORGE_SEEDS", "20"))
CLASSIFIER = "mobilenet_v2_1.0_224_quant.cat"
DEEPLAB = "deeplabv3_mnv2_dm05_pascal_quant.bird_segmentation"
SSD = "ssd_mobileNetv2_224_0_5_int8.grace_hopper"
WEIGHTED = {"CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED"}
IMAGE = noise(1, 8, 8, CHANNELS)


@pytest.fixture
def library(npuforge, monkeypatch):
    for variable in ("NPUFORGE_TARGET", "NPUFORGE_DEVICE", "TEFLON_DEBUG"):
        monkeypatch.delenv(variable, raising=False)
    return str(npuforge.path.parent.parent / "compat/libteflon.so")


@pytest.fixture
def cpu(library):
    return load_delegate(library, {"target": "cpu"})


@pytest.fixture
def a311d(library):
    return load_delegate(library, {"target": "a311d", "device": "sim"})


@pytest.fixture
def rk3588(library):
    return load_delegate(library, {"target": "rk3588", "device": "sim"})


@pytest.fixture
def talkative(library):
    return load_delegate(library, {"target": "cpu", "verbose": True})


@pytest.fixture
def without_a_board(npuforge):
    if npuforge.json("bench", DIGITS, "--target", "a311d", "--runs", 1)["device"] == "board":
        pytest.skip("this machine has the NPU")


@pytest.fixture
def run_case(models):
    """Returns the outputs, the golden ones, and the operators left to TFLite."""

    def run(case, delegate, **arguments):
        model = models / f"{case.rpartition('.')[0]}.tflite"
        interpreter = open_model(model, delegate, **arguments)
        outputs = infer(interpreter, np.load(models / f"cases/{case}.in0.npy"))
        goldens = [
            np.load(models / f"cases/{case}.out{index}.npy").astype(output.dtype)
            for index, output in enumerate(outputs)
        ]
        return outputs, goldens, left_to_tflite(interpreter)

    return run


def assert_all_identical(actual, expected, context=""):
    for ours, theirs in zip(actual, expected, strict=True):
        assert_identical(ours, theirs, context)


def assert_as_litert(interpreter, model, *inputs):
    assert_all_identical(infer(interpreter, *inputs), infer(open_model(model), *inputs))


def assert_within_a_step(interpreter, model, *inputs, context="", steps=1):
    """An NPU rounds once where the reference kernels round twice."""
    (actual,), (expected,) = infer(interpreter, *inputs), infer(open_model(model), *inputs)
    assert actual.shape == expected.shape, context
    assert np.abs(actual.astype(int) - expected).max() <= steps, context


def logged(capfd):
    lines = capfd.readouterr().err.splitlines()
    return [line.removeprefix("npuforge: ") for line in lines if line.startswith("npuforge: ")]


def test_it_exports_only_its_c_interface(library):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    names = [line.split()[-1] for line in listing.splitlines()]
    assert names == ["tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"]


# Published models


@pytest.mark.parametrize(
    "case",
    [
        CLASSIFIER,
        DEEPLAB,
        SSD,
        "tf2_mobilenet_v2_1.0_224_ptq.cat",
        "yolo-fastest-1.1-int8.cat",
        "movenet_single_pose_lightning_ptq.squat",
        "resnet8_int16x8.cat",
    ],
)
def test_cpu_takes_the_whole_model_and_is_exact(run_case, cpu, case):
    outputs, goldens, left = run_case(case, cpu, num_threads=2)
    assert left == []
    assert_all_identical(outputs, goldens)


def test_the_npu_finds_the_cat(run_case, a311d, capfd):
    (scores,), (golden,), left = run_case(CLASSIFIER, a311d)
    assert left == ["SOFTMAX"]
    assert scores.argmax() == golden.argmax()
    assert scores.max() / 256 > 0.7  # what the model's publisher asks of it
    assert logged(capfd) == []


@pytest.mark.parametrize("chip", ["imx8mp", "stm32mp25"])
def test_the_other_chips_find_the_cat(run_case, library, chip):
    delegate = load_delegate(library, {"target": chip, "device": "sim"})
    (scores,), (golden,), left = run_case(CLASSIFIER, delegate)
    assert not WEIGHTED & set(left)
    assert scores.argmax() == golden.argmax()


def test_the_npu_finds_the_bird(run_case, a311d):
    (classes,), (golden,), left = run_case(DEEPLAB, a311d)
    assert not WEIGHTED.intersection(left)
    bird = 3
    assert np.sum((classes == bird) & (golden == bird)) > 0.9 * np.sum(
        (classes == bird) | (golden == bird)
    )


def test_the_npu_takes_a_per_channel_detector(run_case, a311d, capfd):
    outputs, goldens, left = run_case(SSD, a311d)
    assert not WEIGHTED.intersection(left)
    assert_same_ssd_box(outputs, goldens)
    assert logged(capfd) == []


def test_the_npu_leaves_a_float_model_to_tflite_and_says_so(run_case, a311d, capfd):
    *_, left = run_case("pretrainedResnet.cat", a311d)
    assert len(left) == 16
    assert logged(capfd) == [
        "a311d (simulator) takes 0 of 16 operators; TEFLON_DEBUG=verbose tells why"
    ]


def test_it_warns_when_the_npu_takes_only_some_layers(a311d, capfd):
    chain = Chain()
    taken = chain.convolution("taken", chain.source)
    clamped = chain.convolution("clamped", taken, fusedActivationFunction="RELU_N1_TO_1")
    interpreter = open_model(chain.finish([chain.source], [clamped]), a311d)
    assert left_to_tflite(interpreter) == ["CONV_2D"]
    (line,) = logged(capfd)
    assert line.endswith("1 of 2 operators; TEFLON_DEBUG=verbose tells why")


@pytest.mark.parametrize(
    "case", [CLASSIFIER, "tf2_mobilenet_v2_1.0_224_ptq.cat", "pretrainedResnet.cat"]
)
def test_the_rk3588_takes_per_tensor_per_channel_and_float_layers(run_case, rk3588, case):
    (scores,), (golden,), left = run_case(case, rk3588)
    assert not WEIGHTED.intersection(left)
    assert scores.argmax() == golden.argmax()


@pytest.mark.parametrize("case", ["pretrainedResnet.cat", "selfie_segmentation.grace_hopper"])
def test_cpu_takes_float_models_but_for_the_widening_of_their_weights(run_case, cpu, case):
    (output,), (golden,), left = run_case(case, cpu)
    assert set(left) <= {"DEQUANTIZE"}
    assert_matches(output, golden, 1e-3)


# Single operators


@pytest.mark.parametrize(("make", "dtype"), KINDS)
def test_cpu_takes_random_layers_and_is_exact(cpu, make, dtype):
    for seed in range(SEEDS):
        layer = make(Layer(seed, dtype))
        interpreter, inputs = open_model(layer.model, cpu), layer.inputs.values()
        assert left_to_tflite(interpreter) == [], f"seed {seed}"
        expected = infer(open_model(layer.model), *inputs)
        assert_all_identical(infer(interpreter, *inputs), expected, f"seed {seed}")


@pytest.mark.parametrize("kind", random_graphs.KINDS)
def test_cpu_takes_every_operator_that_the_importer_does(cpu, kind):
    for seed in range(SEEDS // 2):
        graph = random_graphs.KINDS[kind](seed)
        interpreter, inputs = open_model(graph.model, cpu), graph.inputs.values()
        # A chain has layers that nobody reads, which look as if they were left.
        if graph.inputs and not kind.startswith("what the compiler joins"):
            allowed = {"DEQUANTIZE"} if kind.endswith("float32") else set()
            assert set(left_to_tflite(interpreter)) <= allowed, f"seed {seed}"
        expected = infer(open_model(graph.model), *inputs)
        for actual, wanted in zip(infer(interpreter, *inputs), expected, strict=True):
            assert_matches(actual, wanted, 1e-5, f"seed {seed}")


def test_the_npu_takes_what_the_compiler_places_on_it(npuforge, a311d):
    kinds = ("convolution", "depthwise_convolution", "fully_connected", "add", "pad", "softmax")
    placements = []
    for make, dtype in (kind for kind in KINDS if kind[0].__name__ in kinds):
        for seed in range(8):
            layer, context = make(Layer(seed, dtype)), f"{make.__name__}, {dtype}, seed {seed}"
            path = npuforge.write("layer.tflite", layer.model)
            (operator,) = npuforge.json("compile", path, "--target", "a311d")["operators"]
            interpreter = open_model(layer.model, a311d)
            placements.append("cpu" if left_to_tflite(interpreter) else "npu")
            assert placements[-1] == operator["placement"], context
            steps = 2 if dtype == "int8" and operator["multiply_adds"] else 1  # per-channel weights
            inputs = layer.inputs.values()
            assert_within_a_step(interpreter, layer.model, *inputs, context=context, steps=steps)
    assert min(placements.count("npu"), placements.count("cpu")) >= 10


def test_xnnpack_takes_what_is_left(cpu):
    chain = Chain()
    curved = chain.tensor("curved", [1, 8, 8, CHANNELS], np.float32)
    real = chain.tensor("real", [1, 8, 8, CHANNELS], np.float32)
    chain.operator("DEQUANTIZE", [chain.convolution("layer", chain.source)], [real])
    chain.operator("ELU", [real], [curved])
    model = chain.finish([chain.source], [curved])
    interpreter = open_model(model, cpu, kernels=OpResolverType.AUTO)
    assert left_to_tflite(interpreter) == []
    assert_matches(infer(interpreter, IMAGE)[0], infer(open_model(model), IMAGE)[0], 1e-5)


def test_an_operator_on_constants_stays_with_tflite(cpu):
    builder = ModelBuilder()
    result = builder.tensor("real", [4], np.float32)
    builder.operator("DEQUANTIZE", [builder.constant("stored", noise(4), scale=0.5)], [result])
    assert left_to_tflite(open_model(builder.finish([], [result]), cpu)) == ["DEQUANTIZE"]


@pytest.mark.parametrize("delegate", ["cpu", "a311d"])
def test_results_that_nobody_reads_do_no_harm(request, delegate):
    chain = Chain()
    chain.convolution("unread", chain.source)
    result = chain.convolution("result", chain.source)
    chain.convolution("unread_partition", chain.flip("flipped", result))
    model = chain.finish([chain.source], [result])
    assert_within_a_step(open_model(model, request.getfixturevalue(delegate)), model, IMAGE)


# Shapes that change


@pytest.mark.parametrize("kernels", [OpResolverType.BUILTIN_REF, OpResolverType.AUTO])
def test_inputs_can_be_resized(cpu, kernels):
    model = two_partitions()
    interpreter = open_model(model, cpu, kernels=kernels)
    # An odd size moves the padding of a strided window.
    for size in [(1, 8, 8), (1, 21, 13), (3, 4, 6), (1, 8, 8)]:
        assert_as_litert(interpreter, model, noise(*size, CHANNELS))
        assert left_to_tflite(interpreter) == ["REVERSE_V2"]


def test_a_resized_input_stays_on_the_npu_or_says_that_it_cannot(a311d, capfd):
    model = one_convolution()
    interpreter = open_model(model, a311d)
    assert_within_a_step(interpreter, model, noise(1, 21, 13, CHANNELS))
    assert (left_to_tflite(interpreter), logged(capfd)) == ([], [])
    assert_as_litert(interpreter, model, noise(2, 8, 8, CHANNELS))
    (line,) = logged(capfd)
    assert "a311d (simulator) leaves 1 of its layers to the CPU" in line


def test_an_impossible_size_names_the_layer_and_can_be_taken_back(cpu):
    model = two_partitions()
    interpreter = open_model(model, cpu)
    with pytest.raises(RuntimeError, match=r"npuforge: operator 0 \(CONV_2D 'first'\): .*1,8,8,5"):
        infer(interpreter, noise(1, 8, 8, CHANNELS + 1))
    assert_as_litert(interpreter, model, IMAGE)


def test_shapes_may_depend_on_data(talkative, capfd):
    chain = Chain()
    size = chain.tensor("size", [4], np.int32)
    corner = chain.constant("corner", np.zeros(4, np.int32))
    cut = chain.layer("cut", "SLICE", [chain.convolution("before", chain.source), corner, size])
    model = chain.finish([chain.source, size], [chain.convolution("after", cut)])
    interpreter = open_model(model, talkative)
    assert left_to_tflite(interpreter) == ["SLICE"]
    for rows in (5, 5, 2):
        assert_as_litert(interpreter, model, IMAGE, np.int32([1, rows, 7, CHANNELS]))
    assert [line for line in logged(capfd) if line.startswith("compiled")] == [
        "compiled the partition at operator 0 for uint8[1,8,8,4] (operators: 1; threads: 1)",
        "compiled the partition at operator 2 for uint8[1,5,7,4] (operators: 1; threads: 1)",
        "compiled the partition at operator 2 for uint8[1,2,7,4] (operators: 1; threads: 1)",
    ]

    with pytest.raises(RuntimeError, match=r"'cut': the shape \[1,0,7,4\] has an empty"):
        infer(interpreter, IMAGE, np.int32([1, 0, 7, CHANNELS]))
    assert_as_litert(interpreter, model, IMAGE, np.int32([1, 3, 3, CHANNELS]))


def test_a_reshape_follows_the_batch(cpu):
    chain = Chain()
    rows = chain.tensor("rows", [64, CHANNELS], **BYTES)
    shape = chain.constant("shape", np.int32([-1, CHANNELS]))
    chain.operator("RESHAPE", [chain.source, shape], [rows])
    model = chain.finish([chain.source], [rows])
    interpreter = open_model(model, cpu)
    assert left_to_tflite(interpreter) == []
    assert_as_litert(interpreter, model, noise(3, 8, 8, CHANNELS))


def test_a_shape_that_an_earlier_partition_computes_follows_the_input(cpu):
    chain = Chain()
    shape, flat = chain.tensor("shape", [4], np.int32), chain.tensor("flat", [256], **BYTES)
    chain.operator("SHAPE", [chain.source], [shape], "ShapeOptions", outType=2)
    flipped = chain.flip("flipped", chain.convolution("before", chain.source))
    chain.operator("RESHAPE", [flipped, chain.constant("all", np.int32([-1]))], [flat])
    backward = chain.tensor("backward", [256], **BYTES)
    chain.operator("REVERSE_V2", [flat, chain.constant("axis", np.int32([0]))], [backward])
    model = chain.finish([chain.source], [chain.layer("image", "RESHAPE", [backward, shape])])
    interpreter = open_model(model, cpu)
    assert left_to_tflite(interpreter) == ["REVERSE_V2", "REVERSE_V2"]
    # The last partition's one activation keeps its shape.
    for size in [(1, 8, 8), (1, 4, 16)]:
        assert_as_litert(interpreter, model, noise(*size, CHANNELS))


def test_what_follows_a_search_may_be_empty(cpu):
    builder = ModelBuilder()
    source, flags = builder.tensor("x", [3], np.float32), builder.tensor("flags", [3], bool)
    places, found = builder.tensor("at", [1, 1], np.int64), builder.tensor("y", [1], np.float32)
    builder.operator("GREATER", [source, builder.constant("zero", np.float32([0]))], [flags])
    builder.operator("WHERE", [flags], [places])
    builder.operator("GATHER_ND", [source, places], [found])
    model = builder.finish([source], [found])
    interpreter = open_model(model, cpu)
    assert left_to_tflite(interpreter) == ["WHERE", "GATHER_ND"]
    for values in ([1, -2, 3], [-1, -2, -3]):
        assert_as_litert(interpreter, model, np.float32(values))


def test_a_transposed_convolution_whose_shape_is_an_input_stays_with_tflite(cpu):
    chain = Chain()
    shape = chain.tensor("shape", [4], np.int32)
    weights = chain.constant("w", noise(CHANNELS, 2, 2, CHANNELS), scale=0.001, zero_point=128)
    sliding = {"padding": "SAME", "strideH": 2, "strideW": 2}
    result = chain.layer(
        "up", "TRANSPOSE_CONV", [shape, weights, chain.source], "TransposeConvOptions", **sliding
    )
    model = chain.finish([chain.source, shape], [result])
    assert_as_litert(open_model(model, cpu), model, IMAGE, np.int32([1, 15, 16, CHANNELS]))


# Lifetimes


@pytest.mark.parametrize("delegate", ["cpu", "a311d"])
def test_interpreters_on_several_threads_share_one_delegate(request, delegate):
    shared, model = request.getfixturevalue(delegate), one_convolution()

    def work(seed):
        interpreter = open_model(model, shared, num_threads=1 + seed % 2)
        assert left_to_tflite(interpreter) == []
        for run in range(10):
            image = noise(1, 40 + seed, 40, CHANNELS, seed=run)
            assert_within_a_step(interpreter, model, image)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


def test_an_interpreter_outlives_its_siblings(cpu):
    model = two_partitions()
    first, second = open_model(one_convolution(), cpu), open_model(model, cpu)
    assert_as_litert(first, one_convolution(), IMAGE)
    del first
    assert_as_litert(second, model, IMAGE)
    del second
    assert_as_litert(open_model(model, cpu), model, IMAGE)


OPEN_AND_RUN = """
import _ctypes, sys
from ai_edge_litert.interpreter import load_delegate
from tests.teflon import *
delegate = load_delegate(sys.argv[1], {"target": "a311d", "device": "sim"})
interpreter = open_model(two_partitions(), delegate, num_threads=2)
infer(interpreter, noise(1, 8, 8, CHANNELS))
"""


@pytest.mark.parametrize(
    "ending",
    [
        "del interpreter, delegate",
        "delegate.__del__(); del interpreter",
        "handle = delegate._library._handle; delegate.__del__(); _ctypes.dlclose(handle)\n"
        "del interpreter",
        "",
    ],
    ids=["interpreter first", "delegate first", "library first", "at exit"],
)
def test_any_order_of_destruction_works(library, ending):
    process = subprocess.run(
        [sys.executable, "-c", OPEN_AND_RUN + ending, library],
        cwd=ROOT,
        env=os.environ | {"MALLOC_PERTURB_": "165"},  # so that freed memory holds nonsense
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (process.returncode, process.stderr) == (0, "")


# Settings and the log


@pytest.mark.parametrize(
    ("environment", "options", "chosen"),
    [
        ({"NPUFORGE_TARGET": "cpu"}, {}, "cpu"),
        ({"NPUFORGE_TARGET": "reference", "NPUFORGE_DEVICE": "sim"}, {}, "reference"),
        ({"NPUFORGE_TARGET": "a311d", "NPUFORGE_DEVICE": "sim"}, {}, "a311d (simulator)"),
        ({"NPUFORGE_TARGET": "", "NPUFORGE_DEVICE": "sim"}, {}, "a311d (simulator)"),
        ({"NPUFORGE_TARGET": "a311d"}, {"target": "cpu"}, "cpu"),
        ({"NPUFORGE_DEVICE": "board"}, {"device": "sim"}, "a311d (simulator)"),
    ],
)
def test_options_win_over_the_environment(
    library, monkeypatch, capfd, environment, options, chosen
):
    for variable, value in (environment | {"TEFLON_DEBUG": "verbose"}).items():
        monkeypatch.setenv(variable, value)
    open_model(one_convolution(), load_delegate(library, options))
    assert f"{chosen} takes 1 of 1 operators" in logged(capfd)


@pytest.mark.parametrize("options", [{}, {"target": "a311d"}, {"device": "auto"}])
def test_the_simulator_never_hides_a_missing_board(library, without_a_board, options):
    with pytest.raises(ValueError, match=r"no usable a311d board: .*npuforge doctor"):
        load_delegate(library, options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"taget": "cpu"}, "no option 'taget'; the options are target, device and verbose"),
        ({"target": "a311"}, "the option 'target': there is no target 'a311'; choose one of .*cpu"),
        ({"target": "cpu\r"}, r"no target 'cpu\\x0d'"),
        ({"target": "cpu", "device": "usb"}, "'device' is 'usb', but must be sim or board"),
        ({"target": "cpu", "verbose": "loud"}, "'verbose' is 'loud', but must be 1 or 0"),
    ],
)
def test_a_bad_option_is_named(library, options, message):
    with pytest.raises(ValueError, match=message):
        load_delegate(library, options)


@pytest.mark.parametrize("variable", ["NPUFORGE_TARGET", "NPUFORGE_DEVICE"])
def test_without_a_callback_a_bad_variable_is_named_on_stderr(
    library, monkeypatch, capfd, variable
):
    monkeypatch.setenv(variable, "100%s")
    create = c.CDLL(library).tflite_plugin_create_delegate
    create.restype = c.c_void_p
    assert create(None, None, c.c_size_t(0), None) is None
    (line,) = logged(capfd)
    assert line.startswith(variable) and "'100%s'" in line


def test_the_log_gives_each_operator_its_reason(library, capfd):
    chain = Chain()
    layer = chain.convolution("stem", chain.source)
    window = {"padding": "SAME", "strideH": 1, "strideW": 1, "filterHeight": 2, "filterWidth": 2}
    layer = chain.layer("pool", "AVERAGE_POOL_2D", [layer], "Pool2DOptions", **window)
    model = chain.finish([chain.source], [chain.flip("%n\n", layer)])
    open_model(model, load_delegate(library, {"device": "sim", "verbose": 1}), num_threads=2)
    stem, pool, flip, total, compiled = logged(capfd)
    assert stem == "operator 0 (CONV_2D 'stem'): taken"
    assert pool.startswith("operator 1 (AVERAGE_POOL_2D 'pool'): left to TFLite: an average's")
    assert flip == (
        r"operator 2 (REVERSE_V2 '%n\x0a'): left to TFLite: this operator is not supported"
    )
    assert total == "a311d (simulator) takes 1 of 3 operators"
    assert compiled.endswith("threads: 2)")
