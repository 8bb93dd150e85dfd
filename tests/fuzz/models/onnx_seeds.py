"""Small ONNX models: every operator, and the patterns that the rewrites look for."""

import re

import numpy as np
import onnx
from onnx import helper

from tests.onnx_files import test_onnx_peer as peer
from tests.onnx_files.graphs import floats, integers, make_model, node

INPUTS = {
    "x": floats(2, 4, 5, 6),
    "tokens": floats(2, 5, 8),
    "ints": integers(np.int32, 2, 3),
    "longs": np.int64([[1, 0], [0, 1]]),
    "flags": floats(5, 6) > 0,
    "mask": floats(2, 1, 1, 5),
}
CONSTANTS = {
    **{f"n{value}": np.int64(value) for value in range(7)},
    **{f"l{value}": np.int64([value]) for value in range(4)},
    **{f"f{value}": np.float32(value) for value in range(7)},
    "half": np.float32(0.5),
    "root": np.float32(2**0.5),
    "low": np.float32(-np.inf),
    "true": np.bool_(True),
    "none": np.int64([]),
    "back": np.int64([-1]),
    "shape": np.int64([2, 4, 5, 6]),
    "heads": np.int64([2, 5, 2, 4]),
    "rows": np.int64([2, 5, 8]),
    "pads": np.int64([0, 0, 1, 1, 0, 0, 1, 1]),
    "sizes": np.int64([2, 4, 3, 9]),
    "scales": np.float32([1, 1, 2, 2]),
    "region": np.float32([0, 0, 0.2, 0, 1, 1, 1.2, 0.7]),
    "pair": floats(2),
    "square": floats(2, 2),
    "angles": floats(2, 5, 2),
    "row": floats(8),
    "channels": floats(4) ** 2,
    "planes": floats(4, 1, 1),
    "dense": floats(4, 4, 3, 3),
    "grouped": floats(4, 2, 2, 2),
    "depthwise": floats(4, 1, 3, 3),
    "matrix": floats(8, 8),
    "step": np.float32(0.05),
    "steps": np.float32([0.01, 0.02, 0.03, 0.04]),
    "signed": np.int8(-3),
    "unsigned": np.uint8(120),
    "zeros": np.zeros(4, np.int8),
}
UNARY = """
    Abs ArgMax ArgMin Atan Ceil Celu Cos DynamicQuantizeLinear Elu Erf Exp Flatten Floor Gelu
    GlobalAveragePool GlobalMaxPool HardSigmoid HardSwish Identity IsInf IsNaN LeakyRelu Log
    LpNormalization Mish Neg Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMin
    ReduceProd ReduceSumSquare Relu Round Selu Shape Sigmoid Sign Sin Size Softplus Softsign Sqrt
    Swish Tan Tanh ThresholdedRelu Transpose Trilu
"""
BINARY = """
    Add CastLike Div Equal GeGLU Greater GreaterOrEqual Less LessOrEqual Max Mean Min Mod Mul Pow
    Sub Sum SwiGLU
"""
# One model to a line, unless the next is indented. Each is also tried with quantised operands.
LAYERS = """
y = Conv<pads = [1, 1, 1, 1], strides = [2, 1], dilations = [1, 1]>(x, dense, channels)
y = Conv<auto_pad = "SAME_LOWER", group = 2>(x, grouped)
a = Pad(x, pads)  b = Conv<group = 4>(a, depthwise)  c = Mul(b, planes)  y = Clip(c, f0, f6)
y = ConvTranspose<strides = [2, 2], pads = [1, 0, 0, 1], output_padding = [1, 0]>(x, dense)
y = ConvTranspose<dilations = [2, 1], group = 2, output_shape = [6, 7]>(x, grouped, channels)
a = MatMul(tokens, matrix)  b = Add(a, row)  y = Relu(b)
a = Transpose<perm = [0, 2, 1]>(tokens)  y = MatMul(tokens, a)
y = BatchNormalization(x, channels, channels, channels, channels)
y = MaxPool<kernel_shape = [2, 3], strides = [2, 1], pads = [1, 0, 0, 1], ceil_mode = 1>(x)
y = AveragePool<kernel_shape = [2, 2], strides = [1, 2]>(x)
y = AveragePool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], count_include_pad = 0>(x)
a = GlobalAveragePool(x)  b = Sigmoid(a)  y = Mul(x, b)
a = Conv(x, dense)  b = Sigmoid(a)  c = Mul(a, b)  y = Add(a, c)
a = Add(x, f3)  b = Clip(a, f0, f6)  c = Mul(x, b)  y = Div(c, f6)
y = Resize<mode = "linear">(x, , scales)
a = Resize(x, , scales)  b = Slice(a, l0, l2, l1)  y = Concat<axis = 1>(a, b)
y = Softmax<axis = -1>(tokens)
y = PRelu(x, planes)
"""
OTHERS = """
y = And(flags, flags)
a = Not(flags)  b = Or(a, flags)  c = Xor(a, b)  y = Where(c, x, f1)
a = BitwiseNot(ints)  b = BitwiseAnd(a, ints)  c = BitwiseOr(a, b)  y = BitwiseXor(b, c)
a = Mod<fmod = 1>(longs, n3)  b = Div(a, longs)  c = Mul(b, b)  y = Sub(c, a)
y = AveragePool<kernel_shape = [2, 2], dilations = [2, 1], count_include_pad = 1>(x)
y = LpPool<kernel_shape = [2, 2], p = 3>(x)
y = LRN<size = 3, alpha = 0.1>(x)
y = CumSum<exclusive = 1, reverse = 1>(x, n2)
y = DepthToSpace<blocksize = 2, mode = "CRD">(x)
a = Resize(x, , scales)  y = SpaceToDepth<blocksize = 2>(a)
y = Resize<mode = "cubic", antialias = 1, exclude_outside = 1>(x, , , sizes)
y = Resize<coordinate_transformation_mode = "tf_crop_and_resize">(x, region, , sizes)
y = Pad<mode = "wrap">(x, pads)
y = Tile(x, shape)
y = Expand(planes, shape)
y = EyeLike<k = 1>(ints)
y = GatherElements<axis = 1>(ints, longs)
y = GatherND<batch_dims = 0>(x, longs)
y = ScatterElements<axis = 1>(square, longs, square)
y = ScatterND<reduction = "add">(square, longs, pair)
y = OneHot<axis = 1>(longs, n3, pair)
a = Range(n0, n6, n1)  b = Cast<to = 1>(a)  y = Add(x, b)
a = Shape<start = 1>(x)  b = Slice(a, l0, l0)  c = Concat<axis = 0>(b, none, back)
    y = Reshape(x, c)
a = ConstantOfShape<value = int64[1] {1}>(l3)  b = NonZero(a)  y = Gather<axis = 1>(x, b)
a = Constant<value_ints = [0, 3]>()  b = Unsqueeze(tokens, a)  y = Squeeze(b, l0)
a = SplitToSequence<axis = 2>(tokens, n3)  y = SequenceAt(a, n1)
y, z = Split<axis = 1, num_outputs = 2>(x)
y = Slice(x, l3, l0, l2, back)
y, z, w = LayerNormalization<axis = 2>(tokens, row, row)
y = RMSNormalization(tokens, row)
y = RotaryEmbedding<num_heads = 2, interleaved = 1>(tokens, angles, angles)
y = Attention<q_num_heads = 2, kv_num_heads = 2, is_causal = 1>(tokens, tokens, tokens, mask)
y, z, w, v = Attention<softcap = 2.0, left_window_size = 2>(x, x, x, , x, x)
y = If(true) <then_branch = t () => (a) {a = Neg(x)}, else_branch = e () => (b) {b = Abs(x)}>
a = Div(x, root)  b = Erf(a)  c = Add(b, f1)  d = Mul(x, c)  y = Mul(d, half)
a = ReduceMean(tokens, back)  b = Sub(tokens, a)  c = Pow(b, f2)  d = ReduceMean(c, back)
    e = Add(d, step)  f = Sqrt(e)  g = Div(b, f)  h = Mul(g, row)  y = Add(h, row)
a = Reshape(tokens, heads)  q = Transpose<perm = [0, 2, 1, 3]>(a)
    k = Transpose<perm = [0, 2, 3, 1]>(a)  b = MatMul(q, k)  c = Div(b, f2)  d = Add(c, mask)
    e = Softmax<axis = -1>(d)  f = MatMul(e, q)  g = Transpose<perm = [0, 2, 1, 3]>(f)
    y = Reshape(g, rows)
a = Transpose<perm = [0, 2, 1]>(tokens)  b = MatMul(tokens, a)  c = Greater(b, f0)
    d = Where(c, b, low)  e = Softmax(d)  y = MatMul(e, tokens)
"""


def parsed(text):
    """The nodes of each model."""
    for body in re.split(r"\n(?=\S)", text.strip()):
        yield list(onnx.parser.parse_graph(f"seed () => () {{ {body} }}").node)


def model_of(nodes, **options):
    read = {name for one in nodes for name in one.input}
    if any(one.op_type == "If" for one in nodes):
        read.add("x")
    inputs, constants = (
        {name: value for name, value in table.items() if name in read}
        for table in (INPUTS, CONSTANTS)
    )
    return make_model(nodes, inputs, constants, 23, **options)


def quantized(nodes, zero_point):
    """With a Quantize and a Dequantize after each input, each weight and the result."""

    def pair(name, parameters):
        yield node("QuantizeLinear", f"{name} {parameters}", f"{name}_stored", axis=0)
        yield node("DequantizeLinear", f"{name}_stored {parameters}", f"{name}_real", axis=0)

    whole = f"step {zero_point}"
    parameters = dict.fromkeys(["x", "tokens", "matrix", "planes"], whole)
    parameters |= dict.fromkeys(["dense", "grouped", "depthwise"], "steps zeros")
    read = sorted({name for one in nodes for name in one.input} & parameters.keys())
    for one in nodes:
        one.input[:] = [f"{name}_real" if name in read else name for name in one.input]
    before = [one for name in read for one in pair(name, parameters[name])]
    return [*before, *nodes, *pair("y", whole)]


def with_a_function():
    leaky = node("LeakyRelu", "a", "b")
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    defaults = [helper.make_attribute("slope", 0.5)]
    opsets = [helper.make_opsetid("", 17)]
    function = helper.make_function("own", "Leak", ["a"], ["b"], [leaky], opsets, None, defaults)
    return model_of([node("own.Leak", "x", slope=0.25)], functions=[function])


def with_constant(tensor):
    model = model_of([node("CastLike", "c x", "a"), node("Add", "x a")])
    model.graph.initializer.append(tensor)
    return model


def models():
    yield from (case.values[0] for case in peer.EXACT + peer.ROUNDED)
    yield from (model_of([node(kind, "x")]) for kind in UNARY.split())
    yield from (model_of([node(kind, "x planes")]) for kind in BINARY.split())
    yield from map(model_of, [*parsed(LAYERS), *parsed(OTHERS)])
    for zero_point in ("signed", "unsigned"):
        yield from (model_of(quantized(nodes, zero_point)) for nodes in parsed(LAYERS))

    yield model_of([node("Relu", "x")], shapes={"x": ["batch", 4, None, 6]})
    yield with_a_function()
    for kind in ("FLOAT", "FLOAT16", "DOUBLE", "INT4", "UINT64"):
        yield with_constant(helper.make_tensor("c", getattr(onnx.TensorProto, kind), [6], [1] * 6))
    external = onnx.numpy_helper.from_array(floats(6), "c")
    onnx.external_data_helper.set_external_data(external, "weights.bin", 8, 24)
    external.ClearField("raw_data")
    yield with_constant(external)
