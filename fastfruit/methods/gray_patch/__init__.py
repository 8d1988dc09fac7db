"""The grey-centred paper's method: a cone of hues, k-means on patches, then a circle for each fruit."""

from dataclasses import replace

import numpy as np

from fastfruit import kernels
from fastfruit._native import outline_regions
from fastfruit.arrays import Array
from fastfruit.camera.depth import is_valid
from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.detections.pixel_map import PixelMap
from fastfruit.frame import Frame
from fastfruit.inference.layout import sigmoid
from fastfruit.methods import classifier, evidence, regions, stages
from fastfruit.methods.gray_patch import mask as masks
from fastfruit.methods.gray_patch.hue import hue_degrees
from fastfruit.trace import Trace

WORKING_SIDE_PX = 2048
SMALLEST_SEED = 1 / 300  # of the long side
CRUMB = 0.2  # of a fruit's radius: a smaller circle at its rim is its ragged edge
SURE_LOGIT = 2  # of the colour. What it has beyond this counts against depth, whose classifier saw no real depth.
MIN_DEPTH_SHARE = 0.3  # of a circle, for its shape to be judged


class GrayPatch:
    classes: tuple[str, ...] = regions.CLASSES

    def __init__(self, config: Config) -> None:
        self._hue_deg, self._min_score = hue_degrees(config.hue), config.min_score
        self._size_factor = regions.size_factor(config)

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        regions.check_depth_unit(frame)
        trace = trace or Trace()
        color, shrink = regions.shrink_to(frame.color, WORKING_SIDE_PX)
        mask, allied = fruit_mask(color, self._hue_deg, trace)

        circles, features = describe_circles(color, mask, self._hue_deg)
        logits = classifier.shipped("gray-circles").logits(features)
        if frame.depth is not None and frame.camera is not None:
            rows, features = describe_relief(frame, circles * shrink, features, self._size_factor)
            logits[rows] = classifier.shipped("gray-relief").logits(features) + (logits[rows] - SURE_LOGIT).clip(0)
        scores = sigmoid(logits)
        kept = regions.best_circles(circles, scores, self._min_score)
        kept = kept[~_on_a_larger_rim(circles[kept])]
        trace.show("circles", lambda: stages.circles(color, circles, scores, kept))
        found = regions.to_detections(scores[kept], *outline_regions(mask, allied, circles[kept]), shrink)
        trace.lap("split")
        return replace(found, pixel_map=PixelMap("mask", mask, frame.color.shape, shrink))


def fruit_mask(color: Array, hue_deg: float, trace: Trace) -> tuple[Array, Array]:
    """The paper's result, and the pixels whose colour a fruit could have."""
    colors, allied = kernels.cone_colors(color, hue_deg, masks.HALF_ANGLE_DEG, masks.KNEE)
    trace.show("color-components", lambda: stages.color_components(color))
    trace.show("cone", lambda: colors)
    trace.lap("cone")
    mask = masks.cleaned(masks.fruit_clusters(color, colors, hue_deg), colors, allied)
    trace.show("patch-clusters", lambda: stages.masked(color, mask))
    trace.lap("cluster")
    return mask, allied


def describe_circles(color: Array, mask: Array, hue_deg: float) -> tuple[Array, Array]:
    """The circles into which the mask splits, and their features."""
    circles, rims = regions.split_into_circles(mask, max(3, SMALLEST_SEED * max(mask.shape)))
    circles, rims = circles[rims > 0], rims[rims > 0]
    filled = evidence.ring_means(evidence.samples(mask, circles))
    sizes = np.log(circles[:, 2].clip(4, 40)), np.log((circles[:, 2] / max(mask.shape)).clip(0.015, 0.1))
    shape = [rims, np.full(len(rims), evidence.foliage(color)), *sizes, filled, evidence.extent(mask, circles)]
    return circles, np.column_stack([*shape, evidence.skin(color, circles, hue_deg)])


def describe_relief(frame: Frame, circles: Array, features: Array, size_factor: float) -> tuple[Array, Array]:
    """The rows of the circles that have depth, and for each its colour's verdict, its features and its depth's."""
    assert frame.depth is not None
    assert frame.camera is not None
    depths = evidence.samples(frame.depth, circles)
    depths_m = (np.where(is_valid(depths), depths, 0) * np.float32(frame.depth_unit_m)).clip(0, 99)
    rows = np.flatnonzero((depths_m[:, : evidence.INSIDE] > 0).mean(axis=1) >= MIN_DEPTH_SHARE)
    by_color = classifier.shipped("gray-circles").logits(features[rows]).clip(-8, 8)
    relief = evidence.relief(depths_m[rows], circles[rows, 2], frame.camera.fx, size_factor)
    return rows, np.column_stack([by_color, features[rows], relief])


def _on_a_larger_rim(circles: Array) -> Array:
    x, y, radius = circles.T
    near = np.hypot(x - x[:, None], y - y[:, None]) < 1.5 * radius
    return np.asarray((near & (radius[:, None] < CRUMB * radius)).any(axis=1))
