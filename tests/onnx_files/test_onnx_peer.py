"""What ONNX's node tests leave out, such as old opsets and weights, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.onnx_files.graphs import (
    HOSTS,
    MICROSOFT,
    documented_operators,
    floats,
    integers,
    make_model,
    node,
    our_outputs,
    peer_outputs,
)
from tests.program import assert_matches

IMAGE = floats(2, 4, 5, 6)
TOKENS = floats(2, 5, 8)
BYTES = integers(np.uint8, 1, 4, 5, 6)
SCALES = {"s": np.float32(0.05), "z": np.uint8(120), "t": np.float32(0.07), "u": np.uint8(131)}
# ONNX Runtime's 8-bit kernels without VNNI saturate on weights of more than 7 bits.
WEIGHTS = {"w": integers(np.int8, 6, 3) // 2, "ws": np.float32([0.002, 0.003, 0.004])}
WEIGHTS["wz"] = np.zeros(3, np.int8)
SEEDS = range(60)


@pytest.fixture
def agree(tmp_path):
    def check(model, *inputs, steps=0):
        """8-bit results may be `steps` apart, since a rescale rounds in its own way."""
        onnx.save(model, tmp_path / "model.onnx")
        expected = peer_outputs(model, inputs)
        for target in HOSTS:
            actual = our_outputs(tmp_path / "model.onnx", inputs, target)
            for ours, theirs in zip(actual, expected, strict=True):
                if steps:
                    np.testing.assert_allclose(ours, theirs, 0, steps, strict=True)
                else:
                    assert_matches(ours, theirs, 1e-5, onnx.printer.to_text(model.graph.node[-1]))

    return check


def case(version, kind, inputs, value, /, constants=None, outputs="y", **attributes):
    """One node, which reads `value` as x."""
    model = make_model(
        [node(kind, inputs, outputs, **attributes)], {"x": value}, constants, version
    )
    return pytest.param(model, value, id=f"{kind}-{version}")


def microsoft(kind, *details, **attributes):
    return case(17, f"{MICROSOFT}.{kind}", *details, **attributes)


CHANNELS = {name: floats(4, seed=seed) for seed, name in enumerate("gbm")}
CHANNELS["v"] = floats(4) ** 2
ROW = {"g": floats(8), "b": floats(8, seed=1), "skip": floats(2, 5, 8, seed=1)}
DOUBLED = {"s": np.float32([1, 1, 2, 3])}
PROJECTIONS = {"w": floats(8, 24) / 3, "b": floats(24)}
BLOCKS = {
    "w": integers(np.uint8, 5, 3, 8),
    "s": floats(15),
    "z": integers(np.uint8, 10),
    "b": floats(5),
}
TABLES = {**ROW, "words": floats(9, 8), "places": floats(4, 8), "kinds": floats(2, 8)}
TABLES["mask"] = np.int32([[1, 1, 0], [1, 1, 1]])
IDS = np.int32([[3, 8, 0], [1, 1, 5]])
EXACT = [
    case(9, "Softmax", "x", IMAGE),
    case(11, "LogSoftmax", "x", IMAGE, axis=2),
    case(11, "Hardmax", "x", IMAGE, axis=-3),
    case(9, "Clip", "x", IMAGE, min=-0.5, max=0.25),
    case(9, "Clip", "x", IMAGE, max=0.25),
    case(11, "Clip", "x - high", IMAGE, {"high": np.float32(0.5)}),
    case(9, "Slice", "x", IMAGE, starts=[1, -4], ends=[2**62, -1], axes=[1, 3]),
    case(9, "Pad", "x", IMAGE, pads=[0, 0, 1, 2, 0, 1, 0, -1], value=1.5),
    case(9, "Pad", "x", IMAGE, pads=[0, 0, 1, 2, 0, 0, 3, 1], mode="reflect"),
    case(9, "Split", "x", IMAGE, outputs="a b", axis=1, split=[3, 1]),
    case(9, "Split", "x", IMAGE, outputs="a b c", axis=3),
    case(11, "Squeeze", "x", floats(1, 3, 1), axes=[-1]),
    case(9, "Squeeze", "x", floats(1, 3, 1)),
    case(9, "Unsqueeze", "x", TOKENS, axes=[4, 0]),
    case(11, "ReduceSum", "x", IMAGE, axes=[-1, 1], keepdims=0),
    case(13, "ReduceMean", "x", IMAGE, axes=[2, 3]),
    case(9, "ReduceMax", "x", IMAGE, keepdims=0),
    case(9, "Dropout", "x", IMAGE, ratio=0.3),
    case(9, "BatchNormalization", "x g b m v", IMAGE, CHANNELS, epsilon=1e-3),
    case(9, "InstanceNormalization", "x g b", IMAGE, CHANNELS),
    case(18, "GroupNormalization", "x g b", floats(2, 8, 3, 3), CHANNELS, num_groups=4),
    case(9, "PRelu", "x a", IMAGE, {"a": floats(4, 1, 1)}),
    case(7, "Upsample", "x", IMAGE, scales=[1.0, 1.0, 2.0, 2.0]),
    case(9, "Upsample", "x s", IMAGE, DOUBLED, mode="linear"),
    case(10, "Resize", "x s", IMAGE, DOUBLED),
    case(10, "Resize", "x s", IMAGE, {"s": np.float32([1, 1, 0.6, 0.7])}),
    case(11, "Resize", "x r s", IMAGE, {**DOUBLED, "r": np.float32([])}, mode="linear"),
    case(9, "Gemm", "x w c", floats(3, 5), {"w": floats(4, 5), "c": floats(4)}, transB=1),
    case(9, "Gemm", "x w c", floats(5, 3), {"w": floats(5, 4), "c": floats(3, 1)}, transA=1),
    case(
        11,
        "Gemm",
        "x w c",
        floats(3, 5),
        {"w": floats(5, 4), "c": floats(1, 4)},
        alpha=2.0,
        beta=0.5,
    ),
    case(9, "MatMul", "x w", TOKENS, {"w": floats(8, 3)}),
    case(9, "MatMul", "x w", floats(3, 37), {"w": floats(37, 21)}),
    case(9, "MatMul", "x w", TOKENS, {"w": floats(8)}),
    case(9, "MatMul", "x w", TOKENS, {"w": floats(3, 1, 8, 3)}),
    case(9, "MatMul", "w x", TOKENS, {"w": floats(3, 5)}),
    case(12, "Einsum", "x w x", TOKENS, {"w": floats(8, 8)}, equation="bik, kl, bjl -> jbi"),
    case(12, "Einsum", "x w", TOKENS, {"w": floats(3, 8)}, equation="...d,nd->...n"),
    case(9, "Gather", "w x", np.int64([[0, -1], [2, -5]]), {"w": floats(3, 5, 2)}, axis=1),
    case(9, "Cast", "x", IMAGE * 3, to=TensorProto.INT64),
    case(12, "MaxPool", "x", BYTES, outputs="y at", kernel_shape=[2, 3], pads=[1, 1, 0, 1]),
    case(17, "SimplifiedLayerNormalization", "x g", TOKENS, ROW),
    case(10, "MatMulInteger", "x w z", BYTES, {**SCALES, **WEIGHTS}),
    case(10, "MatMulInteger", "x w z wz", BYTES, {**SCALES, **WEIGHTS, "wz": np.int8([1, -2, 3])}),
    case(13, "QuantizeLinear", "x s", IMAGE, {"s": floats(4) ** 2 / 9}),
    microsoft("QuantizeLinear", "x s z", IMAGE, SCALES),
    microsoft("DequantizeLinear", "x s z", BYTES, SCALES),
    case(
        10,
        "ConvInteger",
        "x w z u",
        BYTES,
        {**SCALES, "w": integers(np.uint8, 6, 2, 3, 3)},
        group=2,
        pads=[1, 2, 1, 0],
    ),
    microsoft("MatMulNBits", "x w s", floats(2, 40), BLOCKS, K=40, N=5, block_size=16, bits=4),
    microsoft(
        "MatMulNBits", "x w s z - b", floats(2, 48), BLOCKS, K=48, N=5, block_size=16, bits=4
    ),
    microsoft(
        "EmbedLayerNormalization", "x mask words places kinds g b mask", IDS, TABLES, "y n sum"
    ),
    microsoft("Gelu", "x", TOKENS),
    microsoft("BiasGelu", "x b", TOKENS, ROW),
    microsoft("FastGelu", "x b", TOKENS, ROW),
    microsoft("QuickGelu", "x", TOKENS),
    microsoft("FusedMatMul", "x x", TOKENS, alpha=0.5, transB=1),
    microsoft("SkipLayerNormalization", "x skip g b b", TOKENS, ROW, "y - - sum"),
    microsoft("Attention", "x w b", TOKENS, PROJECTIONS, num_heads=2),
    microsoft("Attention", "x w b m", TOKENS, {**PROJECTIONS, "m": np.int32([5, 2])}, num_heads=4),
    microsoft(
        "Attention",
        "x w b m - bias",
        TOKENS,
        {**PROJECTIONS, "m": np.int32([[1] * 5, [1, 0, 1, 1, 0]]), "bias": floats(1, 2, 5, 5)},
        num_heads=2,
    ),
]
OTHER = {**SCALES, "o": integers(np.uint8, 1, 4, 5, 6, seed=1)}
LAYER = {**SCALES, **WEIGHTS, "c": np.int32([900, -2000, 50])}
ROUNDED = [
    case(10, "QLinearMatMul", "x s z w ws wz t u", BYTES, LAYER),
    case(
        10,
        "QLinearConv",
        "x s z w ws wz t u c",
        BYTES,
        {**LAYER, "w": integers(np.int8, 3, 4, 3, 3) // 2},
        pads=[1, 1, 1, 1],
    ),
    microsoft("QGemm", "x s z w ws wz c t u", BYTES[0, 0], LAYER),
    microsoft("QLinearAdd", "x s z o t u t z", BYTES, OTHER),
    microsoft("QLinearMul", "x s z o t u t z", BYTES, OTHER),
    microsoft("QLinearConcat", "t u x s z o t u", BYTES, OTHER, axis=1),
    microsoft("QLinearAveragePool", "x s z t u", BYTES, SCALES, kernel_shape=[2, 2]),
    *(
        microsoft(
            "QLinearAveragePool",
            "x s z t u",
            BYTES,
            SCALES,
            kernel_shape=[3, 3],
            strides=[2, 2],
            ceil_mode=1,
            count_include_pad=counted,
        )
        for counted in (0, 1)
    ),
    microsoft("QLinearGlobalAveragePool", "x s z t u", BYTES, SCALES),
    microsoft("QLinearLeakyRelu", "x s z t u", BYTES, SCALES, alpha=0.2),
    microsoft("QLinearSigmoid", "x s z t u", BYTES, {**SCALES, "t": np.float32(0.01)}),
    microsoft(
        "QLinearSoftmax",
        "x s z t u",
        BYTES,
        {**SCALES, "t": np.float32(1 / 256), "u": np.uint8(0)},
        axis=1,
        opset=13,
    ),
]


@pytest.mark.parametrize(("model", "value"), EXACT)
def test_one_node(model, value, agree):
    agree(model, value)


@pytest.mark.parametrize(("model", "value"), ROUNDED)
def test_one_quantized_node(model, value, agree):
    agree(model, value, steps=1)


def test_each_operator_of_the_peers_domain_is_tried():
    nodes = [case.values[0].graph.node[0] for case in EXACT + ROUNDED]
    tried = {f"{node.domain}.{node.op_type}" for node in nodes}
    assert {name for name in documented_operators() if "." in name} <= tried


def draw_window(random, axes, dilated=True):
    taps = random.integers(1, 4, axes)
    window = {"kernel_shape": taps.tolist(), "strides": random.integers(1, 4, axes).tolist()}
    if random.random() < 0.25:
        return {**window, "auto_pad": str(random.choice(["VALID", "SAME_UPPER", "SAME_LOWER"]))}
    if dilated and random.random() < 0.4:
        window["dilations"] = random.integers(1, 3, axes).tolist()
    return {**window, "pads": random.integers(0, np.tile(taps, 2)).tolist()}


def is_same_with_gaps(window):
    """The padding then comes out negative, and ONNX Runtime departs from the specification."""
    has_gaps = any(np.greater(window["strides"], window["kernel_shape"]))
    return has_gaps and window.get("auto_pad", "").startswith("SAME")


@pytest.mark.parametrize("kind", ["Conv", "ConvTranspose"])
def test_random_convolutions(kind, agree):
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        axes, groups, depth, outputs = (int(size) for size in random.integers(1, 4, 4))
        window = draw_window(random, axes)
        image = floats(1 + seed % 2, groups * depth, *random.integers(5, 9, axes))
        channels = (groups * outputs, depth) if kind == "Conv" else (groups * depth, outputs)
        if kind == "ConvTranspose" and is_same_with_gaps(window):
            continue
        if kind == "ConvTranspose" and "pads" in window:
            window["output_padding"] = random.integers(0, window["strides"]).tolist()
        constants = {"w": floats(*channels, *window["kernel_shape"]), "b": floats(groups * outputs)}
        layer = node(kind, "x w b" if seed % 3 else "x w", group=groups, **window)
        agree(make_model([layer], {"x": image}, constants, 11), image)


@pytest.mark.parametrize("kind", ["MaxPool", "AveragePool"])
def test_random_pools(kind, agree):
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        axes = int(random.integers(1, 4))
        counts_padding = kind == "AveragePool" and seed % 3 == 0
        window = draw_window(random, axes, dilated=not counts_padding)
        if counts_padding:
            window["count_include_pad"] = 1
        if "pads" in window:
            window["ceil_mode"] = seed % 2
        elif is_same_with_gaps(window):
            continue
        image = floats(2, 3, *random.integers(5, 9, axes))
        agree(make_model([node(kind, "x", **window)], {"x": image}, opset=22), image)


def test_random_resizes(agree):
    for seed in range(2 * len(SEEDS)):
        random = np.random.default_rng(seed)
        image = floats(1, 2, *random.integers(2, 9, 2))
        mappings = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
        attributes = {
            "mode": str(random.choice(["nearest", "linear", "cubic"])),
            "coordinate_transformation_mode": str(random.choice(mappings)),
            "nearest_mode": str(random.choice(["floor", "ceil", "round_prefer_floor"])),
        }
        constants = {
            "scales": np.float32([1, 1, *random.choice([0.5, 1.5, 2, 3, 4], 2)]),
            "sizes": np.int64([1, 2, *random.integers(1, 17, 2)]),
        }
        resize = node("Resize", "x - scales" if seed % 2 else "x - - sizes", **attributes)
        agree(make_model([resize], {"x": image}, constants, 13), image)


def test_shape_arithmetic_with_empty_lists_and_a_branch(agree):
    def branch(kind, inputs):
        nodes = [node(kind, inputs, kind)]
        return helper.make_graph(nodes, kind, [], [onnx.ValueInfoProto(name=kind)])

    ones = numpy_helper.from_array(np.int64([1]))
    nodes = [
        node("Shape", "x", "shape"),
        node("Slice", "shape zero zero", "nothing"),
        node("Slice", "shape one end", "rest"),
        node("ReduceProd", "rest", "size"),
        node("Concat", "nothing open size", "flat", axis=0),
        node("Reshape", "x flat", "rows"),
        node("ConstantOfShape", "size", "filled", value=ones),
        node("NonZero", "filled", "places"),
        node("Cast", "places", "ramp", to=TensorProto.FLOAT),
        node("Equal", "size one", "is_one"),
        node(
            "If",
            "is_one",
            then_branch=branch("Neg", "rows"),
            else_branch=branch("Add", "rows ramp"),
        ),
    ]
    constants = {"zero": [0], "one": [1], "open": [-1], "end": [2**63 - 1]}
    agree(make_model(nodes, {"x": TOKENS}, constants), TOKENS)


@pytest.mark.parametrize("split", [None, 3, [1, 5, 2]])
def test_members_of_a_split(split, agree):
    nodes = [
        node(
            "SplitToSequence",
            "x" if split is None else "x split",
            "parts",
            axis=2,
            keepdims=int(split is not None),
        ),
        node("SequenceAt", "parts last"),
    ]
    agree(make_model(nodes, {"x": TOKENS}, {"split": split or 0, "last": -1}), TOKENS)


def test_functions_take_their_callers_attributes(agree):
    leaky = node("LeakyRelu", "a", "b")
    leaky.attribute.add(name="alpha", ref_attr_name="slope", type=onnx.AttributeProto.FLOAT)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    default = [helper.make_attribute("slope", 0.5)]
    inner = helper.make_function("own", "Inner", ["a"], ["b"], [leaky], opsets, None, default)
    body = [node("own.Inner", "x", "a", slope=0.25), node("own.Inner", "a", "b")]
    outer = helper.make_function("own", "Outer", ["x"], ["b"], body, opsets)
    agree(make_model([node("own.Outer", "x")], {"x": TOKENS}, functions=[inner, outer]), TOKENS)


@pytest.mark.parametrize(
    "kind", ["float32", "float16", "float64", "int8", "uint16", "int64", "bool"]
)
def test_constants_that_are_listed_and_not_raw(kind, agree):
    value = (floats(2, 3) * 40).clip(0 if kind[0] in "ub" else -99).astype(kind)
    model = make_model([node("Concat", "x c", axis=0)], {"x": value}, result=value.dtype)
    code = helper.np_dtype_to_tensor_dtype(value.dtype)
    model.graph.initializer.append(helper.make_tensor("c", code, value.shape, value.ravel()))
    assert not model.graph.initializer[0].raw_data
    agree(model, value)


def test_outputs_that_are_inputs_constants_or_the_same(agree):
    nodes = [node("Relu", "x", "a"), node("Identity", "a", "b"), node("Shape", "x", "c")]
    model = make_model(nodes, {"x": TOKENS})
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in "abx")
    agree(model, TOKENS)


def test_a_shape_that_passes_through_quantization(agree):
    nodes = [
        node("QuantizeLinear", "real s", "stored"),
        node("DequantizeLinear", "stored s", "sizes"),
        node("Cast", "sizes", "shape", to=TensorProto.INT64),
        node("Reshape", "x shape"),
    ]
    constants = {"real": np.float32([10, 8]), "s": np.float32(0.5)}
    agree(make_model(nodes, {"x": TOKENS}, constants), TOKENS)


def test_stored_integers_take_the_scale_of_each_reader(agree):
    nodes = [
        node("DequantizeLinear", "x s z", "a"),
        node("Transpose", "x", "moved", perm=[0, 1, 3, 2]),
        node("DequantizeLinear", "moved t u", "b"),
        node("MatMul", "a b"),
    ]
    agree(make_model(nodes, {"x": BYTES}, SCALES), BYTES)


@pytest.mark.parametrize(
    ("groups", "depth", "outputs"), [(1, 4, 6), (2, 2, 6), (4, 1, 4), (4, 1, 8)]
)
def test_weights_keep_their_scales_for_each_channel(groups, depth, outputs, agree):
    constants = {"real": floats(outputs, depth, 3, 2), "s": floats(outputs) ** 2 / 50 + 0.01}
    constants["z"] = np.zeros(outputs, np.int8)
    nodes = [
        node("QuantizeLinear", "real s z", "stored", axis=0),
        node("DequantizeLinear", "stored s z", "w", axis=0),
        node("Conv", "x w", group=groups),
    ]
    agree(make_model(nodes, {"x": IMAGE}, constants), IMAGE)


def test_empty_parts_need_the_axis_that_joins_them(npuforge):
    nodes = [node("Concat", "list matrix", "joined", axis=1), node("Shape", "joined")]
    model = make_model(nodes, {}, {"list": np.zeros(0), "matrix": np.zeros([0, 2])})
    path = npuforge.write("model.onnx", model.SerializeToString())
    assert "the shape [0] has no axis 1" in npuforge.refusal("compile", path)
