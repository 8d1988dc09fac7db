"""Tells from depth when no fruit is near enough to fill much of the picture, which saves looking for one."""

import cv2
import numpy as np

from fastfruit.camera.depth import is_valid
from fastfruit.frame import Frame
from fastfruit.measure.sizing import PLAUSIBLE_MM

PROBES_ACROSS = 8  # such a fruit
_PATCH = np.ones((4, 4), np.uint8)  # fits well inside it, and inside the half that a border leaves


def may_hold(frame: Frame, side_px: float) -> bool:
    """False if no round fruit can be this large. A hole may be a fruit that is too near to have depth."""
    if frame.depth is None or frame.camera is None or not frame.depth_in_time:
        return True
    farthest_m = max(frame.camera.fx, frame.camera.fy) * PLAUSIBLE_MM[1] / 1000 / side_px
    step = max(1, int(side_px / PROBES_ACROSS))
    probes = frame.depth[::step, ::step]
    beyond = (probes > farthest_m / frame.depth_unit_m) & is_valid(probes)
    return bool(cv2.erode((~beyond).view(np.uint8), _PATCH).any())
