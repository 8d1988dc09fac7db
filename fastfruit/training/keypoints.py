"""Derives a fruit's two ends from its mask and colours, where the labels give no keypoints."""

from dataclasses import dataclass

import cv2
import numpy as np

from fastfruit.arrays import Array

ELONGATED = 1.7
CALYX_SHARES = (0.006, 0.25)  # of the fruit's area


@dataclass(frozen=True)
class Pose:
    """What is known of the peduncle, the top and the bottom. NaN is unknown."""

    points: Array  # 3×2 pixels
    seen: Array  # 3: 1 or 0
    tilt: float = np.nan  # the sine of the top's lean towards the camera
    ordered: bool = True  # False if the top may be either end

    def moved(self, matrix: Array) -> "Pose":
        return Pose(self.points @ matrix[:2, :2].T + matrix[:2, 2], self.seen, self.tilt, self.ordered)


def derive_pose(color: Array, mask: Array) -> Pose | None:
    """`mask` is picture-sized, and shows a whole fruit. A round fruit gives a pose only if its calyx stands out."""
    x, y, width, height = cv2.boundingRect(mask)
    pad = max(width, height) // 3
    left, top = max(x - pad, 0), max(y - pad, 0)
    window = np.s_[top : y + height + pad, left : x + width + pad]
    pose = _derive(color[window], mask[window].copy())
    return pose and pose.moved(np.array([[1, 0, left], [0, 1, top]]))


def _derive(color: Array, mask: Array) -> Pose | None:
    pixels = np.argwhere(mask)[:, ::-1].astype(np.float32)
    middle = pixels.mean(axis=0)
    variances, axes = np.linalg.eigh(np.cov(pixels.T))
    calyx = _find_calyx(color, mask)
    if variances[1] > ELONGATED**2 * variances[0]:
        axis = axes[:, 1] if calyx is None or (calyx - middle) @ axes[:, 1] < 0 else -axes[:, 1]
        top, bottom = _end(pixels, -axis), _end(pixels, axis)
    elif calyx is not None and np.linalg.norm(calyx - middle) > 0.6 * np.sqrt(variances[0]):
        axis = (middle - calyx) / np.linalg.norm(middle - calyx)
        top, bottom = calyx, _end(pixels[np.abs((pixels - middle) @ [-axis[1], axis[0]]) < 2], axis)
    else:
        return None
    return Pose(np.array([[np.nan, np.nan], top, bottom]), np.array([np.nan, 1, 1]), ordered=calyx is not None)


def _end(pixels: Array, direction: Array) -> Array:
    along = pixels @ direction
    return np.asarray(pixels[along >= along.max() - 0.02 * np.ptp(along)].mean(axis=0))


def _find_calyx(color: Array, mask: Array) -> Array | None:
    """The middle of the green patch on a fruit that is not green, unless leaves are all around."""
    blue, green, red = np.moveaxis(color[..., :3].astype(np.float32), 2, 0)
    is_green = (green > 0.92 * red) & (green > 1.15 * blue) & (green > 25)
    area = np.count_nonzero(mask)
    hull = cv2.fillConvexPoly(np.zeros_like(mask), cv2.convexHull(cv2.findNonZero(mask)), (1,))
    away = cv2.distanceTransform(1 - hull, cv2.DIST_L2, 3) / np.sqrt(area)
    surroundings = is_green[(away > 0.04) & (away < 0.25)]
    if is_green[mask > 0].mean() > CALYX_SHARES[1] or not surroundings.size or surroundings.mean() > 0.2:
        return None
    count, _, stats, middles = cv2.connectedComponentsWithStats((is_green & (away < 0.04)).view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    if count < 2 or areas.max() < max(CALYX_SHARES[0] * area, 0.6 * areas.sum()):
        return None
    return np.asarray(middles[1 + areas.argmax()])
