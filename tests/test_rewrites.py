"""ONNX graphs after the rewrites: which operators remain, and that ONNX Runtime agrees."""

import re
from collections import Counter

import numpy as np
import onnx
import pytest
from onnxruntime import quantization

from tests.onnx_files.graphs import peer_outputs
from tests.program import assert_matches
from tools.onnx_models import input_paths, model_path

SHAPES = {"minilm": ["--input-shape", "batch_size=1", "--input-shape", "sequence_length=128"]}


def operations(npuforge, model, *words):
    """The name and the result's type of each operator but the reshapes, in order."""
    text = npuforge.text("disasm", model, "--target", "reference", *words)
    found = re.findall(r"= ([A-Z][A-Z_2]+)\(.*?\) (\w+)\[", text)
    return [(name, kind) for name, kind in found if name != "RESHAPE"]


def counts(npuforge, model, *words):
    return Counter(name for name, _ in operations(npuforge, model, *words))


def write_model(npuforge, text, **weight_shapes):
    """Weights are seeded, and of a size that keeps the results near 1."""
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["" : 14]>' + text)
    random = np.random.default_rng(0)
    for name, shape in weight_shapes.items():
        values = random.normal(size=shape) / np.sqrt(np.prod(shape[1:]))
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
    return npuforge.write("model.onnx", model.SerializeToString())


def random_inputs(model, seed=0):
    random = np.random.default_rng(seed)
    return {
        port.name: np.float32(
            random.normal(size=[size.dim_value for size in port.type.tensor_type.shape.dim])
        )
        for port in onnx.load(model).graph.input
    }


def assert_agrees(npuforge, model, share_of_range):
    arrays = random_inputs(model)
    files = [npuforge.write(f"{name}.npy", array) for name, array in arrays.items()]
    expected = peer_outputs(model, arrays.values())
    for target in ("reference", "cpu"):
        outputs = npuforge.outputs(model, *files, "--target", target)
        for actual, wanted in zip(outputs, expected, strict=True):
            assert_matches(actual, wanted, share_of_range, target)


def test_an_encoder_layer_as_old_exporters_spell_it(npuforge):
    text = """
    layer (float[2, 5, 12] x, float[2, 1, 1, 5] mask) => (float[2, 5, 12] y)
    <float one = {1}, float two = {2}, float half = {0.5}, float root = {1.4142135},
     float epsilon = {0.001}, int64[4] heads = {2, 5, 3, 4}, int64[3] rows = {2, 5, 12}> {
      mean = ReduceMean<axes = [-1]>(x)  centred = Sub(x, mean)  squares = Pow(centred, two)
      variance = ReduceMean<axes = [-1]>(squares)  padded = Add(variance, epsilon)
      deviation = Sqrt(padded)  normal = Div(centred, deviation)
      scaled = Mul(normal, gain)  n = Add(scaled, bias)
      q0 = MatMul(n, wq)  q1 = Add(bias, q0)  q2 = Reshape(q1, heads)
      k0 = MatMul(n, wk)  k1 = Reshape(k0, heads)  v0 = MatMul(n, wv)  v1 = Reshape(v0, heads)
      q = Transpose<perm = [0, 2, 1, 3]>(q2)  k = Transpose<perm = [0, 2, 3, 1]>(k1)
      v = Transpose<perm = [0, 2, 1, 3]>(v1)
      s0 = MatMul(q, k)  s1 = Div(s0, two)  s2 = Add(s1, mask)  p = Softmax<axis = -1>(s2)
      c0 = MatMul(p, v)  c1 = Transpose<perm = [0, 2, 1, 3]>(c0)  c = Reshape(c1, rows)
      h0 = MatMul(c, wo)  h = Add(h0, bias)
      g0 = Div(h, root)  g1 = Erf(g0)  g2 = Add(g1, one)  g3 = Mul(h, g2)  y = Mul(g3, half)
    }"""
    matrices = dict.fromkeys(["wq", "wk", "wv", "wo"], (12, 12))
    model = write_model(npuforge, text, gain=[12], bias=[12], **matrices)
    types = {operator["type"] for operator in npuforge.json("compile", model)["operators"]}
    assert types == {"LayerNormalization", "MatMul", "Attention", "Gelu"}
    assert counts(npuforge, model) == {
        "LAYER_NORMALIZATION": 1,
        "CONVOLUTION": 4,
        "ATTENTION": 1,
        "GELU": 1,
    }
    assert_agrees(npuforge, model, 1e-5)


def write_detector(npuforge):
    """Has a layer of each kind that image models have."""
    text = """
    detector (float[1, 3, 16, 16] x) => (float[1, 5] y)
    <int64[2] halves = {4, 4}, float[4] twice = {1, 1, 2, 2}, float[8] spread = {1,2,3,4,1,2,3,4}> {
      a0 = Conv<pads = [1, 1, 1, 1], strides = [2, 2]>(x, w0)
      a1 = BatchNormalization(a0, b, b, b, spread)  a = Relu(a1)
      d0 = Conv<pads = [1, 1, 1, 1], group = 8>(a, w1, b)  d1 = Sigmoid(d0)  d = Mul(d0, d1)
      e0 = GlobalAveragePool(d)  e1 = Conv(e0, w2)  e2 = HardSigmoid(e1)  e = Mul(d, e2)
      sum = Add(a, e)  left, right = Split<axis = 1>(sum, halves)
      small = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(left)
      large = Resize<mode = "nearest">(small, , twice)  both = Concat<axis = 1>(right, large)
      f0 = Conv(both, w2)  f1 = GlobalAveragePool(f0)  f = Flatten(f1)
      y = Gemm<transB = 1>(f, w3)
    }"""
    weights = {"w0": [8, 3, 3, 3], "w1": [8, 1, 3, 3], "w2": [8, 8, 1, 1], "w3": [5, 8], "b": [8]}
    return write_model(npuforge, text, **weights)


def test_an_image_model_keeps_one_transpose(npuforge):
    model = write_detector(npuforge)
    found = counts(npuforge, model)
    assert (found["TRANSPOSE"], found["SWISH"], found["CLAMP"]) == (1, 1, 0)
    assert (found["MUL"], found["ADD"]) == (1, 1)
    assert_agrees(npuforge, model, 1e-5)


class Samples(quantization.CalibrationDataReader):
    def __init__(self, model):
        self.remaining = (random_inputs(model, seed) for seed in range(8))

    def get_next(self):
        return next(self.remaining, None)


def assert_integers_between_edges(found):
    assert [name for name, kind in found if kind.startswith("float")] == ["DEQUANTIZE"]
    assert [name for name, _ in found[:2]] == ["QUANTIZE", "TRANSPOSE"]
    assert found[-1][0] == "DEQUANTIZE"


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("activations", ["QInt8", "QUInt8"])
def test_what_onnx_runtime_quantises_becomes_integers(npuforge, activations, per_channel):
    source = write_detector(npuforge)
    model = npuforge.folder / "quantised.onnx"
    quantization.quantize_static(
        source,
        model,
        Samples(source),
        activation_type=quantization.QuantType[activations],
        per_channel=per_channel,
    )
    assert_integers_between_edges(operations(npuforge, model))
    assert_agrees(npuforge, model, 2 / 255)


def exported(name):
    if not model_path(name).exists():
        pytest.skip("run ./dev onnx-models")
    return model_path(name)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("resnet18", {"TRANSPOSE": 1, "CONVOLUTION": 21, "ADD": 8, "MUL": 0}),
        ("mobilenetv2", {"TRANSPOSE": 1, "CONVOLUTION": 53, "ADD": 10, "CLAMP": 0}),
        ("mobilenetv3", {"TRANSPOSE": 1, "HARD_SWISH": 21, "MUL": 8, "CLAMP": 0}),
        ("yolov8", {"TRANSPOSE": 2, "SWISH": 57, "LOGISTIC": 1}),
        ("yolov8_qdq", {"CONV_2D": 64, "CONVOLUTION": 0, "MAP": 59, "TRANSPOSE": 2}),
        ("vit", {"TRANSPOSE": 1, "ATTENTION": 12, "GELU": 12, "LAYER_NORMALIZATION": 25}),
        ("minilm", {"TRANSPOSE": 0, "ATTENTION": 6, "GELU": 6, "LAYER_NORMALIZATION": 13}),
    ],
)
def test_the_operators_of_exported_models(npuforge, name, expected):
    found = counts(npuforge, exported(name), *SHAPES.get(name, []))
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize("name", ["resnet18_qdq", "resnet18_qdq_uint8"])
def test_a_quantised_resnet_is_integers_and_gives_the_float_class(npuforge, name):
    model = exported(name)
    assert_integers_between_edges(operations(npuforge, model))
    (path,) = input_paths(name)
    (logits,) = peer_outputs(exported("resnet18"), [np.load(path)])
    assert npuforge.output(model, path).argmax() == logits.argmax()
