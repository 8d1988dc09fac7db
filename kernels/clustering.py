"""Colour clustering."""

from fastfruit._native import cluster_chroma
from fastfruit.arrays import Array
from fastfruit.kernels.checks import require_bgr


def lab_kmeans(bgr: Array, clusters: int = 2) -> tuple[Array, Array]:
    """K-means on CIELAB (a, b), from a deterministic start: H×W uint8 labels, and each cluster's (a, b).

    Lightness is left out, so that a fruit's lit and shaded sides stay together. At most 8 clusters.
    """
    require_bgr(bgr)
    return cluster_chroma(bgr, clusters)
