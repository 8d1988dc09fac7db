"""The thermal paper's pre-processing and texture features: warm regions, each with its GLCM."""

from typing import NamedTuple

import cv2
import numpy as np

from fastfruit import kernels
from fastfruit.arrays import Array
from fastfruit.errors import FrameError, warn_once
from fastfruit.formats import palettes
from fastfruit.frame import Frame
from fastfruit.methods import stages
from fastfruit.methods.regions import shrink_to
from fastfruit.trace import Trace

WORKING_SIDE_PX = 640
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

LEVELS_PER_C = 16
LEAF_LEVEL = 32
HOTTEST_FRUIT_C = 7  # above the leaves; hotter soil would pull Otsu's threshold past the fruit
MIN_CONTRAST = 36  # grey levels between Otsu's classes, which it finds in a picture without fruit too
EDGE_CONTRAST = 0.11  # of the classes' contrast, within 3×3 pixels: such an edge parts fruit from warm soil
EDGE_BLUR_PX = 1.0  # takes out MSX's hairlines
GRAIN_GAIN = 80  # spreads warm soil's curvature over the GLCM's levels
MIN_AREA = 0.0004  # of the picture; the paper's tenth of the largest region drops every fruit beside warm soil
MAX_REGIONS = 300
_DISC = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
_SQUARE = np.ones((3, 3), np.uint8)
_REGROWTH_PX = 4
_REGROWTH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _REGROWTH_PX + 1,) * 2)


class Region(NamedTuple):
    left: int
    top: int
    mask: Array  # uint8


class WarmRegions(NamedTuple):
    regions: list[Region]
    features: Array  # N×FEATURES
    warm: Array  # Otsu's warm class, as uint8
    shrink: int


def find_warm_regions(frame: Frame, trace: Trace) -> WarmRegions:
    heat, detail, shrink = _heat_and_detail(frame)
    warm, contrast = _otsu(heat)
    trace.show("heat", lambda: cv2.cvtColor(heat, cv2.COLOR_GRAY2BGR))
    trace.show("otsu", lambda: stages.masked(shrink_to(frame.color, WORKING_SIDE_PX)[0], warm))
    blurred = cv2.GaussianBlur(detail, (5, 5), EDGE_BLUR_PX)
    edges = cv2.morphologyEx(blurred, cv2.MORPH_GRADIENT, _SQUARE)
    smooth = cv2.threshold(edges, EDGE_CONTRAST * contrast, 1, cv2.THRESH_BINARY_INV)[1]
    cores = cv2.morphologyEx(warm & smooth, cv2.MORPH_OPEN, _DISC)
    trace.show("opened", lambda: stages.masked(shrink_to(frame.color, WORKING_SIDE_PX)[0], cores))
    trace.lap("threshold")

    # Texture is read from the picture's curvature, where a fruit's even shading leaves no trace.
    grain = cv2.Laplacian(blurred, cv2.CV_8U, ksize=5, scale=GRAIN_GAIN / contrast, delta=136)
    contours = cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    large = sorted((c for c in contours if cv2.contourArea(c) >= MIN_AREA * heat.size), key=len)[-MAX_REGIONS:]
    described = [_describe(contour, warm, grain, blurred, contrast) for contour in large]
    features = np.array([row for _, row in described]).reshape(-1, len(FEATURES))
    trace.lap("texture")
    return WarmRegions([region for region, _ in described], features, warm, shrink)


def _heat_and_detail(frame: Frame) -> tuple[Array, Array, int]:
    """Two uint8 pictures at the working size: one that rises with heat, and one with the finest texture."""
    if frame.temperatures_c is not None:
        celsius, shrink = shrink_to(frame.temperatures_c.astype(np.float32, copy=False), WORKING_SIDE_PX)
        halves, counts = np.unique(np.rint(2 * celsius[::6, ::6]), return_counts=True)
        leaves_c = float(halves[counts.argmax()]) / 2  # leaves stay near the air's temperature, and so are the mode
        detail: Array = np.clip((celsius - leaves_c) * LEVELS_PER_C + LEAF_LEVEL, 0, 255).astype(np.uint8)
        return detail.clip(LEAF_LEVEL, LEAF_LEVEL + HOTTEST_FRUIT_C * LEVELS_PER_C), detail, shrink
    color, shrink = shrink_to(frame.color, WORKING_SIDE_PX)
    name = palettes.recognize(color)
    if name is None:
        raise FrameError("thermal needs a thermal picture, and this is an ordinary photo; use fused or gray-patch")
    if name == "gray":
        warn_once("a grey picture cannot be told from a photo; it is taken as thermal, with white for hot")
    # Red saturates where a palette turns to yellow, and green carries on; their mean keeps hot soil rough.
    green, red = cv2.extractChannel(color, 1), cv2.extractChannel(color, 2)
    detail = cv2.addWeighted(red, 0.5, green, 0.5, 0)
    # The paper's red channel suits Arctic, whose green peaks while it is cold. Iron is red long before it is hot.
    return cv2.medianBlur(red if name in ("arctic", "rainbow") else detail, 3), detail, shrink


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
    mask = grown & warm[window]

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
    return Region(left, top, mask), [np.log(roughness + 0.05), entropy, correlation, *shape]
