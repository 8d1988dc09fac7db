"""The checks that need one frame alone."""

import numpy as np

from fastfruit.camera.depth import readable
from fastfruit.camera.plausible import wrong_mode
from fastfruit.checks.alignment import check_alignment
from fastfruit.checks.findings import DEPTH_UNIT, INTRINSICS, PASSED, TIMING, Findings
from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.measure.sizing import IMPLAUSIBLE, Measurements

MIN_FRUIT = 3
WRONG_UNIT_FRACTION = 0.6  # of the clear fruit


def check_images(frame: Frame) -> Findings:
    if frame.depth is None or frame.camera is None:
        return {}
    if fault := wrong_mode(frame.camera):
        return {INTRINSICS: fault}
    if not frame.depth_in_time:
        lag = f"{abs(frame.depth_lag_ns) / 1e6:.0f} ms {'after' if frame.depth_lag_ns > 0 else 'before'}"
        return {TIMING: f"the depth was taken {lag} the colour; run both at one rate, and synchronise them"}
    return check_alignment(frame.color, readable(frame.depth))


def check_sizes(frame: Frame, detections: Detections, measurements: Measurements) -> Findings:
    """In a wrong depth unit, an odd fruit could still pass for a real one. Its neighbours tell."""
    reasons = measurements.unmeasured
    plausible, rows = reasons.count(None), [row for row, reason in enumerate(reasons) if reason == IMPLAUSIBLE]
    if frame.camera is None or len(rows) < max(MIN_FRUIT, WRONG_UNIT_FRACTION * (len(rows) + plausible)):
        return {DEPTH_UNIT: PASSED} if plausible >= max(MIN_FRUIT, 2 * len(rows)) else {}
    ranges_m = measurements.rough_centers_m[rows, 2]
    diameters_mm = 2000 * np.sqrt(detections.whole_areas[rows] / np.pi) * ranges_m / frame.camera.fx
    least_mm, most_mm = detections.of_crops("diameter_mm")[rows[0]]
    return {
        DEPTH_UNIT: f"the fruit measures about {np.median(diameters_mm):.3g} mm at {np.median(ranges_m):.3g} m, where "
        f"{least_mm:g} to {most_mm:g} mm is plausible; check the camera's depth_unit_m, now {frame.depth_unit_m:g}, "
        "or give the true sizes with --plausible-mm"
    }
