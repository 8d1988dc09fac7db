"""The green-apple paper's method: centres from the depth's vorticity, regions from density peaks, radii by rays."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from fastfruit import kernels
from fastfruit._native import fit_bumps, outline_bumps
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.inference.layout import sigmoid
from fastfruit.methods import classifier, evidence, regions, stages
from fastfruit.trace import Trace

WORKING_SIDE_PX = 1000
RADII_M = (0.02, 0.052)
MAX_RANGE_M = 4.5
VORTEX_PX = 9  # the curl is summed over a square this wide
MIN_VORTEX = 0.32  # of a perfect bump's
MAX_CENTERS = 500
MIN_SATURATION = 0.05
SUPERPIXEL_PX = 14
SOFT_CHROMA = 15  # grey levels of R − B and G − B, beyond which they count by their square root
BANDWIDTH = 2.5
CENTER_DISTANCE = 2.5  # bandwidths from any denser superpixel
_SHAPE = (
    "rim",
    "depth_rim",
    "color_rim",
    "edge_rim",
    "least_curvature",
    "most_curvature",
    "roughness",
    "sphere_offset",
    "vortex",
    "vortex_offset",
)


class DepthPeaks:
    classes: tuple[str, ...] = regions.CLASSES

    def __init__(self, config: Config) -> None:
        self._min_score = config.min_score
        self._size_factor = regions.size_factor(config)

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        trace = trace or Trace()
        bumps = find_bumps(frame, self._size_factor, trace)
        circles, scores = bumps.fits["circle"], sigmoid(classifier.shipped("depth-bumps").logits(bumps.features))
        kept = regions.best_circles(circles, scores, self._min_score)
        trace.show("circles", lambda: stages.circles(bumps.color, circles, scores, kept))
        outlined = outline_bumps(bumps.depth_m, bumps.fits[kept], bumps.lens)
        found = regions.to_detections(scores[kept], *outlined, bumps.shrink)
        trace.lap("rays")
        return found


class Bumps(NamedTuple):
    """At the working size."""

    fits: Array  # rows of the `BumpFit` that cpp/core/circles.hpp describes
    features: Array
    color: Array
    depth_m: Array
    lens: tuple[float, float, float]
    shrink: int


def find_bumps(frame: Frame, size_factor: float, trace: Trace) -> Bumps:
    """The paper's steps. Most of what they find is leaves, so each circle gets features to be judged by."""
    if frame.depth is None or frame.camera is None:
        raise InputError("depth-peaks needs depth, and this source has none; use fused or gray-patch for photos")
    regions.check_depth_unit(frame)
    color, shrink = regions.shrink_to(frame.color, WORKING_SIDE_PX)
    lens = frame.camera.fx / shrink, frame.camera.cx / shrink, frame.camera.cy / shrink
    depth_m = _working_range_m(frame.depth, frame.depth_unit_m, shrink, lens)
    centers = _with_fruit_color(vortex_centers(depth_m, trace), color)
    trace.lap("vorticity")
    clusters = color_clusters(color, trace)
    trace.lap("cluster")

    fits = fit_bumps(
        depth_m,
        np.ascontiguousarray(color),
        clusters,
        centers,
        lens,
        RADII_M[0] * size_factor,
        RADII_M[1] * size_factor,
    )
    circles = fits["circle"]
    shape = [fits[name].clip(-2, 3) for name in _SHAPE]
    radii_m, errors_m = (fits[name] / size_factor for name in ("sphere_radius", "sphere_error"))
    shape += [np.log(np.where(radii_m > 0, radii_m, 1).clip(0.01, 0.15)), np.log(errors_m + 0.0003)]
    relief = evidence.relief(evidence.samples(depth_m, circles), circles[:, 2], lens[0], size_factor)
    features = np.column_stack([*shape, relief, evidence.skin(color, circles, 0)])
    return Bumps(fits, features, color, depth_m, lens, shrink)


def _working_range_m(depth: Array, unit_m: float, shrink: int, lens: tuple[float, float, float]) -> Array:
    """Float32 metres along each ray, which puts a sphere's top in its middle anywhere; 0 for every hole."""
    # Thinned, since averaging would mix a rim with its background.
    thinned = depth[shrink // 2 :: shrink, shrink // 2 :: shrink][: len(depth) // shrink, : depth.shape[1] // shrink]
    depth_m = np.multiply(thinned, _range_per_step_m(thinned.shape, lens, unit_m), dtype=np.float32, order="C")
    np.putmask(depth_m, ~((depth_m > 0.05) & (depth_m < MAX_RANGE_M)), 0)
    return depth_m


@lru_cache(maxsize=4)
def _range_per_step_m(shape: tuple[int, int], lens: tuple[float, float, float], unit_m: float) -> Array:
    focal, cx, cy = lens
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.asarray(unit_m * np.sqrt(1 + ((columns - cx) ** 2 + (rows - cy) ** 2) / focal**2), np.float32)


def vortices(depth_m: Array) -> Array:
    """About 1 at the top of a bump."""
    # Summed over a square, the curl is the gradient's flow out through its sides: about 3.5 sides for a bump.
    return np.asarray(cv2.blur(kernels.vorticity(depth_m), (VORTEX_PX, VORTEX_PX)) * np.float32(VORTEX_PX / 3.5))


def vortex_centers(depth_m: Array, trace: Trace) -> Array:
    """x, y and strength, strongest first."""
    vortex = vortices(depth_m)
    trace.show("gradient-field", lambda: stages.gradient_field(depth_m))
    trace.show("vorticity", lambda: stages.heat_map(vortex))
    peaks = regions.local_peaks(vortex, MIN_VORTEX, VORTEX_PX)
    on_surface: Array = depth_m[peaks[:, 1].astype(int), peaks[:, 0].astype(int)] > 0
    return peaks[on_surface]


def _with_fruit_color(centers: Array, color: Array) -> Array:
    """Those at which R − B or G − B is clearly positive: no fruit is grey or blue, and rays are most of the work."""
    near = np.column_stack([centers[:, :2], np.full(len(centers), VORTEX_PX / 2, np.float32)])
    blue, green, red = np.moveaxis(evidence.samples(color, near, every=5), 2, 0).astype(np.float32)
    warm = np.maximum(red, green)
    return np.asarray(centers[np.mean(warm - blue > MIN_SATURATION * warm + 2, axis=1) > 0.4][:MAX_CENTERS])


def color_clusters(color: Array, trace: Trace) -> Array:
    """Each pixel's cluster. Every isolated peak is a centre, however small: fruit covers little of an image."""
    labels = kernels.slic(color, segments=max(1, color.shape[0] * color.shape[1] // SUPERPIXEL_PX**2))
    means = kernels.mean_colors(color, labels)
    chroma = means[:, 1:3] - means[:, :1]
    # Shading scales a colour's strength, so strong colours are drawn together and a fruit stays one cluster.
    features = chroma / np.sqrt(1 + np.hypot(*chroma.T) / SOFT_CHROMA)[:, None]
    density, distance, parent = kernels.density_peaks(features, BANDWIDTH)
    is_center = (distance > CENTER_DISTANCE * BANDWIDTH) | (parent < 0)
    cluster = np.where(is_center, np.arange(len(parent)), parent).astype(np.int32)
    while (cluster[cluster] != cluster).any():
        cluster = cluster[cluster]
    clusters = cluster.take(labels)
    trace.show("superpixels", lambda: stages.superpixels(color, labels))
    trace.show("decision-graph", lambda: stages.decision_graph(density, distance, is_center))
    trace.show("clusters", lambda: stages.clusters(color, clusters))
    return clusters
