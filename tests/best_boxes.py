"""Whether the shared detectors find the same thing on an NPU as in LiteRT."""

import numpy as np


def assert_same_ssd_box(ours, golden):
    (scores, boxes, _, classes), (golden_scores, golden_boxes, _, golden_classes) = ours, golden
    assert classes[0, 0] == golden_classes[0, 0]
    np.testing.assert_allclose(boxes[0, 0], golden_boxes[0, 0], atol=0.03)
    np.testing.assert_allclose(scores[0, 0], golden_scores[0, 0], atol=0.05)


def best_yolo_boxes(heads, ports):
    """The head, row, column, anchor and class of each box that has the highest score."""
    found = []
    for number, (head, port) in enumerate(zip(heads, ports, strict=True)):
        logits = (head[0].astype(float) - port["zero_point"]) * port["scale"]
        chances = 1 / (1 + np.exp(-logits.reshape(*head.shape[1:3], 3, 85)))
        scores = chances[..., 4:5] * chances[..., 5:]
        found += [(scores.max(), number, *place) for place in np.argwhere(scores == scores.max())]
    return {box[1:] for box in found if box[0] == max(found)[0]}
