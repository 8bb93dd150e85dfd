"""From an ONNX file with an open batch to a program for the RK3588."""

import numpy as np
import pytest
from PIL import Image

import npuforge
from tests.onnx_files.graphs import make_model, node

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (8, 8, 3), np.uint8)
IMAGE = np.float32(RANDOM.normal(size=(1, 3, 8, 8)))


def write_model(folder, *tail):
    nodes = [node("Conv", "x w", "sums"), node("Relu", "sums"), *tail]
    constants = {"w": np.float32(RANDOM.normal(size=(16, 3, 3, 3))), "tiny": np.float32(1e-4)}
    model = make_model(nodes, {"x": IMAGE}, constants, shapes={"x": ["batch", 3, 8, 8]})
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    Image.fromarray(PIXELS).save(tmp_path / "photos/a.png")
    return tmp_path / "photos"


def test_samples_settle_open_dimensions(tmp_path, photos):
    path = write_model(tmp_path)
    for samples in (photos, [IMAGE]):
        assert npuforge.calibrate(path, samples).model.inputs[0].shape == (1, 3, 8, 8)
    assert npuforge.compare(path, IMAGE, target="rk3588")["first_wrong_layer"] is None
    assert npuforge.compile(path, input_shapes={"batch": 2}).inputs[0].shape == (2, 3, 8, 8)


def test_a_program_keeps_the_mean_and_std_of_its_calibration(tmp_path, photos):
    path = write_model(tmp_path)
    calibrated = npuforge.calibrate(path, photos, mean=100, std=50).model
    for program in (
        npuforge.compile(calibrated, "rk3588"),
        npuforge.compile(path, "rk3588", calibrate=photos, mean=100, std=50),
    ):
        expected = (PIXELS.transpose(2, 0, 1)[None] - 100.0) / 50
        np.testing.assert_allclose(program.read_input(photos / "a.png"), expected, atol=1e-6)


def test_channels_first_is_no_fallback(tmp_path):
    path = write_model(tmp_path)
    program = npuforge.compile(path, "rk3588", strict=True, input_shapes={"batch": 1})
    assert {op.placement for op in program.operators} == {"npu"}


def test_outputs_that_are_lost_change_the_verdict(tmp_path):
    """1e-4 times 1e-4 underflows FP16, which each layer's own error hardly shows."""
    tail = [node("Add", "y tiny", "a"), node("Mul", "a tiny", "b"), node("Log", "b", "z")]
    report = npuforge.compare(write_model(tmp_path, *tail), IMAGE, target="rk3588")
    assert report["outputs"][0]["cosine"] < 0.9
    assert "No layer is wrong:" not in report["verdict"]
