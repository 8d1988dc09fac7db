"""Colour features."""

import math

import numpy as np

from fastfruit._native import colors_in_cone, cone_strength, region_colors
from fastfruit.arrays import Array
from fastfruit.kernels.checks import require_bgr, require_plane

ALLIED_DEG = 75  # red's allies reach yellow, which streaks red apples, and stop short of leaf green


def gray_cone(bgr: Array, hue_deg: float, half_angle_deg: float, floor: float) -> tuple[Array, Array]:
    """Two H×W uint8 images: each pixel's strength in a cone of hues, and 1 where it could still be fruit.

    The strength rises from 0 to 255 across the side of the cone, whose tip is moved out to the saturation `floor`:
    a dull colour must be closer to the hue than a vivid one.
    The second image marks hues near the cone, and greys such as glare and deep shade.
    """
    require_bgr(bgr)
    return cone_strength(bgr, math.radians(hue_deg), math.radians(half_angle_deg), math.radians(ALLIED_DEG), floor)


def cone_colors(bgr: Array, hue_deg: float, half_angle_deg: float, knee: float) -> tuple[Array, Array]:
    """Each colour's part at right angles to the grey axis, as H×W×3 uint8 about 128; and `gray_cone`'s second image.

    Hues outside the cone give 128. The length follows the saturation, so that shade changes it little, and is half of
    its greatest at the saturation `knee`.
    """
    require_bgr(bgr)
    return colors_in_cone(bgr, math.radians(hue_deg), math.radians(half_angle_deg), math.radians(ALLIED_DEG), knee)


def mean_colors(bgr: Array, labels: Array) -> Array:
    """For each int32 label from 0 up: its mean B, G and R, and its pixel count."""
    require_bgr(bgr)
    require_plane(labels, "labels", np.int32)
    return region_colors(bgr, labels, int(labels.max(initial=-1)) + 1)
