"""Checks that the kernels share."""

import numpy as np

from fastfruit.arrays import Array


def require_type(array: Array, name: str, *types: type[np.generic]) -> None:
    if not isinstance(array, np.ndarray) or array.dtype not in types:
        wanted = " or ".join(np.dtype(kind).name for kind in types)
        raise TypeError(f"{name} must be a {wanted} array, not {getattr(array, 'dtype', type(array).__name__)}")


def require_plane(array: Array, name: str, *types: type[np.generic]) -> None:
    require_type(array, name, *types)
    if array.ndim != 2:
        raise ValueError(f"{name} must be H×W, not {array.shape}")


def require_bgr(array: Array) -> None:
    require_type(array, "bgr", np.uint8)
    if array.shape[2:] != (3,):
        raise ValueError(f"bgr must be H×W×3, not {array.shape}")
