"""Clusters of pixels and patches."""

import numpy as np

from fastfruit._native import cluster_chroma, nearest_patch, settle_centers, superpixels
from fastfruit.arrays import Array
from fastfruit.kernels.checks import require_bgr, require_type

SAMPLED_PATCHES = 12_000
SAMPLE_STEPS = 4000  # the kernel takes whole numbers
MAX_ROUNDS = 30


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
    rng = np.random.default_rng(0)
    centers = _fit_centers(_sample_patches(features, patch, rng), clusters, rng)
    centers = centers[np.argsort(np.square(centers).sum(axis=1), kind="stable")]
    channels = features.shape[2]
    return nearest_patch(features if channels > 1 else features[..., 0], centers.reshape(-1, patch, patch, channels))


def _sample_patches(features: Array, patch: int, rng: np.random.Generator) -> Array:
    """One patch from each of many equal stretches of the picture, as the columns of a float32 matrix."""
    height, width, channels = features.shape
    stretch = -(-height * width // SAMPLED_PATCHES)
    starts = np.arange(0, height * width - stretch + 1, stretch)
    rows, columns = np.divmod(starts + rng.integers(stretch, size=len(starts)), width)
    offsets = np.arange(patch)[:, None] - patch // 2
    indices = (rows + offsets).clip(0, height - 1)[:, None] * width + (columns + offsets).clip(0, width - 1)
    samples = features.reshape(-1, channels).take(indices.reshape(patch * patch, -1), axis=0)
    return np.ascontiguousarray(samples.transpose(0, 2, 1), np.float32).reshape(-1, len(starts))


def _fit_centers(samples: Array, clusters: int, rng: np.random.Generator) -> Array:
    """Lloyd's rounds, from greedy k-means++."""
    mean = samples.mean(axis=1)
    samples -= mean[:, None]  # keeps the expanded distances accurate
    lengths2 = np.einsum("ij,ij->j", samples, samples)

    def distances2(centers: Array) -> Array:
        return np.asarray(np.square(centers).sum(axis=1)[:, None] - 2 * centers @ samples + lengths2).clip(0)

    centers = samples[:, [lengths2.argmin()]].T
    nearest2 = distances2(centers)[0]
    while len(centers) < clusters and nearest2.max() > 1e-5 * lengths2.max():
        cumulative = nearest2.cumsum(dtype=np.float64)
        tried = samples[:, np.searchsorted(cumulative, rng.random(6) * cumulative[-1])].T
        outcomes2 = np.minimum(distances2(tried), nearest2)
        best = outcomes2.sum(axis=1).argmin()
        centers, nearest2 = np.vstack([centers, tried[best]]), outcomes2[best]
    steps = np.float32(SAMPLE_STEPS / max(np.abs(samples).max(), 1e-30))
    settled = 0.01 * steps * np.sqrt(lengths2.mean() / len(samples))
    return np.asarray(settle_centers(np.rint(samples * steps), centers * steps, MAX_ROUNDS, settled) / steps + mean)
