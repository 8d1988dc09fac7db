"""The green-apple paper's method: centres from the depth's vorticity, regions from density peaks, radii by rays."""

from functools import lru_cache

import cv2
import numpy as np

from fastfruit import kernels
from fastfruit._native import fit_bumps, outline_bumps
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.methods import regions, stages
from fastfruit.trace import Trace

WORKING_SIDE_PX = 1000
RADII_M = (0.022, 0.052)
MAX_RANGE_M = 4.5
VORTEX_PX = 9  # the curl is summed over a square this wide
MIN_VORTEX = 0.35  # of a perfect bump's
MAX_CENTERS = 500
SUPERPIXEL_PX = 14
SOFT_CHROMA = 15  # grey levels of R − B and G − B, beyond which they count by their square root
BANDWIDTH = 2.5
CENTER_DISTANCE = 2.5  # bandwidths from any denser superpixel


class DepthPeaks:
    classes: tuple[str, ...] = regions.CLASSES

    def __init__(self, config: Config) -> None:
        self._min_score = config.min_score
        self._radii_m = [radius_m * regions.size_factor(config) for radius_m in RADII_M]

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        if frame.depth is None or frame.camera is None:
            raise InputError("depth-peaks needs depth, and this source has none; use fused or gray-patch for photos")
        regions.check_depth_unit(frame)
        trace = trace or Trace()
        color, shrink = regions.shrink_to(frame.color, WORKING_SIDE_PX)
        lens = frame.camera.fx / shrink, frame.camera.cx / shrink, frame.camera.cy / shrink
        depth_m = _working_range_m(frame.depth, frame.depth_unit_m, shrink, lens)
        centers = _vortex_centers(depth_m, color, trace)
        trace.lap("vorticity")
        clusters = _color_clusters(color, trace)
        trace.lap("cluster")

        fits = fit_bumps(depth_m, clusters, centers, lens, *self._radii_m)
        scores = _scores(fits, color)
        kept = regions.best_circles(fits["circle"], scores, self._min_score)
        trace.show("circles", lambda: stages.circles(color, fits["circle"], scores, kept))
        found = regions.to_detections(scores[kept], *outline_bumps(depth_m, fits[kept], lens), shrink)
        trace.lap("rays")
        return found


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


def _vortex_centers(depth_m: Array, color: Array, trace: Trace) -> Array:
    # Summed over a square, the curl is the gradient's flow out through its sides: about 3.5 sides for a bump.
    vortex = cv2.blur(kernels.vorticity(depth_m), (VORTEX_PX, VORTEX_PX)) * np.float32(VORTEX_PX / 3.5)
    trace.show("gradient-field", lambda: stages.gradient_field(depth_m))
    trace.show("vorticity", lambda: stages.heat_map(vortex))
    peaks = regions.local_peaks(vortex, MIN_VORTEX, VORTEX_PX)
    on_surface: Array = depth_m[peaks[:, 1].astype(int), peaks[:, 0].astype(int)] > 0
    centers = peaks[on_surface][:MAX_CENTERS]
    centers[:, 2] = VORTEX_PX / 2
    promising: Array = _fruit_colored(color, centers) > 0.4  # spares the rays, which are most of the work
    return centers[promising]


def _fruit_colored(color: Array, circles: Array) -> Array:
    """The share of each circle where R − B or G − B is clearly positive."""
    blue, green, red = np.moveaxis(regions.samples_in(color, circles).astype(np.float32), 2, 0)
    warm = np.maximum(red, green)
    return np.asarray(np.mean(warm - blue > 0.1 * warm + 2, axis=1))


def _color_clusters(color: Array, trace: Trace) -> Array:
    """Each pixel's cluster. Every isolated peak is a centre, however small: fruit covers little of a picture."""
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


def _scores(fits: Array, color: Array) -> Array:
    """Most vortices are leaves. A fruit has a round rim, curves every way, is smooth, and is not grey or blue."""
    least_curvature, most_curvature = fits["least_curvature"], fits["most_curvature"]
    evidence = (
        regions.ramp(fits["rim"], 0.1, 0.62),
        regions.ramp(least_curvature, -0.6, 0.5),
        regions.ramp(most_curvature, 0.2, 0.6),
        regions.ramp(least_curvature / most_curvature.clip(0.1), -0.7, 0.35),
        regions.ramp(fits["roughness"] / least_curvature.clip(0.1), 0.36, 0.09),
        regions.ramp(_fruit_colored(color, fits["circle"]), 0.45, 1.05),
    )
    return np.asarray(np.prod(evidence, axis=0))
