"""A fruit's axis in the image: its two ends, and chords across it that follow a bend.

Points are complex numbers, x + iy, and every step takes all the fruit at once.
"""

from dataclasses import dataclass

import numpy as np

from fastfruit.arrays import Array
from fastfruit.detections.outlines import as_complex, crossings, edge_weights
from fastfruit.detections.rows import Rows

STATIONS = np.linspace(0.09, 0.91, 11)  # fractions of the way from the top to the bottom
MIDDLE = len(STATIONS) // 2
ELONGATED = 1.7  # a fruit that may be either is a tube from this ratio of its outline's axes


@dataclass(frozen=True, eq=False)
class Spines(Rows):
    ends: Array  # N×2: where the axis leaves the outline, at the top and at the bottom
    chords: Array  # N×stations×2: left and right, as they lie when the top is up
    long: Array  # N booleans: a tube, whose axis is its outline's; any other's comes from its keypoints
    tilts: Array  # N: the sine of the top's tilt towards the camera, by the network


def find_spines(outlines: Array, shapes: Array, downward: Array, tilts: Array) -> Spines:
    """`shapes` are those of the fruit's crops, and `downward` is about the way from each top to its bottom."""
    corners = as_complex(outlines.astype(np.float64))
    weights = edge_weights(corners)
    middles = (corners * weights).sum(axis=1, keepdims=True)
    offsets = corners - middles
    stretch, spread = (weights * offsets**2).sum(axis=1), (weights * np.abs(offsets) ** 2).sum(axis=1)
    elongated = spread + np.abs(stretch) > ELONGATED**2 * (spread - np.abs(stretch))
    long = (shapes == "tube") | ((shapes == "squat-or-tube") & elongated)

    hinted, major = _unit(as_complex(downward)), np.exp(0.5j * np.angle(stretch))
    down = np.where(long, np.where((major * hinted.conj()).real < 0, -major, major), hinted)[:, None]
    along = (offsets * down.conj()).real
    low, high = along.min(axis=1, keepdims=True), along.max(axis=1, keepdims=True)
    stations = middles + down * (low + STATIONS * (high - low))
    chords = crossings(corners, stations, np.broadcast_to(-1j * down, stations.shape))
    stations = np.where(long[:, None], chords.mean(axis=2), stations)
    headings = np.where(long[:, None], _unit(np.gradient(stations, axis=1)), down)
    chords = crossings(corners, stations, -1j * headings)
    tips = crossings(corners, stations[:, [0, -1]], headings[:, [0, -1]])
    return Spines(tips[:, [0, 1], [0, 1]], chords, long, tilts)


def _unit(vectors: Array) -> Array:
    return np.exp(1j * np.angle(vectors))
