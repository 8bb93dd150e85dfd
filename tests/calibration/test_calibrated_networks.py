"""What calibration makes of each kind of network, judged on inputs that it has not seen."""

import numpy as np
import pytest

import npuforge
from tests.calibration.networks import (
    Network,
    classifier,
    our_outputs,
    peer_outputs,
    relative_error,
)

TARGETS = ["cpu", "rk3588"]
# Rounding to 255 steps across +-4 deviations errs by 0.9%, and these networks do so up to 10 times.
FEW_ROUNDINGS = 0.04


def calibrate(net, path, target="cpu", **options):
    """The report, our outputs and the true ones."""
    calibration = npuforge.calibrate(path, net.samples(16), threads=1, **options)
    unseen = net.samples(8)
    return (
        calibration.report,
        our_outputs(calibration.model, unseen, target),
        peer_outputs(path, unseen),
    )


def reasons(report):
    return {tensor["name"]: tensor["reason"] for tensor in report["float_tensors"]}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("per_channel", [True, False])
def test_a_residual_network_is_int8_throughout(tmp_path, target, per_channel):
    report, actual, expected = calibrate(
        *classifier(tmp_path / "m.onnx"), target, per_channel=per_channel
    )
    assert report["int8_mac_share"] == 1
    assert report["weight_bytes"] < 0.27 * report["float_weight_bytes"]
    assert actual.dtype == np.float32
    assert relative_error(actual, expected) < FEW_ROUNDINGS


def test_the_report_gives_the_true_errors(tmp_path):
    net, path = classifier(tmp_path / "m.onnx")
    samples = net.samples(40)
    calibration = npuforge.calibrate(path, samples, per_channel=False)
    actual, expected = our_outputs(calibration.model, samples), peer_outputs(path, samples)
    (output,) = calibration.report["outputs"]
    cosine = np.vdot(actual, expected) / np.linalg.norm(actual) / np.linalg.norm(expected)
    assert output["cosine"] == pytest.approx(cosine, abs=1e-6)
    assert output["relative_error"] == pytest.approx(relative_error(actual, expected), rel=1e-3)
    assert output["max_error"] == pytest.approx(abs(actual - expected).max(), rel=1e-3)
    assert output["top1_agreement"] == np.mean(actual.argmax(-1) == expected.argmax(-1))
    layers = calibration.report["layers"]
    assert len(layers) == 5
    assert layers[-1]["relative_error"] == pytest.approx(output["relative_error"])
    assert all(0 < one["rounding_error"] < one["relative_error"] < FEW_ROUNDINGS for one in layers)


def test_threads_change_no_byte(tmp_path):
    net, path = classifier(tmp_path / "m.onnx")
    samples = net.samples(4)
    one, three = (npuforge.calibrate(path, samples, threads=count).model for count in (1, 3))
    assert npuforge.compile(one).to_bytes() == npuforge.compile(three).to_bytes()


def gate(net, x):
    means = net.apply("GlobalAveragePool", x)
    return net.apply("Mul", x, net.apply("HardSigmoid", net.convolve(means, 8, 8, 1)))


BETWEEN_LAYERS = {
    "relu6": lambda net, x: net.apply("Clip", x, 0.0, 0.6),
    "raised floor": lambda net, x: net.apply("Clip", x, 0.1, 2.0),
    "swish": lambda net, x: net.apply("Mul", x, net.apply("Sigmoid", x)),
    "hard swish": lambda net, x: net.apply("HardSwish", x),
    "leaky": lambda net, x: net.apply("LeakyRelu", x, alpha=0.1),
    "prelu": lambda net, x: net.apply("PRelu", x, net.random.uniform(0, 0.5, (8, 1, 1))),
    "tanh of relu": lambda net, x: net.apply("Tanh", net.apply("Relu", x)),
    "gate": gate,
    "depthwise": lambda net, x: net.convolve(x, 8, 8, group=8),
    "multiplier": lambda net, x: net.convolve(net.convolve(x, 8, 16, group=8), 16, 8),
    "groups": lambda net, x: net.convolve(x, 8, 8, group=2),
    "average": lambda net, x: net.apply("AveragePool", x, kernel_shape=[2, 2], strides=[2, 2]),
    "nearest": lambda net, x: net.apply("Resize", x, "", [1.0, 1, 2, 2]),
    "bilinear": lambda net, x: net.apply("Resize", x, "", [1.0, 1, 2, 2], mode="linear"),
    "pad": lambda net, x: net.apply("Pad", x, [0, 0, 1, 1, 0, 0, 1, 1]),
    "join": lambda net, x: net.apply("Concat", x, net.convolve(x, 8, 8), axis=2),
    "difference": lambda net, x: net.apply("Sub", x, net.convolve(x, 8, 8)),
    "late offsets": lambda net, x: net.apply(
        "Add", net.apply("Relu", x), net.random.normal(0, 0.3, (8, 1, 1))
    ),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("kind", BETWEEN_LAYERS)
def test_what_lies_between_layers_becomes_int8(tmp_path, kind, target):
    net = Network()
    middle = BETWEEN_LAYERS[kind](net, net.convolve(net.input("image", 1, 4, 12, 12), 4, 8))
    path = net.save(tmp_path / "m.onnx", net.convolve(middle, 8, 8))
    report, actual, expected = calibrate(net, path, target)
    assert [one for one in report["float_tensors"] if "gain nothing" not in one["reason"]] == []
    assert report["int8_mac_share"] == 1
    assert relative_error(actual, expected) < FEW_ROUNDINGS


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("classes", [1, 20])
@pytest.mark.parametrize("joined_by", ["concatenation", "one layer"])
def test_scores_survive_beside_boxes(tmp_path, joined_by, classes, target):
    net = Network()
    body = net.apply("Relu", net.convolve(net.input("image", 1, 3, 8, 8), 3, 16))
    if joined_by == "one layer":
        gains = np.array([300] * 4 + [1] * classes)
        joined = net.convolve(body, 16, 4 + classes, gains=gains, name="joined")
    else:
        boxes = net.apply("Mul", net.apply("Sigmoid", net.convolve(body, 16, 4)), 640.0)
        scores = net.apply("Sigmoid", net.convolve(body, 16, classes))
        joined = net.apply("Concat", boxes, scores, axis=1, name="joined")
    path = net.save(tmp_path / "m.onnx", net.apply("Reshape", joined, [1, 4 + classes, 64]))
    report, actual, expected = calibrate(net, path, target)
    assert any("mixes ranges" in reason for reason in reasons(report).values())
    assert report["int8_mac_share"] > 0
    assert report["outputs"][0]["small_values"]["relative_error"] < FEW_ROUNDINGS
    for part in np.s_[:, :, :4], np.s_[:, :, 4:]:
        assert relative_error(actual[part], expected[part]) < FEW_ROUNDINGS


def test_a_sensitive_tensor_stays_float(tmp_path):
    """One large channel takes the steps of the others."""
    net = Network()
    gains = np.array([400] + [1] * 7)
    x = net.convolve(net.input("image", 1, 3, 12, 12), 3, 8, gains=gains, name="spiky")
    x = net.convolve(net.apply("HardSwish", x), 8, 16, undo=gains)
    for _ in range(3):
        x = net.convolve(net.apply("Relu", x), 16, 16)
    path = net.save(tmp_path / "m.onnx", x)

    report, actual, expected = calibrate(net, path, min_cosine=0)
    assert report["int8_mac_share"] == 1
    assert relative_error(actual, expected) > 0.2
    report, actual, expected = calibrate(net, path)
    assert any("sensitive" in reason for reason in reasons(report).values())
    assert 0.75 < report["int8_mac_share"] < 1
    assert relative_error(actual, expected) < FEW_ROUNDINGS


@pytest.mark.parametrize("target", TARGETS)
def test_a_transformer_has_int8_projections_and_a_float_stream(tmp_path, target):
    net = Network()
    stream = net.input("tokens", 1, 16, 32)
    for _ in range(2):
        rows = net.apply("LayerNormalization", stream, np.ones(32), np.zeros(32))
        wide = net.apply("Gelu", net.project(rows, 32, 64))
        stream = net.apply("Add", stream, net.project(wide, 64, 32))
    last = net.apply("LayerNormalization", stream, np.ones(32), np.zeros(32), name="last")
    report, actual, expected = calibrate(net, net.save(tmp_path / "m.onnx", last), target)
    assert report["int8_mac_share"] == 1
    assert "normalisations" in reasons(report)["last"]
    assert "residual stream" in reasons(report)[stream]
    assert relative_error(actual, expected) < FEW_ROUNDINGS


def test_dead_channels_and_bare_biases_are_kept(tmp_path):
    net = Network()
    weights = net.random.normal(0, 0.3, (4, 3, 3, 3)) * np.reshape([1, 0, 1e-20, 1], (4, 1, 1, 1))
    first = net.apply("Conv", net.input("image", 1, 3, 8, 8), weights, [0.0, 1.5, -2, 0])
    _, actual, expected = calibrate(net, net.save(tmp_path / "m.onnx", first))
    assert relative_error(actual, expected) < FEW_ROUNDINGS


def test_what_overflows_stays_float(tmp_path):
    net = Network()
    first = net.convolve(net.input("image", 1, 3, 8, 8), 3, 8)
    # Without the pool, one table would hold all that lies between the layers.
    logs = net.apply("MaxPool", net.apply("Log", net.apply("Relu", first)), kernel_shape=[2, 2])
    path = net.save(tmp_path / "m.onnx", net.convolve(net.apply("Sigmoid", logs), 8, 8))
    report, actual, expected = calibrate(net, path)
    (logs,) = (one for one in report["float_tensors"] if one["type"] == "Log")
    assert "infinite" in logs["reason"]
    assert relative_error(actual, expected) < FEW_ROUNDINGS
