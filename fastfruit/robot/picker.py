"""Pick targets: for each fruit a pose with a free approach, or the reason why there is none."""

import math
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.transforms import moved, quaternions_of
from fastfruit.checks.checker import Checker
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.frame import Frame, time_ns
from fastfruit.result import Pick, Result
from fastfruit.robot import approaches
from fastfruit.robot.marks import Marks
from fastfruit.robot.space import DepthView, LocalMap, obstacles_m

FINAL_RANGE_M = 0.4  # from here, a fruit may be too near for depth, and its approach for the image
FINAL_NS = 5_000_000_000
CLOSER_M = 0.005  # than at its last pick
DRIFT_MM = 15  # how far a fruit may sway in the first second; it grows with the root of the time


class _LastPick(NamedTuple):
    pick: Pick
    time_ns: int
    range_m: float


class Picker:
    """A postprocessor, after `RobotFrame` and the tracker. Keywords are `Config` fields, and override `config`.

    Without a robot's frame and a workspace, its targets are in the camera's optical frame.
    """

    def __init__(self, config: Config | None = None, **settings: object) -> None:
        self._config = config = (config or Config()).replace(**settings)
        if not config.gripper_radius_mm or (config.base_frame and not config.workspace_m):
            raise InputError("pick targets in the robot's frame need gripper_radius_mm and workspace_m")
        self._checker, self._marks, self._map = Checker(fixed=True), Marks(), LocalMap()
        self._last_picks: dict[int, _LastPick] = {}

    def mark(self, track_id: int, outcome: str) -> None:
        """From any thread. A fruit that is "picked" or "failed" is not offered again; "open" undoes that."""
        self._marks.set(track_id, outcome)

    def update(self, frame: Frame, result: Result) -> Result:
        result = self._checker.update(frame, result)
        start, config, count = time.perf_counter(), self._config, len(result.detections)
        pose = result.base_from_camera if config.workspace_m or result.base_frame else np.eye(4)
        now_ns, marks = time_ns(frame.index, frame.stamp_ns, config.fps), list[str | None]([None] * count)
        if result.tracks:
            centers_m = result.tracks.centers_m
            marks = self._marks.of(result.tracks, centers_m * np.nan if pose is None else moved(pose, centers_m))
        if result.faults:
            self._map.forget()
            self._last_picks.clear()
        if (reason := self._no_targets(frame, result, pose)) or pose is None:
            return replace(result, picks=[reason] * count)

        views = self._map.views_with(DepthView.of(frame, pose, now_ns, with_leaves=config.touch_leaves))
        targets = approaches.targets_of(result)
        places_m = moved(pose, targets[:, :3])
        picks: list[Pick | str] = list(self._objections(result, marks, targets, places_m))
        rows = np.flatnonzero([not reason for reason in picks])
        free, reasons = approaches.search(config, views, result, targets, rows)
        for row, reason in zip(rows.tolist(), reasons, strict=True):
            picks[row] = reason

        kept = self._kept(result, picks, places_m, now_ns)
        rotations, sds_m = pose[:3, :3] @ free.rotations, (result.tracks or result.measurements).center_sds_m
        parts = places_m[free.rows], quaternions_of(rotations), rotations[..., 2], free.clearances_mm, sds_m[free.rows]
        fresh = {
            row: Pick(tuple(place), tuple(turn), tuple(way), clearance_mm, rank, 0.0, round(1000 * sd_m, 1))
            for rank, (row, place, turn, way, clearance_mm, sd_m) in enumerate(
                zip(free.rows.tolist(), *(part.tolist() for part in parts), strict=True), len(kept) + 1
            )
        }
        self._remember(result, fresh, now_ns)
        for row, pick in (kept | fresh).items():
            picks[row] = pick
        timings_ms = result.timings_ms | {"pick": 1000 * (time.perf_counter() - start)}
        return replace(result, picks=picks, occupied=partial(obstacles_m, views), timings_ms=timings_ms)

    def _no_targets(self, frame: Frame, result: Result, pose: Array | None) -> str:
        if result.faults:
            return "a check fails"
        if pose is None:
            return f"no pose: {result.no_pose or 'add a RobotFrame'}"
        if result.base_frame and not self._config.workspace_m:
            return "no workspace is set"
        return "the frame has no depth" if frame.depth is None else ""

    def _objections(self, result: Result, marks: list[str | None], targets: Array, places_m: Array) -> list[str]:
        """For each fruit, the first reason not to look for an approach, or an empty one."""
        config, steady = self._config, result.tracks or result.measurements
        (least_mm, most_mm), (least_blush, most_blush) = config.pick_diameter_mm, config.pick_blush
        low_m, high_m = np.reshape(config.workspace_m or (-np.inf,) * 3 + (np.inf,) * 3, (2, 3))
        blushes = result.skins[:, 2]
        checks = {
            "its peduncle is not seen": np.isnan(places_m[:, 0]),
            "outside the workspace": ((places_m < low_m) | (places_m > high_m)).any(axis=1),
            "too doubtful to pick": result.detections.scores < config.pick_min_score,
            "too small to pick": steady.diameters_mm < least_mm,
            "too large to pick": steady.diameters_mm > most_mm,
            "too large for the fingers": (1000 * targets[:, 3] >= config.gripper_radius_mm) & (config.fingers > 0),
            "its colour is not seen": np.isnan(blushes) & (config.pick_blush != (0, 1)),
            "too little blush": blushes < least_blush,
            "too much blush": blushes > most_blush + 1e-6,
            "": np.ones(len(marks), bool),
        }
        reasons, firsts = list(checks), np.argmax(list(checks.values()), axis=0).tolist()
        return [
            f"marked {mark}" if mark else unmeasured or reasons[first]
            for mark, unmeasured, first in zip(marks, result.measurements.unmeasured, firsts, strict=True)
        ]

    def _kept(self, result: Result, picks: list[Pick | str], places_m: Array, now_ns: int) -> dict[int, Pick]:
        """The final approach: a target that the camera closes in on keeps its pose once depth cannot check it."""
        kept: dict[int, Pick] = {}
        if (tracks := result.tracks) is None or not self._last_picks:
            return kept
        ranges_m = np.linalg.norm(tracks.centers_m, axis=1)
        for row in sorted(np.flatnonzero(ranges_m < FINAL_RANGE_M).tolist(), key=lambda row: ranges_m[row]):
            last, unmeasured = self._last_picks.get(int(tracks.ids[row])), result.measurements.unmeasured[row]
            if not last or picks[row] not in (unmeasured, approaches.UNKNOWN, "too doubtful to pick"):
                continue
            if ranges_m[row] < last.range_m - CLOSER_M and 0 <= (age_ns := now_ns - last.time_ns) <= FINAL_NS:
                place_m = last.pick.position_m if np.isnan(places_m[row, 0]) else tuple(places_m[row].tolist())
                sd_mm = math.hypot(1000 * tracks.center_sds_m[row], DRIFT_MM * math.sqrt(tracks.ages_ms[row] / 1000))
                changes = {"position_m": place_m, "age_ms": round(age_ns / 1e6, 1), "sd_mm": round(sd_mm, 1)}
                kept[row] = last.pick._replace(rank=len(kept) + 1, **changes)  # type: ignore[arg-type]
        return kept

    def _remember(self, result: Result, fresh: dict[int, Pick], now_ns: int) -> None:
        if (tracks := result.tracks) is not None:
            ids, ranges_m = tracks.ids.tolist(), np.linalg.norm(tracks.centers_m, axis=1).tolist()
            self._last_picks = {
                track_id: self._last_picks[track_id] for track_id in ids if track_id in self._last_picks
            }
            self._last_picks |= {ids[row]: _LastPick(pick, now_ns, ranges_m[row]) for row, pick in fresh.items()}
