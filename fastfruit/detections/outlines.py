"""Whole outlines: N×OUTLINE_POINTS×2 pixel centres."""

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.formats.patch import Patch

OUTLINE_POINTS = 48


def extents(outlines: Array) -> tuple[Array, Array]:
    """The least and the greatest x and y of N×P×2 points. NumPy reduces the last axis ten times faster."""
    planes = np.ascontiguousarray(outlines.swapaxes(1, 2))
    return planes.min(axis=2), planes.max(axis=2)


def as_complex(points: Array) -> Array:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def as_pixels(points: Array) -> Array:
    return np.stack([points.real, points.imag], axis=-1)


UNIT_CIRCLE = as_pixels(np.exp(2j * np.pi * np.arange(OUTLINE_POINTS) / OUTLINE_POINTS))


def resampled(polygon: Array, outward_px: float) -> Array:
    """Even steps around a polygon, each moved away from its middle."""
    corners = as_complex(np.vstack([polygon, polygon[:1]]))
    lengths = np.append(0, np.abs(np.diff(corners)).cumsum())
    points = np.interp(np.arange(OUTLINE_POINTS) * (lengths[-1] / OUTLINE_POINTS), lengths, corners)
    outward = points - points.mean()
    return as_pixels(points + outward_px * outward / np.maximum(np.abs(outward), 2))


def outline_of(patch: Patch) -> Array:
    """Of a mask that is not empty. Several parts are one fruit behind a twig."""
    parts = patch.contours()
    return resampled(parts[0] if len(parts) == 1 else cv2.convexHull(np.vstack(parts))[:, 0], 0.5)


def edge_weights(corners: Array) -> Array:
    """The fraction of the perimeter that each of N×P complex corners stands for."""
    weights = np.abs(np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)) + 1e-9
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def crossings(corners: Array, origins: Array, directions: Array) -> Array:
    """Where each line first enters its fruit's outline, and last leaves it. One that misses gives its origin."""
    local = (corners[:, None] - origins[..., None]) * directions.conj()[..., None]
    following = np.roll(local, -1, axis=2)
    crosses = (local.imag > 0) != (following.imag > 0)
    share = local.imag / np.where(crosses, local.imag - following.imag, 1)
    at = local.real + share * (following.real - local.real)
    reach = np.stack([np.where(crosses, at, np.inf).min(axis=2), np.where(crosses, at, -np.inf).max(axis=2)], axis=-1)
    return np.asarray(origins[..., None] + directions[..., None] * np.where(np.isfinite(reach), reach, 0))
