"""Depth images."""

import numpy as np

from fastfruit.arrays import Array, describe
from fastfruit.errors import InputError


def check_depth(depth: Array) -> None:
    if not (isinstance(depth, np.ndarray) and depth.ndim == 2 and depth.dtype.kind in "uif"):
        raise InputError(f"depth must be one channel of 16-bit integers or floats, not {describe(depth)}")
    if depth.itemsize == 1:
        raise InputError("the depth is 8-bit, which has lost its metres; save it as a 16-bit PNG")


def is_valid(depth: Array) -> Array:
    """False for holes: zero, negative and non-finite values."""
    return depth != 0 if depth.dtype.kind == "u" else (depth > 0) & (depth < np.inf)


def readable(depth: Array) -> Array:
    """In one of the two types that the kernels take."""
    return depth if depth.dtype == np.uint16 else depth.astype(np.float32, copy=False)
