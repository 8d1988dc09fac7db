"""Rough-set approximations of a mask under a square operator of odd `size`.

A mask is H×W, bool or uint8, and nonzero is inside. The result is bool. Beyond the image's border there is
neither inside nor outside, so the border itself is no edge.
"""

import numpy as np

from fastfruit._native import Approximation, approximate
from fastfruit.arrays import Array
from fastfruit.kernels.checks import require_plane


def lower_approximation(mask: Array, size: int = 3) -> Array:
    """Pixels whose whole neighbourhood is inside."""
    return _approximate(mask, size, Approximation.lower)


def upper_approximation(mask: Array, size: int = 3) -> Array:
    """Pixels with any neighbour inside."""
    return _approximate(mask, size, Approximation.upper)


def rough_edge(mask: Array, size: int = 3) -> Array:
    """The upper approximation minus the lower one, in one pass."""
    return _approximate(mask, size, Approximation.boundary)


def _approximate(mask: Array, size: int, which: Approximation) -> Array:
    require_plane(mask, "mask", np.bool_, np.uint8)
    return approximate(mask.view(np.uint8), size, which).view(bool)
