import numpy as np

XYZ_FROM_RGB = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)


def to_lab(bgr):
    rgb = bgr[..., ::-1] / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    xyz = linear @ XYZ_FROM_RGB.T / XYZ_FROM_RGB.sum(axis=1)
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def lab_kmeans(bgr, clusters):
    points = np.round(to_lab(bgr)[..., 1:].reshape(-1, 2) * 8) / 8
    (aa, ab), (_, bb) = covariance = np.cov(points.T, bias=True)
    angle, spread = np.arctan2(2 * ab, aa - bb) / 2, np.sqrt(max(np.linalg.eigvalsh(covariance)[1], 0))
    offsets = np.linspace(-spread, spread, clusters) if clusters > 1 else np.zeros(1)
    centers = points.mean(axis=0) + offsets[:, None] * [np.cos(angle), np.sin(angle)]
    for _ in range(12):
        labels = np.square(points[:, None] - centers).sum(axis=2).argmin(axis=1)
        means = [points[labels == k].mean(axis=0) if (labels == k).any() else centers[k] for k in range(clusters)]
        moved, centers = np.abs(means - centers).max() > 1 / 8, np.array(means)
        if not moved:
            break
    return labels.reshape(bgr.shape[:2]), centers
