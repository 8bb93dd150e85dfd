"""Each graph runs directly and on the simulator, and both must give what NumPy does."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from npuforge import InputError
from npuforge.dataflow import (
    AppBuilder,
    AppRunner,
    ITRead,
    ITWrite,
    Kernel,
    MTConcat,
    MTPassThrough,
    MTSplit,
)
from npuforge.dataflow.library import BitwiseAnd, BitwiseOr, Gray2Rgba, Inverse, PlusN, Rgba2Gray
from tests.program import assert_identical
from tests.xdna_builder.applications import builder_of, load, noise, run


def check_returned(callgraph, inputs, expected):
    direct = builder_of(callgraph)(*inputs)
    app = load(callgraph, *inputs)
    for outputs in (
        direct if len(expected) > 1 else [direct],
        run(app, *inputs),
        run(app, *inputs),
    ):
        for output, wanted in zip(outputs, expected, strict=True):
            assert_identical(output, wanted)


def check_written(callgraph, inputs, expected):
    direct = np.zeros_like(expected)
    builder_of(callgraph)(*inputs, direct)
    assert_identical(direct, expected)
    app = load(callgraph, *inputs, direct)
    for _ in range(2):
        assert_identical(run(app, *inputs)[0], expected)


def plus(x, n):
    return PlusN(x, x.nbytes, n)


def test_a_chain_of_four_kernels():
    x = noise(8, 32)
    check_returned(lambda x: plus(plus(plus(plus(x, 1), 2), 4), 8), [x], [x + 15])


def test_split_and_concatenate():
    x = noise(8, 32)
    expected = x + np.repeat(np.arange(4, dtype=np.uint8), 2)[:, None]
    check_returned(lambda x: MTConcat(map(plus, MTSplit(x, 4), range(4))), [x], [expected])


@pytest.mark.parametrize("source", [ITRead, MTPassThrough, lambda x: plus(x, 0)])
def test_broadcast(source):
    def callgraph(x):
        shared = source(x)
        return MTConcat([plus(shared, n) for n in (1, 2, 3)])

    x = noise(64)
    check_returned(callgraph, [x], [np.concatenate([x + 1, x + 2, x + 3])])


def test_two_inputs_and_two_outputs():
    def callgraph(a, b):
        return BitwiseAnd(a, b, a.nbytes), ITWrite(BitwiseOr(a, b, nbytes=a.nbytes))

    a, b = noise(2, 64)
    check_returned(callgraph, [a, b], [a & b, a | b])


def test_tiles_of_an_image_in_any_order():
    add = PlusN()

    def callgraph(x, out):
        for row in (8, 0, 16):
            for column in range(0, 32, 8):
                tile = x[row : row + 8, column : column + 8]
                out[column : column + 8, row : row + 8] = add(tile, tile.nbytes, 1)

    x = noise(24, 32)
    check_written(callgraph, [x], x.reshape(3, 8, 4, 8).transpose(2, 1, 0, 3).reshape(32, 24) + 1)


def test_flips_steps_and_transposes_cost_no_kernel():
    stage = MTPassThrough()

    def callgraph(x, out):
        for row, line in enumerate(x.view(np.uint32).reshape(6, 10).T[::-2]):
            ITWrite(stage(line), bufref=out[row])

    x = noise(6, 10, 4)
    check_written(callgraph, [x], x.view(np.uint32).reshape(6, 10).T[::-2].copy())


@pytest.mark.parametrize("step", [0, 1])
def test_views_with_more_axes_and_turns_than_a_descriptor_has(step):
    stage = MTPassThrough()

    def callgraph(x, out):
        for turn in range(300):
            out[turn] = stage(x[turn * step, :2, :2, :8])

    x = noise(300, 3, 3, 12)
    check_written(callgraph, [x], x[np.arange(300) * step, :2, :2, :8])


def test_a_result_fits_any_slice_of_its_size():
    gray, rgba = Rgba2Gray(), Gray2Rgba()

    def callgraph(x, out):
        for row in range(len(x)):
            line = gray(x[row], x[row].nbytes)
            out[row] = rgba(line, line.nbytes)

    x = np.repeat(noise(5, 32, 1), 4, axis=2)
    x[..., 3] = 255
    check_written(callgraph, [x], x.reshape(5, 128))


class Bands(AppBuilder):
    def __init__(self):
        self.split, self.concat = MTSplit(2), MTConcat()
        self.kernels = [PlusN(), PlusN()]
        super().__init__()

    def callgraph(self, x_in, x_out, addends):
        for row, line in enumerate(x_in):
            parts = zip(self.kernels, self.split(line), addends, strict=True)
            x_out[row] = self.concat([kernel(x, x.nbytes, n) for kernel, x, n in parts])


def test_instances_have_their_own_tiles_and_parameters():
    x = noise(100, 2, 64)
    builder = Bands()
    builder.kernels[1].tloc = (0, 5)
    app = AppRunner(builder.build(x, x, [1, 2], folder="new/folder"))
    assert sorted(path.name for path in Path("new/folder").iterdir()) == [
        "Bands.json",
        "Bands.seq",
        "Bands.xclbin",
    ]
    assert app.metadata == builder.metadata == builder.to_metadata()
    assert [app.metadata["kernels"][f"plusn_{n}"]["tloc"] for n in (0, 1)] == [[0, 2], [0, 5]]
    app.plusn_1.n.value = 9
    assert_identical(run(app, x)[0], x + np.array([[1], [9]], np.uint8))


def test_a_build_is_reproducible_and_its_sequence_does_not_grow_with_the_rows():
    for folder, rows in (("a", 10), ("b", 10), ("c", 1000)):
        Bands().build(noise(rows, 2, 64), noise(rows, 2, 64), [1, 2], folder=folder)
    for path in Path("a").iterdir():
        assert path.read_bytes() == ("b" / Path(path.name)).read_bytes()
    assert Path("a/Bands.seq").stat().st_size == Path("c/Bands.seq").stat().st_size


def test_the_drawing_shows_placement_and_routes():
    builder = builder_of(lambda image: MTPassThrough(Inverse(plus(image, 7), 64)))
    builder(noise(64))
    builder.save()
    svg = ElementTree.parse("app.svg")
    texts = [text.text for text in svg.iterfind(".//{*}text")]
    assert texts[texts.index("(0,3) compute tile") + 1].startswith(("plusn_0", "inverse_0"))
    assert "n: uint8 = 7" in texts
    assert {(g.get("class"), g.findtext(".//{*}title")) for g in svg.iterfind(".//{*}g")} == {
        ("stream", "image to plusn_0.in_buffer"),
        ("shared", "plusn_0.out_buffer to inverse_0.in_buffer"),
        ("stream", "inverse_0.out_buffer to mtbuffer_0.MTin"),
        ("stream", "mtbuffer_0.MTout to result_0"),
    }


def three_inputs(x):
    return Kernel(lambda a, b, c, out: None)(*MTSplit(x, 4)[:3])


def too_many_wires_south(x):
    kernels = [Kernel(lambda a, left, right: None) for _ in range(3)]
    return MTConcat([half for kernel in kernels for half in kernel(x[0])][:5])


def pinned(x, *tiles):
    for tile in tiles:
        x = Kernel(lambda a, out: None, tloc=tile)(x)
    return x


def changing(x, vary):
    add = PlusN()
    return [add(*vary(x, turn)) for turn in (1, 2)]


def skipping(x):
    add = PlusN()
    return [add(row, 64, 1) for row in x][-1]


def in_place(x):
    x[1] = plus(x[0], 1)


@pytest.mark.parametrize(
    ("callgraph", "message"),
    [
        (three_inputs, "cannot be routed: the compute tile .* has 2 S2MM channels, but 3 streams"),
        (lambda x: MTConcat(x[:3]), "cannot be routed: the shim .* has 2 MM2S channels"),
        (lambda x: [MTPassThrough(row) for row in x.reshape(8, -1)], "outside the loop"),
        (too_many_wires_south, "cannot be routed: no wire is left"),
        (lambda x: pinned(x, *[None] * 5), "5 kernels.*a column has 4 cores"),
        (lambda x: pinned(x, (0, 3), (0, 3)), "both pinned to row 3"),
        (lambda x: pinned(x, (1, 2)), r"the compute tiles are \(0, 2\) to \(0, 5\)"),
        (lambda x: plus(np.zeros(4), 1), "writes no result"),
        (lambda x: plus(x[0, 1:5], 1), "cuts through a word"),
        (lambda x: plus(x[:0], 1), "is empty"),
        (lambda x: plus(x[[0, 2]], 1), "not lists or masks"),
        (lambda x: plus(x[:, :8].reshape(-1), 1), "has gaps"),
        (lambda x: plus(x, 1)[0], "moves as a whole"),
        (lambda x: plus(x, 1) + 1, "has no values"),
        (lambda x: PlusN(x, 257, 1), "nbytes is 257"),
        (lambda x: PlusN(x, 256), "takes 2 parameters"),
        (lambda x: PlusN(x, 256, 256), r"plusn\.n.*uint8"),
        (lambda x: BitwiseOr(x, 256), "2 are inputs, but the call gives 1"),
        (lambda x: BitwiseOr(x, noise(256), 256), "not an argument of the call graph"),
        (lambda x: MTSplit(x, 3), "does not split into 3 equal parts"),
        (lambda x: changing(x, lambda x, turn: (x[0], 64, turn)), "it was 1 and is now 2"),
        (lambda x: changing(x, lambda x, turn: (x[:turn], 64, 1)), "its buffer is fixed"),
        (skipping, "out of turn"),
        (in_place, "both read and written"),
    ],
)
def test_a_graph_that_cannot_work_is_refused_and_writes_nothing(callgraph, message):
    with pytest.raises(InputError, match=message):
        builder_of(callgraph).build(noise(4, 64))
    assert not list(Path().iterdir())


def test_buffers_beyond_a_tile_are_refused_and_large_ones_are_not_doubled():
    x = noise(30_000)
    check_returned(lambda x: plus(x, 1), [x], [x + 1])
    with pytest.raises(InputError, match="the compute tile has 65536; loop over smaller pieces"):
        load(lambda x: plus(x, 1), noise(40_000))


def test_a_result_is_not_converted_in_either_kind_of_run():
    builder = builder_of(lambda x, out: ITWrite(plus(x, 1), out))
    for way in (builder, builder.build):
        with pytest.raises(InputError, match="neither converts nor broadcasts"):
            way(noise(64), np.zeros(64, np.float32))


def test_a_name_cannot_leave_its_folder_or_enter_markup():
    for name in ("../up", "<b>", "a b", "x" * 49):
        with pytest.raises(InputError, match="cannot name an application"):
            builder_of(MTPassThrough, name).build(noise(4))
