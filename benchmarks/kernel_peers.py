"""Each kernel beside its fastest peer: the inputs, the two calls, and the measure of their output."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from fast_slic.avx2 import SlicAvx2
from scipy.spatial.distance import cdist
from skimage.feature import graycomatrix, graycoprops

import fastfruit
from fastfruit import kernels

SAMPLED_PATCHES = 12_000  # as in patch_kmeans


@dataclass(frozen=True)
class Contest:
    kernel: str
    peer: str
    size: str
    goal: float  # how many times faster
    inputs: list[Any]
    ours: Callable[[Any], Any]
    theirs: Callable[[Any], Any]
    shortfall: Callable[[Any, Any, Any], float]  # of our output against the peer's, from the input and both
    tolerance: float


def fast_slic(rgb: np.ndarray) -> np.ndarray:
    return SlicAvx2(num_components=600, compactness=10, num_threads=1).iterate(rgb)


def explained_variance(bgr: np.ndarray, labels: np.ndarray) -> float:
    pixels, labels = bgr.reshape(-1, 3).astype(float), labels.ravel().astype(int) - labels.min()
    return 1 - within_clusters(pixels, labels) / np.square(pixels - pixels.mean(axis=0)).sum()


def within_clusters(points: np.ndarray, labels: np.ndarray) -> float:
    counts = np.bincount(labels).clip(1)
    return sum(
        np.square(column, dtype=float).sum() - (np.bincount(labels, column) ** 2 / counts).sum() for column in points.T
    )


def opencv_vorticity(depth_m: np.ndarray, jump_m: float = 0.03) -> np.ndarray:
    z = cv2.patchNaNs(depth_m.copy(), 0)
    valid = cv2.compare(z, 0, cv2.CMP_GT)
    pairs = ((np.s_[:, 1:], np.s_[:, :-1]), (np.s_[1:], np.s_[:-1]))
    links = [cv2.compare(cv2.absdiff(z[a], z[b]), jump_m, cv2.CMP_LT) & valid[a] & valid[b] for a, b in pairs]

    def steps(field: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """The linked differences ahead of each pixel, and behind it."""
        after, before = pairs[axis]
        linked = cv2.subtract(field[after], field[before], mask=links[axis])
        padded = cv2.copyMakeBorder(linked, axis, axis, 1 - axis, 1 - axis, cv2.BORDER_CONSTANT)
        return padded[after], padded[before]

    smooth = cv2.scaleAdd(cv2.add(cv2.subtract(*steps(z, 0)), cv2.subtract(*steps(z, 1))), 0.2, z)
    gx, gy = cv2.add(*steps(smooth, 0)), cv2.add(*steps(smooth, 1))
    length = cv2.sqrt(gx * gx + gy * gy + np.float32(1e-10))
    return cv2.addWeighted(cv2.add(*steps(gx / length, 0)), 0.5, cv2.add(*steps(gy / length, 1)), 0.5, 0)


def scipy_density_peaks(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    distances2 = cdist(points, points, "sqeuclidean")
    density = np.exp(distances2 * (-1 / 128)).sum(axis=1)
    distances2[density[:, None] >= density] = np.inf
    parent = distances2.argmin(axis=1)
    return density, np.sqrt(distances2[np.arange(len(points)), parent]), parent


def patches_of(features: np.ndarray) -> np.ndarray:
    padded = np.pad(features, ((1, 1), (1, 1), (0, 0)), "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1)).astype(np.float32).reshape(-1, 27)


def opencv_kmeans(patches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels and centres."""
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1.0)
    _, labels, centers = cv2.kmeans(patches, 2, None, stop, 1, cv2.KMEANS_PP_CENTERS)
    return labels.ravel(), centers


def opencv_sampled_kmeans(bgr: np.ndarray, patches: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """As our kernel works: centres from a sample of the patches, then a convolution to label each pixel."""
    first, second = opencv_kmeans(patches.take(rows, axis=0))[1]
    planes = zip(cv2.split(bgr), (second - first).reshape(3, 3, 3), strict=True)
    blue, green, red = (
        cv2.filter2D(plane, cv2.CV_32F, weights, borderType=cv2.BORDER_REPLICATE) for plane, weights in planes
    )
    return (
        (cv2.add(cv2.add(blue, green, blue), red, blue) > (second @ second - first @ first) / 2).view(np.uint8).ravel()
    )


def skimage_glcm(gray: np.ndarray) -> list[float]:
    counts = graycomatrix(gray >> 4, [2], np.arange(4) * np.pi / 4, levels=16, symmetric=True)
    return [graycoprops(counts, name).mean() for name in ("contrast", "entropy", "correlation")]


def contests(data: Path, factor: int) -> Iterator[Contest]:
    """At each kernel's stated size, times `factor` in pixels or points."""
    frames = [
        frame
        for name in ("apples-lab-rgbd", "apples-tof-rgbd", "apples-stereo-rgbd")
        for frame in fastfruit.open(data / "eval" / name)
    ]

    def sized(width: int, height: int) -> tuple[tuple[int, int], str]:
        size = round(width * factor**0.5), round(height * factor**0.5)
        return size, f"{size[0]}×{size[1]}"

    def colors(size: tuple[int, int]) -> list[np.ndarray]:
        return [cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA) for frame in frames]

    size, name = sized(512, 424)
    yield Contest(
        "slic", "fast-slic, AVX2", name, 3,
        [(bgr, bgr[..., ::-1].copy()) for bgr in colors(size)],
        lambda pair: kernels.slic(pair[0], 600, 10),
        lambda pair: fast_slic(pair[1]),
        lambda pair, ours, theirs: explained_variance(pair[0], theirs) - explained_variance(pair[0], ours), 0,
    )  # fmt: skip
    yield Contest(
        "vorticity", "OpenCV", name, 3,
        [cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST) * np.float32(0.001) for frame in frames],
        kernels.vorticity, opencv_vorticity, lambda _, ours, theirs: np.abs(ours - theirs).mean(), 0.005,
    )  # fmt: skip
    yield Contest(
        "rough_edge", "cv2.morphologyEx", name, 3,
        [(bgr[..., 2] > bgr[..., 1]).view(np.uint8) for bgr in colors(size)],
        kernels.rough_edge, lambda mask: cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)),
        lambda _, ours, theirs: (ours != theirs).mean(), 0,
    )  # fmt: skip
    means = [
        cv2.resize(bgr.astype(float), (30, 20 * factor), interpolation=cv2.INTER_AREA).reshape(-1, 3)
        for bgr in colors(size)
    ]
    yield Contest(
        "density_peaks", "SciPy and NumPy", f"{600 * factor} points", 4,
        [mean[:, 1:] - mean[:, :1] for mean in means],
        kernels.density_peaks, scipy_density_peaks, lambda _, ours, theirs: np.abs(ours[0] / theirs[0] - 1).max(), 1e-4,
    )  # fmt: skip
    size, name = sized(1000, 750)
    inputs = []
    for bgr in colors(size)[:: 2 if factor == 1 else 6]:
        patches = patches_of(bgr)
        inputs.append((bgr, patches, np.sort(np.random.default_rng(0).integers(len(patches), size=SAMPLED_PATCHES))))
    for peer, goal, theirs in (
        ("cv2.kmeans", 8, lambda item: opencv_kmeans(item[1])[0]),
        ("the same, sampled", 3, lambda item: opencv_sampled_kmeans(*item)),
    ):
        yield Contest(
            "patch_kmeans", peer, name, goal, inputs, lambda item: kernels.patch_kmeans(item[0]), theirs,
            lambda item, ours, theirs: within_clusters(item[1], ours.ravel()) / within_clusters(item[1], theirs) - 1,
            0.002,
        )  # fmt: skip
    for size, name in (sized(64, 64), sized(400, 300)):
        yield Contest(
            "glcm", "scikit-image", name, 4,
            [cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY) for bgr in colors(size)],
            kernels.glcm, skimage_glcm, lambda _, ours, theirs: np.abs(np.subtract(ours, theirs)).max(), 1e-9,
        )  # fmt: skip
