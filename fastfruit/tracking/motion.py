"""The camera's motion between two frames, from optical flow and depth."""

from typing import NamedTuple

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.frame import Frame
from fastfruit.geometry.camera import Camera

WIDTH_PX = 320  # of the pictures that flow is taken from
GRID = np.stack(np.meshgrid(np.linspace(0.05, 0.95, 13), np.linspace(0.07, 0.93, 8)), axis=-1).reshape(-1, 2)
MIN_POINTS = 10
MAX_MISMATCH = 22  # grey levels, between a point's windows in the two pictures
STILL_PX = 0.08  # less flow than this is noise, and would add up to drift
TOLERANCES_PX = (12, 4, 1.5, 0.8)
_FLOW = {"winSize": (13, 13), "maxLevel": 3, "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05)}
_DAMPING = np.diag([1e-4, 1e-4, 1e-4, 1e-3, 1e-3, 1e-4])
_FLAT_DAMPING = np.diag([1e-4, 1e-4, 1e-4, 1e9, 1e9, 1e-4])  # without depth, a turn looks like a shift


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
    def of(cls, frame: Frame) -> "Snapshot":
        height, width = frame.color.shape[:2]
        step = max(1, round(max(height, width) / WIDTH_PX / 2))
        green = frame.color[step // 2 :: step, step // 2 :: step, 1]
        size = max(green.shape[1] // 2, 1), max(green.shape[0] // 2, 1)
        gray = cv2.resize(green[: 2 * size[1], : 2 * size[0]], size, interpolation=cv2.INTER_AREA)
        x, y = (GRID * (width, height)).astype(int).T
        depths_m = np.zeros(len(GRID)) if frame.depth is None else frame.depth[y, x] * frame.depth_unit_m
        return cls(
            gray, 2 * step, np.column_stack([x, y]), np.where((depths_m > 0) & (depths_m < 1e3), depths_m, np.nan)
        )

    @property
    def has_depth(self) -> bool:
        return bool(np.isfinite(self.grid_depths_m).sum() >= 2 * MIN_POINTS)


class Motion(NamedTuple):
    now_from_before: Array
    followed_px: Array  # where the points that were asked about went; NaN for those that were lost


def estimate_motion(
    before: Snapshot, now: Snapshot, camera: Camera, scene_m: float, expected: Array, asked_px: Array
) -> Motion | None:
    """None if the pictures do not match. `scene_m` stands in for missing depth, and `expected` is a first guess."""
    depths_m = before.grid_depths_m if before.has_depth else np.full(len(GRID), scene_m)
    known = np.isfinite(depths_m)
    points_m = np.column_stack([camera.rays(before.grid_px[known]), np.ones(known.sum())]) * depths_m[known, None]
    starts = np.vstack([before.grid_px[known], asked_px]).astype(np.float32) / before.shrink
    guessed_m = points_m @ expected[:3, :3].T + expected[:3, 3]
    shift = quantile(camera.project(guessed_m) - before.grid_px[known]) / before.shrink

    for attempt in range(2):
        if attempt:  # a jolt, or a gap in the frames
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
        damping = _DAMPING if before.has_depth else _FLAT_DAMPING
        motion, errors_px = _solve(points_m[used], rays, camera.fx / before.shrink, damping)
        if (errors_px < 3).sum() >= max(MIN_POINTS, 0.3 * used.sum()):
            return Motion(motion, ends_px[len(points_m) :])
    return None


def _solve(points_m: Array, rays: Array, focal_px: float, damping: Array) -> tuple[Array, Array]:
    """The rigid motion that puts the points on the rays, by Gauss–Newton steps that give up on strays."""
    motion = np.eye(4)
    motion[:2, 3] = quantile(rays * points_m[:, 2:] - points_m[:, :2])
    jacobian = np.zeros((2, len(rays), 6))
    for tolerance_px in TOLERANCES_PX:
        moved_m = points_m @ motion[:3, :3].T + motion[:3, 3]
        nearness = 1 / np.maximum(moved_m[:, 2], 0.01)
        x, y = moved_m[:, :2].T * nearness
        errors = rays.T - (x, y)
        errors_px = focal_px * np.hypot(*errors)
        jacobian[0, :, 0] = jacobian[1, :, 1] = nearness
        jacobian[0, :, 2:] = np.column_stack([-x * nearness, -x * y, 1 + x * x, -y])
        jacobian[1, :, 2:] = np.column_stack([-y * nearness, -1 - y * y, x * y, x])
        weighted = (jacobian / (1 + (errors_px[:, None] / tolerance_px) ** 2)).reshape(-1, 6).T
        step = np.linalg.solve(weighted @ jacobian.reshape(-1, 6) + damping, weighted @ errors.ravel())
        update = np.eye(4)
        update[:3, :3], update[:3, 3] = cv2.Rodrigues(step[3:])[0], step[:3]
        motion = update @ motion
    return motion, errors_px
