"""The equidistant lens of Kannala and Brandt (2006), as in OpenCV's fisheye module.

A ray at the angle θ from the axis lands θ(1 + k1 θ² + k2 θ⁴ + k3 θ⁶ + k4 θ⁸) focal lengths from the principal point.
"""

from functools import lru_cache

import numpy as np

from fastfruit.arrays import Array

MAX_ANGLE = np.radians(88)  # at 90° a ray has no x/z, and depth along z says nothing
MAX_FIT_ERROR = 2e-4  # of the focal length: a tenth of a pixel at 500 px
Coefficients = tuple[float, ...]


def bend(x: Array, y: Array, coefficients: Coefficients) -> tuple[Array, Array]:
    """From x/z and y/z to the image, in focal lengths."""
    tangents = np.maximum(np.hypot(x, y), 1e-9)
    scales = _radii(np.arctan(tangents), coefficients) / tangents
    return x * scales, y * scales


def unbend(points: Array, coefficients: Coefficients) -> Array:
    """The inverse, for …×2 points. Those outside the lens's circle get the ray at its rim."""
    radii = np.maximum(np.hypot(points[..., 0], points[..., 1]), 1e-9)
    scales = np.tan(np.interp(radii, *_table(coefficients))) / radii
    return np.asarray(points * scales[..., None], np.float32)


@lru_cache(16)
def as_rational(coefficients: Coefficients, reach: float) -> tuple[Coefficients, float]:
    """The eight coefficients of OpenCV's rational model for this lens, and the x²/z² + y²/z² up to which they hold.

    That is `reach`, or as far as the fit stays true, which is about 75° from the axis.
    """
    widest = min(np.arctan(np.sqrt(reach)), _table(coefficients)[1][-1])
    while True:
        angles = np.linspace(widest / 400, widest, 400)
        tangents = np.tan(angles)
        scales, powers = _radii(angles, coefficients) / tangents, tangents[:, None] ** [2, 4, 6]
        below = np.ones_like(angles)
        for _ in range(4):  # each round weighs by the last denominator (Sanathanan and Koerner, 1963)
            weights = tangents / below
            terms = np.hstack([powers, -scales[:, None] * powers]) * weights[:, None]
            fit = np.linalg.lstsq(terms, (scales - 1) * weights, rcond=1e-9)[0]
            below = 1 + powers @ fit[3:]
        errors = tangents * ((1 + powers @ fit[:3]) / below - scales)
        if (below.min() > 0 and np.abs(errors).max() < MAX_FIT_ERROR) or widest < 0.1:
            k1, k2, k3, k4, k5, k6 = fit.tolist()
            return (k1, k2, 0, 0, k3, k4, k5, k6), float(tangents[-1] ** 2)
        widest *= 0.98


def _radii(angles: Array, coefficients: Coefficients) -> Array:
    k1, k2, k3, k4 = coefficients or (0, 0, 0, 0)
    squares = angles * angles
    return np.asarray(angles * (1 + squares * (k1 + squares * (k2 + squares * (k3 + squares * k4)))))


@lru_cache(16)
def _table(coefficients: Coefficients) -> tuple[Array, Array]:
    """Radii and their angles, as far as the polynomial rises."""
    angles = np.linspace(0, MAX_ANGLE, 2048)
    radii = _radii(angles, coefficients)
    count = max(2, 1 + int(np.argmin(np.append(np.diff(radii) > 0, False))))
    return radii[:count], angles[:count]
