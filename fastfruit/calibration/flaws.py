"""Small flaws of the intrinsics and of the print, which are fitted along with the camera's pose.

At half a metre, 1% in the focal length would otherwise move the camera by 5 mm, and leave the residual small.
"""

import numpy as np

from fastfruit.arrays import Array

# How large each usually is, in this order: the focal length, as a fraction; k1 and k2 of a distortion that the
# intrinsics leave out; the print's height against its width, as a fraction; and its three curvatures, in 1/m.
FLAW_SDS = np.array([0.01, 0.1, 0.1, 0.002, 0.05, 0.05, 0.05])
_OFF_AXIS = 0.4  # as a tangent: where a board still reaches in most lenses


def flaw_effects(rays: Array, places_m: Array, by_translation: Array) -> Array:
    """2N×7 derivatives of N×2 rays by the flaws.

    `places_m` are the corners from the board's middle, and `by_translation` the N×2×3 derivatives by their shift.
    """
    r2, x, y = np.square(rays).sum(axis=1, keepdims=True), places_m[:, :1], places_m[:, 1:]
    down, inwards = by_translation[..., 1], by_translation[..., 2]
    effects = [rays, rays * r2, rays * r2**2, down * y, inwards * x * x, inwards * x * y, inwards * y * y]
    return np.stack(effects, axis=-1).reshape(-1, len(FLAW_SDS))


def lens_errors(flaws: Array) -> tuple[float, float]:
    """The fractions by which the image is larger than the intrinsics say: all over, and further towards its rim."""
    return float(flaws[0]), float(flaws[1] * _OFF_AXIS**2 + flaws[2] * _OFF_AXIS**4)
