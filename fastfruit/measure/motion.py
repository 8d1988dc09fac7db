"""The camera's motion between two frames, from optical flow and depth."""

from typing import NamedTuple

import cv2
import numpy as np

from fastfruit._native import refine_motion
from fastfruit.arrays import Array
from fastfruit.camera.depth import is_valid
from fastfruit.camera.model import Camera
from fastfruit.frame import Frame

WIDTH_PX = 320  # of the images that flow is taken from
GRID = np.stack(np.meshgrid(np.linspace(0.05, 0.95, 13), np.linspace(0.07, 0.93, 8)), axis=-1).reshape(-1, 2)
MIN_POINTS = 10
MAX_MISMATCH = 22  # grey levels, between a point's windows in the two images
STILL_PX = 0.08  # less flow than this is noise, and would add up to drift
_FLOW = {"winSize": (13, 13), "maxLevel": 3, "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)}


def quantile(values: Array, share: float = 0.5) -> Array:
    """The nearest value along the first axis. On a hundred values, NumPy's own takes twenty times as long."""
    return np.asarray(np.sort(values, axis=0)[int(share * len(values))])


class Snapshot(NamedTuple):
    """What is kept of a frame: its own arrays may be reused by the caller."""

    gray: Array
    shrink: int
    grid_px: Array
    grid_depths_m: Array  # NaN where there is none

    @classmethod
    def of(cls, frame: Frame, *, with_gray: bool = True) -> "Snapshot":
        height, width = frame.color.shape[:2]
        step = max(1, round(max(height, width) / WIDTH_PX / 2))
        gray: Array = np.zeros((0, 0), np.uint8)
        if with_gray:
            green = cv2.extractChannel(frame.color[min(step // 2, height - 1) :: step], 1)
            green = green[:, min(step // 2, width - 1) :: step]
            size = max(green.shape[1] // 2, 1), max(green.shape[0] // 2, 1)
            gray = cv2.resize(green[: 2 * size[1], : 2 * size[0]], size, interpolation=cv2.INTER_AREA)
        x, y = (GRID * (width, height)).astype(int).T
        depths_m = frame.depth[y, x] * frame.depth_unit_m if frame.depth is not None else 0.0 * x
        return cls(
            gray, 2 * step, np.column_stack([x, y]), np.where(is_valid(depths_m) & (depths_m < 1e3), depths_m, np.nan)
        )

    @property
    def has_depth(self) -> bool:
        return bool(np.isfinite(self.grid_depths_m).sum() >= 2 * MIN_POINTS)

    @property
    def range_m(self) -> float | None:
        """Of the nearer things in view."""
        return float(quantile(self.grid_depths_m[np.isfinite(self.grid_depths_m)], 0.3)) if self.has_depth else None

    def points_m(self, camera: Camera, scene_m: float = 1.0) -> Array:
        """The grid's points that have depth. If too few have, all of them, at `scene_m`."""
        depths_m = self.grid_depths_m if self.has_depth else np.full(len(GRID), scene_m)
        points_m = np.column_stack([camera.rays(self.grid_px), np.ones(len(GRID))]) * depths_m[:, None]
        return np.asarray(points_m[np.isfinite(depths_m)])


class Motion(NamedTuple):
    now_from_before: Array
    followed_px: Array  # where the points that were asked about went; NaN for those that were lost


def estimate_motion(
    before: Snapshot, now: Snapshot, camera: Camera, scene_m: float, expected: Array, asked_px: Array
) -> Motion | None:
    """None if the images do not match. `scene_m` stands in for missing depth, and `expected` is a first guess."""
    points_m = before.points_m(camera, scene_m)
    grid_px = before.grid_px[np.isfinite(before.grid_depths_m) | (not before.has_depth)]
    starts = np.vstack([grid_px, asked_px]).astype(np.float32) / before.shrink
    guessed_m = points_m @ expected[:3, :3].T + expected[:3, 3]
    guessed_m[:, 2] = guessed_m[:, 2].clip(0.01)
    shift = quantile(camera.project(guessed_m) - grid_px) / before.shrink

    for attempt in range(2):
        if attempt and min(now.gray.shape) > 1:  # a jolt, or a gap in the frames
            shift = np.array(cv2.phaseCorrelate(before.gray.astype(np.float32), now.gray.astype(np.float32))[0])
        guesses = (starts + np.where(np.abs(shift) < 1e4, shift, 0)).astype(np.float32)
        ends, found, mismatch = cv2.calcOpticalFlowPyrLK(
            before.gray, now.gray, starts, guesses, flags=cv2.OPTFLOW_USE_INITIAL_FLOW, **_FLOW
        )  # type: ignore[call-overload]
        followed = (found.ravel() > 0) & (mismatch.ravel() < MAX_MISMATCH)
        ends_px, used = np.where(followed[:, None], ends * before.shrink, np.nan), followed[: len(points_m)]
        if used.sum() < MIN_POINTS:
            continue
        if quantile(np.abs(ends - starts)[: len(points_m)][used].sum(axis=1)) < STILL_PX:
            return Motion(np.eye(4), ends_px[len(points_m) :])
        rays = camera.rays(ends_px[: len(points_m)][used])
        used_m, guess = points_m[used], np.eye(4)
        guess[:2, 3] = quantile(rays * used_m[:, 2:] - used_m[:, :2])
        motion, errors_px = refine_motion(used_m, rays, camera.fx / before.shrink, before.has_depth, guess)
        if (errors_px < 3).sum() >= max(MIN_POINTS, 0.3 * used.sum()):
            return Motion(motion, ends_px[len(points_m) :])
    return None
