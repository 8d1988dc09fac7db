"""Each job's newest result, and whether that still counts as live."""

import secrets
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import msgspec

from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.frame import Frame, time_ns
from fastfruit.outputs.health import DepthWatch
from fastfruit.result import Result
from fastfruit.sources import Source

PATIENCE_S = 1.5  # without a result, a job has stalled
PATIENCE_PERIODS = 2.5  # likewise, for a slow one
FIRST_RESULT_S = 5.0
DEPTH_FRAMES = 3  # a page can take an alarm back, so it need not wait as long as a log
Ending = Literal["ended", "stopped", "failed"]


class Watched(Source):
    """Tells a silent camera from a job that hangs, and from the end of a file."""

    def __init__(self, source: Source, fps: float) -> None:
        super().__init__(source.name, source.frame_count)
        self.live, self.sequence, self.skipped = source.live, source.sequence, source.skipped
        self._source, self._fps, self._interrupted = source, fps, False
        self._offset_ns: int | None = None  # from the monotonic clock to that of the stamps
        self.heard_s, self.ended = 0.0, False

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._source:
            self.heard_s = time.monotonic()
            if frame.captured_ns is not None:
                self._offset_ns = time_ns(frame.index, frame.stamp_ns, self._fps) - frame.captured_ns
            yield frame
        self.ended = not self._interrupted

    def now_ns(self) -> int | None:
        """The stamp of a frame that is captured now. None before the first, and for a file that is not played."""
        return None if self._offset_ns is None else time.monotonic_ns() + self._offset_ns

    def interrupt(self) -> None:
        self._interrupted = True
        self._source.interrupt()


@dataclass(frozen=True, eq=False)
class Entry:
    sequence: int  # counts the job's results, from 1
    frame: Frame
    result: Result
    alarms: tuple[str, ...]
    captured_s: float  # on the monotonic clock, as is the next
    written_s: float

    @property
    def age_ms(self) -> float:
        return round(1000 * (time.monotonic() - self.captured_s), 1)

    @cached_property
    def json(self) -> msgspec.Raw:
        """Encoded once, however many read it."""
        return msgspec.Raw(msgspec.json.encode(self.result.to_dict()))


class Status(NamedTuple):
    state: Literal["starting", "running", "stalled"] | Ending
    cause: str = ""


class Job:
    """One method on one source."""

    def __init__(self, source: Watched, config: Config, rate_hz: float = 0) -> None:
        self.source, self.method, self.config = source, config.method, config
        self.newest: Entry | None = None
        self.ready_s: float | None = None
        self.ending: Status | None = None
        self._least_period_s = self._period_s = 1 / min(config.fps, rate_hz or config.fps)
        self._gaps_s: deque[float] = deque(maxlen=5)
        self._depth, self._skipped = DepthWatch(DEPTH_FRAMES), 0

    def write(self, frame: Frame, result: Result) -> None:
        now_s, last = time.monotonic(), self.newest
        if last:
            self._gaps_s.append(now_s - last.written_s)
        gap_s = statistics.median_low(self._gaps_s or [0.0])  # one stall must not hide the next
        self._period_s = max(self._least_period_s, gap_s, sum(result.timings_ms.values()) / 1000)
        self._skipped = len(self.source.skipped)
        self._depth.update(frame, result.depth_valid)
        alarms = result.faults or (self._depth.report,) * self._depth.lost
        alarms += (f"no pose: {result.no_pose}",) * bool(result.no_pose)
        captured_s = now_s - (result.age_ms or 0) / 1000 if frame.captured_ns is None else frame.captured_ns / 1e9
        self.newest = Entry(last.sequence + 1 if last else 1, frame, result, alarms, captured_s, now_s)

    @property
    def patience_s(self) -> float:
        return max(PATIENCE_S if self.newest else FIRST_RESULT_S, min(PATIENCE_PERIODS * self._period_s, 1e6))

    @property
    def silent_s(self) -> float:
        now_s = time.monotonic()
        return now_s - (self.newest.written_s if self.newest else self.ready_s or now_s)

    def status(self) -> Status:
        if self.ending:
            return self.ending
        if self.silent_s <= self.patience_s:
            return Status("running" if self.newest else "starting")
        if self.source.ended:
            return Status("ended", "its source has no more frames")
        if len(self.source.skipped) > self._skipped:
            return Status("stalled", f"its frames fail: {self.source.skipped[-1]}")
        if self.source.live and time.monotonic() - self.source.heard_s > self.patience_s / 2:
            return Status("stalled", "its source gives no frames")
        return Status("stalled", "it hangs" if self.newest else "its first frame fails, or takes long")


class Board:
    """An output. It only keeps the newest result, so that no client can hold up the run."""

    def __init__(self) -> None:
        self.run = secrets.token_hex(4)  # sequences and track ids start anew with each
        self.jobs: list[Job] = []
        self.ending: Status | None = None
        self.listeners: list[Callable[[], object]] = []  # are called with each result

    def add(self, source: Watched, config: Config, rate_hz: float = 0) -> Job:
        if self.find(source.name, config.method):
            raise InputError(f"{config.method} runs twice on {source.name}; name each source and each method once")
        self.jobs.append(job := Job(source, config, rate_hz))
        return job

    def find(self, source: str | None, method: str | None) -> list[Job]:
        """None matches any."""
        return [job for job in self.jobs if source in (None, job.source.name) and method in (None, job.method)]

    def start(self) -> None:
        """After the warm-up, from when results are due."""
        for job in self.jobs:
            job.ready_s = time.monotonic()

    def write(self, frame: Frame, result: Result) -> None:
        for job in self.find(result.source, result.method):
            job.write(frame, result)
        for listener in self.listeners:
            listener()

    def end(self, ending: Ending, cause: str = "") -> None:
        """The first word stands."""
        self.ending = self.ending or Status(ending, cause)
        for job in self.jobs:
            job.ending = self.ending

    def close(self) -> None:
        """The runtime calls this before it is known how the run ended."""
