import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from reference.lab import to_lab


def slic(bgr, segments, compactness):
    """Textbook rounds over every pixel and centre. It leaves stray pieces unmerged."""
    height, width = bgr.shape[:2]
    spacing = np.sqrt(height * width / segments)
    rows = round(height / spacing)
    columns = round(segments / rows)
    places = np.moveaxis(np.mgrid[:height, :width], 0, -1) * compactness / spacing
    points = np.concatenate([to_lab(bgr), places], axis=-1)
    ys, xs = (((np.arange(n) + 0.5) * size / n).astype(int) for n, size in ((rows, height), (columns, width)))
    centers, points = points[np.ix_(ys, xs)].reshape(-1, 5), points.reshape(-1, 5)
    for _ in range(7):
        offsets = np.abs(points[:, None] - centers)
        labels = np.where((offsets[..., 3:] <= 1.1 * compactness).all(axis=2), offsets.sum(axis=2), np.inf).argmin(
            axis=1
        )
        centers = np.array(
            [points[labels == k].mean(axis=0) if (labels == k).any() else c for k, c in enumerate(centers)]
        )
    return labels.reshape(height, width)


def patches(features, patch):
    padded = np.pad(features.astype(float), ((patch // 2,) * 2, (patch // 2,) * 2, (0, 0)), "edge")
    return sliding_window_view(padded, (patch, patch), (0, 1)).reshape(features.shape[0] * features.shape[1], -1)


def kmeans_round(points, labels):
    """One of Lloyd's rounds. Converged labels come back unchanged."""
    used = np.unique(labels)
    centers = np.array([points[labels == k].mean(axis=0) for k in used])
    return used[np.square(points[:, None] - centers).sum(axis=2).argmin(axis=1)]


def density_peaks(points, bandwidth):
    distances = np.linalg.norm(points[:, None].astype(float) - points, axis=2)
    density = np.exp(-(distances**2) / (2 * bandwidth**2)).sum(axis=1)
    return density, distances


def nearest_denser(density, distances):
    rank = np.argsort(np.argsort(-density, kind="stable"))
    to_denser = np.where(rank < rank[:, None], distances, np.inf)
    return np.where(rank == 0, distances.max(axis=1), to_denser.min(axis=1))
