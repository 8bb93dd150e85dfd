"""Float models on the simulated RK3588, in FP16, against ONNX Runtime and LiteRT."""

import numpy as np
import pytest
from onnx import helper

from tests.onnx_files.graphs import make_model, peer_outputs
from tests.program import cosine
from tools.onnx_models import input_paths, model_path

TARGET = ("--target", "rk3588")


def write_model(npuforge, nodes, inputs, constants):
    """Returns the paths of the model and of its inputs, which are arrays by name."""
    path = npuforge.write("model.onnx", make_model(nodes, inputs, constants).SerializeToString())
    return path, [npuforge.write(f"{name}.npy", value) for name, value in inputs.items()]


def attention_block(npuforge, heads, tokens, depth, mask):
    """Projections, attention and a residual sum, node by node as exporters write them."""
    width = heads * depth
    random = np.random.default_rng(0)
    node = helper.make_node
    constants = {
        "split": np.array([1, tokens, heads, depth]),
        "joined": np.array([1, tokens, width]),
        "scale": np.float32(depth**-0.5),
    }
    for name, gain in {"wq": 2, "wk": 2, "wv": 1, "wo": 1}.items():
        constants[name] = random.normal(0, gain * width**-0.5, (width, width)).astype(np.float32)
    nodes = []
    for name, order in {"q": [0, 2, 1, 3], "k": [0, 2, 3, 1], "v": [0, 2, 1, 3]}.items():
        nodes += [
            node("MatMul", ["x", f"w{name}"], [f"{name}_rows"]),
            node("Reshape", [f"{name}_rows", "split"], [f"{name}_split"]),
            node("Transpose", [f"{name}_split"], [name], perm=order),
        ]
    nodes += [
        node("MatMul", ["q", "k"], ["products"]),
        node("Mul", ["products", "scale"], ["scores"]),
        node("Add", ["scores", "mask"], ["masked"]),
        node("Softmax", ["masked"], ["weights"]),
        node("MatMul", ["weights", "v"], ["mixed"]),
        node("Transpose", ["mixed"], ["by_token"], perm=[0, 2, 1, 3]),
        node("Reshape", ["by_token", "joined"], ["context"]),
        node("MatMul", ["context", "wo"], ["projected"]),
        node("Add", ["projected", "x"], ["y"]),
    ]
    inputs = {"x": random.normal(size=(1, tokens, width)).astype(np.float32), "mask": mask}
    return write_model(npuforge, nodes, inputs, constants)


def test_an_attention_block_of_1024_tokens_comes_in_row_order(npuforge):
    mask = np.zeros((1, 1, 1, 1024), np.float32)
    mask[..., 900:] = np.finfo(np.float32).min
    model, inputs = attention_block(npuforge, 12, 1024, 64, mask)
    assert npuforge.json("compile", model, *TARGET, "-o", "m.npuf")["npu_mac_share"] == 1
    assert npuforge.text("disasm", "m.npuf").count(", on the NPU") == 3
    output = npuforge.output("m.npuf", *inputs)
    (expected,) = peer_outputs(model, map(np.load, inputs))
    assert output.shape == (1, 1024, 768)
    assert min(map(cosine, output[0], expected[0])) > 0.9999


@pytest.mark.parametrize(
    "name", ["minilm", "vit", "resnet18", "mobilenetv2", "mobilenetv3", "yolov8"]
)
def test_exported_models_agree_with_onnx_runtime(npuforge, name):
    model, inputs = model_path(name), input_paths(name)
    if not model.is_file():
        pytest.skip("run ./dev onnx-models")
    sizes = ["batch_size=1", "sequence_length=128"] if name == "minilm" else []
    options = [word for size in sizes for word in ("--input-shape", size)]
    report = npuforge.json("compile", model, *TARGET, *options, "-o", "m.npuf")
    assert report["npu_mac_share"] == 1
    assert all(op["reason"] for op in report["operators"] if op["placement"] != "npu")
    outputs = npuforge.outputs("m.npuf", *inputs)
    for output, expected in zip(outputs, peer_outputs(model, map(np.load, inputs)), strict=True):
        assert cosine(output, expected) > 0.9999
        if name == "yolov8":  # its boxes would drown its scores
            assert cosine(output[:, 4:], expected[:, 4:]) > 0.9999


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("pretrainedResnet", "cat"),
        ("face_detection_short_range", "grace_hopper"),
        ("selfie_segmentation", "grace_hopper"),
    ],
)
@pytest.mark.parametrize("cores", [1, 3])
def test_tflite_models_agree_with_litert(npuforge, models, name, case, cores):
    model = models / f"{name}.tflite"
    report = npuforge.json("compile", model, *TARGET, "--cores", cores, "-o", "m.npuf")
    assert report["npu_mac_share"] == 1
    outputs = npuforge.outputs("m.npuf", models / f"cases/{name}.{case}.in0.npy")
    for index, output in enumerate(outputs):
        assert cosine(output, np.load(models / f"cases/{name}.{case}.out{index}.npy")) > 0.9999


def test_a_packed_layer_has_the_vendors_registers(npuforge, rockchip):
    """The first task of dual_residual is a 1x1 convolution of a 10x10 image of three channels."""
    model, _ = write_model(
        npuforge,
        [helper.make_node("Conv", ["x", "w"], ["y"])],
        {"x": np.zeros((1, 3, 10, 10), np.float32)},
        {"w": np.ones((3, 3, 1, 1), np.float32)},
    )
    npuforge.text("compile", model, *TARGET, "-o", "m.npuf")

    def first_task(program):
        lines = npuforge.text("disasm", program).split("  task ")[1].splitlines()[1:]
        writes = [line.split(maxsplit=1) for line in lines if line.startswith("    ")]
        # Addresses and the links between tasks depend on the rest of the program.
        return {at: fields for at, fields in writes if "0x" not in fields and at[0] != "0"}

    vendors = first_task(rockchip / "dual_residual/dual_residual_custom.rknn")
    assert len(vendors) > 90
    assert first_task("m.npuf") == vendors
