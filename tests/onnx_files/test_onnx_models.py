"""Real models on `cpu`, against ONNX Runtime."""

import numpy as np
import pytest

from tests.onnx_files.graphs import floats, peer_outputs
from tests.program import assert_matches
from tools.onnx_models import input_paths, model_path


def both_outputs(npuforge, model, paths):
    return npuforge.output(model, *paths), peer_outputs(model, map(np.load, paths))[0]


@pytest.mark.parametrize(
    "name", ["resnet18", "mobilenetv2", "mobilenetv3", "yolov8", "minilm", "vit"]
)
def test_exported_model(npuforge, name):
    if not model_path(name).exists():
        pytest.skip("run ./dev onnx-models")
    assert_matches(*both_outputs(npuforge, model_path(name), input_paths(name)), 1e-4)


def test_the_source_of_a_vendor_program(npuforge, rockchip):
    model = rockchip / "two_conv/test.onnx"
    paths = [
        npuforge.write(f"{index}.npy", floats(*port["shape"], seed=index))
        for index, port in enumerate(npuforge.json("inspect", model)["inputs"])
    ]
    assert_matches(*both_outputs(npuforge, model, paths), 1e-5)


def test_dynamically_quantized_minilm(npuforge):
    from huggingface_hub import hf_hub_download

    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
    ids = np.int64([[101, 1996, 4937, 2938, 2006, 1996, 13523, 102, 0, 0]])
    arrays = {"ids": ids, "mask": np.sign(ids), "types": 0 * ids}
    paths = [npuforge.write(f"{name}.npy", array) for name, array in arrays.items()]
    ours, theirs = (output.ravel() for output in both_outputs(npuforge, model, paths))
    assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.999
