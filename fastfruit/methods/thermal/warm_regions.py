"""The thermal paper's pre-processing and texture features: warm regions, each with its GLCM."""

from typing import NamedTuple

import cv2
import numpy as np

from fastfruit import kernels
from fastfruit.arrays import Array
from fastfruit.frame import Frame
from fastfruit.methods import stages
from fastfruit.methods.regions import shrink_to
from fastfruit.methods.thermal.heat import WORKING_SIDE_PX, heat_of
from fastfruit.trace import Trace

FEATURES = (
    "log_contrast",
    "entropy",
    "correlation",
    "roundness",
    "solidity",
    "log_area",
    "log_area_squared",
    "at_border",
    "rise",
    "warm_around",
)

MIN_CONTRAST = 36  # grey levels between Otsu's classes, which it finds in an image without fruit too
EDGE_CONTRAST = 0.11  # of the classes' contrast, within 3×3 pixels: such an edge parts fruit from warm soil
EDGE_BLUR_PX = 1.0  # takes out MSX's hairlines
GRAIN_GAIN = 80  # spreads warm soil's curvature over the GLCM's levels
MIN_AREA = 0.0004  # of the image; the paper's tenth of the largest region drops every fruit beside warm soil
MAX_REGIONS = 300
CLEAR_EDGE = 0.4  # of the classes' contrast
HALF_WAY = 0.55  # a little more, for what the opening takes
OPENING = 0.5  # of a core's width: thinner spurs are soil
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_SQUARE = np.ones((3, 3), np.uint8)
_BLUR = np.ones((7, 7), np.uint8)
_REGROWTH_PX = 4
_REGROWTH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _REGROWTH_PX + 1,) * 2)


class Region(NamedTuple):
    left: int
    top: int
    mask: Array  # uint8: its even core, with room around it


class WarmRegions(NamedTuple):
    regions: list[Region]
    features: Array  # N×FEATURES
    heat: Array
    contrast: float
    shrink: int


def find_warm_regions(frame: Frame, trace: Trace) -> WarmRegions:
    heat, capped, detail, shrink = heat_of(frame)
    warm, contrast = _otsu(capped)
    trace.show("heat", lambda: cv2.cvtColor(heat, cv2.COLOR_GRAY2BGR))
    trace.show("otsu", lambda: stages.masked(shrink_to(frame.color, WORKING_SIDE_PX)[0], warm))
    blurred = cv2.GaussianBlur(detail, (5, 5), EDGE_BLUR_PX)
    edges = cv2.morphologyEx(blurred, cv2.MORPH_GRADIENT, _SQUARE)
    smooth = cv2.threshold(edges, EDGE_CONTRAST * contrast, 1, cv2.THRESH_BINARY_INV)[1]
    cores = cv2.morphologyEx(warm & smooth, cv2.MORPH_OPEN, _DISC)
    trace.show("opened", lambda: stages.masked(shrink_to(frame.color, WORKING_SIDE_PX)[0], cores))
    trace.lap("threshold")

    # Texture is read from the image's curvature, where a fruit's even shading leaves no trace.
    grain = cv2.Laplacian(blurred, cv2.CV_8U, ksize=5, scale=GRAIN_GAIN / contrast, delta=136)
    contours = cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    large = sorted((c for c in contours if cv2.contourArea(c) >= MIN_AREA * heat.size), key=len)[-MAX_REGIONS:]
    described = [_describe(contour, warm, grain, blurred, contrast) for contour in large]
    features = np.array([row for _, row in described]).reshape(-1, len(FEATURES))
    trace.lap("texture")
    return WarmRegions([region for region, _ in described], features, heat, contrast, shrink)


def regrown(region: Region, heat: Array, contrast: float) -> Array:
    """A blurred edge lies where the heat is half-way from the fruit's to that of what is beside it."""
    left, top, core = region
    window = heat[top : top + len(core), left : left + core.shape[1]]
    off = cv2.absdiff(window, np.full_like(window, round(cv2.mean(window, core)[0])))
    step = cv2.dilate(off, _BLUR)
    # Only a clear edge has cut the core back. Before soil that is as warm, the core reaches the rim.
    reach = np.where(step > CLEAR_EDGE * contrast, cv2.dilate(core, _REGROWTH), cv2.dilate(core, _SQUARE))
    mask = cv2.medianBlur((off <= HALF_WAY * step).view(np.uint8) & reach | core, 3)
    size = min(int(OPENING * np.sqrt(np.count_nonzero(core))), 15) | 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
    return cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc, borderType=cv2.BORDER_REPLICATE)


def _otsu(heat: Array) -> tuple[Array, float]:
    """The warm class as 0 or 1, and how far its mean lies above the other's."""
    _, warm = cv2.threshold(heat, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    contrast = cv2.mean(heat, warm)[0] - cv2.mean(heat, 1 - warm)[0]
    return (warm, contrast) if contrast >= MIN_CONTRAST else (np.zeros_like(warm), MIN_CONTRAST)


def _describe(contour: Array, warm: Array, grain: Array, detail: Array, contrast: float) -> tuple[Region, list[float]]:
    x, y, width, height = cv2.boundingRect(contour)
    left, top = max(x - _REGROWTH_PX, 0), max(y - _REGROWTH_PX, 0)
    window = np.s_[top : y + height + _REGROWTH_PX, left : x + width + _REGROWTH_PX]
    core = cv2.fillPoly(np.zeros_like(warm[window]), [contour], (1,), offset=(-left, -top))
    grown = cv2.dilate(core, _REGROWTH)

    inner = cv2.erode(core, _SQUARE)
    roughness, entropy, correlation = kernels.glcm(grain[window], inner, distance=2, levels=16)
    around = grown - cv2.dilate(core, _DISC)
    rise = (cv2.mean(detail[window], core)[0] - cv2.mean(detail[window], around)[0]) / contrast
    area, hull = cv2.contourArea(contour), cv2.convexHull(contour)
    roundness = area / (np.pi * cv2.minEnclosingCircle(hull)[1] ** 2)
    at_border = x == 0 or y == 0 or x + width == warm.shape[1] or y + height == len(warm)
    shape = [
        roundness,
        area / cv2.contourArea(hull),
        np.log(area / warm.size),
        np.log(area / warm.size) ** 2,
        at_border,
        min(rise, 0.5),
        cv2.mean(warm[window], around)[0],
    ]
    return Region(left, top, core), [np.log(roughness + 0.05), entropy, correlation, *shape]
