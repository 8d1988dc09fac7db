"""Texture from grey-level co-occurrence (Haralick et al., 1973)."""

import math
import operator

import numpy as np

from fastfruit.arrays import Array
from fastfruit.kernels.checks import require_plane


def glcm(gray: Array, mask: Array | None = None, distance: int = 2, levels: int = 16) -> tuple[float, float, float]:
    """Contrast, entropy (in nats) and correlation of an H×W uint8 image, each the mean of four angles.

    A pair counts only if both its pixels are in `mask`, and in both orders. Diagonal steps are `distance`/√2,
    rounded, as in scikit-image. A flat region, or one too small to hold a pair, gives (0, 0, 1).
    """
    from fastfruit.kernels import texture_loops

    require_plane(gray, "gray", np.uint8)
    if mask is not None:
        require_plane(mask, "mask", np.bool_, np.uint8)
        if mask.shape != gray.shape:
            raise ValueError(f"mask must have gray's shape {gray.shape}, not {mask.shape}")
    distance, levels = operator.index(distance), operator.index(levels)
    if distance < 1 or not 2 <= levels <= 256:
        raise ValueError("distance must be positive, and levels between 2 and 256")
    inside = np.ones((1, gray.shape[1]), np.uint8) if mask is None else np.ascontiguousarray(mask).view(np.uint8)
    distance = min(distance, 2 * max(gray.shape) + 1)
    counts = texture_loops.count_pairs(
        np.ascontiguousarray(gray), inside, distance, round(distance / math.sqrt(2)), levels
    )
    return texture_loops.features(counts)
