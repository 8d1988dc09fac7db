"""Depth images."""

import numpy as np

from fastfruit.arrays import Array, describe
from fastfruit.errors import InputError

NONE = 65535


def check_depth(depth: Array) -> None:
    if not (isinstance(depth, np.ndarray) and depth.ndim == 2 and depth.dtype.kind in "uif"):
        raise InputError(f"depth must be one channel of 16-bit integers or floats, not {describe(depth)}")
    if depth.itemsize == 1:
        raise InputError("the depth is 8-bit, which has lost its metres; save it as a 16-bit PNG")


def without_saturation(depth: Array, unit_m: float) -> Array:
    """Some cameras write the largest 16-bit number for no depth. It becomes a hole, also after a change of type."""
    none = np.float32(0.001 * NONE) if depth.dtype.kind == "f" and unit_m > 0.1 else NONE
    if depth.dtype == np.uint16 and depth.max(initial=0) < NONE:  # far faster than comparing
        return depth
    is_none = np.abs(depth - none) < 1e-4 if depth.dtype.kind == "f" else depth == none
    return np.where(is_none, 0, depth).astype(depth.dtype, copy=False) if is_none.any() else depth


def is_valid(depth: Array) -> Array:
    """False for holes: zero, negative and non-finite values."""
    return depth != 0 if depth.dtype.kind == "u" else (depth > 0) & (depth < np.inf)


def readable(depth: Array) -> Array:
    """In one of the two types that the kernels take."""
    return depth if depth.dtype == np.uint16 else depth.astype(np.float32, copy=False)
