"""A parameter's way through the builder, the sequence and the simulator to a C++ kernel."""

import json

import ml_dtypes
import numpy as np
import pytest
from PIL import Image

from npuforge import InputError
from npuforge.dataflow import AppRunner, Kernel, RGB720pBuilder, read_image
from tests.xdna_builder.applications import builder_of, load, run

IMAGE = np.zeros((64, 64, 1), np.uint8)


def size_builder(c_type, default=1):
    kernel = Kernel(
        f"void test(uint8_t* a, uint8_t* b, float* out, {c_type} size) {{*out = size;}}"
    )
    kernel.out.array = np.zeros((1, 1, 4), np.float32)
    return builder_of(lambda a, b: kernel(a, b, default), "TESTApplication")


def size_app(c_type):
    return AppRunner(size_builder(c_type).build(IMAGE, IMAGE))


def seen(app):
    return run(app, IMAGE, IMAGE)[0].flat[0]


@pytest.mark.parametrize(
    ("c_type", "value", "arrives", "word"),
    [
        ("float", 2.5, 2.5, 0x40200000),
        ("bfloat16", 3.14, 3.140625, 0x4049),
        ("float16", np.float32(0.1), 0.0999755859375, 0x2E66),
        ("int8_t", -128, -128, 0xFFFFFF80),
        ("const unsigned char", np.uint8(200), 200, 200),
        ("int16_t", -16384.0, -16384, 0xFFFFC000),
        ("uint16_t", 65535, 65535, 0xFFFF),
        ("int", -(2**31), -(2**31), 0x80000000),
        ("uint32_t", 2**32 - 256, 2**32 - 256, 0xFFFFFF00),
        ("bool", False, False, 0),
    ],
)
def test_a_value_arrives_as_its_type_holds_it(c_type, value, arrives, word):
    app = size_app(c_type)
    assert seen(app) == 1
    app.test_0.size.value = value
    read_back = app.test_0.size.value
    assert (seen(app), read_back, app.test_0.size.word) == (arrives, arrives, word)
    assert type(read_back) is type(arrives)
    assert size_builder(c_type, value)(IMAGE, IMAGE).flat[0] == arrives


@pytest.mark.parametrize(
    ("c_type", "on_hardware"),
    [("float", [1.40129846e-45, 2.8025969e-45]), ("bfloat16", [9.1835496e-41, 1.8367099e-40])],
)
def test_raw_words_give_what_hardware_gave(c_type, on_hardware):
    app = size_app(c_type)
    for word, value in enumerate(on_hardware, 1):
        app.test_0.size.word = word
        assert seen(app) == np.float32(value) != 0


def test_bad_values_and_names_are_refused_and_change_nothing():
    app = size_app("int8_t")
    for value in (2.5, 128, -(10**400), float("nan"), "3", None, [1], 1j):
        with pytest.raises(InputError, match=r"test_0\.size.*int8"):
            app.test_0.size.value = value
    for word in (-1, 2**32, 1.0):
        with pytest.raises(InputError, match=r"test_0\.size: a word"):
            app.test_0.size.word = word
    with pytest.raises(InputError, match=r"no parameter sise; it has size \(int8\)"):
        app.test_0.sise = 3
    with pytest.raises(InputError, match=r"no kernel test .* it has test_0"):
        app.test.size.value = 3
    with pytest.raises(AttributeError):
        app.test_0.size.valeu = 3
    assert not hasattr(app, "test")
    assert seen(app) == 1
    with pytest.raises(InputError, match=r"test\.size.*int8"):
        size_builder("int8_t", 2.5).build(IMAGE, IMAGE)


def test_a_loose_type_can_be_overridden():
    app = size_app("int8_t")
    app.test_0.size.type = np.uint8
    app.test_0.size = 200
    assert (app.test_0.size.type, app.test_0.size.word, seen(app)) == ("uint8", 200, -56)
    for wrong in ("float64", "colour"):
        with pytest.raises(InputError, match=rf"test_0\.size.*{wrong}"):
            app.test_0.size.type = wrong


def test_a_python_kernel_gets_the_types_that_it_declares():
    received = []

    def keep(x, out, a: int, b: float, c: np.int16, d: ml_dtypes.bfloat16, *, e: bool):
        received[:] = [a, b, c, d, e]

    app = load(lambda x: Kernel(keep)(x, -5, 0.1, -300, d=3.14, e=True), IMAGE)
    run(app, IMAGE)
    assert received == [-5, float(np.float32(0.1)), -300, 3.140625, True]
    assert list(map(type, received)) == [int, float, np.int16, ml_dtypes.bfloat16, bool]


def test_the_side_file_describes_a_kernel_as_riallto_does(xdna):
    theirs = json.loads((xdna / "expected/float_rtp_handoff.json").read_text())
    kernel = Kernel("void test(uint8_t* img1, uint8_t* img2, float* out, float size) {}")
    kernel.out.array = np.zeros((1, 1, 4), np.float32)
    app = load(lambda itbuffer_0, itbuffer_1: kernel(itbuffer_0, itbuffer_1, 4096), IMAGE, IMAGE)
    ours = app.metadata
    assert ours["kernels"]["test_0"] == theirs["kernels"]["test_0"]
    assert list(ours["kernels"]["test_0"]["ports"]) == list(theirs["kernels"]["test_0"]["ports"])
    renamed = {name.replace("result_0", "itbuffer_2") for name in ours["connections"]}
    assert renamed == set(theirs["connections"])


RED_THRESHOLD = """
void threshold(const uint8_t* in_buffer, uint8_t* out_buffer, uint32_t nbytes, uint8_t red) {
  memcpy(out_buffer, in_buffer, nbytes);
  for (uint32_t pixel = 0; pixel < nbytes / 4; ++pixel)
    out_buffer[4 * pixel] = 255 * (in_buffer[4 * pixel] >= red);
}
"""


def test_each_plot_of_hardware_output_is_matched_best_at_its_threshold(xdna):
    thresholds = [10, 64, 200]
    plots = [Image.open(xdna / f"hardware/plot_red_threshold_{t}.png") for t in thresholds]
    reds = np.array([plot.convert("RGB") for plot in plots], np.int16)[:, 10:402, 10:708, 0]
    image = read_image(xdna / "hardware/input.jpg", (720, 1280, 4))
    app = AppRunner(RGB720pBuilder(Kernel(RED_THRESHOLD)).build())

    errors = []
    for value in range(256):
        app.threshold_0.red.value = value
        ours = Image.fromarray(run(app, image)[0][..., 0]).resize((698, 393), Image.BILINEAR)
        errors.append(np.abs(np.asarray(ours)[1:] - reds).mean(axis=(1, 2)))
    print([np.round(errors, 2)[t - 1 : t + 2, plot] for plot, t in enumerate(thresholds)])
    assert np.argmin(errors, axis=0).tolist() == thresholds
    assert np.min(errors, axis=0).max() < 1.5  # The plots are scaled, so no match is exact.
