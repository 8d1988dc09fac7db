"""Tells from depth what sizes fruit can have in the image, which saves looking for other sizes."""

import math

import cv2
import numpy as np

from fastfruit.camera.depth import is_valid
from fastfruit.crops import Crop
from fastfruit.frame import Frame

SAMPLES_ACROSS = 8  # a large fruit
RIPE_FRACTION = 0.35  # of a crop's largest plausible diameter: a small ripe fruit's
MIN_FRACTION = 0.1  # of a region
_PATCH = np.ones((4, 4), np.uint8)  # fits well inside a large fruit, and inside the half that a border leaves
_LENGTHS = {"sphere": 1, "squat": 1, "revolution": 2}  # in diameters; a tube's has no limit


def may_hold_large(frame: Frame, crops: list[Crop], side_px: float) -> bool:
    """False if no fruit can be this large. A hole may be a fruit that is too near to have depth."""
    longest_mm = max(crop.diameter_mm[1] * _LENGTHS.get(crop.shape, math.inf) for crop in crops)
    if frame.depth is None or frame.camera is None or not frame.depth_in_time or longest_mm == math.inf:
        return True
    farthest_m = max(frame.camera.fx, frame.camera.fy) * longest_mm / 1000 / side_px
    step = max(1, int(side_px / SAMPLES_ACROSS))
    samples = frame.depth[::step, ::step]
    beyond = (samples > farthest_m / frame.depth_unit_m) & is_valid(samples)
    return bool(cv2.erode((~beyond).view(np.uint8), _PATCH).any())


def may_hold_small(frame: Frame, crops: list[Crop], region: tuple[int, ...], sides_px: tuple[float, float]) -> bool:
    """False if little of the region lies where a ripe fruit would have a size in this range."""
    if frame.depth is None or frame.camera is None or not frame.depth_in_time:
        return True
    x0, y0, x1, y1 = region
    samples = frame.depth[y0 : y1 : 1 + (y1 - y0) // 16, x0 : x1 : 1 + (x1 - x0) // 16]
    ripe_m = RIPE_FRACTION * min(crop.diameter_mm[1] for crop in crops) / 1000
    farthest, nearest = (frame.camera.fx * ripe_m / side_px / frame.depth_unit_m for side_px in sides_px)
    return bool(((samples > nearest) & (samples < farthest)).mean() > MIN_FRACTION)
