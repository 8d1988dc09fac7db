"""Boxes that the user's own detector found."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fastfruit.crops import Crop
from fastfruit.detections.boxes import inside_image
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned.boxes import MAX_BOXES, Boxes


class GivenBoxes:
    device = "cpu"

    def __init__(
        self, boxes: ArrayLike, scores: ArrayLike | None, labels: Sequence[str] | str, crop_of: Callable[[str], Crop]
    ) -> None:
        try:
            corners = np.array(boxes, np.float32)
            corners = corners if corners.size else corners.reshape(0, 4)
            weights = np.ones(len(corners)) if scores is None else np.array(scores, np.float64)
        except (ValueError, TypeError):
            raise InputError("boxes must be N×4 numbers, and scores N numbers") from None
        names = [labels] * len(corners) if isinstance(labels, str) else [str(label) for label in labels]
        if corners.shape[1:] != (4,) or weights.shape != (len(corners),) or len(names) != len(corners):
            raise InputError("boxes must be N×4, as x0, y0, x1, y1, with one score and one label for each")
        if len(corners) > MAX_BOXES:
            raise InputError(f"{len(corners)} boxes are over the limit of {MAX_BOXES}; suppress the duplicates first")
        if not (np.isfinite(corners).all() and ((weights >= 0) & (weights <= 1)).all()):
            raise InputError("boxes must be finite, and scores between 0 and 1")
        if (corners[:, 2:] <= corners[:, :2]).any() or (corners.size and corners.max() <= 1):
            raise InputError("boxes must be x0, y0, x1, y1 in pixels, not widths and heights or fractions of the image")
        self.crops = {name: crop_of(name) for name in names or [""]}
        self._corners, self._scores, self._names = corners, weights, np.array(names, object)

    def __call__(self, frame: Frame, pyramid: Pyramid) -> Boxes:
        corners, size = self._corners, (pyramid.width, pyramid.height)
        if (corners[:, :2] >= size).any() or (corners[:, 2:] <= 0).any():
            raise InputError(f"a box lies outside the {size[0]}×{size[1]} image; give boxes in this frame's pixels")
        odds = (self._names[:, None] == np.array(list(self.crops), object)).astype(np.float32)
        boxes = Boxes(self.crops, inside_image(corners, size), self._scores, odds)
        return boxes.select(np.argsort(-self._scores, kind="stable"))
