"""Tells the user of failing checks and missing poses, when they begin and end."""

from collections import Counter

from fastfruit.checks.findings import TIMING, depth_fault
from fastfruit.errors import warn
from fastfruit.frame import Frame
from fastfruit.result import Result

CALM_FRAMES = 30  # without a fault, before it is said to have ended; one that flickers is named once


class FaultLog:
    def __init__(self, *, several: bool = False) -> None:
        self._several = several
        self._calm: dict[str, dict[str, int]] = {}  # by source and by check: the frames since it failed
        self._frames, self._posed = Counter[str](), Counter[str]()
        self._no_pose: dict[str, str] = {}
        self._faulty = 0

    @property
    def failed(self) -> bool:
        """A depth image that comes late is a passing thing, and its stamp has told us."""
        return bool(self._faulty) or any(not self._posed[source] for source in self._no_pose)

    def write(self, frame: Frame, result: Result) -> None:
        source = result.source
        self._frames[source] += 1
        self._posed[source] += result.base_from_camera is not None
        self._faulty += bool(result.faults) and depth_fault(result.findings) != TIMING
        if result.no_pose and not result.faults:
            self._no_pose[source] = result.no_pose
        calm = self._calm.setdefault(source, {})
        failing = {check: fault for check, fault in result.findings.items() if fault in result.faults}
        for check, fault in failing.items():
            if check not in calm:
                warn(f"{source if self._several else result.name or source}: {fault}")
            calm[check] = 0
        for check in calm.keys() - failing.keys():
            calm[check] += 1
            if calm[check] > CALM_FRAMES:
                del calm[check]
                warn(f"{source}: the check of the {check} passes again")

    def close(self) -> None:
        for source, reason in self._no_pose.items():
            frames, missing = self._frames[source], self._frames[source] - self._posed[source]
            which = "no frame has a" if missing == frames else f"{missing} of {frames} frames have no"
            warn(f"{source}: {which} pose: {reason}")
