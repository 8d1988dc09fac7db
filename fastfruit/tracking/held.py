"""Adds the fruit that is expected in a frame, but was not found in it, to that frame's result."""

from dataclasses import replace

import numpy as np

from fastfruit.arrays import Array
from fastfruit.crops import Crop
from fastfruit.detections.outlines import extents
from fastfruit.result import Result

NOT_SEEN = "not seen in this frame"


def with_unseen(
    result: Result, crops: dict[str, Crop], class_ids: Array, scores: Array, outlines: Array, size: Array
) -> Result:
    """They have an outline and a box where they are expected, an empty mask, and no measurement."""
    found, count, classes = result.detections, len(scores), tuple(crops)
    least, most = extents(outlines)
    low = np.floor(least + 0.5).clip(0, size - 1)
    masks = {"boxes": np.hstack([low, np.ceil(most + 0.5).clip(low + 1, size)])}
    own_ids = np.array([classes.index(name) for name in found.classes], int)[found.class_ids]
    found = replace(found, classes=classes, crops=tuple(crops.values()), class_ids=own_ids)
    return replace(
        result,
        detections=found.extended(count, class_ids=class_ids, scores=scores, masks=masks, outlines=outlines),
        measurements=result.measurements.extended(count, unmeasured=[NOT_SEEN] * count),
    )
