"""Finds the ground in a depth image, and the fruit that lies on it. The camera must be upright."""

import math
from typing import NamedTuple

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.depth import is_valid
from fastfruit.frame import Frame

CELLS = 40  # depth samples along the image's longer side
REACH_M = 4.5  # further depth is too rough
MAX_TILT = math.radians(50)  # of the camera against the ground
LEVEL = math.radians(35)  # between the ground and a patch of it
MIN_HEIGHT_M = 0.25  # of the camera
THICKNESS_M = 0.04  # of grass and noise, to each side of the plane
MIN_FRACTION = 0.05  # of the image
MAX_BELOW = 0.1  # samples under the plane, for each one in it: there are more under a layer of leaves
MIN_SPREAD_M = 0.08  # the standard deviation across its narrow side, which is less for a branch or a gutter
GRASS_M = 0.06  # a fallen fruit may lie this high
AROUND_M = 0.4  # the ground must be seen this near to a fallen fruit
TRIES = 24


class Ground(NamedTuple):
    up: Array  # a unit vector in the optical frame
    height_m: float  # of the camera
    points_m: Array

    def bears(self, center_m: Array, diameter_mm: float) -> bool:
        if not -2 * THICKNESS_M < center_m @ self.up + self.height_m < diameter_mm / 2000 + GRASS_M:
            return False
        return bool(np.linalg.norm(self.points_m - center_m, axis=1).min() < AROUND_M)


def find_ground(frame: Frame) -> Ground | None:
    """The largest level plane under the camera, if nothing is under it."""
    points_m, normals = _patches(frame)
    needed = max(MIN_FRACTION * len(points_m), 10)
    facing_up = np.flatnonzero(normals[:, 1] < -math.cos(MAX_TILT))
    if len(facing_up) < needed:
        return None
    seeds = facing_up[:: 1 + len(facing_up) // TRIES]
    inside = max((_in_plane(points_m, normals, points_m[seed], normals[seed]) for seed in seeds), key=np.count_nonzero)
    for _ in range(3):  # one patch's normal is rough
        if inside.sum() < 3:
            return None
        middle_m = points_m[inside].mean(axis=0)
        variances_m2, axes = np.linalg.eigh(np.cov(points_m[inside].T))
        up = axes[:, 0] * -np.sign(axes[1, 0])
        inside = _in_plane(points_m, normals, middle_m, up)
    below = np.count_nonzero((points_m - middle_m) @ up < -3 * THICKNESS_M)
    is_wide = inside.sum() >= needed and variances_m2[1] > MIN_SPREAD_M**2
    is_underneath = up[1] < -math.cos(MAX_TILT) and -middle_m @ up > MIN_HEIGHT_M and below <= MAX_BELOW * inside.sum()
    return Ground(up, float(-middle_m @ up), points_m[inside]) if is_wide and is_underneath else None


def _in_plane(points_m: Array, normals: Array, origin_m: Array, up: Array) -> Array:
    return np.asarray((np.abs((points_m - origin_m) @ up) < THICKNESS_M) & (normals @ up > math.cos(LEVEL)))


def _patches(frame: Frame) -> tuple[Array, Array]:
    """A coarse grid's points and normals, which face the camera. Both are NaN without depth."""
    if frame.depth is None or frame.camera is None:
        return np.zeros((0, 3)), np.zeros((0, 3))
    step = max(1, max(frame.depth.shape) // CELLS)
    y, x = np.mgrid[: frame.depth.shape[0] : step, : frame.depth.shape[1] : step]
    depths_m = frame.depth[y, x] * frame.depth_unit_m
    depths_m = np.where(is_valid(depths_m) & (depths_m < REACH_M), depths_m, np.nan)
    grid_m = np.dstack([frame.camera.rays(np.dstack([x, y])), np.ones(x.shape)]) * depths_m[..., None]
    normals = np.cross(grid_m[2:, 1:-1] - grid_m[:-2, 1:-1], grid_m[1:-1, 2:] - grid_m[1:-1, :-2]).reshape(-1, 3)
    return grid_m[1:-1, 1:-1].reshape(-1, 3), normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12)
