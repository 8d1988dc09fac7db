"""A vegetable's six keypoints. The heat maps give its axis and its widest chord, and the outline their exact ends."""

from dataclasses import replace

import numpy as np

from fastfruit.arrays import Array
from fastfruit.crops import KEYPOINTS
from fastfruit.detections import Detections
from fastfruit.detections.outlines import as_complex, as_pixels
from fastfruit.detections.spines import MIDDLE, Spines, find_spines
from fastfruit.inference.layout import AXIS_KEYPOINTS, HEAT_STRIDE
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
        _, top, bottom, *rim = as_complex(points).T
        across = rim[1] - rim[0] if rim else 0
        downward, tilts = as_pixels(bottom - top + 1j * across), maps.pose[:, 3].astype(float)
    return replace(found, spines=find_spines(found.outlines, found.of_crops("shape"), downward, tilts))


def add_keypoints(found: Detections, maps: MaskMaps) -> Detections:
    """A detector's own keypoints stay, unless they include those that the six follow from."""
    if maps.heat is None or found.spines is None or (found.keypoint_names and not _has_learned_names(found)):
        return found
    (points, seen), spines = _learned_points(found, maps), found.spines
    peduncle, top, _, *rim = as_complex(points).T
    center = spines.chords[:, MIDDLE].mean(axis=1)
    left, right = _chord_near(spines, np.mean(rim, axis=0) if rim else center).T
    strays = spines.long & (np.abs(top - spines.ends[:, 0]) > np.abs(right - left))
    pixels = np.column_stack(
        [peduncle, np.where(strays, spines.ends[:, 0], top), left, spines.ends[:, 1], right, center]
    )
    covered = found.masks.covers(as_pixels(pixels + INSET * (center[:, None] - pixels)).round().astype(int))
    covered[:, [0, 1, 3]] = seen
    keypoints = np.where(covered[..., None], as_pixels(pixels), np.nan)
    return replace(found, keypoints=keypoints, keypoint_names=KEYPOINTS)


def _chord_near(spines: Spines, places: Array) -> Array:
    """Between the two nearest stations."""
    middles, rows = spines.chords.mean(axis=2), np.arange(len(places))
    first = np.abs((middles[:, 1:] + middles[:, :-1]) / 2 - places[:, None]).argmin(axis=1)
    before, after = spines.chords[rows, first], spines.chords[rows, first + 1]
    step = (after - before).mean(axis=1)
    fractions = ((places - middles[rows, first]) * step.conj()).real / (np.abs(step) ** 2 + 1e-9)
    return np.asarray(before + fractions.clip(0, 1)[:, None] * (after - before))


def _has_learned_names(found: Detections) -> bool:
    return {*AXIS_KEYPOINTS} <= {*found.keypoint_names}


def _learned_points(found: Detections, maps: MaskMaps) -> tuple[Array, Array]:
    """The points, and whether each on the axis is seen. A detector's own axis comes first."""
    assert maps.heat is not None and maps.pose is not None
    points = _peaks(maps.heat, maps.windows)
    if found.keypoints is None or not _has_learned_names(found):
        return points, maps.pose[:, :3] > SEEN_LOGITS
    given = found.keypoints[:, [*map(found.keypoint_names.index, AXIS_KEYPOINTS)]]
    return np.where(np.isfinite(given), given, points[:, :3]), np.isfinite(given[..., 0])


def _peaks(heat: Array, windows: Array) -> Array:
    """The mean around each map's highest cell. A mean over all of it would fall between two likely ends."""
    size = heat.shape[-1]
    logits, cells = heat.reshape(*heat.shape[:2], size * size), np.indices((size, size))[::-1].reshape(2, -1)
    best = cells.T[logits.argmax(axis=2)]
    near = (np.abs(best[..., None] - cells) <= 1).all(axis=2)
    weights = np.exp(logits - logits.max(axis=2, keepdims=True)) * near
    in_crop = (weights @ cells.T / weights.sum(axis=2, keepdims=True) + 0.5) * HEAT_STRIDE - 0.5
    return np.asarray(windows[:, None, :2] + in_crop * windows[:, None, 2:])
