"""Fades what the depth shows to lie behind a fruit. In colour alone, a green fruit's outline runs into the leaves."""

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.depth import is_valid

FADE, PALE = 0.9, 230
SOFTNESS_PX = 1.5
BEHIND_WIDTHS, BEHIND_SHARE = 1.5, 0.02  # past the skin: in the fruit's widths, and for noise a share of the range
MIN_VALID_SHARE = 0.6  # of the fruit; with less, a hole says nothing about where it ends


def faded(color: Array, depth: Array, own: Array, width_rad: float) -> Array | None:
    """All three are one patch, with the fruit upright in it. `own` is its mask so far. None if depth cannot tell."""
    known = is_valid(depth)
    rows, columns = np.nonzero(own & known)
    if len(rows) < max(MIN_VALID_SHARE * np.count_nonzero(own), 40):
        return None
    # The skin is a line through the nearer third of each half, since the mask may hold some backdrop.
    halves, depths = np.array_split(rows, 2), np.array_split(depth[rows, columns].astype(np.float32), 2)
    (upper, lower), (upper_z, lower_z) = (h.mean() for h in halves), (np.sort(z)[len(z) // 3] for z in depths)
    skin = upper_z + (lower_z - upper_z) * (np.arange(len(depth)) - upper) / max(lower - upper, 1)
    limits = (skin + upper_z * (BEHIND_WIDTHS * width_rad + BEHIND_SHARE)).astype(np.float32)
    # Holes beside the fruit are stereo's shadow or the sky. Those that it encloses are its own.
    near = known & (depth < limits[:, None])
    enclosed = cv2.morphologyEx(near.view(np.uint8), cv2.MORPH_CLOSE, np.ones((11, 11), np.uint8))
    behind = ~near & (known | (enclosed == 0))
    shares = cv2.GaussianBlur(behind * np.float32(FADE), (0, 0), SOFTNESS_PX)
    return cv2.blendLinear(np.full_like(color, PALE), color, shares, 1 - shares)
