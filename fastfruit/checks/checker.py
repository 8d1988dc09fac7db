"""The checks that need a camera's earlier frames, and the memory of faults."""

import time
from dataclasses import dataclass, replace

from fastfruit.checks.findings import ALIGNMENT, DEPTH_UNIT, PASSED, POSE, Findings, depth_fault, with_findings
from fastfruit.checks.frozen import FrozenCheck
from fastfruit.checks.poses import PoseCheck
from fastfruit.frame import Frame
from fastfruit.result import Result

PASSES = 3  # in a row end a fault
# These cannot tell in every frame. A fault outlasts this many frames without a finding; a pose's, any number.
_HELD_FRAMES = {ALIGNMENT: 90, DEPTH_UNIT: 90, POSE: float("inf")}


@dataclass
class _Held:
    fault: str
    passes: int = 0
    frames: int = 0


class Checker:
    """A postprocessor, for one camera. The other postprocessors each hold one, and the first of them does the work."""

    def __init__(self, *, fixed: bool = False) -> None:
        """A `fixed` camera's pose needs no check."""
        self._fixed, self._frozen, self._poses = fixed, FrozenCheck(), PoseCheck()
        self._held: dict[str, _Held] = {}

    def update(self, frame: Frame, result: Result) -> Result:
        if result.checked:
            return result
        start, pose = time.perf_counter(), None if self._fixed else result.pose_in(frame)
        findings = self._remembered(result.findings | self._frozen(frame, pose), ALIGNMENT, DEPTH_UNIT)
        findings = self._remembered(findings | self._poses(frame, None if depth_fault(findings) else pose), POSE)
        if any(findings.values()):
            result = with_findings(result, findings)
        check_ms = result.timings_ms.get("check", 0) + 1000 * (time.perf_counter() - start)
        return replace(result, checked=True, timings_ms=result.timings_ms | {"check": check_ms})

    def _remembered(self, findings: Findings, *checks: str) -> Findings:
        for check in checks:
            if fault := findings.get(check):
                self._held[check] = _Held(fault)
            elif held := self._held.get(check):
                held.passes, held.frames = held.passes + (fault == PASSED), held.frames + 1
                if held.passes >= PASSES or held.frames > _HELD_FRAMES[check]:
                    del self._held[check]
                else:
                    findings[check] = held.fault
        return findings
