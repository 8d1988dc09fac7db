"""A fruit's axis in the picture: its two ends, and chords across it that follow a bend.

Points are complex numbers, x + iy, and every step takes all the fruit at once.
"""

from typing import NamedTuple

import numpy as np

from fastfruit.arrays import Array

STATIONS = np.linspace(0.09, 0.91, 11)  # shares of the way from the top to the bottom
MIDDLE = len(STATIONS) // 2
LONG_CLASSES, SQUAT_CLASSES = ("cucumber", "eggplant"), ("tomato",)
ELONGATED = 1.7  # any other fruit is long from this ratio of its outline's axes


class Spines(NamedTuple):
    ends: Array  # N×2: where the axis leaves the outline, at the top and at the bottom
    chords: Array  # N×stations×2: left and right, as they lie when the top is up
    long: Array  # N booleans: a tube, whose axis is its outline's; any other's comes from its keypoints
    tilts: Array  # N: the sine of the top's lean towards the camera, by the network

    def select(self, rows: Array) -> "Spines":
        return Spines(*(part[rows] for part in self))


def as_complex(points: Array) -> Array:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def as_pixels(points: Array) -> Array:
    return np.stack([points.real, points.imag], axis=-1)


def find_spines(outlines: Array, labels: list[str], tops: Array, bottoms: Array, tilts: Array) -> Spines:
    corners = as_complex(outlines.astype(np.float64))
    weights = np.abs(np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)) + 1e-9
    weights /= weights.sum(axis=1, keepdims=True)
    middles = (corners * weights).sum(axis=1, keepdims=True)
    offsets = corners - middles
    stretch, spread = (weights * offsets**2).sum(axis=1), (weights * np.abs(offsets) ** 2).sum(axis=1)
    elongated = spread + np.abs(stretch) > ELONGATED**2 * (spread - np.abs(stretch))
    known = np.array([(name in LONG_CLASSES) - (name in SQUAT_CLASSES) for name in labels])
    long = (known > 0) | ((known == 0) & elongated)

    hinted, major = _unit(as_complex(bottoms - tops)), np.exp(0.5j * np.angle(stretch))
    down = np.where(long, np.where((major * hinted.conj()).real < 0, -major, major), hinted)[:, None]
    along = (offsets * down.conj()).real
    low, high = along.min(axis=1, keepdims=True), along.max(axis=1, keepdims=True)
    stations = middles + down * (low + STATIONS * (high - low))
    chords = _crossings(corners, stations, np.broadcast_to(-1j * down, stations.shape))
    stations = np.where(long[:, None], chords.mean(axis=2), stations)
    headings = np.where(long[:, None], _unit(np.gradient(stations, axis=1)), down)
    chords = _crossings(corners, stations, -1j * headings)
    tips = _crossings(corners, stations[:, [0, -1]], headings[:, [0, -1]])
    return Spines(tips[:, [0, 1], [0, 1]], chords, long, tilts)


def _unit(vectors: Array) -> Array:
    return np.exp(1j * np.angle(vectors))


def _crossings(corners: Array, origins: Array, directions: Array) -> Array:
    """Where each line first enters its fruit's outline, and last leaves it. One that misses gives its origin."""
    local = (corners[:, None] - origins[..., None]) * directions.conj()[..., None]
    following = np.roll(local, -1, axis=2)
    crosses = (local.imag > 0) != (following.imag > 0)
    share = local.imag / np.where(crosses, local.imag - following.imag, 1)
    at = local.real + share * (following.real - local.real)
    reach = np.stack([np.where(crosses, at, np.inf).min(axis=2), np.where(crosses, at, -np.inf).max(axis=2)], axis=-1)
    return np.asarray(origins[..., None] + directions[..., None] * np.where(np.isfinite(reach), reach, 0))
