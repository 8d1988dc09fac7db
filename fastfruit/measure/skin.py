"""The depth of a fruit's skin, along its axis."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.depth import is_valid
from fastfruit.detections import Masks
from fastfruit.detections.spines import STATIONS
from fastfruit.frame import Frame

ACROSS = np.array([0.38, 0.5, 0.62])  # where a chord is sampled
_POWERS = np.vander(2 * STATIONS - 1, 3, increasing=True)
_STIFFNESS = np.diag([1e-9, 1e-3, 0.15])  # depth noise must not bend a straight fruit
_STRAIGHT = np.diag([1e-9, 1e-3, 1e6])


def sample_skin(frame: Frame, masks: Masks, pixels: Array) -> tuple[Array, Array, Array]:
    """The metres at N×…×2 pixels; whether each lies in its mask; and whether it also has depth."""
    assert frame.depth is not None
    places = np.nan_to_num(pixels).clip(-1, 1e6).round().astype(int)
    probed = masks.covers(places)
    x, y = np.moveaxis(places * probed[..., None], -1, 0)
    skin_m = frame.depth[y, x] * frame.depth_unit_m
    return skin_m, probed, probed & is_valid(skin_m)


def fit_along(nearness: Array, valid: Array, sines: Array, *, straight: bool = False) -> tuple[Array, Array, Array]:
    """A robust parabola through 1/z, which is straight for a straight fruit; how many probes agree, and how well."""
    counts = valid.sum(axis=(1, 2))
    ordered = np.sort(nearness.reshape(len(nearness), -1), axis=1)
    typical = ordered[np.arange(len(ordered)), -1 - counts // 2].clip(1e-3)[:, None, None]
    shares, radius = nearness / typical - 1, sines.clip(0.008)[:, None, None]
    fitted = np.zeros((*nearness.shape[:2], 1))
    for tolerance in (4, 1.5, 0.7, 0.5):  # in radii
        weights = valid / (1 + ((shares - fitted) / (tolerance * radius)) ** 2) ** 2
        normal = (_POWERS.T * weights.sum(axis=2)[:, None]) @ _POWERS + (_STRAIGHT if straight else _STIFFNESS)
        fitted = _POWERS @ np.linalg.solve(normal, _POWERS.T @ (weights * shares).sum(axis=2, keepdims=True))
    agreeing = valid & (np.abs(shares - fitted) < radius)
    scatter = np.sqrt((agreeing * (shares - fitted) ** 2).sum(axis=(1, 2)) / agreeing.sum(axis=(1, 2)).clip(1))
    return (typical * (1 + fitted).clip(0.2))[..., 0], agreeing.sum(axis=(1, 2)), scatter
