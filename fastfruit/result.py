"""A frame's result, and the view of one fruit in it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.transforms import moved
from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.measure.sizing import Measurements

RESULT_VERSION = 1
Point = tuple[float, float, float]


class Keypoint(NamedTuple):
    pixel: tuple[float, float]
    point_m: Point | None  # in the optical frame; None for a fruit that is not measured

    def to_dict(self) -> dict[str, Any]:
        return {"pixel": _rounded(self.pixel, 1), "point_m": _rounded(self.point_m, 4)}


class Held(NamedTuple):
    """A tracked fruit's last known place, when this frame did not measure it."""

    age_ms: float  # since it was last measured
    center_m: Point  # that place, in this frame's optical frame

    def to_dict(self) -> dict[str, Any]:
        return {"age_ms": round(self.age_ms, 1), "center_m": _rounded(self.center_m, 4)}


class Pick(NamedTuple):
    """In the robot's frame; without one, in the optical frame."""

    position_m: tuple[float, ...]  # the fruit's centre, or a vegetable's peduncle
    orientation: tuple[float, ...]  # a quaternion, x, y, z, w, whose +z is the approach, and +x the first finger
    approach: tuple[float, ...]  # that +z, as a unit vector
    clearance_mm: float
    rank: int  # 1 is the best of its frame
    age_ms: float = 0.0  # since its approach was seen to be free; over 0 only on the final approach
    sd_mm: float = 0.0  # of the position

    def to_dict(self) -> dict[str, Any]:
        return {
            name: _rounded(value, 4) if isinstance(value, tuple) else value for name, value in self._asdict().items()
        }


@dataclass(frozen=True, eq=False)
class Tracks:
    """Parallel to the detections. The floats are NaN for a fruit that has never been measured."""

    ids: Array
    first_id: int  # lower ids are from before the tracker's last restart
    views: Array  # the frames in which each was measured
    ages_ms: Array  # since the last of them
    centers_m: Array  # steadied over time, in the optical frame
    center_sds_m: Array
    diameters_mm: Array  # fused over the views
    diameter_sds_mm: Array
    lengths_mm: Array
    skins: Array  # fused likewise


@dataclass(frozen=True, eq=False)
class Result:
    source: str
    method: str
    frame: int
    name: str
    stamp_ns: int | None
    timings_ms: dict[str, float]
    detections: Detections
    measurements: Measurements
    stages: dict[str, Array]  # images of the method's partial results, if Config.stages asked for them
    depth_valid: float | None = None  # the share of pixels with depth; None for a frame without any
    faults: tuple[str, ...] = ()  # a cause and its remedy for each way in which colour, depth and pose disagree
    findings: dict[str, str] = field(default_factory=dict)  # of each check

    # The runtime and the postprocessors fill in the rest.
    age_ms: float | None = None  # from capture to this result
    dropped: int = 0  # frames so far
    checked: bool = False  # against the camera's earlier frames too
    base_frame: str | None = None
    base_from_camera: Array | None = None
    no_pose: str | None = None  # why that pose is missing
    tracks: Tracks | None = None
    picks: Sequence[Pick | str] | None = None  # for each fruit, its pick or the reason why it has none
    occupied: Callable[[Array | None], Array] | None = None  # the local map's voxels, without those in a sphere

    def pose_in(self, frame: Frame) -> Array | None:
        """The one that `RobotFrame` gave, or else the frame's own; none if it is in doubt."""
        return frame.base_from_camera if self.base_from_camera is None and not self.no_pose else self.base_from_camera

    @property
    def mask(self) -> Array | None:
        """From gray-patch and thermal: the fruit's pixels before they are split into fruit, as H×W booleans."""
        pixel_map = self.detections.pixel_map
        return pixel_map.image() if pixel_map and pixel_map.kind == "mask" else None

    @property
    def edges(self) -> Array | None:
        """From rough-edge: the edges of all fruit, as H×W booleans."""
        pixel_map = self.detections.pixel_map
        return pixel_map.image() if pixel_map and pixel_map.kind == "edges" else None

    @property
    def skins(self) -> Array:
        """Rows of the `Skin` that cpp/core/skin.hpp describes, steadied over each track."""
        skins = (self.tracks or self.detections).skins
        return np.full((len(self.detections), 4), np.nan) if skins is None else skins

    @cached_property
    def obstacles_m(self) -> Array | None:
        """The local map as N×3 points, without the target of rank 1."""
        return self.obstacles_without(next(iter(self.targets), None))

    def obstacles_without(self, target: "Fruit | None") -> Array | None:
        """In the frame of the picks. None without a `Picker`, depth or a pose, and while a check fails."""
        center_m = target and (target.center_base_m or target.center_m or (target.held and target.held.center_m))
        if self.occupied is None or not (target and center_m and target.diameter_mm):
            return self.occupied and self.occupied(None)
        return self.occupied(np.array([*center_m, max(target.diameter_mm, target.length_mm or 0) / 2000]))

    @cached_property
    def fruits(self) -> list["Fruit"]:
        """Best score first, then any that a tracker holds out of sight."""
        steady_m, pose = (self.tracks or self.measurements).centers_m, self.base_from_camera
        in_base_m = None if pose is None else moved(pose, steady_m)
        rows = _Rows(self.detections, self.measurements, self.tracks, in_base_m, self.skins, self.picks)
        return [Fruit(rows, row) for row in range(len(self.detections))]

    @property
    def targets(self) -> list["Fruit"]:
        """The fruit that has a pick, by rank."""
        return sorted(
            (fruit for fruit in self.fruits if fruit.pick), key=lambda fruit: fruit.pick.rank if fruit.pick else 0
        )

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, in built-in types."""
        return {
            "version": RESULT_VERSION,
            "source": self.source,
            "method": self.method,
            "frame": self.frame,
            "name": self.name,
            "stamp_ns": self.stamp_ns,
            "age_ms": self.age_ms and round(self.age_ms, 2),
            "dropped": self.dropped,
            "depth_valid": self.depth_valid and round(self.depth_valid, 3),
            "base_frame": self.base_frame,
            "no_pose": self.no_pose,
            "faults": list(self.faults),
            "timings_ms": {step: round(ms, 2) for step, ms in self.timings_ms.items()},
            "fruits": [fruit.to_dict() for fruit in self.fruits],
        }


class _Rows(NamedTuple):
    """What a fruit reads. It must not point back at its result, or their arrays would wait for the collector."""

    detections: Detections
    measurements: Measurements
    tracks: Tracks | None
    centers_base_m: Array | None
    skins: Array
    picks: Sequence[Pick | str] | None


class Fruit:
    """A read-only view of one row of a result. What was not measured is None, and `unmeasured` says why."""

    __slots__ = ("_row", "_rows")

    def __init__(self, rows: _Rows, row: int) -> None:
        self._rows, self._row = rows, row

    @property
    def label(self) -> str:
        return self._rows.detections.classes[int(self._rows.detections.class_ids[self._row])]

    @property
    def score(self) -> float:
        return float(self._rows.detections.scores[self._row])

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Around the visible part: `color[y0:y1, x0:x1]` is what `mask` covers."""
        x0, y0, x1, y1 = self._rows.detections.masks.boxes[self._row].tolist()
        return x0, y0, x1, y1

    @property
    def mask(self) -> Array:
        """The visible part, as booleans local to `box`."""
        return _read_only(self._rows.detections.masks[self._row])

    @property
    def outline(self) -> Array:
        """The whole fruit's closed contour as x, y pixels. It may leave the image."""
        return _read_only(self._rows.detections.outlines[self._row])

    @property
    def visible(self) -> float:
        return float(self._rows.detections.visible[self._row])

    @property
    def center_m(self) -> Point | None:
        """The middle of the fruit in the optical frame, as this frame measured it: x right, y down, z forward."""
        return self._point(self._rows.measurements.centers_m)

    @property
    def center_base_m(self) -> Point | None:
        """In the robot's frame. For a tracked fruit it is steadied over time, and stays while the fruit is `held`."""
        return self._point(self._rows.centers_base_m)

    @property
    def diameter_mm(self) -> float | None:
        """For a tracked fruit, fused over its views, as are the next two."""
        return self._number((self._rows.tracks or self._rows.measurements).diameters_mm)

    @property
    def diameter_sd_mm(self) -> float | None:
        return self._number((self._rows.tracks or self._rows.measurements).diameter_sds_mm)

    @property
    def length_mm(self) -> float | None:
        """Along the middle of a fruit with an axis. None also for one that is seen end on."""
        return self._number((self._rows.tracks or self._rows.measurements).lengths_mm)

    @property
    def keypoints(self) -> dict[str, Keypoint | None] | None:
        """By name. One that is not seen is None."""
        pixels, points_m = self._rows.detections.keypoints, self._rows.measurements.keypoints_m
        if pixels is None:
            return None
        places_m = [[math.nan] * 3] * pixels.shape[1] if points_m is None else points_m[self._row].tolist()
        rows = zip(self._rows.detections.keypoint_names, pixels[self._row].tolist(), places_m, strict=True)
        return {
            name: None if math.isnan(u) else Keypoint((u, v), None if math.isnan(z) else (x, y, z))
            for name, (u, v), (x, y, z) in rows
        }

    @property
    def temperature_c(self) -> float | None:
        """Only from the thermal method, on a frame with temperatures."""
        return self._number(self._rows.detections.temperatures_c)

    @property
    def hue_deg(self) -> float | None:
        """The visible skin's mean hue: 0 is red, 60 yellow and 120 green. None where all of it is glare or shade."""
        cosine, sine = self._rows.skins[self._row, :2].tolist()
        return None if math.isnan(sine) else math.degrees(math.atan2(sine, cosine)) % 360

    @property
    def blush(self) -> float | None:
        """The fraction of that skin that is red."""
        return self._number(self._rows.skins[:, 2])

    @property
    def unmeasured(self) -> str | None:
        return self._rows.measurements.unmeasured[self._row]

    @property
    def track_id(self) -> int | None:
        return int(self._rows.tracks.ids[self._row]) if self._rows.tracks else None

    @property
    def held(self) -> Held | None:
        tracks = self._rows.tracks
        center_m = self._point(tracks.centers_m) if tracks and self.unmeasured else None
        return Held(float(tracks.ages_ms[self._row]), center_m) if tracks and center_m else None

    @property
    def pick(self) -> Pick | None:
        pick = self._rows.picks and self._rows.picks[self._row]
        return pick if isinstance(pick, Pick) else None

    @property
    def no_pick(self) -> str | None:
        """Why there is no pick, once picks are configured."""
        reason = self._rows.picks and self._rows.picks[self._row]
        return reason if isinstance(reason, str) else None

    def to_dict(self) -> dict[str, Any]:
        keypoints, held, pick, blush = self.keypoints, self.held, self.pick, self.blush
        return {
            "label": self.label,
            "score": round(self.score, 3),
            "box": list(self.box),
            "outline": self.outline.astype(np.float64).round(1).tolist(),
            "visible": round(self.visible, 2),
            "center_m": _rounded(self.center_m, 4),
            "diameter_mm": _tenths(self.diameter_mm),
            "diameter_sd_mm": _tenths(self.diameter_sd_mm),
            "length_mm": _tenths(self.length_mm),
            "keypoints": keypoints and {name: point and point.to_dict() for name, point in keypoints.items()},
            "track_id": self.track_id,
            "unmeasured": self.unmeasured,
            "temperature_c": _tenths(self.temperature_c),
            "hue_deg": _tenths(self.hue_deg),
            "blush": blush and round(blush, 2),
            "held": held and held.to_dict(),
            "center_base_m": _rounded(self.center_base_m, 4),
            "pick": pick and pick.to_dict(),
            "no_pick": self.no_pick,
        }

    def __repr__(self) -> str:
        size = self.unmeasured or f"{self.diameter_mm:.1f} mm"
        return f"<Fruit {self.label} {self.score:.2f} at {self.box}: {size}>"

    def _number(self, values: Array | None) -> float | None:
        return None if values is None or math.isnan(value := float(values[self._row])) else value

    def _point(self, points: Array | None) -> Point | None:
        x, y, z = [math.nan] * 3 if points is None else points[self._row].tolist()
        return None if math.isnan(z) else (x, y, z)


def _tenths(value: float | None) -> float | None:
    return value and round(value, 1)


def _rounded(values: tuple[float, ...] | None, digits: int) -> list[float] | None:
    return None if values is None else [round(value, digits) for value in values]


def _read_only(view: Array) -> Array:
    view.flags.writeable = False
    return view
