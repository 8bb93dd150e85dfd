"""Programs written for Rockchip's library, given a .npuf file in place of a .rknn file."""

import ctypes as c

import numpy as np
import onnx
import onnx.parser
import pytest

from tests import rknnrt as rk
from tests import small_models
from tests.program import DIGITS, assert_identical

MEAN, STD = np.float32([120, 110, 100]), np.float32([60, 50, 40])
NORMALIZE = ("--mean", "120,110,100", "--std", "60,50,40")
PIXELS = np.random.default_rng(0).integers(0, 256, [1, 6, 10, 3], np.uint8)
NONE, AFFINE = 0, 2


@pytest.fixture
def blank(npuforge, monkeypatch):
    monkeypatch.setenv("NPUFORGE_DEVICE", "sim")
    return rk.Context(c.CDLL(npuforge.path.parent.parent / "compat/librknnrt.so"))


@pytest.fixture
def compiled(npuforge):
    def compile_model(model, *words, target="rk3588"):
        if isinstance(model, str):
            header = '<ir_version: 9, opset_import: ["" : 17]>'
            model = onnx.parser.parse_model(header + model).SerializeToString()
        if isinstance(model, bytes):
            model = npuforge.write("model", model)
        npuforge.text("compile", model, "--target", target, "-o", "model.npuf", *words)
        return npuforge.folder / "model.npuf"

    return compile_model


@pytest.fixture
def load(blank, compiled):
    def load_model(*arguments, **options):
        assert blank.init(compiled(*arguments, **options).read_bytes()) == 0
        return blank

    yield load_model
    assert blank.call("destroy") == 0


def form(attr):
    return attr.dims[: attr.n_dims], attr.fmt, attr.type, attr.qnt_type


@pytest.mark.parametrize("cores", [1, 3])
def test_mobilenet_sees_the_cat_on_any_cores(npuforge, load, models, cores):
    context = load(models / "mobilenet_v2_1.0_224_quant.tflite", "--cores", cores)
    case = models / "cases/mobilenet_v2_1.0_224_quant.cat"
    cat = np.load(f"{case}.in0.npy")
    assert form(context.attr(rk.INPUT_ATTR)) == ([1, 224, 224, 3], rk.NHWC, rk.UINT8, AFFINE)
    scores = context.infer(cat)
    assert scores.argmax() == np.load(f"{case}.out0.npy").argmax()
    assert_identical(scores, npuforge.output("model.npuf", f"{case}.in0.npy"))
    attr = context.attr(rk.OUTPUT_ATTR)
    real = (np.float32(scores) - attr.zp) * attr.scale
    np.testing.assert_allclose(context.output(want_float=True), real)
    weights, arena = context.query(rk.MEM_SIZE, (rk.u32 * 16)())[:2]
    assert weights > 3_400_000 > arena > 0

    for mask in (1, 4, 3, 7):
        other = context.duplicate()
        assert other.call("set_core_mask", mask) == 0
        assert_identical(other.infer(cat), scores)
        assert other.call("destroy") == 0


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_pixels_span_a_quantised_input_without_a_mean(load, dtype):
    context = load(small_models.identity(PIXELS.shape, dtype, scale=0.5, zero_point=3))
    stored = (PIXELS + np.int16(np.iinfo(dtype).min)).astype(dtype)
    assert_identical(context.infer(PIXELS), stored)
    assert_identical(context.infer(stored), stored)
    assert_identical(context.infer((np.float32(stored) - 3) / 2), stored)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_pixels_are_normalised_unless_they_pass_through(load, dtype):
    zero_point = np.iinfo(dtype).min + 130
    model = small_models.identity(PIXELS.shape, dtype, scale=0.037, zero_point=zero_point)
    context = load(model, *NORMALIZE)
    stored = (np.rint((PIXELS - MEAN) / STD / 0.037) + zero_point).astype(dtype)
    assert_identical(context.infer(PIXELS), stored)
    assert_identical(context.infer(np.float32(PIXELS).transpose(0, 3, 1, 2), fmt=rk.NCHW), stored)
    assert_identical(context.infer(stored[:, ::-1], pass_through=1), stored[:, ::-1])

    source, result = context.attr(rk.NATIVE_INPUT), context.attr(rk.NATIVE_OUTPUT)
    assert form(result)[:2] == ([1, 6, 10, 3], rk.NHWC)
    source.type, source.w_stride, result.fmt = rk.UINT8, 16, rk.NCHW
    rk.view(context.bind(source, 6 * 16 * 3), np.uint8).reshape(6, 16, 3)[:, :10] = PIXELS[0]
    planes = rk.view(context.bind(result), dtype)
    assert context.call("run", None) == 0
    assert_identical(planes, stored.transpose(0, 3, 1, 2).ravel())


def test_an_onnx_model_takes_nhwc_and_gives_nchw(load):
    context = load("g (float[1,3,6,10] x) => (float[1,3,6,10] y) { y = Neg(x) }", *NORMALIZE)
    assert form(context.attr(rk.INPUT_ATTR)) == ([1, 6, 10, 3], rk.NHWC, rk.FLOAT32, NONE)
    assert form(context.attr(rk.OUTPUT_ATTR)) == ([1, 3, 6, 10], rk.NCHW, rk.FLOAT32, NONE)
    real = (PIXELS - MEAN) / STD
    expected = -real.transpose(0, 3, 1, 2)
    fp16 = {"rtol": 2**-10}
    np.testing.assert_allclose(context.infer(PIXELS), expected, **fp16)
    np.testing.assert_allclose(context.infer(-real, pass_through=1), -expected, **fp16)
    planes = PIXELS.transpose(0, 3, 1, 2)
    np.testing.assert_allclose(context.infer(planes, fmt=rk.NCHW), expected, **fp16)
    pixels = rk.view(context.bind(context.attr(rk.NHWC_OUTPUT)), np.float32)
    assert context.call("run", None) == 0
    np.testing.assert_allclose(pixels, -real.ravel(), **fp16)


def test_token_ids_are_neither_normalised_nor_rounded(load):
    context = load(
        """g (float[1,3,6,10] x, int64[1,3] ids) => (float[1,3,6,10] y, int64[1,3] twice) {
             y = Neg(x) twice = Add(ids, ids) }""",
        *NORMALIZE,
    )
    assert form(context.attr(rk.INPUT_ATTR, 1)) == ([1, 3], rk.UNDEFINED, rk.INT64, NONE)
    for dtype in (np.int32, np.int64):
        ids = np.array([[0, -5, 2**24 + 1]], dtype)
        assert context.set_input(ids, index=1, fmt=rk.UNDEFINED) == 0
        context.infer(PIXELS)
        assert_identical(context.output(1), 2 * np.int64(ids))


@pytest.mark.parametrize("target", ["rk3588", "cpu"])
def test_a_tosa_model_runs(npuforge, load, models, target):
    npuforge.text("convert", models / "vww_96_int8.tflite", "-o", "vww.tosa")
    context = load(npuforge.folder / "vww.tosa", target=target)
    case = models / "cases/vww_96_int8.grace_hopper"
    pixels = np.uint8(np.int16(np.load(f"{case}.in0.npy")) + 128)
    assert_identical(context.infer(pixels), npuforge.output("model.npuf", f"{case}.in0.npy"))
    assert context.output().argmax() == np.load(f"{case}.out0.npy").argmax()


def test_a_stored_rknn_file_answers_as_the_original(blank, compiled, rockchip):
    original = rockchip / "mobilenet_v2/mobilenet_v2.rknn"
    bell = np.fromfile(rockchip / "mobilenet_v2/bell_224x224.rgb", np.uint8)
    answers = []
    for path in (original, compiled(original, "--cores", 3)):
        assert (blank.init(path), blank.call("set_core_mask", 2)) == (0, 0)
        answers.append(blank.infer(bell, want_float=True))
        assert blank.call("destroy") == 0
    assert_identical(*answers)


def test_other_chips_and_damaged_files_are_refused(blank, compiled, capfd):
    assert blank.init(compiled(DIGITS, target="a311d")) == rk.PLATFORM_UNMATCH
    assert "compiled for a311d" in capfd.readouterr().err
    assert blank.init(compiled(DIGITS).read_bytes()[:-1]) == rk.MODEL_INVALID
    assert (
        blank.init(compiled("g (double[2] x) => (double[2] y) { y = Neg(x) }")) == rk.MODEL_INVALID
    )
    assert "'x' is float64[2]" in capfd.readouterr().err
