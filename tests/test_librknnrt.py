"""The drop-in library, called as programs for Rockchip's call it."""

import ctypes as c
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests import rknn_writer
from tests import rknnrt as rk
from tests.program import assert_identical


@pytest.fixture
def compat(npuforge):
    return npuforge.path.parent.parent / "compat"


@pytest.fixture
def blank(compat, monkeypatch):
    monkeypatch.setenv("NPUFORGE_DEVICE", "sim")
    return rk.Context(c.CDLL(compat / "librknnrt.so"))


@pytest.fixture
def load(blank):
    def load_model(model):
        assert blank.init(model) == 0
        return blank

    yield load_model
    assert blank.call("destroy") == 0


@pytest.fixture
def mobilenet(load, rockchip):
    return load(rockchip / "mobilenet_v2/mobilenet_v2.rknn")


@pytest.fixture
def bell(rockchip):
    return np.fromfile(rockchip / "mobilenet_v2/bell_224x224.rgb", np.uint8).reshape(1, 224, 224, 3)


def test_it_exports_only_its_c_interface(compat):
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", compat / "librknnrt.so"], text=True
    )
    names = [line.split()[-1] for line in listing.splitlines()]
    assert len(names) == 35
    assert all(name.startswith("rknn_") for name in names)


def test_the_header_is_c_and_has_the_vendors_sizes(compat):
    sizes = {
        "input_output_num": 8, "tensor_attr": 376, "input": 32, "output": 24, "tensor_mem": 40,
        "sdk_version": 512, "custom_string": 1024, "mem_size": 64, "perf_detail": 16, "perf_run": 8,
        "init_extend": 136, "run_extend": 24, "output_extend": 8, "input_range": 33040,
        "custom_op": 832, "custom_op_context": 48, "matmul_info": 64,
        "matmul_tensor_attr": 332, "matmul_io_attr": 996, "matmul_shape": 12, "quant_params": 288,
    }  # fmt: skip
    checks = (f'_Static_assert(sizeof(rknn_{name}) == {size}, "");' for name, size in sizes.items())
    command = [
        "gcc",
        "-xc",
        "-std=c11",
        "-Wall",
        "-Werror",
        "-fsyntax-only",
        "-I",
        compat / "include",
        "-",
    ]
    includes = ["#include <rknn_custom_op.h>", "#include <rknn_matmul_api.h>"]
    subprocess.run(command, input="\n".join([*includes, *checks]), text=True, check=True)


def test_queries_answer_as_the_vendors_library_does(mobilenet):
    assert list(mobilenet.query(rk.IN_OUT_NUM, (rk.u32 * 2)())) == [1, 1]
    for command in (rk.INPUT_ATTR, rk.NATIVE_INPUT, rk.NHWC_INPUT):
        attr = mobilenet.attr(command)
        assert (attr.dims[: attr.n_dims], attr.fmt, attr.type) == (
            [1, 224, 224, 3],
            rk.NHWC,
            rk.INT8,
        )
    attr = mobilenet.attr(rk.OUTPUT_ATTR)
    assert (attr.dims[: attr.n_dims], attr.fmt, attr.size) == ([1, 1000], rk.UNDEFINED, 1000)
    assert mobilenet.query(rk.SDK_VERSION, (c.c_char * 512)()).value.startswith(b"2.3.2 (")
    assert mobilenet.query(rk.MEM_SIZE, (rk.u32 * 16)())[1] == 1605632
    assert mobilenet.call("query", rk.DYNAMIC_RANGE, (rk.u8 * 33040)(), 33040) == rk.MODEL_INVALID


def test_every_form_of_an_input_gives_the_same_logits(mobilenet, bell, rockchip):
    logits = mobilenet.infer(bell)
    assert logits.argmax() == 494
    assert_identical(mobilenet.infer(np.float32(bell)), logits)
    assert_identical(mobilenet.infer(np.float16(bell)), logits)
    assert_identical(mobilenet.infer(bell.transpose(0, 3, 1, 2), fmt=rk.NCHW), logits)
    quantized = np.fromfile(rockchip / "mobilenet_v2/bell_input.i8", np.int8)
    assert_identical(mobilenet.infer(quantized, pass_through=1), logits)
    attr = mobilenet.attr(rk.OUTPUT_ATTR)
    np.testing.assert_allclose(
        mobilenet.output(want_float=True), (logits - np.float32(attr.zp)) * attr.scale
    )
    assert mobilenet.query(rk.PERF_RUN, c.c_int64()).value > 0


def test_bound_memory_with_strides_and_native_outputs(load, rockchip):
    context = load(rockchip / "two_conv/two_conv_v6.rknn")
    images = [
        np.load(rockchip / f"two_conv/image{i}_nchw.npy").transpose(0, 2, 3, 1) for i in (1, 2)
    ]
    assert context.set_input(images[1], index=1) == 0
    expected = context.infer(images[0])
    context.infer(np.zeros_like(images[0]))

    attr = context.attr(rk.NATIVE_INPUT)
    attr.type, attr.w_stride = rk.UINT8, 144
    rk.view(context.bind(attr, 128 * 144), np.uint8).reshape(128, 144)[:, :128] = images[0][
        0, :, :, 0
    ]
    native = context.attr(rk.NATIVE_OUTPUT)
    assert (native.dims[:5], native.fmt) == ([1, 1, 128, 128, 16], rk.NC1HWC2)
    blocks = context.bind(native)
    assert context.call("run", None) == 0
    assert_identical(rk.view(blocks, np.int8), rknn_writer.blocked(expected).ravel())

    pixels = context.bind(context.attr(rk.NHWC_OUTPUT))
    assert context.call("run", None) == 0
    assert_identical(rk.view(pixels, np.int8), expected.transpose(0, 2, 3, 1).ravel())
    assert context.call("destroy_mem", c.byref(pixels)) == 0
    assert context.call("run", None) == rk.OUTPUT_INVALID


def test_duplicates_run_side_by_side_on_any_cores(mobilenet, bell):
    masks = [1, 2, 4, 3, 7, 0xFFFF]
    images = [np.roll(bell, 10 * i, axis=2) for i in range(len(masks))]
    expected = [mobilenet.infer(image) for image in images]

    def work(mask, image):
        context = mobilenet.duplicate()
        assert context.call("set_core_mask", mask) == 0
        results = [context.infer(image) for _ in range(2)]
        assert context.call("destroy") == 0
        return results[-1]

    with ThreadPoolExecutor(len(masks)) as pool:
        assert_identical(np.array(list(pool.map(work, masks, images))), np.array(expected))


@pytest.mark.parametrize("ending", ["none", "skipped reshape"])
def test_a_transformers_output_is_in_row_order_raw_and_as_float(load, ending):
    values = np.float16(np.random.default_rng(1).normal(size=[1, 1024, 768]))
    context = load(bytes(rknn_writer.transformer("exSDPAttention", ending, values)))
    assert_identical(context.infer(np.zeros(8, np.float16)), values)
    assert_identical(context.output(want_float=True), np.float32(values))


def test_a_registered_operator_gives_the_vendors_output(load, rockchip):
    folder = rockchip / "dual_residual"
    context = load(folder / "dual_residual_custom.rknn")

    @rk.Callback
    def dual_residual(op_context, inputs, _, outputs, __):
        option = rk.Option()
        context.library.rknn_custom_op_get_op_attr(
            rk.pointer(op_context), b"alpha", c.byref(option)
        )
        alpha = c.c_float.from_address(option.data).value
        a, b = (rk.view(inputs[i].mem, np.float32) for i in range(2))
        rk.view(outputs[0].mem, np.float32)[:] = alpha * a - b
        rk.view(outputs[1].mem, np.float32)[:] = alpha * b - a
        return 0

    for i in range(2):
        assert (
            context.set_input(np.load(folder / f"dual_residual_input_{i}_nhwc.npy"), index=i) == 0
        )
    assert context.call("run", None) == rk.MODEL_INVALID
    op = rk.CustomOp(target=1, op_type=b"cstDualResidual", compute=dual_residual)
    assert context.call("register_custom_ops", c.byref(op), 1) == 0
    for mask in (0, 3, 7):
        assert (context.call("set_core_mask", mask), context.call("run", None)) == (0, 0)
        for i in range(2):
            theirs = np.fromfile(folder / f"dual_residual_output_{i}.bin", np.float32)
            assert np.abs(context.output(i, want_float=True).ravel() - theirs).max() <= 0.002


def test_misuse_gives_the_proper_code(mobilenet, bell):
    assert mobilenet.call("run", None) == rk.INPUT_INVALID
    assert mobilenet.call("outputs_get", 1, c.byref(rk.Output()), None) == rk.OUTPUT_INVALID
    assert mobilenet.set_input(bell[:, 1:]) == rk.INPUT_INVALID
    assert mobilenet.set_input(bell, index=1) == rk.INPUT_INVALID
    assert mobilenet.call("inputs_set", 1, None) == rk.PARAM_INVALID
    assert mobilenet.call("query", rk.INPUT_ATTR, c.byref(rk.Attr()), 8) == rk.PARAM_INVALID
    assert mobilenet.call("set_core_mask", 5) == rk.PARAM_INVALID
    assert (
        mobilenet.call("set_io_mem", c.byref(rk.Memory()), c.byref(rk.Attr())) == rk.PARAM_INVALID
    )
    assert mobilenet.call("matmul_run") == rk.CTX_INVALID
    assert rk.Context(mobilenet.library).call("run", None) == rk.CTX_INVALID
    mobilenet.infer(bell)
    small = rk.Output(0, 1, 0, bell.ctypes.data, 999)
    assert mobilenet.call("outputs_get", 1, c.byref(small), None) == rk.OUTPUT_INVALID


def test_what_cannot_start_gives_the_proper_code(blank, monkeypatch, capfd):
    model = bytes(rknn_writer.transformer("exNorm", "none", np.zeros([1, 8, 4], np.float16)))
    assert blank.init(model[:200]) == rk.MODEL_INVALID
    assert blank.init(Path("absent.rknn")) == rk.MODEL_INVALID
    assert blank.init(model.replace(b"rk3588", b"rk3576")) == rk.PLATFORM_UNMATCH
    assert blank.init(model, flags=0x40) == rk.PARAM_INVALID
    monkeypatch.delenv("NPUFORGE_DEVICE")
    assert blank.init(model) == rk.DEVICE_UNAVAILABLE
    assert "NPUFORGE_DEVICE=sim" in capfd.readouterr().err
