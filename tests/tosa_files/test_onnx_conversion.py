"""Arm's model, running our conversion of an ONNX model, gives ONNX Runtime's results."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper, parser

from tests.program import assert_matches
from tests.tosa_files.programs import as_tosa, run_in_our_model, run_ports_in_arm_model

# Each is a graph, and the shapes of its random weights.
MODELS = {
    "convolutions": (
        """(float[1,3,13,12] x) => (float[1,4,14,12] y, float[1,8] z) <float[4] up = {1,1,2,2}> {
            a = Conv<strides=[2,2], pads=[1,1,1,1]>(x, dense, bias)
            b = HardSwish(a)
            c = Conv<group=8, pads=[2,2,2,2], dilations=[2,2]>(b, depthwise)
            gate = Sigmoid(c)
            d = Mul(c, gate)
            e = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(d)
            f = Resize<mode="nearest">(e, , up)
            g = ConvTranspose<strides=[2,2]>(a, transposed)
            left, right = Split<axis=1, num_outputs=2>(f)
            h = Sub(left, right)
            y = Add(g, h)
            mean = GlobalAveragePool(e)
            z = Flatten(mean)
        }""",
        {"dense": [8, 3, 3, 3], "bias": [8], "depthwise": [8, 1, 3, 3], "transposed": [8, 4, 2, 2]},
    ),
    "encoder": (
        """(int64[2,5] ids, float[2,1,1,5] mask) => (float[2,5,8] y, int64[2,5] best)
        <int64[4] heads = {2,5,2,4}, int64[3] rows = {2,5,8}, float root = {2}> {
            embedded = Gather(table, ids)
            x = LayerNormalization(embedded, gain, shift)
            q0 = MatMul(x, wq)
            k0 = MatMul(x, wk)
            q1 = Reshape(q0, heads)
            k1 = Reshape(k0, heads)
            v1 = Reshape(x, heads)
            q = Transpose<perm=[0,2,1,3]>(q1)
            k = Transpose<perm=[0,2,3,1]>(k1)
            v = Transpose<perm=[0,2,1,3]>(v1)
            products = MatMul(q, k)
            scaled = Div(products, root)
            scores = Add(scaled, mask)
            shares = Softmax(scores)
            mixed = MatMul(shares, v)
            back = Transpose<perm=[0,2,1,3]>(mixed)
            joined = Reshape(back, rows)
            y = Gelu(joined)
            best = ArgMax<axis=2, keepdims=0>(y)
        }""",
        {"table": [10, 8], "gain": [8], "shift": [8], "wq": [8, 8], "wk": [8, 8]},
    ),
    "functions": (
        """(float[3,7] x) => (float[3,7] y, float[3,7] z) <float three = {3}> {
            cube = Pow(x, three)
            soft = Softplus(x)
            y = Add(cube, soft)
            bent = Elu<alpha=0.5>(x)
            tangent = Tan(bent)
            z = Sign(tangent)
        }""",
        {},
    ),
    "quantised": (
        """(float[1,2,6,6] x) => (float[1,2,6,6] y)
        <float s = {0.03125}, uint8 z = {120}, float[2] ws = {0.25, 0.125}, int8[2] wz = {0, 0},
         int8[2,2,1,1] w = {3, -2, 7, 5}, float t = {0.0301}> {
            q = QuantizeLinear(x, s, z)
            real = DequantizeLinear(q, s, z)
            weights = DequantizeLinear<axis=0>(w, ws, wz)
            sums = Conv(real, weights)
            r = QuantizeLinear(sums, t, z)
            y = DequantizeLinear(r, t, z)
        }""",
        {},
    ),
}


def write_model(npuforge, graph, weights, random):
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["": 21]> model {graph}')
    for name, shape in weights.items():
        values = np.float32(random.normal(size=shape) / 2)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.checker.check_model(model)
    return npuforge.write("model.onnx", model.SerializeToString())


@pytest.mark.parametrize("name", MODELS)
def test_models(npuforge, name):
    random = np.random.default_rng(0)
    path = write_model(npuforge, *MODELS[name], random)
    peer = onnxruntime.InferenceSession(npuforge.folder / path)
    inputs = {
        port.name: random.integers(0, 10, port.shape)
        if "int64" in port.type
        else np.float32(random.normal(size=port.shape))
        for port in peer.get_inputs()
    }
    report = npuforge.json("convert", path, "-o", "model.tosa")
    assert report["source_format"] == "ONNX"
    assert report["narrowed"] == (["ids", "best"] if name == "encoder" else [])
    converted = npuforge.folder / "model.tosa"
    names = [port.name for port in peer.get_outputs()]
    ours = run_in_our_model(converted, {k: as_tosa(v) for k, v in inputs.items()}, names)
    for outputs in (run_ports_in_arm_model(converted, inputs.values()), ours):
        for actual, expected in zip(outputs, peer.run(None, inputs), strict=True):
            assert_matches(actual, as_tosa(expected), 1e-5)


def test_open_dimensions_are_given_as_for_other_commands(npuforge):
    path = write_model(npuforge, "(float[n,2] x) => (float[n,2] y) { y = Relu(x) }", {}, None)
    assert "--input-shape" in npuforge.refusal("convert", path, "-o", "model.tosa")
    npuforge.text("convert", path, "-o", "model.tosa", "--input-shape", "n=1")
    (result,) = run_ports_in_arm_model(npuforge.folder / "model.tosa", [np.float32([[-1, 2]])])
    assert result.tolist() == [[0, 2]]
