"""The paper's steps in one box: k-means in Lab, the choice of clusters, hole filling and an opening."""

from typing import NamedTuple

import cv2
import numpy as np

from fastfruit import kernels
from fastfruit.arrays import Array
from fastfruit.methods import classifier, regions

CLUSTERS = 6
MARGIN = 0.2  # of the box, on each side
BEYOND_BORDER = 0.2  # of a box at the image's border: its fruit goes on there
WORKING_SIDE_PX = 400  # of a box
OPENING = 0.02  # of the box: the paper's fixed three erosions would erase small fruit
BACKGROUND_LOGIT = -0.4  # a cluster under it is outside the fruit's upper approximation
SURE_LOGIT = 2.0  # one over it is in the lower approximation
MIN_SHARPNESS = 0.5  # Lab levels: a line without any edge under it bounds nothing
RAYS, REACHES = 96, np.linspace(0.35, 1.4, 72, dtype=np.float32)  # 1 is on the ellipse in the box
CLUSTER_GAIN = 1.5  # of a radius of the fruit's clusters, against a ray's strongest edge
BOX_GAIN = 16.0  # of the square of the reach outside the box; a tenth of it inside the ellipse
STIFFNESS = 0.04
_DIRECTIONS = np.exp(2j * np.pi * np.arange(RAYS) / RAYS).astype(np.complex64)
_TO_BOX = np.maximum(np.abs(_DIRECTIONS.real), np.abs(_DIRECTIONS.imag))[:, None] * REACHES
_PRIOR = -BOX_GAIN * ((_TO_BOX - 1).clip(0) ** 2 + 0.1 * (REACHES - 1) ** 2)
_ZONES = np.searchsorted([0.5, 0.8, 1.0, 1.2], np.sqrt(np.arange(256) / 100)).astype(np.uint8)  # by 100 × reach²
_ZONE_COUNT = 5
_KIN_WIDTHS = np.array([0.1, 0.3])[:, None, None]  # of the gap between the fruit's colour and the background's
_LEAF = complex(-0.85, 0.53)  # the direction of green in (a, b)


class Window(NamedTuple):
    """A box with its margin, at the working size."""

    left: int
    top: int
    shrink: int
    color: Array
    center: complex
    radii: tuple[float, float]

    @classmethod
    def around(cls, color: Array, box: Array) -> "Window":
        outward = np.array([-1, -1, 1, 1])
        is_cut = ((0, 0, *color.shape[1::-1]) - box) * outward < 0.03 * (side := max(box[2:] - box[:2]))
        x0, y0, x1, y1 = (box + is_cut * outward * BEYOND_BORDER * side).tolist()
        width, height = max(x1 - x0, 1), max(y1 - y0, 1)
        left = min(max(int(x0 - MARGIN * width), 0), color.shape[1] - 1)
        top = min(max(int(y0 - MARGIN * height), 0), len(color) - 1)
        crop = color[top : max(int(y1 + MARGIN * height), top) + 1, left : max(int(x1 + MARGIN * width), left) + 1]
        crop, shrink = regions.shrink_to(crop, int(WORKING_SIDE_PX * (1 + 2 * MARGIN)))
        center = complex((x0 + x1) / 2 - left, (y0 + y1) / 2 - top) / shrink - (0.5 + 0.5j)
        return cls(left, top, shrink, crop, center, (width / 2 / shrink, height / 2 / shrink))

    def points(self, reaches: Array) -> tuple[Array, Array]:
        """The x and the y at these reaches, with a row for each ray."""
        across, down = self.radii[0] * _DIRECTIONS.real[:, None], self.radii[1] * _DIRECTIONS.imag[:, None]
        return self.center.real + across * reaches, self.center.imag + down * reaches


class Segment(NamedTuple):
    mask: Array
    rim: Array  # RAYS×2, in the window
    sharpness: Array  # of the image's edge at each of them


def segment(window: Window) -> Segment:
    logits = fruit_logits(window)
    rim, sharpness = trace_rim(window, logits)
    inside = np.zeros(logits.shape, np.uint8)
    cv2.fillPoly(inside, [np.rint(16 * rim).astype(np.int32)], (1,), shift=4)
    may_be = inside.view(bool) & (logits > BACKGROUND_LOGIT) & (sharpness.max() >= MIN_SHARPNESS)
    # The line is drawn in whole pixels. Beside it, a pixel's own cluster decides.
    is_sure = kernels.upper_approximation(may_be) & (logits > SURE_LOGIT)
    return Segment(cleaned(may_be | is_sure, 2 * min(window.radii)), rim, sharpness)


def fruit_logits(window: Window) -> Array:
    """For each pixel, from its cluster."""
    labels, features = describe_clusters(window)
    return np.asarray(classifier.shipped("rough-clusters").logits(features).astype(np.float32).take(labels))


def describe_clusters(window: Window) -> tuple[Array, Array]:
    """Each pixel's cluster, and a row for each: where it lies, and its colour beside the others' and a leaf's."""
    labels, centers = kernels.lab_kmeans(window.color, CLUSTERS)
    across = (np.arange(labels.shape[1], dtype=np.float32) - window.center.real) / window.radii[0]
    down = (np.arange(len(labels), dtype=np.float32)[:, None] - window.center.imag) / window.radii[1]
    zones = cv2.LUT(cv2.convertScaleAbs(across**2 + down**2, alpha=100), _ZONES)
    counts = cv2.calcHist([labels, zones], [0, 1], None, [CLUSTERS, _ZONE_COUNT], [0, CLUSTERS, 0, _ZONE_COUNT])
    inner, outer = (part.sum(axis=1) / max(part.sum(), 1) + 0.003 for part in (counts[:, :2], counts[:, 3:]))
    belongs = inner / (inner + outer)

    colors = centers[:, 0] + 1j * centers[:, 1]
    fruit, background = (colors @ weights / weights.sum() for weights in (inner * belongs**4, outer * (1 - belongs)))
    gap = abs(fruit - background) + 2
    between = (colors - background) * np.conj(fruit - background) / gap**2  # 0 at the background, and 1 at the fruit
    apart = np.abs(colors - colors[:, None])
    kin = [near @ inner / (near @ (inner + outer)) for near in np.exp(-apart / (gap * _KIN_WIDTHS))]
    # Where a leaf fills the box's middle, the fruit is known by being the least like one.
    ripeness = np.real((colors - background) * -_LEAF.conjugate()) / gap
    ripest, riper = ripeness.argmax(), ripeness >= ripeness[:, None]
    others = np.array([fruit, background, colors[ripest], _LEAF * 100])
    hues = np.real(colors * others.conj()[:, None]) / (np.abs(colors) + 3) / (np.abs(others)[:, None] + 3)
    shared = [*np.log(np.abs([gap, *others[:3]]) + 2), belongs[ripest], hues[3] @ inner]
    return labels, np.column_stack([
        np.sqrt(counts / counts.sum(axis=0).clip(1)), belongs, *kin,
        between.real.clip(-1, 2), np.abs(between.imag).clip(0, 2), *hues, np.log(np.abs(colors) + 2),
        (ripeness / (ripeness[ripest] + 0.1)).clip(-1), riper @ inner, riper @ outer, np.tile(shared, (CLUSTERS, 1)),
    ])  # fmt: skip


def trace_rim(window: Window, logits: Array) -> tuple[Array, Array]:
    """The closed line that holds the fruit's clusters and follows an edge. It parts fruit of one colour."""
    from fastfruit.kernels.path_loops import closed_path  # Numba is slow to import

    xs, ys = window.points(REACHES)
    lab = cv2.cvtColor(window.color, cv2.COLOR_BGR2Lab).astype(np.float32)
    on_rays = cv2.remap(lab, xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    slopes = cv2.Sobel(on_rays, cv2.CV_32F, 1, 0, ksize=1)
    edges = np.sqrt(cv2.transform(slopes * slopes, np.array([[0.16, 1, 1]])))  # OpenCV's L runs to 255
    strongest = edges.max(axis=1, keepdims=True)
    votes = cv2.remap(np.tanh(logits / 2), xs, ys, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    in_box = votes.clip(0) * (_TO_BOX < 1)
    held = (in_box.cumsum(axis=1) - in_box / 2) * (REACHES[1] - REACHES[0])
    gains = CLUSTER_GAIN * held + 2 * edges / (strongest + strongest.mean() + 0.001) + _PRIOR
    path = closed_path(gains, STIFFNESS)
    reaches = REACHES[path, None] - 0.5 / np.mean(window.radii)  # a filled polygon includes its own line
    return np.hstack(window.points(reaches)), edges[np.arange(RAYS), path]


def cleaned(mask: Array, side_px: float) -> Array:
    size = int(OPENING * side_px) | 1
    return kernels.upper_approximation(kernels.lower_approximation(regions.fill_holes(mask), size), size)
