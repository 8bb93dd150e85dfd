"""Open dimensions, external data, pictures and refusals, as a user of the commands meets them."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from PIL import Image

import npuforge as package
from tests.onnx_files.graphs import floats, integers, make_model, node
from tests.program import DIGITS, assert_identical

ROWS = floats(2, 3)
WEIGHTS = floats(400)


def save(npuforge, model, name="model.onnx"):
    return npuforge.write(name, model.SerializeToString())


@pytest.fixture
def open_model(npuforge):
    shapes = {"a": ["batch", "tokens"], "b:0": ["batch", None]}
    return save(
        npuforge, make_model([node("Add", "a b:0")], {"a": ROWS, "b:0": ROWS}, shapes=shapes)
    )


def shape_flags(*shapes):
    return [word for shape in shapes for word in ("--input-shape", shape)]


def test_open_dimensions_are_named_together(npuforge, open_model):
    message = npuforge.refusal("compile", open_model)
    assert "unresolved dimensions: 'batch', 'tokens', axis 1 of 'b:0'" in message
    assert "--input-shape batch=N --input-shape tokens=N --input-shape b:0=N,N" in message


@pytest.mark.parametrize(
    "shapes", [("a=2,3", "b:0=2x1"), ("tokens=3", "b:0=[2, 1]"), ("batch:2", "tokens=3", "b:0:2,1")]
)
def test_shapes_by_input_or_by_dimension(npuforge, open_model, shapes):
    report = npuforge.json("inspect", open_model, *shape_flags(*shapes))
    assert [port["shape"] for port in report["inputs"]] == [[2, 3], [2, 1]]
    assert report["format"] == "onnx"


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("c=1", "no input or open dimension 'c'; the inputs are a[batch,tokens], b:0[batch,?]"),
        ("a=1,2,3", "[1,2,3] does not fit the input a[batch,tokens]"),
        ("batch=1,2", "'batch' takes one number"),
        ("2,3", "say whose shape [2,3] is"),
        *((text, "give INPUT=") for text in ["a=", "a=0,1", "a=-1,2", "a=1,", "a=9999999999"]),
    ],
)
def test_wrong_shapes(npuforge, open_model, shape, words):
    assert words in npuforge.refusal("compile", open_model, "--input-shape", shape)


def test_only_onnx_models_take_shapes(npuforge):
    assert "only an ONNX model" in npuforge.refusal("compile", DIGITS, "--input-shape", "a=1")
    npuforge.text("compile", DIGITS, "-o", "digits.npuf")
    assert "has its shapes" in npuforge.refusal("bench", "digits.npuf", "--input-shape", "a=1")


def test_arrays_give_their_shapes(npuforge, open_model):
    files = npuforge.write("a.npy", ROWS), npuforge.write("b.npy", ROWS[:, :1].copy())
    assert_identical(npuforge.output(open_model, *files), ROWS + ROWS[:, :1])
    assert npuforge.json("compare", open_model, *files)["layers"]
    message = npuforge.refusal("run", open_model, *files, "--input-shape", "tokens=4")
    assert "does not fit the input a[batch,4]" in message


def test_an_array_may_lack_the_batch_but_must_fit(npuforge):
    model = save(npuforge, make_model([node("Neg", "x")], {"x": ROWS}, shapes={"x": ["batch", 3]}))
    assert_identical(npuforge.output(model, npuforge.write("x.npy", ROWS[0])), -ROWS[:1])
    message = npuforge.refusal("run", model, npuforge.write("x.npy", floats(2, 4)))
    assert "an array of shape [2,4] does not fit the input x[batch,3]" in message


def test_shapes_in_python(open_model):
    model = package.load(open_model, input_shapes={"tokens": 3, "b:0": (2, 1)})
    assert [port.shape for port in model.inputs] == [(2, 3), (2, 1)]
    with pytest.raises(package.InputError, match="'batch'"):
        package.load(open_model)
    with pytest.raises(package.InputError, match="whole numbers"):
        package.load(open_model, input_shapes={"batch": 1.5})


@pytest.mark.parametrize(
    ("order", "kind"), [((0, 3, 1, 2), "f4"), ((0, 3, 1, 2), "f2"), ((0, 1, 2, 3), "f4")]
)
def test_a_picture_gets_the_models_layout(npuforge, order, kind):
    pixels = integers(np.uint8, 6, 7, 3)
    Image.fromarray(pixels).save(npuforge.folder / "picture.png")
    expected = (pixels[None] - np.float32([1, 2, 3])).transpose(order).astype(kind)
    shapes = {"x": ["batch", *expected.shape[1:]]}
    model = save(
        npuforge,
        make_model([node("Identity", "x")], {"x": expected}, shapes=shapes, result=expected.dtype),
    )
    npuforge.text("compile", model, "--input-shape", "batch=1", "-o", "model.npuf")
    for source in (model, "model.npuf"):
        assert_identical(npuforge.output(source, "picture.png", "--mean", "1,2,3"), expected)


def test_a_mask_with_its_classes_first_is_drawn(npuforge):
    scores = np.zeros((1, 3, 8, 8), np.float32)
    scores[0, 2, :2] = 1
    model = save(npuforge, make_model([node("Identity", "x")], {"x": scores}))
    report = npuforge.json("run", model, npuforge.write("x.npy", scores), "--draw", "mask.png")
    assert [(entry["index"], entry["share"]) for entry in report["mask"]] == [(0, 0.75), (2, 0.25)]


def with_external_data(folder, location, **entries):
    """y = x + WEIGHTS, which are to be at `location`."""
    model = make_model([node("Add", "x w")], {"x": WEIGHTS})
    weights = model.graph.initializer.add(name="w", dims=[400], data_type=TensorProto.FLOAT)
    weights.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        weights.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def assert_doubles(npuforge, model):
    assert_identical(npuforge.output(model, npuforge.write("x.npy", WEIGHTS)), 2 * WEIGHTS)


def test_external_data_as_onnx_writes_it(npuforge):
    model = make_model([node("Add", "x w")], {"x": WEIGHTS}, {"first": floats(301), "w": WEIGHTS})
    onnx.save(model, npuforge.folder / "m.onnx", save_as_external_data=True, location="m.data")
    assert_doubles(npuforge, "m.onnx")
    loaded = package.load(npuforge.folder / "m.onnx")
    npuforge.write("m.data", b"")
    assert_identical(package.Session(loaded).run(WEIGHTS)[0], 2 * WEIGHTS)


def test_external_data_below_the_folder_at_any_offset(npuforge, tmp_path):
    (tmp_path / "data").mkdir()
    npuforge.write("data/w", b"abc" + WEIGHTS.tobytes())
    assert_doubles(npuforge, with_external_data(tmp_path, "./data/w", offset=3))


def test_a_hugging_face_cache(npuforge, tmp_path):
    with_external_data(tmp_path / "blobs", "model.data").rename(tmp_path / "blobs/1")
    npuforge.write("blobs/2", WEIGHTS.tobytes())
    npuforge.write("other", WEIGHTS.tobytes())
    (tmp_path / "snapshot").mkdir()
    (tmp_path / "snapshot/model.onnx").symlink_to("../blobs/1")
    (tmp_path / "snapshot/model.data").symlink_to("../blobs/2")
    assert_doubles(npuforge, "snapshot/model.onnx")
    (tmp_path / "snapshot/model.data").unlink()
    (tmp_path / "snapshot/model.data").symlink_to("../other")
    assert "outside the model's folder" in npuforge.refusal("compile", "snapshot/model.onnx")


@pytest.mark.parametrize("location", ["../w", "a/../../w", "{}/w", "link", "up/w", "../model2/w"])
def test_external_data_cannot_leave_the_folder(npuforge, tmp_path, location):
    model = with_external_data(tmp_path / "model", location.format(tmp_path))
    (tmp_path / "model2").mkdir()
    for name in ("w", "model2/w"):
        npuforge.write(name, WEIGHTS.tobytes())
    (tmp_path / "model/link").symlink_to("../model2/w")
    (tmp_path / "model/up").symlink_to("..")
    assert "outside the model's folder" in npuforge.refusal("compile", model)


@pytest.mark.parametrize(
    ("location", "entries", "words"),
    [
        ("gone.data", {}, "tensor 'w': cannot open its external data file 'gone.data'"),
        ("w", {"offset": 4}, "'w' is truncated: 1600 bytes at offset 4"),
        ("w", {"offset": 2**64 - 1}, "is truncated"),
        ("w", {"offset": -1}, "'-1' is no offset"),
        ("w", {"length": 8}, "needs 1600 bytes, but its external data has 8"),
        ("", {}, "no name of an external data file"),
    ],
)
def test_missing_external_data(npuforge, tmp_path, location, entries, words):
    npuforge.write("w", WEIGHTS.tobytes())
    assert words in npuforge.refusal("compile", with_external_data(tmp_path, location, **entries))


def test_unsupported_operators_are_listed_together(npuforge):
    nodes = [
        node("Det", "x", "a"),
        node("Unique", "x", "unused"),
        node("Det", "a", "b"),
        node("own.Magic", "b", "c"),
        node("Relu", "c"),
    ]
    message = npuforge.refusal("compile", save(npuforge, make_model(nodes, {"x": ROWS})))
    assert "unsupported operators: Det (2), own.Magic (1);" in message


@pytest.mark.parametrize(
    ("layer", "opset", "words"),
    [
        (node("Relu", "x"), 30, "opset 30 is newer than 29"),
        (node("Add", "x x", broadcast=1, axis=0), 6, "before opset 7"),
        (node("Reshape", "x n", name="flat"), 17, "(Reshape 'flat'): 'n' must be a constant"),
        (node("Reshape", "x five"), 17, "the shape [2,3] cannot become [5]"),
        (node("Gather", "x five"), 17, "the index 5 is outside the 2 of 'x'"),
        (node("Relu", "later"), 17, "'later' is read before it has a value"),
        (node("Cast", "x", to=TensorProto.STRING), 17, "string is not supported"),
        (node("Resize", "x - - five", mode="lanczos"), 17, "its mode 'lanczos' is not supported"),
    ],
)
def test_a_refusal_names_its_cause(npuforge, layer, opset, words):
    model = make_model([layer], {"x": ROWS, "n": np.int64([6])}, {"five": [5]}, opset)
    assert words in npuforge.refusal("compile", save(npuforge, model))


@pytest.mark.parametrize("count", [0, 3])
def test_zero_points_that_do_not_match_the_scales(npuforge, count):
    constants = {"s": np.float32(0.5), "z": np.zeros(count, np.uint8)}
    model = make_model(
        [node("DequantizeLinear", "x s z")], {"x": integers(np.uint8, 2, 3)}, constants
    )
    assert f"1 scales but {count} zero points" in npuforge.refusal("compile", save(npuforge, model))


@pytest.mark.parametrize("index", [3, -4, 2**32])
def test_an_index_outside_its_axis_stops_the_run(npuforge, index):
    indices = np.int64([[0], [index]])
    model = make_model([node("GatherElements", "w x", axis=1)], {"x": indices}, {"w": ROWS})
    with pytest.raises(package.Error, match="index is out of range"):
        package.Session(save(npuforge, model)).run(indices)


def test_a_function_that_calls_itself(npuforge):
    call = node("own.Again", "x")
    function = helper.make_function("own", "Again", ["x"], ["y"], [call], [])
    model = make_model([call], {"x": ROWS}, functions=[function])
    assert "deeper than the limit of 32" in npuforge.refusal("compile", save(npuforge, model))


def test_branches_nested_too_deeply(npuforge):
    def field(number, contents):
        """With a length of two bytes, since protobuf itself writes nothing this deep."""
        return bytes([number << 3 | 2, len(contents) & 127 | 128, len(contents) >> 7]) + contents

    graph = b""
    for _ in range(1000):
        graph = field(1, field(5, field(6, graph)))
    model = npuforge.write("model.onnx", b"\x08\x0a" + field(7, graph))
    assert "deeper than the limit of 32" in npuforge.refusal("compile", model)


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([node("Range", "zero many one")], "pass the limit of"),
        ([node("Expand", "x huge")], "more than the limit of"),
        ([node("Concat", "x " * 20000, axis=0)], "limit of 16384 inputs"),
    ],
)
def test_a_small_file_cannot_ask_for_any_amount(npuforge, nodes, words):
    constants = {"zero": 0, "one": 1, "many": 10**9, "huge": [10**5, 10**5, 1, 1]}
    model = save(npuforge, make_model(nodes, {"x": ROWS}, constants))
    assert words in npuforge.refusal("compile", model)


def small_network():
    nodes = [
        node("Conv", "x w", "a", pads=[1, 1, 1, 1], group=2),
        node("MaxPool", "a", "b", kernel_shape=[2, 2], strides=[2, 2]),
        node("Resize", "b - scales", "c"),
        node("Shape", "c", "shape", end=2),
        node("Concat", "shape open", "flat", axis=0),
        node("Reshape", "c flat", "d"),
        node("Softmax", "d", axis=1),
    ]
    constants = {"w": floats(2, 1, 2, 2), "scales": np.float32([1, 1, 2, 2]), "open": [-1]}
    return make_model(nodes, {"x": floats(1, 2, 4, 4)}, constants).SerializeToString()


def test_a_truncated_file(npuforge):
    whole = small_network()
    # Its last bytes name other domains, which it does not use.
    for size in range(2, whole.rindex(b"com.microsoft") - 4):
        with pytest.raises(package.InputError, match="truncated or damaged"):
            package.load(npuforge.write("model.onnx", whole[:size]))
    assert "download or export it again" in npuforge.refusal(
        "inspect", npuforge.write("m", whole[:99])
    )


def test_a_damaged_file_loads_or_is_refused(npuforge):
    whole = small_network()
    refused = 0
    for place in range(len(whole)):
        for byte in (0, whole[place] ^ 1, 0xFF):
            damaged = whole[:place] + bytes([byte]) + whole[place + 1 :]
            try:
                package.compile(npuforge.write("model.onnx", damaged))
            except package.InputError as error:
                assert "\n" not in str(error)
                refused += 1
    assert refused > len(whole)


def test_inspect_refuses_a_model_past_a_limit(npuforge):
    model = make_model([node("Relu", "x")], {"x": floats(*[1] * 9)})
    onnx.save(model, npuforge.folder / "m.onnx")
    assert "limit of 8 dimensions" in npuforge.refusal("inspect", "m.onnx")


def test_inspect_says_what_a_model_holds_that_cannot_run(npuforge):
    def save(last):
        nodes = [node("Add", "x w", "sum"), node(last, "sum")]
        model = make_model(nodes, {"x": floats(1, 3, 2)}, {"w": floats(1)}, shapes={"x": shape})
        onnx.save(model, npuforge.folder / "m.onnx")

    shape = ["batch", 3, None]
    save("Relu")
    report = npuforge.json("inspect", "m.onnx")
    assert report["inputs"] == [{"name": "x", "type": "float32", "shape": shape}]
    assert report["outputs"] == [{"name": "y", "type": None, "shape": None}]
    assert (report["runnable"], "--input-shape" in report["refusal"]) == (False, True)
    assert "input 0 'x': float32[batch,3,?]" in npuforge.text("inspect", "m.onnx")
    assert "An ONNX model" in npuforge.text("inspect", "m.onnx", "--input-shape", "1,3,2")
    assert "does not fit" in npuforge.refusal("inspect", "m.onnx", "--input-shape", "1,4,2")

    save("own.Mystery")
    report = npuforge.json("inspect", "m.onnx", "--input-shape", "1,3,2")
    assert report["operators"] == [
        {"name": "sum", "type": "Add", "supported": True},
        {"name": "y", "type": "own.Mystery", "supported": False},
    ]
