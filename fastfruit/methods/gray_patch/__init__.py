"""The grey-centred paper's method: a cone of hues, k-means on patches, then a circle for each fruit."""

import numpy as np

from fastfruit import kernels
from fastfruit._native import outline_regions
from fastfruit.arrays import Array
from fastfruit.camera.depth import is_valid
from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.methods import regions, stages
from fastfruit.methods.gray_patch.hue import hue_degrees
from fastfruit.trace import Trace

WORKING_SIDE_PX = 2048
# The paper's cone has its tip at grey, and admits soil. From a tip further out, a wider one holds less of it.
HALF_ANGLE_DEG = 55
SATURATION_FLOOR = 0.1
GLARE_SHARE = 0.25  # of a region: larger holes are background between fruit
SMALLEST_SEED = 1 / 300  # of the long side
CRUMB = 0.2  # of a fruit's radius: a smaller circle at its rim is its ragged edge


class GrayPatch:
    classes: tuple[str, ...] = regions.CLASSES

    def __init__(self, config: Config) -> None:
        self._hue_deg, self._min_score = hue_degrees(config.hue), config.min_score
        self._size_factor = regions.size_factor(config)

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        regions.check_depth_unit(frame)
        trace = trace or Trace()
        color, shrink = regions.shrink_to(frame.color, WORKING_SIDE_PX)
        strength, allied = kernels.gray_cone(color, self._hue_deg, HALF_ANGLE_DEG, SATURATION_FLOOR)
        trace.show("color-components", lambda: stages.color_components(color))
        trace.show("cone", lambda: stages.heat_map(strength / 255))
        trace.lap("cone")

        mask = regions.fill_holes(_fruit_cluster(strength), GLARE_SHARE)
        trace.show("patch-clusters", lambda: stages.masked(color, mask))
        trace.lap("cluster")

        circles, rims = regions.split_into_circles(mask, max(3, SMALLEST_SEED * max(mask.shape)))
        scores = self._looks_like_fruit(color, circles, rims) * _has_a_fruits_size(
            frame, circles * shrink, self._size_factor
        )
        kept = regions.best_circles(circles, scores, self._min_score)
        kept = kept[~_on_a_larger_rim(circles[kept])]
        trace.show("circles", lambda: stages.circles(color, circles, scores, kept))
        found = regions.to_detections(scores[kept], *outline_regions(mask, allied, circles[kept]), shrink)
        trace.lap("split")
        return found

    def _looks_like_fruit(self, color: Array, circles: Array, rim: Array) -> Array:
        """More than a speck, and either vivid and close to the hue, or unmistakably round."""
        samples = (regions.samples_in(color, circles) * (1, _green_gain(color), 1)).clip(0, 255).astype(np.uint8)
        vivid = kernels.gray_cone(samples, self._hue_deg, HALF_ANGLE_DEG, 0.3)[0].mean(axis=1) / 255
        on_hue = kernels.gray_cone(samples, self._hue_deg, 22, 0.08)[0].mean(axis=1) / 255
        _, _, radius_px = circles.T
        by_color = regions.ramp(rim, -0.1, 0.7) * regions.ramp(vivid, 0, 0.27) * regions.ramp(on_hue, -0.2, 0.55)
        by_shape = regions.ramp(rim, 0.35, 0.65) * regions.ramp(radius_px, 8, 16)
        large = regions.ramp(radius_px / max(color.shape), 0.002, 0.008) * regions.ramp(radius_px, 4, 9)
        return np.asarray(np.maximum(by_color, by_shape) * large)


def _on_a_larger_rim(circles: Array) -> Array:
    x, y, radius = circles.T
    near = np.hypot(x - x[:, None], y - y[:, None]) < 1.5 * radius
    return np.asarray((near & (radius[:, None] < CRUMB * radius)).any(axis=1))


def _green_gain(color: Array) -> float:
    """Undoes a camera's reddish cast. Bark, soil and sky have their green midway between their red and their blue."""
    pixels = color[:: 1 + len(color) // 30, :: 1 + color.shape[1] // 40].reshape(-1, 3) + np.float32(8)
    blue, green, red = pixels[pixels.min(axis=1) > 0.55 * pixels.max(axis=1)].T
    if len(green) < 20:
        return 1.0
    lacks = np.sort(np.sqrt(blue * red) / green)[int(0.85 * len(green))]
    return float(np.clip(lacks / 1.03, 1, 1.3))


def _fruit_cluster(strength: Array) -> Array:
    """Two clusters always find something, so the stronger one counts only where it lies inside the cone."""
    labels = kernels.patch_kmeans(strength[..., None], clusters=2, patch=3)
    sample = np.s_[::5, ::5]
    members = strength[sample][labels[sample] != 0]
    return labels if members.size and members.mean() >= 128 else (strength >= 128).view(np.uint8)


def _has_a_fruits_size(frame: Frame, circles: Array, size_factor: float) -> Array | float:
    """1 where there is no depth to say otherwise."""
    if frame.depth is None or frame.camera is None:
        return 1.0
    samples = regions.samples_in(frame.depth, circles)
    depths = np.sort(np.where(is_valid(samples), samples, 0), axis=1)[:, 12]  # holes sort first
    diameters_mm = 2000 * circles[:, 2] * depths.astype(float).clip(0, 1e9) * frame.depth_unit_m / frame.camera.fx
    diameters_mm /= size_factor
    return np.where(depths > 0, regions.ramp(diameters_mm, 24, 42) * regions.ramp(diameters_mm, 155, 115), 0.85)
