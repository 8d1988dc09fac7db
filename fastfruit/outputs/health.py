"""Says when a camera goes blind in depth, which otherwise looks like a tree without fruit."""

from collections import defaultdict

from fastfruit.errors import warn
from fastfruit.frame import Frame
from fastfruit.result import Result

BLIND = 0.05  # of the pixels
LOST, BACK = 0.6, 0.8  # of the usual share
FRAMES = 10  # in a row, before either is said
MEMORY = 100  # frames over which the usual share follows the scene


class DepthWatch:
    """Follows one camera. Its verdict changes after so many `frames` in a row."""

    def __init__(self, frames: int = FRAMES) -> None:
        self._frames, self._streak = frames, 0
        self._usual: float | None = None
        self.lost, self.report = False, ""

    def update(self, frame: Frame, depth_valid: float | None) -> None:
        if depth_valid is None and self._usual is None:
            return
        share = (depth_valid or 0.0) * frame.depth_in_time
        usual = share if self._usual is None else self._usual
        is_low = share < max(BLIND, usual * (BACK if self.lost else LOST))
        self._usual = usual if is_low else usual + (share - usual) / MEMORY
        self._streak = self._streak + 1 if is_low != self.lost else 0
        if self._streak >= self._frames:
            self.lost, self._streak = is_low, 0
        if is_low == self.lost:
            advice = f"was lost; {_likely_cause(frame)}" if is_low else "is back"
            self.report = f"depth {advice} ({share:.0%} of the pixels have it)"


class DepthAlarm:
    def __init__(self) -> None:
        self._watches = defaultdict[str, DepthWatch](DepthWatch)

    def check(self, frame: Frame) -> None:
        watch = self._watches[frame.source]
        was_lost = watch.lost
        watch.update(frame, frame.depth_valid)
        if watch.lost != was_lost:
            warn(f"{frame.source}: {watch.report}")

    def write(self, frame: Frame, result: Result) -> None:
        self.check(frame)

    def close(self) -> None:
        pass


def _likely_cause(frame: Frame) -> str:
    if frame.depth is None or not frame.depth_in_time:
        return "its images have stopped, or come too long before or after the colour"
    return "check for sun in the lens, dirt, or a surface that is too near"
