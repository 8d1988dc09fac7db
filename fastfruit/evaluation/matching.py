"""Pairs found fruit with labels."""

from collections.abc import Sequence

import numpy as np

from fastfruit.arrays import Array
from fastfruit.detections.boxes import box_ious
from fastfruit.result import Fruit

MATCH_IOU = 0.3  # low, because sets differ in how tightly their boxes are drawn


def match(fruits: Sequence[Fruit], boxes: Array, labels: Sequence[str]) -> dict[int, Fruit]:
    """The fruit for each matched label. As in COCO, the best-scoring fruit chooses first."""
    ious = box_ious(np.array([fruit.box for fruit in fruits]), boxes)
    matches = {}
    for fruit, overlaps in zip(fruits, ious, strict=True):
        overlaps = overlaps * [label == fruit.label for label in labels]
        if len(overlaps) and overlaps.max() >= MATCH_IOU:
            matches[int(overlaps.argmax())] = fruit
            ious[:, overlaps.argmax()] = 0
    return matches
