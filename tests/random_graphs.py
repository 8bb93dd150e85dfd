"""Small random models for every TFLite operator, in every type that LiteRT runs it in."""

import math
import os

import numpy as np
from flatbuffers import flexbuffers

from tests.seeded_graph import BYTES, INT32_CODE, QUANTIZED, Graph

SEEDS = int(os.environ.get("NPUFORGE_SEEDS", "40"))
SIGNED = ["int8", "int16", "float32"]
ALL = [*QUANTIZED, "float32"]

KINDS = {}


def kind(dtypes, *operators):
    """Registers a function that builds a Graph, once for each type and each operator's name."""

    def register(make):
        for dtype in dtypes:
            for operator in operators:
                KINDS[f"{operator}-{dtype}"] = lambda seed, dtype=dtype, operator=operator: Graph(
                    seed, dtype
                ).build(make, operator)
        return make

    return register


def options_name(operator):
    return operator.title().replace("_", "") + "Options"


@kind(ALL, "CONV_2D")
def convolution(g, operator):
    groups, depth, encoding = g.pick(1, 1, 2, 3), g.between(1, 9), g.encoding()
    wide, fields = g.sums()
    source = g.input(g.image(groups * depth), encoding)
    *parameters, result = g.layer(
        encoding, [groups * g.between(1, 9), *g.shape(2, 3), depth], 0, wide
    )
    return g.apply(operator, [source, *parameters], result, "Conv2DOptions", **g.window(), **fields)


@kind(ALL, "DEPTHWISE_CONV_2D")
def depthwise(g, operator):
    depth, multiplier, encoding = g.between(1, 20), g.pick(1, 1, 2, 3), g.encoding()
    source = g.input(g.image(depth), encoding)
    *parameters, result = g.layer(encoding, [1, *g.shape(2, 3), depth * multiplier], 3)
    return g.apply(
        operator,
        [source, *parameters],
        result,
        "DepthwiseConv2DOptions",
        depthMultiplier=multiplier,
        **g.window(),
    )


@kind(ALL, "TRANSPOSE_CONV")
def transposed(g, operator):
    image, taps, window, encoding = g.shape(4), g.shape(2, 4), g.window(False), g.encoding()
    wide, fields = g.sums()
    channels = g.between(1, 9)
    weights, bias, result = g.layer(encoding, [channels, *taps, image[3]], 0, wide)
    size = [
        (side - 1) * stride + (1 if window["padding"] == "SAME" else tap) + g.between(0, stride - 1)
        for side, tap, stride in zip(
            image[1:3], taps, [window["strideH"], window["strideW"]], strict=True
        )
    ]
    operands = [g.integers([image[0], *size, channels]), weights, g.input(image, encoding), bias]
    return g.apply(
        operator,
        operands[: g.between(3, 4)],
        result,
        "TransposeConvOptions",
        version=3,
        **window,
        **fields,
    )


@kind(ALL, "FULLY_CONNECTED")
def fully_connected(g, operator):
    depth, encoding = g.between(1, 70), g.encoding()
    wide, fields = g.sums()
    source = g.input([*g.shape(g.between(1, 2), 30), depth], encoding)
    weights, bias, result = g.layer(encoding, [g.between(1, 20), depth], 0, wide)
    operands = [source, weights, g.pick(bias, bias, -1)]
    return g.apply(
        operator,
        operands,
        result,
        "FullyConnectedOptions",
        keepNumDims=g.flag(),
        **g.activation(),
        **fields,
    )


@kind(SIGNED, "BATCH_MATMUL")
def matrix_product(g, operator):
    rows, depth, columns = g.shape(3, 12)
    first, second = (shape[-2:] for shape in g.broadcast_shapes())
    adjoint_x, adjoint_y = g.flag(), g.flag()
    left = g.input([*first, *([depth, rows] if adjoint_x else [rows, depth])])
    right = g.operand([*second, *([columns, depth] if adjoint_y else [depth, columns])])
    return g.apply(
        operator,
        [left, right],
        g.encoding(40),
        "BatchMatMulOptions",
        adjX=adjoint_x,
        adjY=adjoint_y,
    )


@kind(ALL, "MAX_POOL_2D", "AVERAGE_POOL_2D")
def pool(g, operator):
    rows, columns = g.shape(2, 5)
    return g.move(
        operator,
        g.image(g.between(1, 20)),
        [],
        "Pool2DOptions",
        filterHeight=rows,
        filterWidth=columns,
        **g.window(False),
    )


@kind([*ALL, "int32"], "ADD", "SUB", "MUL")
def arithmetic(g, operator):
    first, second = g.broadcast_shapes()
    fields = g.activation() | ({} if operator == "MUL" else {"potScaleInt16": False})
    return g.apply(
        operator,
        [g.input(first), g.operand(second)],
        g.encoding(8),
        options_name(operator),
        **fields,
    )


@kind(["int16"], "ADD by shifts", "SUB by shifts")
def shifted_sum(g, name):
    operator, shape, coarse = name.split()[0], g.shape(), {"scale": 2.0**-11}
    operands = [g.input(shape, coarse), g.input(shape, {"scale": 2.0 ** -g.between(11, 15)})]
    return g.apply(
        operator, operands[:: g.pick(1, -1)], coarse, options_name(operator), **g.activation()
    )


@kind(["int8", "float32"], "SQUARED_DIFFERENCE")
@kind(ALL, "PRELU")
def pair(g, operator):
    first, second = g.broadcast_shapes()
    if operator == "PRELU":
        first = np.broadcast_shapes(first, second)
    dtype = "int8" if g.dtype == np.int16 else None
    factors = g.feed(g.values(second, dtype), **g.encoding(dtype=dtype))
    return g.apply(operator, [g.input(first), factors], g.encoding(20))


@kind([*ALL, "int32"], "MAXIMUM", "MINIMUM")
def extreme(g, operator):
    encoding = g.encoding()
    return g.apply(operator, [g.input(shape, encoding) for shape in g.broadcast_shapes()], encoding)


@kind(["float32", "int32"], "DIV", "FLOOR_DIV", "FLOOR_MOD")
def division(g, operator):
    first, second = g.broadcast_shapes()
    divisors = np.asarray(g.values(second, lowest=1) * g.pick(1, -1))
    return g.apply(operator, [g.input(first), g.feed(divisors)], {}, options_name(operator))


@kind(QUANTIZED, "DIV")
def quotient(g, operator):
    first, second = g.broadcast_shapes()

    def away_from_zero(shape, steps):
        encoding, values = g.encoding(), g.values(shape)
        near = abs(values.astype(int) - encoding["zero_point"]) < steps
        return g.feed(np.where(near, np.iinfo(g.dtype).max, values).astype(g.dtype), **encoding)

    # For a quotient far below one step LiteRT shifts by more than 31 bits, and gives any value.
    operands = [
        away_from_zero(first, 32 if g.dtype.itemsize == 1 else 8192),
        away_from_zero(second, 1),
    ]
    return g.apply(operator, operands, g.encoding(8), "DivOptions", **g.activation())


@kind(["float32"], "POW")
def power(g, operator):
    first, second = g.broadcast_shapes()
    return g.apply(operator, [g.feed(g.values(first, lowest=0.5)), g.input(second)], {})


@kind(
    [*ALL, "int32", "int64"],
    "EQUAL",
    "NOT_EQUAL",
    "LESS",
    "LESS_EQUAL",
    "GREATER",
    "GREATER_EQUAL",
)
def comparison(g, operator):
    # LiteRT cannot tell the finer steps apart.
    encoding = g.encoding(g.pick(4, 0.25))
    count = 100 if g.dtype == np.int16 else 4
    operands = [
        g.feed(np.asarray(g.values(shape) // 2 % count), **g.pick(encoding, encoding, g.encoding()))
        for shape in g.broadcast_shapes()
    ]
    return g.apply(operator, operands, {}, dtype="bool")


@kind(["bool"], "LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT")
def logic(g, operator):
    shapes = g.broadcast_shapes()[: 1 if operator == "LOGICAL_NOT" else 2]
    return g.apply(operator, [g.input(shape) for shape in shapes], {})


@kind([*ALL, "int32"], "SELECT", "SELECT_V2")
def select(g, operator):
    (first, second), encoding = g.broadcast_shapes(), g.encoding()
    condition = g.pick(first, second)
    if operator == "SELECT":
        second, condition = first, g.pick(first, first[:1])
    operands = [
        g.feed(g.values(condition, "bool")),
        g.input(first, encoding),
        g.input(second, encoding),
    ]
    return g.apply(operator, operands, encoding)


def all_values(g, encoding, positive=False):
    """An input that holds every value of an 8-bit type, and many of any other."""
    lowest = encoding.get("zero_point", 0.01) if positive else None
    return g.feed(g.values([2, 2000], lowest=lowest), **encoding)


@kind(ALL, "RELU", "RELU6")
@kind([*BYTES, "float32"], "HARD_SWISH", "RELU_N1_TO_1", "RELU_0_TO_1")
@kind(SIGNED, "ABS", "NEG", "EXP", "LOG", "RSQRT", "SQRT")
@kind(["float32"], "SIN", "COS", "FLOOR", "CEIL", "ROUND", "SQUARE")
@kind(["int32"], "NEG", "ABS")
def function(g, operator):
    reach = g.pick(1, 4, 16)
    source = all_values(g, g.encoding(reach), positive=operator in ("LOG", "RSQRT", "SQRT"))
    return g.apply(operator, [source], g.encoding(reach))


@kind(ALL, "LOGISTIC", "TANH")
def s_curve(g, operator):
    return g.apply(
        operator, [all_values(g, g.encoding(g.pick(2, 8, 16)))], g.fraction(operator == "TANH")
    )


@kind(ALL, "LEAKY_RELU")
def leaky_relu(g, operator):
    return g.apply(
        operator,
        [all_values(g, g.encoding())],
        g.encoding(),
        "LeakyReluOptions",
        alpha=g.pick(0.1, 0.3, 0.25, 1.5, -0.2),
    )


@kind(ALL, "GELU")
def gelu(g, operator):
    return g.apply(
        operator, [all_values(g, g.encoding())], g.encoding(), "GeluOptions", approximate=g.flag()
    )


@kind(ALL, "SOFTMAX")
def softmax(g, operator):
    return g.apply(
        operator,
        [g.input([300, *g.shape(1, 40)])],
        g.fraction(False),
        "SoftmaxOptions",
        beta=g.pick(1.0, 0.4, 2.0),
    )


@kind([*BYTES, "float32"], "L2_NORMALIZATION")
def l2_normalization(g, operator):
    return g.apply(
        operator, [g.input(g.shape(2, g.pick(4, 200)))], g.fraction(True), "L2NormOptions"
    )


@kind(ALL, "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")
@kind(["int32"], "SUM")
def reduction(g, operator):
    shape, encoding = g.shape(), g.encoding()
    axes = g.integers([g.axis(len(shape)) for _ in range(g.between(1, 3))])
    result = {"MEAN": g.encoding(), "SUM": g.encoding(20)}.get(operator, encoding)
    return g.apply(
        operator, [g.input(shape, encoding), axes], result, "ReducerOptions", keepDims=g.flag()
    )


@kind([*BYTES, "float32", "int32"], "ARG_MAX")
def arg_max(g, operator):
    shape, (dtype, code) = g.shape(), g.pick(("int32", 2), ("int64", 4))
    return g.apply(
        operator,
        [g.input(shape), g.integers(g.axis(len(shape)))],
        {},
        "ArgMaxOptions",
        dtype=dtype,
        outputType=code,
    )


@kind(["uint8", "int16", "int32", "int64", "float32", "bool"], "CAST")
def cast(g, operator):
    return g.apply(
        operator,
        [g.feed(g.values(g.shape()))],
        {},
        dtype=g.pick("int16", "int32", "int64", "float32", "bool"),
    )


@kind(ALL, "QUANTIZE")
def quantize(g, operator):
    dtype = g.pick(*(["int8", "int16"] if g.dtype == np.int16 else QUANTIZED))
    return g.apply(operator, [all_values(g, g.encoding())], g.encoding(dtype=dtype), dtype=dtype)


@kind([*QUANTIZED, "float16"], "DEQUANTIZE")
def dequantize(g, operator):
    return g.apply(operator, [g.input(g.shape())], {}, dtype="float32")


@kind(ALL, "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def resize(g, operator):
    corners, centres = g.pick((False, False), (True, False), (False, True))
    return g.move(
        operator,
        g.shape(4, 9),
        [g.shape(2, 24)],
        options_name(operator),
        alignCorners=corners,
        halfPixelCenters=centres,
    )


@kind(ALL, "TRANSPOSE")
def transpose(g, operator):
    shape = g.shape(g.between(1, 5))
    return g.move(operator, shape, [g.random.permutation(len(shape))])


@kind([*BYTES, "float32", "int32"], "TILE")
def tile(g, operator):
    shape = g.shape()
    return g.move(operator, shape, [g.shape(len(shape), 3)])


@kind(ALL, "SQUEEZE")
def squeeze(g, operator):
    shape = g.shape(4, 2)
    axes = [axis - g.pick(0, 4) for axis in range(4) if shape[axis] == 1 and g.flag()]
    return g.move(operator, shape, [], "SqueezeOptions", squeezeDims=axes)


@kind(ALL, "EXPAND_DIMS")
def expand_dims(g, operator):
    shape = g.shape()
    return g.move(operator, shape, [g.axis(len(shape) + 1)])


@kind(["int8", "float32"], "SHAPE")
def shape_arithmetic(g, operator):
    """What Keras makes of a reshape that keeps the batch."""
    encoding = g.encoding()
    source = g.input(g.shape(3), encoding)
    shape = g.apply(operator, [source], {}, "ShapeOptions", dtype="int32", outType=INT32_CODE)
    lists = map(g.integers, [[0], [1], [1]])
    batch = g.apply(
        "STRIDED_SLICE", [shape, *lists], {}, "StridedSliceOptions", dtype="int32", shrinkAxisMask=1
    )
    wanted = g.apply(
        "PACK", [batch, g.integers(-1)], {}, "PackOptions", dtype="int32", valuesCount=2
    )
    return g.apply("RESHAPE", [source, wanted], encoding), shape


@kind(ALL, "PAD", "PADV2")
def pad(g, operator):
    shape, encoding = g.shape(), g.encoding()
    operands = [g.input(shape, encoding), g.integers(g.random.integers(0, 3, [len(shape), 2]))]
    if operator == "PADV2":
        operands.append(g.operand([1], encoding))
    return g.apply(operator, operands, encoding)


@kind(ALL, "MIRROR_PAD")
def mirror_pad(g, operator):
    shape, mode = g.shape(), g.between(0, 1)
    amounts = [[g.between(0, size - 1 + mode) for _ in range(2)] for size in shape]
    return g.move(operator, shape, [amounts], "MirrorPadOptions", mode=mode)


@kind([*ALL, "int32"], "CONCATENATION")
def concatenation(g, operator):
    shape, encoding = g.shape(), g.encoding()
    axis, parts = g.axis(len(shape)), []
    for _ in range(g.between(1, 4)):
        shape[axis] = g.between(1, 5)
        parts.append(g.operand(shape, g.encoding() if g.dtype == np.uint8 else encoding))
    return g.apply(operator, parts, encoding, "ConcatenationOptions", axis=axis)


@kind([*ALL, "int32"], "PACK")
def pack(g, operator):
    shape, encoding, count = g.shape(), g.encoding(), g.between(1, 4)
    parts = [g.input(shape, encoding) for _ in range(count)]
    return g.apply(
        operator, parts, encoding, "PackOptions", valuesCount=count, axis=g.axis(len(shape) + 1)
    )


@kind(ALL, "SPLIT", "SPLIT_V", "UNPACK")
def split(g, operator):
    shape, encoding, count = g.shape(), g.encoding(), g.between(1, 4)
    axis = g.axis(len(shape))
    sizes = {"SPLIT": g.shape(1) * count, "SPLIT_V": g.shape(count), "UNPACK": [1] * count}[
        operator
    ]
    shape[axis] = sum(sizes)
    operands, fields = [g.input(shape, encoding)], {"numSplits": count}
    if operator == "SPLIT":
        operands.insert(0, g.integers(axis))
    elif operator == "SPLIT_V":
        sizes[0] = g.pick(sizes[0], -1)
        operands += [g.integers(sizes), g.integers(axis)]
    else:
        fields = {"num": count, "axis": axis}
    outputs = [g.result(encoding) for _ in range(count)]
    g.builder.operator(operator, operands, outputs, options_name(operator), **fields)
    return outputs


@kind(ALL, "SLICE")
def plain_slice(g, operator):
    shape = g.shape()
    starts = [g.between(0, size - 1) for size in shape]
    sizes = [
        g.pick(-1, g.between(1, size - start)) for size, start in zip(shape, starts, strict=True)
    ]
    return g.move(operator, shape, [starts, sizes])


@kind(ALL, "STRIDED_SLICE")
def strided_slice(g, operator):
    shape, entries = g.shape(g.between(1, 3), 9), []
    masks = dict.fromkeys(
        ["beginMask", "endMask", "ellipsisMask", "newAxisMask", "shrinkAxisMask"], 0
    )

    def add(entry, *flags):
        for flag in flags:
            masks[flag] |= 1 << len(entries)
        entries.append(entry)

    skipped = g.pick(0, g.between(0, len(shape) - 1))
    if skipped:
        add((0, 0, 1), "ellipsisMask")
    for size in shape[skipped:]:
        low = g.between(0, size - 1)
        high, step = g.between(low, size - 1), g.between(1, 3)
        if not masks["newAxisMask"] and g.between(0, 5) == 0:
            add((0, 0, 1), "newAxisMask")
        if g.between(0, 4) == 0:
            add((low - g.pick(0, size), 0, 1), "shrinkAxisMask", *g.pick([], ["beginMask"]))
            continue
        forward = (low - g.pick(0, size), high + g.pick(1, 20), step)
        backward = (high, low - 1 - size, -step)
        add(
            g.pick(forward, backward),
            *(flag for flag in ("beginMask", "endMask") if g.between(0, 3) == 0),
        )
    return g.move(operator, shape, list(zip(*entries, strict=True)), "StridedSliceOptions", **masks)


@kind(["int8"], "STRIDED_SLICE by lengths")
def offset_slice(g, _):
    shape = g.shape(largest=9)
    starts = [g.between(0, size - 1) for size in shape]
    lengths = [g.between(1, size - start) for size, start in zip(shape, starts, strict=True)]
    lists = [starts, lengths, g.shape(len(shape), 2)]
    return g.move("STRIDED_SLICE", shape, lists, "StridedSliceOptions", offset=True)


@kind(ALL, "GATHER")
def gather(g, operator):
    shape, encoding = g.shape(), g.encoding()
    axis = g.between(0, len(shape) - 1)
    shared = g.between(0, axis)
    indices = g.random.integers(
        0, shape[axis], shape[:shared] + g.shape(2)[: g.between(0, 2)], g.pick("int32", "int64")
    )
    operands = [g.operand(shape, encoding), g.feed(indices)]
    return g.apply(
        operator,
        operands,
        encoding,
        "GatherOptions",
        axis=axis - g.pick(0, len(shape)),
        batchDims=shared,
    )


@kind(ALL, "GATHER_ND")
def gather_nd(g, operator):
    shape, encoding = g.shape(), g.encoding()
    axes = g.between(1, len(shape))
    indices = g.random.integers(
        0, shape[:axes], [*g.shape(2)[: g.between(0, 2)], axes], g.pick("int32", "int64")
    )
    return g.apply(operator, [g.input(shape, encoding), g.feed(indices)], encoding)


@kind([*BYTES, "float32"], "SPACE_TO_DEPTH", "DEPTH_TO_SPACE")
def depth_blocks(g, operator):
    side = g.between(1, 3)
    factors = [1, side, side, 1] if operator == "SPACE_TO_DEPTH" else [1, 1, 1, side * side]
    return g.move(
        operator, np.multiply(g.shape(4, 4), factors), [], options_name(operator), blockSize=side
    )


@kind(ALL, "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND")
def batch_blocks(g, operator):
    sides = g.shape(g.between(1, 2), 3)
    margins = g.random.integers(0, 2, [len(sides), 2])
    blocks = np.add(g.shape(len(sides), 3), 2)
    if operator == "SPACE_TO_BATCH_ND":
        shape = [g.between(1, 2), *(blocks * sides - margins.sum(1))]
    else:
        shape = [g.between(1, 2) * math.prod(sides), *blocks]
    return g.move(operator, [*shape, g.between(1, 4)], [sides, margins])


@kind(["uint8", "float32"], "TFLite_Detection_PostProcess")
def detection(g, operator):
    anchors, classes = g.between(12, 200), g.between(1, 6)
    priors = g.random.integers(20, 250, [anchors, 4], np.uint8)
    encoding, columns = g.encoding(), classes + g.between(0, 1)
    operands = [g.input([1, anchors, 4]), g.input([1, anchors, columns], encoding)]
    if g.is_quantized:
        operands.append(g.builder.constant("anchors", priors, scale=1 / 256))
    else:
        operands.append(g.builder.constant("anchors", np.float32(priors / 256)))
    regular = g.flag()
    # A threshold that a score just reaches.
    best = g.inputs[operands[1]][..., -classes:].max()
    if g.is_quantized:
        best = np.float32(encoding["scale"]) * np.float32(int(best) - encoding["zero_point"])
    # LiteRT leaves unused slots unset without the regular method, so there it finds enough boxes.
    options = {
        "max_detections": g.between(1, 30 if regular else 3),
        "max_classes_per_detection": 1 if regular or g.is_quantized else g.between(1, classes),
        "detections_per_class": g.between(1, 8),
        "use_regular_nms": regular,
        "nms_score_threshold": g.pick(0.0, 2.0, float(best)) if regular else -9.0,
        "nms_iou_threshold": g.pick(0.3, 0.6),
        "num_classes": classes,
        **{"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0},
    }
    outputs = [g.result({}, "float32") for _ in range(4)]
    g.builder.custom_operator(operator, operands, outputs, flexbuffers.Dumps(options))
    return outputs


@kind(ALL, "what the compiler joins")
def chain(g, _):
    """Paddings, layers, functions, reshapes and concatenations, of which some have two readers."""
    encoding, channels = g.encoding(), g.between(1, 5)
    shape = [1, 4, 4, channels]
    made = [(g.input(shape, encoding), encoding)]
    for _ in range(g.between(2, 9)):
        value, encoding = made[g.pick(-1, -1, -1, g.between(0, len(made) - 1))]
        step = g.pick("layer", "layer", "clamp", "function", "scalar", "reshape", "join")
        if step == "layer":
            top, left = g.between(0, 2), g.between(0, 2)
            value = g.apply(
                "PAD",
                [value, g.integers([[0, 0], [top, 2 - top], [left, 2 - left], [0, 0]])],
                encoding,
            )
            operator, options, first, axis = g.pick(
                ("CONV_2D", "Conv2DOptions", channels, 0),
                ("DEPTHWISE_CONV_2D", "DepthwiseConv2DOptions", 1, 3),
            )
            *parameters, encoding = g.layer(encoding, [first, 3, 3, channels], axis)
            value = g.apply(
                operator,
                [value, *parameters],
                encoding,
                options,
                padding="VALID",
                strideH=1,
                strideW=1,
                **g.activation(),
            )
        elif step == "clamp":
            value = g.apply(g.pick("RELU", "RELU6"), [value], encoding)
        elif step == "function":
            encoding = g.encoding(8)
            value = g.apply("LEAKY_RELU", [value], encoding, "LeakyReluOptions", alpha=0.3)
        elif step == "scalar":
            operator, encoding = g.pick("MUL", "SUB"), g.encoding(8)
            constant = g.builder.constant("c", g.values(g.pick([], [channels])), **g.encoding(1))
            fields = {} if operator == "MUL" else {"potScaleInt16": False}
            value = g.apply(
                operator,
                [value, constant][:: g.pick(1, -1)],
                encoding,
                options_name(operator),
                **fields,
            )
        elif step == "reshape":
            for wanted in ([-1], shape):
                value = g.apply("RESHAPE", [value, g.integers(wanted)], encoding)
        else:
            other = g.pick(
                value,
                g.apply("RELU", [value], encoding),
                *(old for old, its in made if its == encoding),
            )
            both = g.apply(
                "CONCATENATION", [other, value], encoding, "ConcatenationOptions", axis=1
            )
            value = g.apply(
                "SLICE", [both, g.integers([0, g.between(0, 4), 0, 0]), g.integers(shape)], encoding
            )
        made.append((value, encoding))
    return sorted({made[-1][0], g.pick(*made[1:])[0]})
