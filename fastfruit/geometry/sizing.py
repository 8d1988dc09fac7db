"""Places and sizes the fruit of any method: the angle from the outline, the range from the depth."""

from dataclasses import dataclass

import numpy as np

from fastfruit.arrays import Array
from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.geometry.spheres import fit_spheres

# A doubtful fruit is reported, but gives an arm no target. Depth that is flat like a leaf calls for a higher score.
BULGES, MIN_SCORES = (0.2, 0.9), (0.72, 0.5)
MIN_DIAMETER_PX = 10
MIN_VISIBLE = 0.4
MIN_PROBES = 10  # of the 96 that an unhidden fruit gets
MIN_VALID_SHARE = 0.12
MIN_AGREEING_SHARE = 0.55
MAX_DEPTH_LAG_NS = 40_000_000  # a little over one frame at 30 Hz
PLAUSIBLE_MM = (12, 160)  # from a fruitlet to more than any apple

# One standard deviation of each error in a diameter.
SHAPE_SD = 0.035  # share of it: one view of a fruit that is no sphere
SCALE_SD = 0.02  # share of it: a depth camera's usual error of scale
OUTLINE_SD_PX = 1.0
HIDDEN_SD = 0.15  # share of it, times the share that is hidden


@dataclass(frozen=True, eq=False)
class Measurements:
    """Parallel to the detections. A row holds NaN exactly where `unmeasured` gives a reason."""

    centers_m: Array  # N×3
    diameters_mm: Array
    diameter_sds_mm: Array
    unmeasured: list[str | None]


def measure(frame: Frame, detections: Detections) -> Measurements:
    count = len(detections)
    if frame.depth is None or frame.camera is None or not count:
        nothing = np.full(count, np.nan)
        return Measurements(np.full((count, 3), np.nan), nothing, nothing, ["the frame has no depth"] * count)

    cones, ranges = fit_spheres(frame.depth, frame.camera, detections)
    axes, tan_half_angles = cones[:, :3], cones[:, 3]
    distances, spreads, probes, valid, agreeing, bulges = ranges.T.astype(np.float64)

    distances_m = distances * frame.depth_unit_m
    diameters_mm = 2000 * distances_m * tan_half_angles / np.hypot(1, tan_half_angles)
    diameters_px = 2 * tan_half_angles * frame.camera.fx
    relative_sds = np.sqrt(
        SHAPE_SD**2
        + SCALE_SD**2
        + detections.width_sd**2
        + (OUTLINE_SD_PX / np.maximum(diameters_px, 1)) ** 2
        + (HIDDEN_SD * (1 - detections.visible)) ** 2
        + (spreads / np.maximum(distances, 1e-9)) ** 2
    )

    faults = {
        "the depth is from another moment": np.full(count, abs(frame.depth_lag_ns) > MAX_DEPTH_LAG_NS),
        "too small in the picture": diameters_px < MIN_DIAMETER_PX,
        "mostly hidden": (detections.visible < MIN_VISIBLE) | (probes < MIN_PROBES),
        "too little depth on the fruit": (valid < MIN_PROBES) | (valid < MIN_VALID_SHARE * probes),
        "the depth on the fruit is not one surface": agreeing < MIN_AGREEING_SHARE * valid,
        "implausible size: check the depth unit": ~(
            (diameters_mm > PLAUSIBLE_MM[0]) & (diameters_mm < PLAUSIBLE_MM[1])
        ),
        "too doubtful to place": detections.scores < np.interp(bulges, BULGES, MIN_SCORES),
    }
    first_fault = np.argmax([*faults.values(), np.ones(count, bool)], axis=0)
    reasons = [*faults, None]
    keep = np.where(first_fault == len(faults), 1, np.nan)
    return Measurements(
        centers_m=axes * (distances_m * keep)[:, None],
        diameters_mm=diameters_mm * keep,
        diameter_sds_mm=diameters_mm * relative_sds * keep,
        unmeasured=[reasons[fault] for fault in first_fault.tolist()],
    )
