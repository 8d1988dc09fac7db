"""A vegetable's six keypoints: three from the outliner's heat maps, and three from the outline between its ends."""

from dataclasses import replace

import numpy as np

from fastfruit.arrays import Array
from fastfruit.crops import KEYPOINTS
from fastfruit.detections import Detections
from fastfruit.detections.spines import MIDDLE, as_complex, as_pixels, find_spines
from fastfruit.inference.layout import HEAT_STRIDE
from fastfruit.methods.learned.outliner import Crops

SEEN_LOGITS = np.array([0.0, -1.5, -1.5])  # an arm cuts at the peduncle, so that one needs the most belief
INSET = 0.3  # of the way to the centre: where the mask must cover an edge point for it to count as seen


def add_keypoints(found: Detections, crops: Crops, given: Array | None = None) -> Detections:
    """`given` holds another model's peduncle, top and bottom, as N×3×2 pixels with NaN for those that it lacks."""
    assert crops.heat is not None and crops.pose is not None
    points, seen = _peaks(crops.heat, crops.windows), crops.pose[:, :3] > SEEN_LOGITS
    if given is not None:
        seen = np.isfinite(given[..., 0])
        points = np.where(seen[..., None], given, points)
    spines = find_spines(found.outlines, found.labels, points[:, 1], points[:, 2], crops.pose[:, 3].astype(float))
    peduncle, top, _ = as_complex(points).T
    left, right = spines.chords[:, MIDDLE].T
    center = (left + right) / 2
    strays = spines.long & (np.abs(top - spines.ends[:, 0]) > np.abs(right - left))
    pixels = np.column_stack(
        [peduncle, np.where(strays, spines.ends[:, 0], top), left, spines.ends[:, 1], right, center]
    )
    covered = found.masks.covers(as_pixels(pixels + INSET * (center[:, None] - pixels)).round().astype(int))
    covered[:, [0, 1, 3]] = seen
    keypoints = np.where(covered[..., None], as_pixels(pixels), np.nan)
    return replace(found, keypoints=keypoints, keypoint_names=KEYPOINTS, spines=spines)


def _peaks(heat: Array, windows: Array) -> Array:
    """The mean around each map's highest cell. A mean over all of it would fall between two likely ends."""
    size = heat.shape[-1]
    logits, cells = heat.reshape(*heat.shape[:2], size * size), np.indices((size, size))[::-1].reshape(2, -1)
    best = cells.T[logits.argmax(axis=2)]
    near = (np.abs(best[..., None] - cells) <= 1).all(axis=2)
    weights = np.exp(logits - logits.max(axis=2, keepdims=True)) * near
    in_crop = (weights @ cells.T / weights.sum(axis=2, keepdims=True) + 0.5) * HEAT_STRIDE - 0.5
    return np.asarray(windows[:, None, :2] + in_crop * windows[:, None, 2:])
