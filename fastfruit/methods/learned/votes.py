"""Joins a photo's scores at two scales. A leaf, or a part of a fruit, seldom looks like a fruit at both."""

import numpy as np

from fastfruit._native import best_boxes
from fastfruit.arrays import Array

LEAST_VOTE = 1 / 3  # of a fruit's best score: no vote counts less, so weaker boxes need not be proposed


def vote(
    corners: Array, scores: Array, is_second: Array, sides_px: tuple[float, float], iou: float, limit: int
) -> tuple[Array, Array]:
    """The rows of the distinct boxes, and their scores. Both scales see fruit within `sides_px`."""
    # The second view's boxes are rough, and so lead only where they are far surer.
    rows, groups = best_boxes(corners, np.where(is_second, LEAST_VOTE * scores, scores), iou, limit)
    by_scale = np.zeros((2, len(rows) + 1), np.float32)  # the last column takes the boxes of no group
    np.maximum.at(by_scale, (is_second.astype(int), groups), scores)
    best = by_scale.max(axis=0)
    mean = by_scale.clip(LEAST_VOTE * best).mean(axis=0)
    longest_px = (corners[rows, 2:] - corners[rows, :2]).max(axis=1)
    return rows, np.where((longest_px >= sides_px[0]) & (longest_px <= sides_px[1]), mean[:-1], best[:-1])
