"""Joins a photo's detections at two scales. A leaf, or a part of a fruit, seldom looks like a fruit at both."""

import numpy as np

from fastfruit.arrays import Array

LEAST_VOTE = 1 / 3  # of a fruit's best score: no vote counts less, so weaker boxes need not be proposed


def vote(
    corners: Array, scores: Array, groups: Array, is_second: Array, rows: Array, sides_px: tuple[float, float]
) -> tuple[Array, Array]:
    """Each group's box and score. `rows` are their best boxes, and both scales see fruit within `sides_px`."""
    best = scores[rows]
    votes = np.flatnonzero((groups >= 0) & (scores >= LEAST_VOTE * np.append(best, 0)[groups]))
    groups, weights = groups[votes], np.square(scores[votes], dtype=float)
    sums = np.column_stack([np.bincount(groups, weights * edge, len(rows)) for edge in corners[votes].T])
    boxes = (sums / np.bincount(groups, weights, len(rows))[:, None]).astype(np.float32)

    by_scale = np.tile(LEAST_VOTE * best, (2, 1))
    np.maximum.at(by_scale, (is_second[votes].astype(int), groups), scores[votes])
    longest_px = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    return boxes, np.where((longest_px >= sides_px[0]) & (longest_px <= sides_px[1]), by_scale.mean(axis=0), best)
