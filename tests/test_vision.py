"""`run` gives a detector's boxes and a segmenter's mask, and draws them."""

import numpy as np
import pytest
from PIL import Image

from tests.program import DIGITS, SEVEN
from tests.small_models import identity
from tools.tflite_builder import ModelBuilder

SSD = "ssd_mobileNetv2_224_0_5_int8"
DEEPLAB = "deeplabv3_mnv2_dm05_pascal_quant"


@pytest.fixture
def detect(models):
    return ["run", models / f"{SSD}.tflite", models / "images/grace_hopper.bmp"]


def changed_pixels(drawing, picture):
    before, after = (np.array(Image.open(path).convert("RGB")) for path in (picture, drawing))
    return (before != after).any(axis=2)


def test_boxes_are_those_of_the_golden_outputs(npuforge, models):
    stem = f"{models}/cases/{SSD}.grace_hopper"
    scores, corners, _, classes = (np.load(f"{stem}.out{i}.npy")[0] for i in range(4))
    boxes = npuforge.json("run", models / f"{SSD}.tflite", f"{stem}.in0.npy", "--min-score", 0)[
        "boxes"
    ]
    keys = ["index", "score", "top", "left", "bottom", "right"]
    np.testing.assert_allclose(
        [[box[key] for key in keys] for box in boxes],
        np.column_stack([classes, scores, corners]),
        atol=1e-6,
    )


def test_a_compiled_detector_prints_labelled_boxes(npuforge, detect):
    npuforge.text("compile", detect[1], "-o", "ssd.npuf")
    npuforge.write("labels.txt", b"background\nperson\n" + b"thing\n" * 79)
    lines = npuforge.text(
        "run", "ssd.npuf", detect[2], "--labels", "labels.txt", "--min-score", 0.8
    ).splitlines()
    assert lines[-3] == "Boxes that score 0.8 or more: 1"
    assert lines[-1].endswith("person")


def test_a_box_is_outlined_on_the_picture(npuforge, detect):
    (box,) = npuforge.json(*detect, "--draw", "new/boxes.png", "--min-score", 0.8)["boxes"]
    changed = changed_pixels(npuforge.folder / "new/boxes.png", detect[2])
    places = np.argwhere(changed) / changed.shape
    corners = np.clip([box["top"], box["left"], box["bottom"], box["right"]], 0, 1)
    np.testing.assert_allclose([*places.min(0), *places.max(0)], corners, atol=0.005)
    assert changed.mean() < 0.05


def test_the_bird_is_tinted(npuforge, models):
    picture = models / "images/bird_segmentation.bmp"
    labels = models / "labels/pascal_voc_segmentation_labels.txt"
    text = npuforge.text(
        "run", models / f"{DEEPLAB}.tflite", picture, "--draw", "mask.png", "--labels", labels
    )
    assert "% of the pixels  bird" in text
    truth = np.array(Image.open(models / "images/bird_segmentation_mask.bmp")) == 3
    assert np.mean(changed_pixels(npuforge.folder / "mask.png", picture) == truth) > 0.95


def test_a_probability_is_drawn_over_an_array(npuforge):
    model = npuforge.write("same.tflite", identity([1, 2, 2, 1], "float32"))
    array = npuforge.write("x.npy", np.float32([0, 0.4, 0.6, 1]).reshape(1, 2, 2, 1))
    mask = npuforge.json("run", model, array, "--draw", "mask.BMP")["mask"]
    assert [(entry["index"], entry["share"]) for entry in mask] == [(0, 0.5), (1, 0.5)]
    drawn = np.array(Image.open(npuforge.folder / "mask.BMP"))
    assert (np.ptp(drawn, axis=2) > 0).tolist() == [[False, False], [True, True]]


def test_a_blank_line_that_shifts_the_labels_of_a_mask_is_named(npuforge):
    model = npuforge.write("same.tflite", identity([1, 2, 2, 1], "float32"))
    array = npuforge.write("x.npy", np.ones((1, 2, 2, 1), np.float32))
    labels = npuforge.write("labels.txt", b"\nbackground\nperson\n")
    process = npuforge.start("run", model, array, "--draw", "mask.png", "--labels", labels)
    assert "class 0 has no name; a blank line counts" in process.stderr


def test_a_table_of_boxes_is_not_taken_for_a_mask(npuforge):
    model = ModelBuilder()
    image = model.tensor("image", [1, 20, 20, 3], np.float32)
    table = model.tensor("table", [1, 6, 200], np.float32)
    model.operator("RESHAPE", [image, model.constant("shape", np.int32([1, 6, 200]))], [table])
    path = npuforge.write("table.tflite", model.finish([image], [table]))
    assert "--draw needs" in npuforge.refusal("run", path, SEVEN, "--draw", "out.png")


def test_what_cannot_be_drawn_or_named_is_refused(npuforge, models, detect):
    assert "--draw needs" in npuforge.refusal("run", DIGITS, SEVEN, "--draw", "out.png")
    assert ".png" in npuforge.refusal(*detect, "--draw", "out.gif", "--output-dir", "out")
    assert "80 classes" in npuforge.refusal(*detect, "--labels", models / "labels/coco_labels.txt")
    npuforge.write("own.bmp", detect[2].read_bytes())
    assert "overwrite" in npuforge.refusal(*detect[:2], "own.bmp", "--draw", "./own.bmp")
