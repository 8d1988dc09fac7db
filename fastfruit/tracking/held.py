"""Adds the fruit that is expected in a frame, but was not found in it, to that frame's result."""

from dataclasses import replace

import numpy as np

from fastfruit.arrays import Array
from fastfruit.detections import Detections, Masks
from fastfruit.detections.boxes import extents
from fastfruit.measure.sizing import Measurements
from fastfruit.result import Result

NOT_SEEN = "not seen in this frame"


def with_unseen(
    result: Result, class_ids: Array, classes: tuple[str, ...], scores: Array, outlines: Array, size: Array
) -> Result:
    """They have an outline and a box where they are expected, an empty mask, and no measurement."""
    found, measured, count = result.detections, result.measurements, len(scores)
    least, most = extents(outlines)
    low = np.floor(least + 0.5).clip(0, size - 1)
    boxes = np.hstack([low, np.ceil(most + 0.5).clip(low + 1, size)]).astype(np.int32)
    blank = np.zeros((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).max(), np.uint8)
    starts = np.append(found.masks.starts, np.full(count, len(found.masks.pixels)))
    masks = Masks(np.vstack([found.masks.boxes, boxes]), starts, np.append(found.masks.pixels, blank))

    def padded(values: Array) -> Array:
        return np.concatenate([values, np.full((count, *values.shape[1:]), np.nan)])

    own_ids = np.array([classes.index(name) for name in found.classes], int)[found.class_ids]
    detections = Detections(
        classes,
        np.append(own_ids, class_ids),
        np.append(found.scores, scores),
        masks,
        np.concatenate([found.outlines, outlines], dtype=np.float32),
        keypoint_names=found.keypoint_names,
        keypoints=None if found.keypoints is None else padded(found.keypoints),
        temperatures_c=None if found.temperatures_c is None else padded(found.temperatures_c),
    )
    measurements = Measurements(
        centers_m=padded(measured.centers_m),
        diameters_mm=padded(measured.diameters_mm),
        diameter_sds_mm=padded(measured.diameter_sds_mm),
        unmeasured=measured.unmeasured + [NOT_SEEN] * count,
        rough_centers_m=padded(measured.rough_centers_m),
        center_sds_m=padded(measured.center_sds_m),
        lengths_mm=padded(measured.lengths_mm),
        keypoints_m=None if measured.keypoints_m is None else padded(measured.keypoints_m),
    )
    return replace(result, detections=detections, measurements=measurements)
