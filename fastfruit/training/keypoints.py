"""Derives the keypoints that the labels do not give, from a fruit's mask and colours."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.detections.outlines import as_complex, as_pixels

ELONGATED = 1.7
CALYX_SHARES = (0.006, 0.25)  # of the fruit's area
MIN_AXIS = 0.45  # of the fruit's width: a shorter one points at the camera, and has no left and right
WIDTH_POWER = 24  # the rim points lie in the middle of the stretch that is nearly the widest
NO_RIM = np.full((2, 2), np.nan)


@dataclass(frozen=True)
class Pose:
    """What is known of a fruit's keypoints. NaN is unknown."""

    points: Array  # 5×2 pixels, in the order of LEARNED_KEYPOINTS
    seen: Array  # of the first three: 1 or 0
    tilt: float = np.nan  # the sine of the top's lean towards the camera
    ordered: bool = True  # False if the top may be either end

    def moved(self, matrix: Array) -> "Pose":
        points = self.points[[0, 1, 2, 4, 3]] if np.linalg.det(matrix[:2, :2]) < 0 else self.points
        return replace(self, points=points @ matrix[:2, :2].T + matrix[:2, 2])

    def with_rim(self, whole: Array, corner: tuple[int, int]) -> "Pose":
        """As in the paper, left and right end the widest chord across the axis. `whole` starts at `corner`."""
        top, bottom = as_complex(self.points[1:3])
        if np.isfinite(self.points[3:]).all() or not abs(bottom - top) > MIN_AXIS * min(whole.shape) or not whole.any():
            return self
        down = (bottom - top) / abs(bottom - top)
        local = as_complex(np.argwhere(whole)[:, ::-1] + np.array(corner, float)) / down
        rows = ((local.real - local.real.min()) / 2).astype(int)
        weights = (np.bincount(rows) / np.bincount(rows).max()) ** WIDTH_POWER
        chord = local[np.abs(local.real - np.average(local.real, weights=weights[rows])) < 1.5]
        if not len(chord):
            return self
        rim = (chord.real.mean() + 1j * np.array([chord.imag.max(), chord.imag.min()])) * down
        return replace(self, points=np.vstack([self.points[:3], as_pixels(rim)]))


def derive_pose(color: Array, mask: Array) -> Pose | None:
    """`mask` is image-sized, and shows a whole fruit. A round fruit gives a pose only if its calyx stands out."""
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
    return Pose(np.vstack([[np.nan, np.nan], top, bottom, NO_RIM]), np.array([np.nan, 1, 1]), ordered=calyx is not None)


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
