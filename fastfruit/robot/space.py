"""The local map: the last few depth images of a moving camera, each with its pose."""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from fastfruit._native import shadow_side
from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.camera.transforms import inverted, moved
from fastfruit.checks.poses import travel_m
from fastfruit.frame import Frame

MOST_VIEWS = 8  # besides the present one
MEMORY_NS = 1_500_000_000  # a branch may have moved since
NEW_VIEW_M = 0.025
VOXEL_M, MAP_RANGE_M = 0.01, 3.0  # of the obstacle cloud
CLOUD_SAMPLES = 90_000  # of each view, at most
FRUIT_MARGIN = 1.25  # radii: what is this near to a target's middle is its skin
_NO_LEAVES = np.zeros((0, 0), np.uint8)


class DepthView(NamedTuple):
    depth: Array  # uint16, and our own copy
    leaves: Array
    unit_m: float
    shadow_side: tuple[int, int]
    camera: Camera
    pose: Array
    time_ns: int

    @classmethod
    def of(cls, frame: Frame, pose: Array, time_ns: int, *, with_leaves: bool) -> "DepthView":
        assert frame.depth is not None and frame.camera is not None
        if frame.depth.dtype == np.uint16:
            depth, unit_m = frame.depth.copy(), frame.depth_unit_m
        else:
            millimetres = frame.depth * np.float32(1000 * frame.depth_unit_m) + np.float32(0.5)
            depth, unit_m = np.fmin(np.fmax(millimetres, 0), 65535).astype(np.uint16), 0.001
        leaves = _leaves(frame.color) if with_leaves else _NO_LEAVES
        return cls(depth, leaves, unit_m, shadow_side(depth), frame.camera, pose, time_ns)

    def points_m(self) -> Array:
        """In the robot's frame."""
        step = int(np.ceil(np.sqrt(self.depth.size / CLOUD_SAMPLES)))
        depths_m = self.depth[::step, ::step] * np.float32(self.unit_m)
        known = (depths_m > 0) & (depths_m < min(MAP_RANGE_M, 65534 * self.unit_m))
        rays = self.camera.rays(np.argwhere(known)[:, ::-1] * step)
        return moved(self.pose, np.column_stack([rays, np.ones(len(rays))]) * depths_m[known, None])

    def sees_past(self, points_m: Array) -> Array:
        local_m = moved(inverted(self.pose), points_m)
        ranges_m = local_m[:, 2].copy()
        local_m[:, 2] = ranges_m.clip(0.01)
        pixels = self.camera.project(local_m).round()
        inside = (ranges_m > 0.01) & ((pixels >= 0) & (pixels < self.depth.shape[::-1])).all(axis=1)
        x, y = np.where(inside[:, None], pixels, 0).astype(int).T
        steps = self.depth[y, x]
        return np.asarray(inside & (steps < 65535) & (steps * self.unit_m > ranges_m + 3 * VOXEL_M))


def _leaves(color: Array) -> Array:
    """Clearly green, and not at the edge of that, where a twig's depth spreads."""
    green = cv2.inRange(cv2.cvtColor(color, cv2.COLOR_BGR2HSV), np.array([35, 60, 25]), np.array([85, 255, 255]))
    return cv2.erode(cv2.dilate(green, np.ones((2, 2), np.uint8)), np.ones((2, 2), np.uint8), anchor=(0, 0))


class LocalMap:
    def __init__(self) -> None:
        self._older: deque[DepthView] = deque(maxlen=MOST_VIEWS)

    def views_with(self, now: DepthView) -> list[DepthView]:
        """Newest first. Only a pose that changes says where the camera was: a fixed one may be on a platform."""
        views = [
            view for view in self._older if 0 <= now.time_ns - view.time_ns <= MEMORY_NS and view.camera == now.camera
        ]
        self._older = deque(views, MOST_VIEWS)
        apart = [travel_m(view.pose, now.pose, 0.5) >= NEW_VIEW_M for view in views]
        if all(apart[:1]):
            self._older.appendleft(now)
        return [now, *views] if any(apart) else [now]

    def forget(self) -> None:
        self._older.clear()


def obstacles_m(views: list[DepthView], target: Array | None) -> Array:
    """The middle of each occupied voxel, without those in a `target` of x, y, z and radius."""
    clouds = []
    for age, view in enumerate(views):
        points_m = _voxels_m(view.points_m())
        for newer in views[:age]:
            points_m = points_m[~newer.sees_past(points_m)]
        clouds.append(points_m)
    cloud_m = _voxels_m(np.concatenate(clouds))
    if target is not None:
        cloud_m = cloud_m[np.linalg.norm(cloud_m - target[:3], axis=1) > FRUIT_MARGIN * target[3] + VOXEL_M]
    return cloud_m.astype(np.float32)


def _voxels_m(points_m: Array) -> Array:
    if not len(points_m):
        return points_m
    cells = np.floor(points_m / VOXEL_M).astype(np.int64)
    corner = cells.min(axis=0)
    shape = tuple(cells.max(axis=0) - corner + 1)
    taken = np.unique(np.ravel_multi_index(tuple((cells - corner).T), shape))
    return np.asarray((np.column_stack(np.unravel_index(taken, shape)) + corner + 0.5) * VOXEL_M)
