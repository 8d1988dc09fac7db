"""Says when a camera goes blind in depth, which otherwise looks like a tree without fruit."""

from dataclasses import dataclass

from fastfruit.errors import warn
from fastfruit.frame import Frame
from fastfruit.result import Result

BLIND = 0.05  # of the pixels
LOST, BACK = 0.6, 0.8  # of the usual share
FRAMES = 10  # in a row, before either is said
MEMORY = 100  # frames over which the usual share follows the scene


@dataclass
class _State:
    usual: float
    alarmed: bool = False
    streak: int = 0


class DepthAlarm:
    def __init__(self) -> None:
        self._states: dict[str, _State] = {}

    def check(self, frame: Frame) -> None:
        if frame.depth is None and frame.source not in self._states:
            return
        share = (frame.depth_valid or 0.0) * frame.depth_in_time
        state = self._states.setdefault(frame.source, _State(share))
        is_low = share < max(BLIND, state.usual * (BACK if state.alarmed else LOST))
        state.streak = state.streak + 1 if is_low != state.alarmed else 0
        if state.streak >= FRAMES:
            state.alarmed, state.streak = is_low, 0
            advice = f"was lost; {_likely_cause(frame)}" if is_low else "is back"
            warn(f"{frame.source}: depth {advice} ({share:.0%} of the pixels have it)")
        if not is_low:
            state.usual += (share - state.usual) / MEMORY

    def write(self, frame: Frame, result: Result) -> None:
        self.check(frame)

    def close(self) -> None:
        pass


def _likely_cause(frame: Frame) -> str:
    if frame.depth is None or not frame.depth_in_time:
        return "its images have stopped, or come too long before or after the colour"
    return "check for sun in the lens, dirt, or a surface that is too near"
