"""Files of our own making: forms that no small public file has, host operators, and damage."""

import numpy as np
import pytest

from tests import rknn_writer
from tests.program import ROOT, assert_identical
from tests.rknn_writer import ACTIVATION, HOST_CONSTANT, INPUT, OUTPUT, Writer, blocked

RANDOM = np.random.default_rng(1)


@pytest.mark.parametrize("kind", ["exNorm", "exSDPAttention"])
@pytest.mark.parametrize("ending", ["none", "skipped reshape", "host reshape"])
def test_a_transformers_output_comes_in_row_order(npuforge, kind, ending):
    values = np.float16(RANDOM.normal(size=[1, 1024, 768]))
    model = npuforge.write("m.rknn", rknn_writer.transformer(kind, ending, values))
    assert npuforge.json("inspect", model)["fp16_transformer"] is True
    unused = npuforge.write("x.npy", np.zeros([1, 8], np.float32))
    assert_identical(npuforge.output(model, unused), np.float32(values))


def copying_model(channels=24, columns=12):
    """Its output is the input's bytes as the NPU holds them."""
    writer = Writer()
    shape = [1, channels, 1, columns]
    source = writer.tensor(INPUT, "float16", shape, shape)
    target = writer.tensor(OUTPUT, "float16", [channels * columns])
    writer.copy("Copy", source, target, channels, columns)
    return writer, [source], [target]


@pytest.mark.parametrize("stored", [None, "copy_rk3588_v1.npuf"])
def test_an_input_of_many_channels_reaches_the_npu_in_blocks(npuforge, stored):
    """Also as each version of the .npuf format has stored this model."""
    writer, inputs, outputs = copying_model()
    values = np.float16(RANDOM.normal(size=[1, 24, 1, 12]))
    model = npuforge.write("m.rknn", writer.finish(inputs, outputs))
    if stored:
        model = ROOT / "tests/data" / stored
    seen = npuforge.output(model, npuforge.write("x.npy", values.transpose(0, 2, 3, 1)))
    assert_identical(seen, np.float32(blocked(values).ravel()))


def softmax(x, axis):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


OTHER = np.float32(RANDOM.uniform(1, 2, [5, 1, 1]))
HOST_NODES = {
    "Reshape": ({}, lambda x: x.reshape(2, 105)),
    "Transpose": ({"perm": [0, 2, 3, 1]}, lambda x: x.transpose(0, 2, 3, 1)),
    "Softmax": ({"axis": 1}, lambda x: softmax(x, 1)),
    "exSoftmax13": ({"axis": -1}, lambda x: softmax(x, 3)),
    "ArgMax": ({"axis": 1, "keepdims": 1}, lambda x: x.argmax(1, keepdims=True)),
    "Sigmoid": ({}, lambda x: 1 / (1 + np.exp(-x))),
    "Concat": ({"axis": 2}, lambda x: np.concatenate([x, x], 2)),
    "Add": ({}, lambda x: x + OTHER),
    "Sub": ({}, lambda x: x - OTHER),
    "Mul": ({}, lambda x: x * OTHER),
    "Pow": ({}, lambda x: x**OTHER),
    "ReduceMean": ({"axes": [-1, 1]}, lambda x: x.mean((1, 3))),
    "AveragePool": (
        {"kernel_shape": [3, 1], "strides": [1, 2]},
        lambda x: x[..., ::2].mean(2, keepdims=True),
    ),
    "Div": ({}, lambda x: x / OTHER),
}


@pytest.mark.parametrize("kind", HOST_NODES)
def test_a_host_node_equals_numpy(npuforge, kind):
    options, function = HOST_NODES[kind]
    values = np.float32(RANDOM.integers(0 if kind == "Pow" else -100, 100, [2, 5, 3, 7]) / 16)
    expected = function(values)
    writer = Writer()
    source = writer.tensor(INPUT, "int8", values.shape, values.shape, quantization=(1 / 16, 3))
    other = writer.tensor(HOST_CONSTANT, "float32", OTHER.shape, data=OTHER.tobytes())
    result = writer.tensor(OUTPUT, expected.dtype, expected.shape)
    second = {"Concat": [source], **{name: [other] for name in ["Add", "Sub", "Mul", "Div", "Pow"]}}
    operands = [source, *second.get(kind, [])]
    writer.node(kind, operands, [result], **options)
    model = npuforge.write("m.rknn", writer.finish([source], [result]))
    ours = npuforge.output(model, npuforge.write("x.npy", values.transpose(0, 2, 3, 1)))
    assert ours.shape == expected.shape
    np.testing.assert_allclose(ours, expected, rtol=1e-5)


def test_a_host_node_between_two_npu_nodes(npuforge):
    writer, shape = Writer(), [1, 16, 1, 16]
    kinds = [INPUT, ACTIVATION, ACTIVATION, OUTPUT]
    a, b, c, d = (writer.tensor(kind, "float16", shape, shape) for kind in kinds)
    writer.copy("Copy", a, b, 16, 16)
    writer.node("Transpose", [b], [c], perm=[0, 3, 2, 1])
    writer.copy("Copy", c, d, 16, 16)
    values = np.float32(RANDOM.integers(0, 1000, [1, 1, 16, 16]))
    ours = npuforge.output(
        npuforge.write("m.rknn", writer.finish([a], [d])), npuforge.write("x.npy", values)
    )
    assert_identical(ours, values.transpose(0, 2, 1, 3))


@pytest.mark.parametrize("has_table", [True, False])
def test_an_old_files_options_come_from_their_table_and_never_from_a_default(npuforge, has_table):
    writer = Writer()
    source, result = (writer.tensor(kind, "float32", [3, 3, 3]) for kind in (INPUT, OUTPUT))
    writer.node("Transpose", [source], [result])
    del writer.nodes[0][9]
    if has_table:
        writer.nodes[0] |= {7: rknn_writer.Scalar("Uint8", 25), 8: {0: np.int32([1, 0, 2])}}
    npuforge.write("m.rknn", writer.finish([source], [result]))
    values = np.arange(27, dtype=np.float32).reshape(3, 3, 3)
    npuforge.write("x.npy", values)
    if has_table:
        assert_identical(npuforge.output("m.rknn", "x.npy"), values.transpose(1, 0, 2))
    else:
        assert "cannot read" in npuforge.refusal("run", "m.rknn", "x.npy")


def test_a_batch_size_repeats_the_graph(npuforge):
    writer, shape = Writer(batch_size=3), [1, 16, 1, 4]
    source, result = (writer.tensor(kind, "float16", shape, shape) for kind in (INPUT, OUTPUT))
    writer.copy("Copy", source, result, 16, 4)
    model = npuforge.write("m.rknn", writer.finish([source], [result]))
    assert npuforge.json("inspect", model)["outputs"][0]["shape"] == [3, 16, 1, 4]
    values = np.float32(RANDOM.integers(0, 1000, [3, 1, 4, 16]))
    ours = npuforge.output(model, npuforge.write("x.npy", values))
    assert_identical(ours, values.transpose(0, 3, 1, 2))


def relocate_outside(writer):
    tensor, _, command = writer.relocations[0]
    writer.relocations[0] = (tensor, 1 << 20, command)


def widen_the_copy(writer):
    (index,) = (i for i, word in enumerate(writer.commands) if word & 0xFFFF == 0x40C0)
    writer.commands[index] += 1 << 36


DAMAGE = {
    "outside its buffer": relocate_outside,
    "there are only": lambda writer: writer.relocations.append((1, 0, 9999)),
    "chain of tasks loops": lambda writer: writer.link(0, 0, writer.tasks[0][1]),
    "outside the register commands": lambda writer: writer.tasks.append((0, 9999, 0)),
    "outside the job's buffers": widen_the_copy,
    "outside the arena": lambda writer: setattr(writer, "arena", 64),
    "tasks overlap": lambda writer: writer.tasks.extend(writer.tasks * 9),
    "refers to the same parts": lambda writer: writer.tensors.extend(
        [rknn_writer.Shared({4: np.ones(5000, np.int32)})] * 500
    ),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_named(npuforge, message):
    writer, inputs, outputs = copying_model()
    DAMAGE[message](writer)
    npuforge.write("bad.rknn", writer.finish(inputs, outputs))
    assert message in npuforge.refusal("bench", "bad.rknn").partition("bad.rknn: ")[2]


@pytest.mark.parametrize("axis", [1e300, 1.5, float("nan")])
def test_an_option_that_is_no_whole_number_is_refused(npuforge, axis):
    writer = Writer()
    source, result = (writer.tensor(kind, "float32", [2, 2]) for kind in (INPUT, OUTPUT))
    writer.node("Softmax", [source], [result], axis=axis)
    npuforge.write("bad.rknn", writer.finish([source], [result]))
    assert "axis must be made of whole numbers" in npuforge.refusal("bench", "bad.rknn")


def one_long_port(writer, shape):
    port = writer.tensor(INPUT, "int8", shape)
    return writer.finish([port], [port])


def test_one_mean_cannot_stand_for_a_billion(npuforge):
    npuforge.write("bad.rknn", one_long_port(Writer(graph={4: [{0: np.float32([1])}]}), [2**30]))
    assert "normalised channels" in npuforge.refusal("inspect", "bad.rknn")


def test_a_batch_counts_toward_the_size_of_a_port(npuforge):
    npuforge.write("bad.rknn", one_long_port(Writer(batch_size=256), [1, 2**24]))
    assert "more than the limit" in npuforge.refusal("inspect", "bad.rknn")


def test_a_skipped_reshape_keeps_the_number_of_elements(npuforge):
    writer = Writer()
    source = writer.tensor(INPUT, "float16", [2, 8, 1, 4], [2, 8, 1, 4])
    result = writer.tensor(OUTPUT, "float16", [1], alias=source)
    writer.node("Reshape", [source], [result], on_npu=True)
    npuforge.write("bad.rknn", writer.finish([source], [result]))
    assert "cannot be a Reshape of [2,8,1,4]" in npuforge.refusal("inspect", "bad.rknn")


def adding_short_constants(size, count):
    writer = Writer()
    source, result = (writer.tensor(kind, "float32", [size]) for kind in (INPUT, OUTPUT))
    for _ in range(count):
        short = writer.tensor(HOST_CONSTANT, "float32", [size], data=np.float32(5).tobytes())
        writer.node("Add", [source, short], [result])
    return writer.finish([source], [result])


def test_what_a_constant_lacks_is_zero_and_counts_as_memory(npuforge):
    model = npuforge.write("m.rknn", adding_short_constants(3, 1))
    ours = npuforge.output(model, npuforge.write("x.npy", np.float32([1, 2, 3])))
    assert_identical(ours, np.float32([6, 2, 3]))
    npuforge.write("bad.rknn", adding_short_constants(2**26, 20))
    assert "bytes of memory" in npuforge.refusal("bench", "bad.rknn")


def test_a_truncated_file_is_named(npuforge):
    writer, inputs, outputs = copying_model()
    npuforge.write("bad.rknn", writer.finish(inputs, outputs)[:500])
    assert "truncated" in npuforge.refusal("inspect", "bad.rknn")


def test_changed_bytes_run_or_are_refused(npuforge):
    writer, inputs, outputs = copying_model()
    clean, random, codes = writer.finish(inputs, outputs), np.random.default_rng(2), set()
    for _ in range(300):
        damaged = bytearray(clean)
        damaged[random.integers(len(clean))] ^= 1 << random.integers(8)
        codes.add(
            npuforge.start("bench", npuforge.write("m.rknn", damaged), "--runs", 1).returncode
        )
    assert codes == {0, 2}
