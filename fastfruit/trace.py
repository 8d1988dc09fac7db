"""Records a frame's way: the time of each step and, on request, the stages, which are images of its partial results."""

import time
from collections.abc import Callable

from fastfruit.arrays import Array


class Trace:
    def __init__(self, *, pictures: bool = False) -> None:
        self.timings_ms: dict[str, float] = {}
        self.pictures: dict[str, Array] = {}
        self._draws = pictures
        self._last = time.perf_counter()

    def lap(self, step: str) -> None:
        """Books the time since the previous lap to `step`."""
        now = time.perf_counter()
        self.timings_ms[step] = 1000 * (now - self._last)
        self._last = now

    def show(self, name: str, draw: Callable[[], Array]) -> None:
        """Calls `draw` only if images are wanted, and keeps its time out of the step's."""
        if self._draws:
            start = time.perf_counter()
            self.pictures[name] = draw()
            self._last += time.perf_counter() - start
