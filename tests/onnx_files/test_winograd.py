"""Which models get Winograd's method on `cpu`. It shows in how far an infinite input reaches."""

import numpy as np
import onnx

from tests.onnx_files.graphs import floats, make_model, node, peer_outputs


def test_onnx_layers_are_close_and_tosa_keeps_its_direct_sums(npuforge):
    image = floats(1, 64, 16, 16)
    layer = node("Conv", "x w", pads=[1] * 4)
    model = make_model([layer], {"x": image}, {"w": floats(64, 64, 3, 3)})
    onnx.save(model, npuforge.folder / "layer.onnx")
    npuforge.text("convert", "layer.onnx", "-o", "layer.tosa")

    (expected,) = peer_outputs(model, [image])
    actual = npuforge.output("layer.onnx", npuforge.write("image.npy", image))
    assert np.abs(actual - expected).max() < 1e-5 * np.abs(expected).max()

    image[0, 0, 5, 5] = np.inf
    path = npuforge.write("infinite.npy", image)

    def spoilt_pixels(name):
        return (~np.isfinite(npuforge.output(name, path))).any(axis=(0, 1)).sum()

    assert spoilt_pixels("layer.tosa") == 9
    has_vectors = npuforge.json("doctor")["instruction_set"] != "portable"
    assert spoilt_pixels("layer.onnx") == (16 if has_vectors else 9)
    npuforge.text("compile", "layer.onnx", "-o", "layer.npuf")
    assert spoilt_pixels("layer.npuf") == spoilt_pixels("layer.onnx")
