"""Density peaks (Rodriguez and Laio, 2014) with a Gaussian kernel."""

import math

import numpy as np

from fastfruit.arrays import Array

MAX_POINTS = 100_000  # the work is quadratic


def density_peaks(points: Array, bandwidth: float = 8.0) -> tuple[Array, Array, Array]:
    """For N×D points: each one's density, its distance to the nearest denser point, and that point's index.

    The density is the sum of exp(−d²/2σ²) over all points, itself included, with σ the `bandwidth`. Of equal
    densities the earlier counts as denser. The densest has parent −1, and the distance to the farthest point.
    """
    from fastfruit.kernels import density_loops

    if not isinstance(points, np.ndarray) or points.dtype.kind not in "uif":
        raise TypeError(f"points must be an array of numbers, not {getattr(points, 'dtype', type(points).__name__)}")
    if points.ndim != 2 or not points.shape[1] or len(points) > MAX_POINTS:
        raise ValueError(f"points must be N×D with N at most {MAX_POINTS}, not {points.shape}")
    if not (0 < bandwidth < math.inf and np.isfinite(points).all()):
        raise ValueError("points must be finite, and bandwidth positive")
    if not len(points):
        return np.zeros(0), np.zeros(0), np.zeros(0, np.int64)
    scale = math.sqrt(2) * bandwidth
    centered = (points - points[0].astype(np.float64)) / scale
    if np.abs(centered).max() > 1e15:
        raise ValueError("points must lie within 1e15 bandwidths of each other")
    coordinates = np.ascontiguousarray(centered.T, np.float32)
    density = density_loops.densities(coordinates)
    distance, parent = density_loops.nearest_denser(coordinates, np.argsort(-density, kind="stable"))
    return density, distance * scale, parent
