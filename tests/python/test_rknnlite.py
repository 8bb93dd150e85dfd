"""RKNNLite, called as programs written for Rockchip's call it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import npuforge
from npuforge.compat import RKNNLite
from tests.program import DIGITS, assert_identical
from tests.test_rknn_models import nhwc, run_onnx, softmax


@pytest.fixture(autouse=True)
def simulator(monkeypatch):
    monkeypatch.setenv("NPUFORGE_DEVICE", "sim")


@pytest.fixture
def mobilenet(rockchip):
    return rockchip / "mobilenet_v2/mobilenet_v2.rknn"


@pytest.fixture
def bell(rockchip):
    return np.fromfile(rockchip / "mobilenet_v2/bell_224x224.rgb", np.uint8).reshape(1, 224, 224, 3)


def started(path, **options):
    runtime = RKNNLite(verbose=False)
    assert runtime.load_rknn(str(path)) == 0
    assert runtime.init_runtime(**options) == 0
    return runtime


@pytest.mark.parametrize("core_mask", [0, 1, 2, 3, 7, RKNNLite.NPU_CORE_ALL])
def test_frigates_calls_hear_the_bell(mobilenet, bell, core_mask):
    runtime = started(mobilenet, core_mask=core_mask)
    (logits,) = runtime.inference(inputs=[bell])
    runtime.release()
    assert (logits.dtype, logits.shape) == (np.float32, (1, 1000))
    assert softmax(logits)[0, 494] > 0.97


def test_two_inputs_are_within_a_step_of_the_source_model(rockchip):
    folder = rockchip / "two_conv"
    images = [np.load(folder / f"image{i}_nchw.npy") for i in (1, 2)]
    runtime = started(folder / "two_conv_v6.rknn")
    (ours,) = runtime.inference(inputs=images, data_format=["nchw", "nchw"])
    theirs = run_onnx(folder / "test.onnx", *map(np.float32, images))
    assert np.abs(ours - theirs).max() / 4.1423745 <= 1.1
    mixed = runtime.inference([images[0], nhwc(images[1])], data_format=["nchw", "nhwc"])
    assert_identical(*mixed, ours)


def test_every_form_of_an_input_gives_the_same(mobilenet, bell):
    runtime = started(mobilenet)
    (expected,) = runtime.inference([bell])
    planar = bell.transpose(0, 3, 1, 2).copy()
    stored = np.fromfile(mobilenet.parent / "bell_input.i8", np.int8).reshape(bell.shape)
    for inputs, options in [
        ([bell[0]], {}),
        ([np.float16(bell)], {}),
        ([np.float64(bell)], {}),
        ([planar.transpose(0, 2, 3, 1)], {}),
        ([planar], {"data_format": "nchw"}),
        ([bell], {"data_type": "float32"}),
        ([stored], {"inputs_pass_through": [1]}),
    ]:
        assert_identical(*runtime.inference(inputs, **options), expected, str(options))
    with pytest.warns(UserWarning, match=r"shape \[1,224,224,3\].*taken in order"):
        assert_identical(*runtime.inference([bell.ravel()]), expected)
    assert runtime.inference([bell], get_frame_id=True)[-1] == 10


def test_failures_are_return_values_with_a_logged_cause(mobilenet, bell, caplog, monkeypatch):
    def cause():
        (record,) = caplog.records
        caplog.clear()
        return record.getMessage()

    runtime = RKNNLite()
    assert runtime.load_rknn("absent.rknn") == -1 and "No such file" in cause()
    assert runtime.load_rknn(DIGITS) == -1 and "digits.tflite" in cause()
    assert runtime.init_runtime() == -1 and "load_rknn first" in cause()
    assert runtime.load_rknn(mobilenet) == 0
    assert runtime.init_runtime(core_mask=5) == -1 and "core mask 0x5" in cause()
    assert runtime.inference([bell]) is None and "init_runtime first" in cause()
    assert runtime.init_runtime() == 0
    assert runtime.inference([bell[:, :100]]) is None and "uint8[1,100,224,3]" in cause()
    assert runtime.inference([bell, bell]) is None and "2 entries" in cause()
    assert runtime.inference([bell], data_format="hwc") is None and "'hwc'" in cause()
    assert runtime.inference([bell], inputs_pass_through=[1]) is None and "takes int8" in cause()
    assert "npuforge" in runtime.get_sdk_version()
    runtime.release()
    runtime.release()
    assert runtime.inference([bell]) is None and "init_runtime first" in cause()
    monkeypatch.delenv("NPUFORGE_DEVICE")
    assert runtime.init_runtime() == -1 and "NPUFORGE_DEVICE=sim" in cause()


def test_both_ways_put_it_in_the_originals_place(tmp_path):
    def python(*words, first=()):
        path = [*first, tmp_path, Path(npuforge.__file__).parent.parent]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, path))}
        process = subprocess.run(
            [sys.executable, *words], env=environment, capture_output=True, text=True
        )
        return (process.stdout + process.stderr).strip()

    (tmp_path / "rknnlite").mkdir()
    (tmp_path / "rknnlite/__init__.py").touch()
    (tmp_path / "rknnlite/api.py").write_text("class RKNNLite: ...")
    ask = "from rknnlite.api import RKNNLite; print(RKNNLite.__module__);"
    install = "import npuforge.compat; npuforge.compat.install();"
    assert python("-c", ask) == "rknnlite.api"
    assert python("-c", ask, first=[python("-m", "npuforge.compat")]) == RKNNLite.__module__
    assert python("-c", install + ask + install) == RKNNLite.__module__
    assert "is imported already" in python("-c", ask + install)


def test_a_program_of_ours_takes_the_place_of_a_rknn_file(models, tmp_path):
    case = models / "cases/mobilenet_v1_0.25_128_quant.cat"
    program = npuforge.compile(models / "mobilenet_v1_0.25_128_quant.tflite", target="rk3588")
    program.save(tmp_path / "model.npuf")
    runtime = started(tmp_path / "model.npuf", core_mask=RKNNLite.NPU_CORE_1)
    (scores,) = runtime.inference(inputs=[np.load(f"{case}.in0.npy")])
    assert (scores.dtype, scores.argmax()) == (np.float32, np.load(f"{case}.out0.npy").argmax())
