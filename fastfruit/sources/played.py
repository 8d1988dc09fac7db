"""Plays a file, or frames in memory, at its own rate, as if it were a camera."""

import itertools
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from fastfruit.frame import Frame, time_ns
from fastfruit.sources.source import Source

LEAD_NS = 50_000_000  # before the first frame, so that it is decoded in time
MAX_LATE_NS = 33_000_000  # a frame that is this overdue is not decoded
MAX_PAUSE_NS = 5_000_000_000  # a longer gap in the stamps, or a step back, is played as one frame's time


class Played(Source):
    live = True

    def __init__(self, source: Source, fps: float) -> None:
        super().__init__(source.name, source.frame_count)
        self.skipped, self.sequence = source.skipped, source.sequence
        self._source, self._fps = source, fps
        self._interrupted = threading.Event()
        self._last_ns: int | None = None
        self._due_ns = 0
        source.wanted = self._in_time

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._source:
            if self._interrupted.wait(max(self._due_ns - time.monotonic_ns(), 0) / 1e9):
                return
            yield replace(frame, captured_ns=self._due_ns, source=self.name)

    def _in_time(self, index: int, stamp_ns: int | None) -> bool:
        now_ns, own_ns = time.monotonic_ns(), time_ns(index, stamp_ns, self._fps)
        if self._last_ns is None:
            self._due_ns = now_ns + LEAD_NS
        else:
            step_ns = own_ns - self._last_ns
            self._due_ns += step_ns if 0 <= step_ns <= max(MAX_PAUSE_NS, 2e9 / self._fps) else round(1e9 / self._fps)
        self._last_ns = own_ns
        return now_ns < self._due_ns + MAX_LATE_NS

    def interrupt(self) -> None:
        self._interrupted.set()

    def close(self) -> None:
        self.interrupt()
        self._source.close()


class Repeated(Source):
    """Frames in memory, over and over."""

    def __init__(self, frames: list[Frame], count: int) -> None:
        super().__init__("rendered", count)
        self._frames = frames

    def __iter__(self) -> Iterator[Frame]:
        for index, frame in zip(range(self.frame_count or 0), itertools.cycle(self._frames)):
            if self.wanted(index, None):
                yield replace(frame, index=index, name=f"{index:06d}", source=self.name)
