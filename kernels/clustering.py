"""Clusters of pixels and patches."""

import numpy as np

from fastfruit._native import cluster_chroma, cluster_patches, superpixels
from fastfruit.arrays import Array
from fastfruit.kernels.checks import require_bgr, require_type


def lab_kmeans(bgr: Array, clusters: int = 2) -> tuple[Array, Array]:
    """K-means on CIELAB (a, b), from a deterministic start: H×W uint8 labels, and each cluster's (a, b).

    Lightness is left out, so that a fruit's lit and shaded sides stay together. At most 8 clusters.
    """
    require_bgr(bgr)
    return cluster_chroma(bgr, clusters)


def slic(bgr: Array, segments: int = 600, compactness: float = 10) -> Array:
    """About `segments` connected superpixels, as H×W int32 labels that count from 0 without gaps.

    Distances are Manhattan, in CIELAB; moving one grid step costs `compactness`, so more gives squarer shapes.
    """
    require_bgr(bgr)
    return superpixels(bgr, segments, compactness)


def patch_kmeans(features: Array, clusters: int = 2, patch: int = 3) -> Array:
    """K-means on the patch×patch neighbourhoods of H×W×C uint8 or float32 features, as H×W uint8 labels.

    The centres are fitted on a fixed sample of the patches, so the same input gives the same labels. They are
    numbered by their distance from zero; where there are too few distinct patches, the last numbers go unused.
    """
    require_type(features, "features", np.uint8, np.float32)
    if features.ndim != 3 or not 1 <= features.shape[2] <= 64:
        raise ValueError(f"features must be H×W×C with 1 to 64 channels, not {features.shape}")
    if not 1 <= clusters <= 256 or patch not in range(1, 16, 2):
        raise ValueError("clusters must be between 1 and 256, and patch odd and at most 15")
    if not features.size:
        return np.zeros(features.shape[:2], np.uint8)
    if features.dtype == np.float32 and not np.isfinite([features.min(), features.max()]).all():
        raise ValueError("features must be finite")
    channels = features.shape[2]
    return cluster_patches(features if channels > 1 else features[..., 0], channels, clusters, patch)
