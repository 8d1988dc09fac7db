"""A frame's result, and the view of one fruit in it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastfruit.arrays import Array
from fastfruit.detections import Detections
from fastfruit.geometry.sizing import Measurements

RESULT_VERSION = 1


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
    stages: dict[str, Array]  # pictures of the method's steps, if Config.stages asked for them
    depth_valid: float | None = None  # the share of pixels with depth; None for a frame without any
    age_ms: float | None = None  # from capture to this result; set by the runtime
    dropped: int = 0  # frames so far; set by the runtime

    @cached_property
    def fruits(self) -> list["Fruit"]:
        """Best score first."""
        return [Fruit(self.detections, self.measurements, row) for row in range(len(self.detections))]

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
            "timings_ms": {stage: round(ms, 2) for stage, ms in self.timings_ms.items()},
            "fruits": [fruit.to_dict() for fruit in self.fruits],
        }


class Fruit:
    """A read-only view of one row of a result. What was not measured is None, and `unmeasured` says why."""

    __slots__ = ("_detections", "_measurements", "_row")

    # Round fruit in a single frame has none of these.
    length_mm: float | None = None
    keypoints: dict[str, Any] | None = None
    track_id: int | None = None

    def __init__(self, detections: Detections, measurements: Measurements, row: int) -> None:
        self._detections, self._measurements, self._row = detections, measurements, row

    @property
    def label(self) -> str:
        return self._detections.classes[int(self._detections.class_ids[self._row])]

    @property
    def score(self) -> float:
        return float(self._detections.scores[self._row])

    @property
    def box(self) -> tuple[int, int, int, int]:
        """Around the visible part: `color[y0:y1, x0:x1]` is what `mask` covers."""
        x0, y0, x1, y1 = self._detections.masks.boxes[self._row].tolist()
        return x0, y0, x1, y1

    @property
    def mask(self) -> Array:
        """The visible part, as booleans local to `box`."""
        return _read_only(self._detections.masks[self._row])

    @property
    def outline(self) -> Array:
        """The whole fruit's closed contour as x, y pixels. It may leave the picture."""
        return _read_only(self._detections.outlines[self._row])

    @property
    def visible(self) -> float:
        return float(self._detections.visible[self._row])

    @property
    def center_m(self) -> tuple[float, float, float] | None:
        """The middle of the fruit in the optical frame: x right, y down, z forward."""
        x, y, z = self._measurements.centers_m[self._row].tolist()
        return None if self.unmeasured else (x, y, z)

    @property
    def diameter_mm(self) -> float | None:
        return None if self.unmeasured else float(self._measurements.diameters_mm[self._row])

    @property
    def diameter_sd_mm(self) -> float | None:
        return None if self.unmeasured else float(self._measurements.diameter_sds_mm[self._row])

    @property
    def temperature_c(self) -> float | None:
        """Only from the thermal method, on a frame with temperatures."""
        temperatures_c = self._detections.temperatures_c
        return None if temperatures_c is None else float(temperatures_c[self._row])

    @property
    def unmeasured(self) -> str | None:
        return self._measurements.unmeasured[self._row]

    def to_dict(self) -> dict[str, Any]:
        center_m, diameter_mm, diameter_sd_mm = self.center_m, self.diameter_mm, self.diameter_sd_mm
        return {
            "label": self.label,
            "score": round(self.score, 3),
            "box": list(self.box),
            "outline": self.outline.astype(np.float64).round(1).tolist(),
            "visible": round(self.visible, 2),
            "center_m": center_m and [round(value, 4) for value in center_m],
            "diameter_mm": diameter_mm and round(diameter_mm, 1),
            "diameter_sd_mm": diameter_sd_mm and round(diameter_sd_mm, 1),
            "length_mm": self.length_mm,
            "keypoints": self.keypoints,
            "track_id": self.track_id,
            "unmeasured": self.unmeasured,
            "temperature_c": self.temperature_c and round(self.temperature_c, 1),
        }

    def __repr__(self) -> str:
        size = self.unmeasured or f"{self.diameter_mm:.1f} mm"
        return f"<Fruit {self.label} {self.score:.2f} at {self.box}: {size}>"


def _read_only(view: Array) -> Array:
    view.flags.writeable = False
    return view
