"""Follows fruit from frame to frame. Tracks stand still in a world of their own, and the camera moves through it."""

import time
from dataclasses import replace
from typing import NamedTuple

import lap
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.camera.transforms import inverted, moved
from fastfruit.checks.checker import Checker
from fastfruit.checks.findings import depth_fault
from fastfruit.config import Config
from fastfruit.crops import Crop
from fastfruit.detections.outlines import extents
from fastfruit.frame import Frame, time_ns
from fastfruit.measure.motion import Snapshot, estimate_motion
from fastfruit.result import Result, Tracks
from fastfruit.tracking import store
from fastfruit.tracking.held import with_unseen

GATE_RADII = 1.0  # between where a fruit is expected and where it is found
GATE_GROWTH = 0.8  # radii more, for each second that it has not been seen, up to one
MIN_RADIUS_PX = 9
MAX_SIZE_RATIO = 1.9
RANGE_GATE = (0.035, 0.04)  # metres, plus this share of the range
HOLD_NS = 500_000_000  # a fruit that is out of sight stays in the results this long
TOO_NEAR_M = 0.25  # or for as long as it is this near, where it outgrows the image
SWEEP_RADII = 2  # how far an outline's middle can shift, for each step that its radius changes
PARALLAX_PX = 12  # of motion, at which a fruit's own slide counts half
STILL_POSE = 0.0005  # metres and radians between two frames: a joint encoder's noise is less
MAX_GAP_NS = 1_000_000_000  # that no known motion bridges
BLANK_GREYS = 4  # an image with less contrast says nothing against the tracks
MAX_LOST_FRAMES = 10  # in a row whose motion is unknown


class _Seen(NamedTuple):
    """Fruit in the present frame, found or expected."""

    pixels: Array
    radii_px: Array
    depths_m: Array  # NaN where unknown
    class_ids: Array


class Tracker:
    """A postprocessor, for one camera. Keywords are `Config` fields, and override `config`."""

    def __init__(self, config: Config | None = None, **settings: object) -> None:
        self._fps = (config or Config()).replace(**settings).fps
        self._crops: dict[str, Crop] = {}
        self._checker, self._next_id = Checker(), 1
        self._stamp_ns: int | None = None
        self.lost_frames = 0  # in which the camera's motion could not be told
        self.camera_from_world = np.eye(4)
        self.resets = -1
        self.reset()

    def reset(self) -> None:
        """Forgets every track. No identity is ever given out twice."""
        self._tracks = np.zeros(0, store.TRACK)
        self._motion = np.eye(4)
        self._before: Snapshot | None = None
        self._pose: Array | None = None
        self._before_ns, self._now_ns, self._scene_m, self._lost_in_a_row = 0, 0, 1.0, 0
        self._first_id, self._ahead_of_pose = self._next_id, False
        self.resets += 1

    def update(self, frame: Frame, result: Result) -> Result:
        result = self._checker.update(frame, result)
        start, trusts_depth = time.perf_counter(), not depth_fault(result.findings)
        height, width = frame.color.shape[:2]
        camera = frame.camera or Camera(width, height, max(width, 2), max(width, 2), width / 2, height / 2)
        pose, stamp_ns = result.pose_in(frame), time_ns(frame.index, frame.stamp_ns, self._fps)
        step_ns, self._stamp_ns = 0 if self._stamp_ns is None else stamp_ns - self._stamp_ns, stamp_ns
        followed = self._move(frame if trusts_depth else replace(frame, depth=None), camera, pose, step_ns)

        found = self._found(result)
        rows, expected = self._expected(camera, followed)
        measured, size = np.isfinite(result.measurements.diameters_mm), np.array([width, height])
        matches = self._match(found, expected, self._tracks[rows], measured, size)
        self._correct_drift(found, matches, rows, camera, has_pose=pose is not None)
        own = self._absorb(result, found, np.where(matches >= 0, np.append(rows, -1)[matches], -1), camera)
        result = self._report(result, own, rows if trusts_depth else None, expected, size)
        self._tracks = store.pruned(self._tracks, self._now_ns - HOLD_NS)
        return replace(result, timings_ms=result.timings_ms | {"track": 1000 * (time.perf_counter() - start)})

    def _move(self, frame: Frame, camera: Camera, pose: Array | None, step_ns: int) -> dict[int, Array]:
        """Moves the camera. Without depth, it also returns where the flow took each row that the last frame saw."""
        before, followed = self._before, {}
        by_pose = None if pose is None or self._pose is None else inverted(pose) @ self._pose
        pose_moves = by_pose is not None and np.abs(by_pose - np.eye(4)).max() > STILL_POSE
        # A pose that stays is that of a camera fixed to the robot, or on a parked arm, and the robot may be driving.
        # Or the pose is late, and its next step holds what the images have shown already.
        follows_pose = pose_moves and not self._ahead_of_pose
        now = Snapshot.of(frame, with_gray=not follows_pose)
        if follows_pose or (before is not None and not before.gray.size):
            self._motion = self._motion if by_pose is None else by_pose
        elif before is not None and before.gray.shape != now.gray.shape:
            self.reset()
        elif before is not None:
            rows = np.flatnonzero((self._tracks["seen_ns"] == self._now_ns) & (not before.has_depth))
            motion = estimate_motion(before, now, camera, self._scene_m, self._motion, self._tracks["pixel"][rows])
            self._lost_in_a_row = 0 if motion or by_pose is not None else self._lost_in_a_row + 1
            self.lost_frames += self._lost_in_a_row > 0
            if motion:
                self._motion = motion.now_from_before
                followed = dict(zip(rows.tolist(), motion.followed_px, strict=True))
            images_move = bool(motion) and not np.array_equal(self._motion, np.eye(4))
            if by_pose is not None and not images_move:
                self._motion = by_pose
            self._ahead_of_pose = images_move and by_pose is not None and not pose_moves
            adrift = self._lost_in_a_row > MAX_LOST_FRAMES or not (motion or pose_moves or abs(step_ns) <= MAX_GAP_NS)
            if adrift and now.gray.std() > BLANK_GREYS and len(self._tracks):
                self.reset()
        self.camera_from_world = self._motion @ self.camera_from_world
        self._scene_m = now.range_m or max(self._scene_m + self._motion[2, 3], 0.05)
        # The tracker's own clock never runs back, as a host's does when it is set.
        now_ns = self._now_ns + (step_ns if step_ns > 0 else round(1e9 / self._fps))
        self._before, self._pose, self._before_ns, self._now_ns = now, pose, self._now_ns, now_ns
        return followed

    def _found(self, result: Result) -> _Seen:
        detections = result.detections
        self._crops |= zip(detections.classes, detections.crops, strict=True)
        class_ids = np.array([[*self._crops].index(name) for name in detections.classes], int)[detections.class_ids]
        middles = np.add(*extents(detections.outlines)) / 2
        radii_px = np.sqrt(detections.whole_areas / np.pi).clip(1)
        return _Seen(middles.astype(float), radii_px, result.measurements.rough_centers_m[:, 2], class_ids)

    def _expected(self, camera: Camera, followed: dict[int, Array]) -> tuple[Array, _Seen]:
        """The rows of the tracks that should be in or near the image, and how they should look."""
        points_m = moved(self.camera_from_world, self._tracks["point_m"])
        reach = np.array([camera.width / camera.fx, camera.height / camera.fy]) * 0.7
        rows = np.flatnonzero((np.abs(points_m[:, :2]) < reach * points_m[:, 2:]).all(axis=1) & (points_m[:, 2] > 0.02))
        depths_m, pixels = points_m[rows, 2], camera.project(points_m[rows])
        radii_px = camera.fx * self._tracks["radius_m"][rows] / depths_m
        if followed:  # it knows the parallax that missing depth hides
            flowed = np.array([followed.get(row, pixel) for row, pixel in zip(rows.tolist(), pixels, strict=True)])
            flowed = flowed.reshape(-1, 2)
            agrees = np.linalg.norm(flowed - pixels, axis=1) < 3 * np.maximum(radii_px, MIN_RADIUS_PX)
            pixels = np.where(agrees[:, None], flowed, pixels)
        depths_m = np.where(self._tracks["ranged"][rows], depths_m, np.nan)
        return rows, _Seen(pixels, radii_px, depths_m, self._tracks["class_id"][rows])

    def _match(self, found: _Seen, expected: _Seen, tracks: Array, measured: Array, size: Array) -> Array:
        """For each fruit that was found, its index among the expected, or −1."""
        if not (len(found.pixels) and len(tracks)):
            return np.full(len(found.pixels), -1)
        unseen_s = np.minimum((self._now_ns - tracks["seen_ns"]) / 1e9, 1)
        radii_px = np.maximum((found.radii_px[:, None] + expected.radii_px) / 2, MIN_RADIUS_PX)
        across, down = (found.pixels[:, axis, None] - expected.pixels[:, axis] for axis in (0, 1))
        gaps = np.sqrt(across**2 + down**2) / radii_px
        ratios = np.abs(np.log(found.radii_px)[:, None] - np.log(expected.radii_px)) / np.log(MAX_SIZE_RATIO)
        steps = np.abs(found.depths_m[:, None] - expected.depths_m) / (
            RANGE_GATE[0] + RANGE_GATE[1] * expected.depths_m
        )
        steps = np.where(np.isnan(steps), 0.3, steps)
        # A wrong size or a rough range may be a leaf's doing. A measured range that differs is the fruit behind.
        slack, sure = np.where(gaps < 0.5, 2, 1), measured[:, None] & (tracks["views"] > 0)
        # A fruit that is still outside the image gets no growth, or it would take the name of one that enters first.
        gates = GATE_RADII + GATE_GROWTH * unseen_s * _inside(expected.pixels, size)
        allowed = (gaps < gates) & (ratios < slack) & (steps < np.where(sure, 1, 1.5 * slack))
        doubts = 0.3 * unseen_s + 0.3 * (tracks["hits"] < store.CONFIRMED_HITS)
        costs = gaps + 0.4 * (ratios + steps) + doubts + 0.3 * (found.class_ids[:, None] != expected.class_ids)
        return np.asarray(lap.lapjv(np.where(allowed, costs, 1e3), extend_cost=True, cost_limit=3.0)[1], int)

    def _correct_drift(self, found: _Seen, matches: Array, rows: Array, camera: Camera, *, has_pose: bool) -> None:
        """Fruit that comes back into view shows how far the estimated motion has drifted since it left."""
        absent = self._tracks["seen_ns"] < self._now_ns - HOLD_NS
        returned = np.flatnonzero((matches >= 0) & np.append(absent[rows], False)[matches])
        if has_pose or not len(returned):
            return
        points_m = moved(self.camera_from_world, self._tracks["point_m"][rows[matches[returned]]])
        errors_m = np.median(camera.rays(found.pixels[returned]) * points_m[:, 2:] - points_m[:, :2], axis=0)
        shift_m = len(returned) / (len(returned) + 3) * errors_m @ self.camera_from_world[:2, :3]
        self._tracks["point_m"][absent] += shift_m
        self._tracks["center_m"][absent] += shift_m

    def _absorb(self, result: Result, found: _Seen, rows: Array, camera: Camera) -> Array:
        """Starts tracks for the rows that are −1, updates them all, and returns each fruit's row."""
        if count := int((is_new := rows < 0).sum()):
            rows[is_new] = len(self._tracks) + np.arange(count)
            self._tracks = _grown(self._tracks, count)
            self._tracks["id"][-count:] = self._next_id + np.arange(count)
            self._next_id += count
        tracks, world_from_camera = self._tracks[rows], inverted(self.camera_from_world)
        old_m = np.where(is_new, self._scene_m, moved(self.camera_from_world, tracks["point_m"])[:, 2])
        has_depth = np.isfinite(found.depths_m)
        gains = np.where(tracks["ranged"], 0.3, 1)
        rays = np.column_stack([camera.rays(found.pixels), np.ones(len(rows))])
        if (without_depth := ~is_new & ~has_depth).any():
            rays[without_depth, :2] -= self._sweeps(
                tracks[without_depth], rays[without_depth], found.radii_px[without_depth] / camera.fx
            )
        if (flat := ~is_new & ~tracks["ranged"] & (tracks["seen_ns"] == self._before_ns)).any():
            by_parallax_m = self._parallax_depths_m(tracks["point_m"][flat], rays[flat], camera)
            tracks["radius_m"][flat] *= by_parallax_m / old_m[flat]
            old_m[flat] = by_parallax_m
        depths_m = np.where(has_depth, old_m + gains * (found.depths_m - old_m), old_m)
        tracks["point_m"] = moved(world_from_camera, rays * depths_m[:, None])
        gains = np.where(is_new | (has_depth & ~tracks["ranged"]), 1, 0.4)
        tracks["radius_m"] += gains * (found.radii_px * depths_m / camera.fx - tracks["radius_m"])
        tracks["ranged"] |= has_depth
        tracks["hits"] += 1
        tracks["pixel"], tracks["class_id"], tracks["seen_ns"] = found.pixels, found.class_ids, self._now_ns
        detections, measurements = result.detections, result.measurements
        tracks["score"] = detections.scores
        store.fuse_skins(tracks, result.skins, detections.masks.areas)
        tracks["shape"] = (detections.outlines - found.pixels[:, None]) / found.radii_px[:, None, None]
        if len(measured := np.flatnonzero(np.isfinite(measurements.diameters_mm))):
            store.fuse(part := tracks[measured], measurements, measured, world_from_camera, self._now_ns)
            tracks[measured] = part
        self._tracks[rows] = tracks
        return rows

    def _sweeps(self, tracks: Array, rays: Array, radii: Array) -> Array:
        """While something sweeps over a fruit, its outline changes on one side. That shift is not the fruit's own."""
        expected_m = moved(self.camera_from_world, tracks["point_m"])
        shifts = rays[:, :2] - expected_m[:, :2] / expected_m[:, 2:]
        most = SWEEP_RADII * np.abs(radii - tracks["radius_m"] / expected_m[:, 2])
        return np.asarray(shifts * np.minimum(most / (np.linalg.norm(shifts, axis=1) + 1e-9), 1)[:, None])

    def _parallax_depths_m(self, points_m: Array, rays: Array, camera: Camera) -> Array:
        """Fruit that slid further than expected is nearer than was guessed. Small steps say little."""
        expected_m = moved(self.camera_from_world, points_m)
        slides = self._motion[:2, 3] / expected_m[:, 2:]
        beyond = ((rays[:, :2] - expected_m[:, :2] / expected_m[:, 2:]) * slides).sum(axis=1)
        nearer = 1 + 0.7 * beyond / ((slides**2).sum(axis=1) + (PARALLAX_PX / camera.fx) ** 2)
        return np.asarray((expected_m[:, 2] / nearer.clip(0.5, 2)).clip(self._scene_m / 4, 4 * self._scene_m))

    def _report(self, result: Result, own: Array, rows: Array | None, expected: _Seen, size: Array) -> Result:
        """Without the expected `rows`, nothing is held, and no fruit has a place."""
        if rows is not None:
            near = self._tracks[rows]
            held = (near["hits"] >= store.CONFIRMED_HITS) & (near["views"] > 0) & ~np.isin(rows, own)
            held &= (self._now_ns - near["seen_ns"] <= HOLD_NS) | (expected.depths_m < TOO_NEAR_M)
            held &= _inside(expected.pixels, size)
            if held.any():
                outlines = near["shape"][held] * expected.radii_px[held, None, None] + expected.pixels[held, None]
                result = with_unseen(result, self._crops, near["class_id"][held], near["score"][held], outlines, size)
                own = np.append(own, rows[held])
        tracks = self._tracks[own]
        placed = np.where((tracks["views"] > 0) & (rows is not None), 1, np.nan)
        diameters_mm, sds_mm, lengths_mm = store.fused_sizes(tracks)
        steady = Tracks(
            ids=tracks["id"],
            first_id=self._first_id,
            views=tracks["views"],
            ages_ms=(self._now_ns - tracks["measured_ns"]) / 1e6 * placed,
            centers_m=moved(self.camera_from_world, tracks["center_m"]) * placed[:, None],
            center_sds_m=np.sqrt(tracks["center_variance_m2"]) * placed,
            diameters_mm=diameters_mm * placed,
            diameter_sds_mm=sds_mm * placed,
            lengths_mm=lengths_mm * placed,
            skins=store.fused_skins(tracks),
        )
        return replace(result, tracks=steady)


def _inside(pixels: Array, size: Array) -> Array:
    return np.asarray(((pixels >= 0) & (pixels < size)).all(axis=1))


def _grown(tracks: Array, count: int) -> Array:
    """With blank rows added. Joining them as bytes is many times faster than field by field."""
    return np.append(tracks.view(np.uint8), np.zeros(count * store.TRACK.itemsize, np.uint8)).view(store.TRACK)
