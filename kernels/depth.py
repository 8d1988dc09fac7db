"""Shape from depth."""

import numpy as np

from fastfruit._native import unit_gradient_curl
from fastfruit.arrays import Array
from fastfruit.kernels.checks import require_plane


def vorticity(depth_m: Array, jump_m: float = 0.03) -> Array:
    """The curl of the smoothed depth's unit gradient, turned by 90°: H×W float32 in, and out.

    It is about 1/r at r pixels from the top of a bump, up to 2 on it, and negative in hollows. Zero, negative
    and non-finite depths are holes, and give 0. No difference is taken across a hole or a step of `jump_m`.
    """
    require_plane(depth_m, "depth_m", np.float32)
    return unit_gradient_curl(depth_m, jump_m)
