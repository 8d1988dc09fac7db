"""Gathers a pass's failing checks and missing poses."""

from collections import Counter

from fastfruit.checks.findings import DEPTH_UNIT
from fastfruit.checks.one_frame import MIN_FRUIT, WRONG_UNIT_FRACTION
from fastfruit.measure.sizing import IMPLAUSIBLE
from fastfruit.result import Result
from fastfruit.survey.records import Fault

_WRONG_UNIT = (
    "most of the fruit has an implausible size; check the camera's depth_unit_m, or give the true sizes with "
    "--plausible-mm"
)


class FaultTally:
    def __init__(self) -> None:
        self._frames, self._faults = 0, dict[str, Fault]()
        self._reasons = Counter[str | None]()
        self.unposed_frames, self.no_pose = 0, ""

    def add(self, result: Result) -> None:
        self._frames += 1
        for check, message in result.findings.items():
            if message in result.faults:
                self._faults.setdefault(check, Fault(check, message, 0)).frames += 1
        self._reasons.update(result.measurements.unmeasured)
        if result.no_pose:
            self.unposed_frames, self.no_pose = self.unposed_frames + 1, result.no_pose

    def faults(self) -> list[Fault]:
        """In a sparse row, no single frame has enough fruit to show a wrong depth unit. The whole pass has."""
        wrong, right = self._reasons[IMPLAUSIBLE], self._reasons[None]
        if wrong < max(MIN_FRUIT, WRONG_UNIT_FRACTION * (wrong + right)):
            return list(self._faults.values())
        message = self._faults[DEPTH_UNIT].message if DEPTH_UNIT in self._faults else _WRONG_UNIT
        return list((self._faults | {DEPTH_UNIT: Fault(DEPTH_UNIT, message, self._frames)}).values())
