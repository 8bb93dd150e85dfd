"""One scale for a layer's weights, as the Vivante chips have it."""

import numpy as np
import pytest

import npuforge
from tests.calibration.networks import Network, our_outputs, peer_outputs, relative_error
from tests.calibration.test_calibrated_models import exported, unseen
from tools.onnx_models import samples_path

CHIPS = ["a311d", "imx8mp", "stm32mp25"]


def spread_block(path, activation="Relu", multiplier=1):
    """An inverted residual block whose channels lie up to 300-fold apart, but matter alike."""
    net = Network()
    first, second = (300 ** -net.random.random(n) for n in (24, 24 * multiplier))

    def activate(x):
        return net.apply("Clip", x, 0.0, 6.0) if activation == "Relu6" else net.apply(activation, x)

    wide = activate(net.convolve(net.input("image", 1, 8, 12, 12), 8, 24, 1, gains=first))
    taps = net.random.normal(size=(len(second), 1, 3, 3)) / 3
    taps *= (second / np.repeat(first, multiplier)).reshape(-1, 1, 1, 1)
    deep = activate(net.apply("Conv", wide, taps, group=24, pads=[1] * 4))
    return net, net.save(path, net.convolve(deep, len(second), 8, 1, undo=second))


def errors(path, samples, others, target):
    """Equalised, and not."""
    expected = peer_outputs(path, others)
    models = (
        npuforge.calibrate(path, samples, target=target, min_cosine=0, equalize=equalize).model
        for equalize in (True, False)
    )
    return [relative_error(our_outputs(model, others, target), expected) for model in models]


@pytest.mark.parametrize("target", CHIPS)
@pytest.mark.parametrize(("activation", "multiplier"), [("Relu", 1), ("Relu6", 1), ("Relu", 2)])
def test_spread_channels_survive_one_scale(tmp_path, target, activation, multiplier):
    net, path = spread_block(tmp_path / "m.onnx", activation, multiplier=multiplier)
    equalized, plain = errors(path, net.samples(16), net.samples(4), target)
    assert equalized < 0.05
    assert plain > 5 * equalized


def test_channels_that_reach_six_keep_their_ceiling(tmp_path):
    net = Network()
    # The first half saturates often, and the second layer's weights ask for it to shrink.
    gains = np.repeat([16.0, 4.0], 4)
    first = net.convolve(net.input("image", 1, 8, 8, 8), 8, 8, gains=gains)
    path = net.save(
        tmp_path / "m.onnx", net.convolve(net.apply("Clip", first, 0.0, 6.0), 8, 8, undo=gains)
    )
    equalized, plain = errors(path, net.samples(16), net.samples(4), "a311d")
    assert equalized == plain < 0.05


@pytest.mark.parametrize("way", ["Sigmoid", "output", "Add"])
def test_a_tensor_that_no_gain_passes_keeps_its_values(tmp_path, way):
    net = Network()
    gains = np.geomspace(1, 4, 8)
    first = net.convolve(net.input("image", 1, 8, 8, 8), 8, 8, gains=gains)
    read = net.apply(way, first) if way == "Sigmoid" else first
    second = net.convolve(read, 8, 8, undo=gains)
    outputs = {"Sigmoid": [second], "output": [first, second]}.get(way)
    path = net.save(tmp_path / "m.onnx", *(outputs or [net.apply("Add", first, second)]))
    equalized, plain = errors(path, net.samples(16), net.samples(4), "a311d")
    assert equalized == plain < 0.05


def test_the_command_and_compile_know_which_chips_need_it(command):
    net, path = spread_block(command.folder / "m.onnx")
    folder = command.folder / "samples"
    folder.mkdir()
    for index, (image,) in enumerate(net.samples(16)):
        np.save(folder / f"{index}.npy", image)
    asked = npuforge.calibrate(path, folder, per_channel=False).model
    expected = npuforge.compile(asked, "imx8mp").to_bytes()
    command.start("compile", path, "--target", "imx8mp", "--calibrate", folder, "-o", "m.npuf")
    assert (command.folder / "m.npuf").read_bytes() == expected
    assert npuforge.compile(path, "imx8mp", calibrate=folder).to_bytes() == expected
    with pytest.raises(npuforge.InputError, match="no target 'imx8'"):
        npuforge.calibrate(path, folder, target="imx8")


def test_a_model_that_one_scale_fails_gets_one_for_each_channel(tmp_path):
    net, path = spread_block(tmp_path / "m.onnx")
    samples = net.samples(16)
    options = {"target": "a311d", "equalize": False}
    kept = npuforge.calibrate(path, samples, min_cosine=0, **options).report
    finer = npuforge.calibrate(path, samples, min_cosine=0.9999, **options)
    assert not kept["warnings"]
    assert any("takes more jobs" in warning for warning in finer.report["warnings"])
    any_target = npuforge.calibrate(path, samples, min_cosine=0.9999).model
    assert npuforge.compile(finer.model).to_bytes() == npuforge.compile(any_target).to_bytes()


def test_mobilenet_v2_on_each_chip():
    path, samples = exported("mobilenetv2"), unseen(8)
    expected = peer_outputs(path, samples)
    seen = [np.load(file) for file in sorted(samples_path("mobilenetv2").glob("*.npy"))[::2]]
    equalized, plain = (
        npuforge.calibrate(path, seen, target="a311d", min_cosine=0, threads=1, equalize=on).model
        for on in (True, False)
    )
    for chip in CHIPS:
        actual = our_outputs(equalized, samples, chip)
        assert npuforge.compile(equalized, chip).npu_mac_share > 0.99
        assert actual[0].argmax() == expected[0].argmax()
        without = relative_error(our_outputs(plain, samples, chip), expected)
        assert relative_error(actual, expected) < 0.9 * without


def test_a_symmetric_clamp_keeps_its_layer_on_the_npu(tmp_path):
    net = Network()
    first = net.convolve(net.input("image", 1, 8, 8, 8), 8, 8, gains=np.full(8, 4.0))
    path = net.save(tmp_path / "m.onnx", net.convolve(net.apply("Clip", first, -1.0, 1.0), 8, 8))
    model = npuforge.calibrate(path, net.samples(16), target="a311d").model
    assert npuforge.compile(model, "a311d").npu_mac_share == 1
