"""Searches a free approach to each target, and ranks them."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastfruit._native import find_approaches
from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.camera.transforms import inverted
from fastfruit.config import Config
from fastfruit.result import Result
from fastfruit.robot.space import DepthView

PEDUNCLE_RADIUS_M = 0.012
TOUCHING_M = 0.015  # between the skins of two fruit of one cluster
SAME_RANGE_M = 0.02
UNKNOWN = "the approach has unknown depth, or leaves the picture"
_PASSAGES = ("", UNKNOWN, "the approach is blocked", "the approach starts outside the workspace")
_ANYWHERE_M = (-np.inf,) * 3 + (np.inf,) * 3
_lens = lru_cache(8)(Camera.lens)


class Approaches(NamedTuple):
    """The free ones, best first."""

    rows: Array
    rotations: Array  # N×3×3 in the optical frame: z is the approach, and x points to the first finger
    clearances_mm: Array


def targets_of(result: Result) -> Array:
    """Rows of the `Target` that cpp/core/approach.hpp describes: each fruit's centre or its peduncle."""
    steady, measured, found = result.tracks or result.measurements, result.measurements, result.detections
    radii_m = steady.diameters_mm / 2000
    targets = np.column_stack([steady.centers_m, radii_m, radii_m])
    if (by_peduncle := found.of_crops("grasp") == "peduncle").any():
        offsets_m = np.full((len(found), 3), np.nan)
        if "peduncle" in found.keypoint_names and measured.keypoints_m is not None:
            offsets_m = measured.keypoints_m[:, found.keypoint_names.index("peduncle")] - measured.centers_m
        own_m = np.linalg.norm(offsets_m, axis=1) + radii_m
        peduncles = np.column_stack([steady.centers_m + offsets_m, np.full(len(found), PEDUNCLE_RADIUS_M), own_m])
        targets[by_peduncle] = peduncles[by_peduncle]
    return targets


def search(
    config: Config, views: list[DepthView], result: Result, targets: Array, rows: Array
) -> tuple[Approaches, list[str]]:
    """Also returns, for each of `rows`, why it has no approach, or an empty string."""
    now, masks = views[0], result.detections.masks
    balls = _balls(result, now.camera)
    found = find_approaches(
        [(*view[:4], inverted(view.pose) @ now.pose) for view in views],
        _lens(now.camera),
        config.baseline_mm / 1000,
        balls,
        targets.astype(np.float32),
        rows,
        *(masks.boxes, masks.starts, masks.pixels),
        (config.gripper_radius_mm / 1000, config.approach_mm / 1000, config.fingers, config.finger_width_mm / 1000),
        now.pose,
        config.workspace_m or _ANYWHERE_M,
    )
    reasons = [_PASSAGES[passage] for passage in found["passage"].tolist()]
    rows, found = rows[found["passage"] == 0], found[found["passage"] == 0]
    clearances_mm = (1000 * found["clearance"].astype(float)).round()
    order = _ranking(balls, rows, clearances_mm)
    x, z = found["finger"][order].astype(float), found["direction"][order].astype(float)
    y = z[:, [1, 2, 0]] * x[:, [2, 0, 1]] - z[:, [2, 0, 1]] * x[:, [1, 2, 0]]
    return Approaches(rows[order], np.stack([x, y, z], axis=2), clearances_mm[order]), reasons


def _balls(result: Result, camera: Camera) -> Array:
    """Each fruit as a sphere, which also covers its occluded half; NaN where nothing is known of its place."""
    steady, rough_m = result.tracks or result.measurements, result.measurements.rough_centers_m
    rough_radii_m = np.sqrt(result.detections.whole_areas / np.pi) * rough_m[:, 2] / camera.fx
    balls = np.column_stack([steady.centers_m, steady.diameters_mm / 2000])
    return np.where(np.isnan(balls[:, 3:]), np.column_stack([rough_m, rough_radii_m]), balls).astype(np.float32)


def _ranking(balls: Array, rows: Array, clearances_mm: Array) -> Array:
    """By clearance, then by nearness. Touching fruit trade their places, so that the outer one comes first."""
    own = balls[rows]
    ranges_m = np.linalg.norm(own[:, :3], axis=1)
    order: list[int] = np.lexsort([ranges_m, -clearances_mm]).tolist()
    gaps2 = sum(np.square(own[:, axis, None] - balls[:, axis]) for axis in range(3))
    touches = gaps2 < np.square(own[:, 3:] + balls[:, 3] + TOUCHING_M)
    depths = [*zip((ranges_m // SAME_RANGE_M).tolist(), touches.sum(axis=1).tolist(), strict=True)]
    pairs = [(outer, inner) for outer, inner in np.argwhere(touches[:, rows]).tolist() if depths[outer] < depths[inner]]
    while wrong := [pair for pair in pairs if order.index(pair[0]) > order.index(pair[1])]:
        first, second = map(order.index, wrong[0])
        order[first], order[second] = order[second], order[first]
    return np.array(order, int)
