"""Pick targets: for each fruit a pose with a free approach, or the reason why there is none."""

import time
from dataclasses import replace
from functools import lru_cache

import numpy as np

from fastfruit._native import find_approaches
from fastfruit.arrays import Array
from fastfruit.camera.depth import readable
from fastfruit.camera.model import Camera
from fastfruit.camera.transforms import moved, quaternions_of
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.result import Pick, Result

OUTCOMES = ("picked", "failed")
MAX_MARKS = 20_000
PEDUNCLE_RADIUS_M = 0.012
_PASSAGES = (None, "the approach has unknown depth, or leaves the picture", "the approach is blocked")
_lens = lru_cache(8)(Camera.lens)


class Picker:
    """A postprocessor, after `RobotFrame` and the tracker. Keywords are `Config` fields, and override `config`."""

    def __init__(self, config: Config | None = None, **settings: object) -> None:
        self._config = config = (config or Config()).replace(**settings)
        if not (config.gripper_radius_mm and config.workspace_m):
            raise InputError("pick targets need gripper_radius_mm and workspace_m")
        self._marks: dict[int, str] = {}
        self._last_id = 0

    def mark(self, track_id: int, outcome: str) -> None:
        """From any thread. A fruit that is "picked" or "failed" is not offered again; "open" undoes that."""
        if outcome not in (*OUTCOMES, "open"):
            raise InputError(f"a target is marked picked, failed or open, not {outcome!r}")
        if not 0 < track_id <= self._last_id:
            raise InputError(f"no fruit has had the track_id {track_id}")
        self._marks[track_id] = outcome
        if len(self._marks) > MAX_MARKS:
            del self._marks[min(self._marks)]

    def update(self, frame: Frame, result: Result) -> Result:
        start, pose = time.perf_counter(), result.base_from_camera
        ids = result.tracks.ids.tolist() if result.tracks else [0] * len(result.detections)
        self._last_id = max([self._last_id, *ids])
        if pose is None or frame.depth is None or frame.camera is None:
            reason = (
                "the frame has no depth" if pose is not None else f"no pose: {result.no_pose or 'add a RobotFrame'}"
            )
            return replace(result, picks=[reason] * len(ids))

        targets = _targets(result)
        places_m = moved(pose, targets[:, :3])
        picks: list[Pick | str] = list(self._objections(result, ids, places_m))
        rows = np.flatnonzero([not reason for reason in picks])
        masks, config = result.detections.masks.select(rows), self._config
        approaches = find_approaches(
            readable(frame.depth),
            frame.depth_unit_m,
            _lens(frame.camera),
            targets[rows].astype(np.float32),
            *(masks.boxes, masks.starts, masks.pixels),
            config.gripper_radius_mm / 1000,
            config.approach_mm / 1000,
        )
        for row, passage in zip(rows.tolist(), approaches["passage"].tolist(), strict=True):
            picks[row] = _PASSAGES[passage] or ""

        is_free = approaches["passage"] == 0
        rows, approaches = rows[is_free], approaches[is_free]
        clearances_mm = (1000 * approaches["clearance"].astype(float)).round()
        order = np.lexsort([np.linalg.norm(targets[rows, :3], axis=1), -clearances_mm])
        rotations = pose[:3, :3] @ _gripper_frames(approaches["direction"][order].astype(float))
        parts = places_m[rows[order]], quaternions_of(rotations), rotations[..., 2], clearances_mm[order], rows[order]
        for rank, (place, turn, way, clearance_mm, row) in enumerate(zip(*(p.tolist() for p in parts), strict=True), 1):
            picks[row] = Pick(tuple(place), tuple(turn), tuple(way), clearance_mm, rank)
        return replace(
            result, picks=picks, timings_ms=result.timings_ms | {"pick": 1000 * (time.perf_counter() - start)}
        )

    def _objections(self, result: Result, ids: list[int], places_m: Array) -> list[str]:
        """For each fruit, the first reason not to look for an approach, or an empty one."""
        diameters_mm = (result.tracks or result.measurements).diameters_mm
        (least_mm, most_mm), (low_m, high_m) = (
            self._config.pick_diameter_mm,
            np.reshape(self._config.workspace_m, (2, 3)),
        )
        checks = {
            "its peduncle is not seen": np.isnan(places_m[:, 0]),
            "outside the workspace": ((places_m < low_m) | (places_m > high_m)).any(axis=1),
            "too doubtful to pick": result.detections.scores < self._config.pick_min_score,
            "too small to pick": diameters_mm < least_mm,
            "too large to pick": diameters_mm > most_mm,
            "": np.ones(len(ids), bool),
        }
        reasons, firsts = list(checks), np.argmax(list(checks.values()), axis=0).tolist()
        return [
            f"marked {mark}" if (mark := self._marks.get(track_id)) in OUTCOMES else unmeasured or reasons[first]
            for track_id, unmeasured, first in zip(ids, result.measurements.unmeasured, firsts, strict=True)
        ]


def _targets(result: Result) -> Array:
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


def _gripper_frames(ways: Array) -> Array:
    """Rotations whose z is the approach, and whose x is level in the picture."""
    x, y, z = ways.T
    level = np.hypot(x, z)
    return np.array([[z / level, -x * y / level, x], [0 * x, level, y], [-x / level, -z * y / level, z]]).transpose(
        2, 0, 1
    )
