"""Compares a result with a rendered view's exact truth."""

from typing import NamedTuple

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.evaluation.matching import match
from fastfruit.evaluation.outlines import fruit_pixels
from fastfruit.result import Fruit, Result
from fastfruit.scenes import FruitTruth, View


class FruitError(NamedTuple):
    truth: FruitTruth
    fruit: Fruit | None  # None if it was missed
    center_mm: float | None  # None unless it was sized
    diameter_mm: float | None  # measured minus true


def found_pixels(view: View, result: Result) -> Array:
    """The union of the result's masks, at the view's size."""
    return fruit_pixels(result.fruits, view.ids.shape)


def compare_with_truth(view: View, result: Result) -> list[FruitError]:
    """One entry for each fruit in sight."""
    rectangles = [cv2.boundingRect((view.ids == truth.id).view(np.uint8)) for truth in view.fruits]
    boxes = np.array([(x, y, x + width, y + height) for x, y, width, height in rectangles])
    matches = match(result.fruits, boxes, [truth.label for truth in view.fruits])
    errors = []
    for row, truth in enumerate(view.fruits):
        fruit = matches.get(row)
        if fruit is None or fruit.center_m is None or fruit.diameter_mm is None:
            errors.append(FruitError(truth, fruit, None, None))
        else:
            center_mm = 1000 * float(np.linalg.norm(np.array(fruit.center_m) - truth.center_m))
            errors.append(FruitError(truth, fruit, center_mm, fruit.diameter_mm - truth.diameter_mm))
    return errors
