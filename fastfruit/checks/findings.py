"""What the checks find, and what each fault takes from a result."""

from dataclasses import replace

from fastfruit.measure.sizing import IMPLAUSIBLE, OUT_OF_TIME, Measurements
from fastfruit.result import Result

# By check: the fault's cause and remedy, or PASSED. A check that cannot tell has no entry.
Findings = dict[str, str]
PASSED = ""
INTRINSICS, TIMING, FROZEN_CAMERA, FROZEN_DEPTH = "intrinsics", "depth's timing", "colour stream", "depth stream"
ALIGNMENT, DEPTH_UNIT, POSE = "depth's alignment", "depth unit", "poses"

# Why no fruit is measured. An earlier fault causes the later ones, so only the first is named.
_UNMEASURED = {
    INTRINSICS: "the intrinsics do not suit the image",
    TIMING: OUT_OF_TIME,
    FROZEN_CAMERA: "the camera is frozen",
    FROZEN_DEPTH: OUT_OF_TIME,
    ALIGNMENT: "the depth does not match the colour",
    DEPTH_UNIT: IMPLAUSIBLE,
}


def depth_fault(findings: Findings) -> str | None:
    """The check that rules out every measurement, if one does."""
    return next((check for check in _UNMEASURED if findings.get(check)), None)


def with_findings(result: Result, findings: Findings) -> Result:
    """Names the faults, and takes out what depends on them."""
    faults, measurements = [], result.measurements
    if check := depth_fault(findings):
        faults.append(findings[check])
        measurements = Measurements.none(len(result.detections), _UNMEASURED[check])
    if fault := findings.get(POSE):
        faults.append(fault)
        result = replace(result, base_from_camera=None, no_pose="the poses do not match the images")
    return replace(result, findings=findings, faults=tuple(faults), measurements=measurements)
