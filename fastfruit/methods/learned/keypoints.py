"""A vegetable's six keypoints: three from the mask network's heat maps, and three from the outline between its ends."""

from dataclasses import replace

import numpy as np

from fastfruit.arrays import Array
from fastfruit.crops import KEYPOINTS
from fastfruit.detections import Detections
from fastfruit.detections.outlines import as_complex, as_pixels
from fastfruit.detections.spines import MIDDLE, find_spines
from fastfruit.inference.layout import HEAT_STRIDE, LEARNED_KEYPOINTS
from fastfruit.methods.learned.mask_network import MaskMaps

SEEN_LOGITS = np.array([0.0, -1.5, -1.5])  # an arm cuts at the peduncle, so that one needs the most belief
INSET = 0.3  # of the way to the centre: where the mask must cover an edge point for it to count as seen


def add_spines(found: Detections, maps: MaskMaps) -> Detections:
    """Without keypoints, a tube's top is its upper end."""
    if maps.pose is None and not found.may_be("tube"):
        return found
    downward, tilts = np.tile([0.0, 1.0], (len(found), 1)), np.zeros(len(found))
    if maps.pose is not None:
        points, _ = _learned_points(found, maps)
        downward, tilts = points[:, 2] - points[:, 1], maps.pose[:, 3].astype(float)
    return replace(found, spines=find_spines(found.outlines, found.of_crops("shape"), downward, tilts))


def add_keypoints(found: Detections, maps: MaskMaps) -> Detections:
    """A detector's own keypoints stay, unless they include those that the six follow from."""
    if maps.heat is None or found.spines is None or (found.keypoint_names and not _has_learned_names(found)):
        return found
    (points, seen), spines = _learned_points(found, maps), found.spines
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
    return replace(found, keypoints=keypoints, keypoint_names=KEYPOINTS)


def _has_learned_names(found: Detections) -> bool:
    return {*LEARNED_KEYPOINTS} <= {*found.keypoint_names}


def _learned_points(found: Detections, maps: MaskMaps) -> tuple[Array, Array]:
    """The peduncle, the top and the bottom, and whether each is seen. The detector's own come first."""
    assert maps.heat is not None and maps.pose is not None
    points = _peaks(maps.heat, maps.windows)
    if found.keypoints is None or not _has_learned_names(found):
        return points, maps.pose[:, :3] > SEEN_LOGITS
    given = found.keypoints[:, [*map(found.keypoint_names.index, LEARNED_KEYPOINTS)]]
    return np.where(np.isfinite(given), given, points), np.isfinite(given[..., 0])


def _peaks(heat: Array, windows: Array) -> Array:
    """The mean around each map's highest cell. A mean over all of it would fall between two likely ends."""
    size = heat.shape[-1]
    logits, cells = heat.reshape(*heat.shape[:2], size * size), np.indices((size, size))[::-1].reshape(2, -1)
    best = cells.T[logits.argmax(axis=2)]
    near = (np.abs(best[..., None] - cells) <= 1).all(axis=2)
    weights = np.exp(logits - logits.max(axis=2, keepdims=True)) * near
    in_crop = (weights @ cells.T / weights.sum(axis=2, keepdims=True) + 0.5) * HEAT_STRIDE - 0.5
    return np.asarray(windows[:, None, :2] + in_crop * windows[:, None, 2:])
