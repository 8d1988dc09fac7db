"""Another detector's boxes. They stay as they are, and gain an outline."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from fastfruit.arrays import Array
from fastfruit.detections import OUTLINE_POINTS, Detections, Masks
from fastfruit.detections.boxes import box_ious
from fastfruit.errors import InputError

MAX_BOXES = 5000
AGREEING_IOU = 0.45  # between a given box and that of the outliner's mask
ELLIPSE_SD = 0.12  # of the width, where an ellipse stands in for the outline
_CIRCLE = np.column_stack([f(np.arange(OUTLINE_POINTS) * 2 * np.pi / OUTLINE_POINTS) for f in (np.cos, np.sin)])


class GivenBoxes(NamedTuple):
    """Best first."""

    classes: tuple[str, ...]
    boxes: Array  # N×4 float32, inside the picture and at least a pixel wide
    scores: Array
    class_ids: Array
    keypoint_names: tuple[str, ...] = ()
    keypoints: Array | None = None  # N×K×2; NaN where one is not seen

    @classmethod
    def checked(
        cls, boxes: ArrayLike, scores: ArrayLike | None, labels: Sequence[str] | str, size: tuple[int, int]
    ) -> "GivenBoxes":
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
            raise InputError("boxes must be x0, y0, x1, y1 in pixels, not widths and heights or shares of the picture")
        if (corners[:, :2] >= size).any() or (corners[:, 2:] <= 0).any():
            raise InputError(f"a box lies outside the {size[0]}×{size[1]} picture; give boxes in this frame's pixels")
        classes, order = tuple(dict.fromkeys(names)), np.argsort(-weights, kind="stable")
        class_ids = np.array([classes.index(name) for name in names], int)
        return cls(classes, inside_picture(corners, size)[order], weights[order], class_ids[order])


def inside_picture(boxes: Array, size: tuple[int, int]) -> Array:
    low = boxes[:, :2].clip(0, np.subtract(size, 1))
    return np.hstack([low, boxes[:, 2:].clip(low + 1, size)], dtype=np.float32)


def fit_to_boxes(given: GivenBoxes, masks: Masks, outlines: Array) -> Detections:
    """Where the outliner sees something else in a box, the ellipse in that box stands in."""
    whole_boxes, outlines = np.floor(given.boxes + 0.5).astype(np.int32), outlines.copy()
    local_masks, width_sds = [], np.zeros(len(outlines))
    for row, (box, own_box) in enumerate(zip(whole_boxes, masks.boxes, strict=True)):
        width, height = (box[2:] - box[:2]).tolist()
        if box_ious(box, own_box) > AGREEING_IOU:
            shift = np.hstack([np.eye(2), (own_box[:2] - box[:2])[:, None]])
            local_masks.append(cv2.warpAffine(masks[row].view(np.uint8), shift, (width, height), flags=0))
        else:
            local_masks.append(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, height)))
            outlines[row], width_sds[row] = (box[:2] + box[2:] - 1 + _CIRCLE * (width, height)) / 2, ELLIPSE_SD
    return Detections(
        given.classes,
        given.class_ids,
        given.scores,
        Masks.from_arrays([(x, y) for x, y in whole_boxes[:, :2].tolist()], local_masks),
        outlines,
        width_sd=width_sds,
        keypoint_names=given.keypoint_names,
        keypoints=given.keypoints,
    )
