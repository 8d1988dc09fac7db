"""The scheduler. Sources, pipelines and outputs each run on their own threads, and a stale frame is never queued."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from fastfruit.config import MAX_THREADS
from fastfruit.errors import Faults, FrameError, InputError
from fastfruit.frame import Frame, time_ns
from fastfruit.heap import reserve_for_frames
from fastfruit.pipeline import Pipeline
from fastfruit.result import Result
from fastfruit.sources import Source

PATIENCE_FRAMES = 50  # this many faults in a row are no accident
READ_AHEAD = 2  # frames and results of a file that wait between threads
STARVED_NS = 1_000_000_000  # a job that has waited this long goes first, whatever its priority
JOIN_S = 0.5
LONGEST_PERIOD_NS = 2**62  # over a century


class Output(Protocol):
    def write(self, frame: Frame, result: Result) -> None: ...

    def close(self) -> None: ...


class Postprocessor(Protocol):
    def update(self, frame: Frame, result: Result) -> Result: ...


@dataclass(eq=False)
class _Job:
    source: Source
    pipeline: Pipeline
    postprocessors: Sequence[Postprocessor]
    period_ns: int
    priority: int
    faults: Faults
    frames: deque[Frame] = field(default_factory=deque)
    busy: int = 0  # frames being processed
    last_done: threading.Event | None = None  # is set when the last of them has been delivered
    fed: bool = False  # its source has ended
    due_ns: int | None = None
    waiting_since_ns: int = 0
    last_index: int = -1
    dropped: int = 0
    faults_in_a_row: int = 0

    @property
    def on_gpu(self) -> bool:
        return self.pipeline.device != "cpu"

    @property
    def live_frames_in_hand(self) -> int:
        """A GPU takes the next frame while the CPU measures and tracks the last."""
        return 2 if self.on_gpu else 1

    def urgency(self, starved_ns: int) -> tuple[bool, bool, int, int]:
        """A live job's second frame only takes a thread that no other job waits for."""
        is_second = self.source.live and self.busy > 0
        return not is_second, self.waiting_since_ns < starved_ns, self.priority, -self.waiting_since_ns


class _Task(NamedTuple):
    job: _Job
    frame: Frame
    dropped: int
    earlier_done: threading.Event | None
    done: threading.Event


@dataclass(eq=False)
class _Mailbox:
    """The results that one reader has not taken yet, and how many of each job's it was too slow for."""

    arrived: threading.Condition
    results: deque[tuple[_Job, Frame, Result]] = field(default_factory=deque)
    missed: dict[_Job, int] = field(default_factory=dict)


def warm_up(pipeline: Pipeline) -> None:
    from fastfruit.scenes.warm_up import warm_up_frames  # only a live run needs the renderer

    for frame in warm_up_frames(pipeline.config.method):
        pipeline.process(frame)


class Runtime:
    """Runs pipelines on sources, within a budget of `threads`. Iterate over it, or give `run` its outputs.

    A live source's newest frame replaces one that is still waiting, as its newest result does for a slow reader.
    A file loses none, and spare threads work on its next frames. The sources stay the caller's to close.
    """

    def __init__(self, threads: int = 2) -> None:
        if not 1 <= threads <= MAX_THREADS:
            raise InputError(f"threads must be between 1 and {MAX_THREADS}, not {threads}")
        self._budget = self._free = threads
        self._jobs: list[_Job] = []
        self._mailboxes: list[_Mailbox] = []
        self._threads: list[threading.Thread] = []
        self._lock = threading.RLock()  # a signal handler may call `stop` while its thread holds it
        self._work, self._room = threading.Condition(self._lock), threading.Condition(self._lock)
        self._stopping, self._finished = False, threading.Event()
        self._error: BaseException | None = None

    def add(
        self,
        source: Source,
        pipeline: Pipeline,
        *postprocessors: Postprocessor,
        rate_hz: float | None = None,
        priority: int = 0,
    ) -> None:
        """A job takes as many of the threads as its pipeline uses. When they are short, higher priority goes first."""
        if self._threads:
            raise RuntimeError("add every job before the runtime starts")
        if rate_hz is not None and not rate_hz > 0:
            raise InputError(f"the rate must be above 0 Hz, not {rate_hz}")
        period_ns = round(min(1e9 / rate_hz, LONGEST_PERIOD_NS)) if rate_hz else 0
        self._jobs.append(_Job(source, pipeline, postprocessors, period_ns, priority, Faults(source.skip)))

    def __iter__(self) -> Iterator[tuple[Frame, Result]]:
        mailbox = self._new_mailbox()
        try:
            self._start(lambda: None)
            yield from self._read(mailbox)
        finally:
            self._wind_down()
        self._raise_error()

    def run(self, outputs: Sequence[Output], on_ready: Callable[[], None] = lambda: None) -> None:
        """Returns when the sources end or `stop` is called. The outputs are closed, also after an error."""
        with ExitStack() as stack:
            for output in reversed(outputs):
                stack.callback(output.close)
            writers = [self._thread("output", self._write, self._new_mailbox(), output) for output in outputs]
            try:
                self._start(on_ready)
                for writer in writers:
                    writer.start()
                self._finished.wait()
            finally:
                self._wind_down()
                for writer in writers:
                    if writer.ident:
                        writer.join()
            self._raise_error()

    def stop(self) -> None:
        """From any thread or a signal handler. Frames that are being processed are still delivered."""
        with self._lock:
            self._stopping = True
            self._work.notify_all()
            self._room.notify_all()
        for job in self._jobs:
            job.source.interrupt()

    def _start(self, on_ready: Callable[[], None]) -> None:
        if self._threads or not self._jobs:
            raise RuntimeError("a runtime needs a job, and runs once")
        if live := [job for job in self._jobs if job.source.live]:
            for job in live:
                warm_up(job.pipeline)
            reserve_for_frames()
        on_ready()
        sources = dict.fromkeys(job.source for job in self._jobs)
        self._threads = [self._thread("source", self._feed, source) for source in sources]
        workers = sum(job.live_frames_in_hand if job.source.live else self._budget for job in self._jobs)
        self._threads += [self._thread("worker", self._serve) for _ in range(min(workers, self._budget))]
        for thread in self._threads:
            thread.start()

    def _thread(self, role: str, work: Callable[..., None], *arguments: object) -> threading.Thread:
        def guarded() -> None:
            try:
                work(*arguments)
            except BaseException as error:
                self._fail(error)

        return threading.Thread(target=guarded, name=f"fastfruit-{role}", daemon=True)

    def _fail(self, error: BaseException) -> None:
        self._error = self._error or error
        self.stop()

    def _wind_down(self) -> None:
        self.stop()
        for thread in self._threads:
            thread.join(JOIN_S if any(job.source.live for job in self._jobs) else None)
        self._finish()

    def _finish(self) -> None:
        with self._lock:
            self._finished.set()
            self._work.notify_all()
            for mailbox in self._mailboxes:
                mailbox.arrived.notify_all()

    def _raise_error(self) -> None:
        if self._error is not None:
            raise self._error
        for job in self._jobs:
            job.faults.raise_held()

    def _feed(self, source: Source) -> None:
        jobs = [job for job in self._jobs if job.source is source]
        try:
            for frame in source:
                if frame.captured_ns is None:
                    frame = replace(frame, captured_ns=time.monotonic_ns())
                with self._lock:
                    if not source.live:
                        self._room.wait_for(lambda: self._stopping or all(len(j.frames) < READ_AHEAD for j in jobs))
                    if self._stopping:
                        return
                    for job in jobs:
                        self._offer(job, frame)
                    self._work.notify_all()
        except InputError as error:
            self._error = self._error or error  # raised once the frames before it are delivered
            if len(jobs) < len(self._jobs):
                self.stop()
        finally:
            with self._lock:
                for job in jobs:
                    job.fed = True
                self._work.notify_all()

    def _offer(self, job: _Job, frame: Frame) -> None:
        if job.source.live:
            job.dropped += max(frame.index - job.last_index - 1, 0) if job.last_index >= 0 else 0
            job.last_index = frame.index
        now_ns = time_ns(frame.index, frame.stamp_ns, job.pipeline.config.fps)
        early_ns = 0 if job.due_ns is None else job.due_ns - now_ns
        if 0.1 * job.period_ns < early_ns <= 1.1 * job.period_ns:  # left out by the job's rate, which is no drop
            if job.source.live and job.frames:
                job.frames[0] = frame
            return
        job.due_ns = now_ns + job.period_ns + (early_ns if abs(early_ns) < 0.5 * job.period_ns else 0)
        if not job.frames:
            job.waiting_since_ns = time.monotonic_ns()
        elif job.source.live:
            job.frames.clear()
            job.dropped += 1
        job.frames.append(frame)

    def _serve(self) -> None:
        while task := self._claim():
            job = task.job
            try:
                self._process(task)
            except BaseException as error:
                self._fail(error)
            finally:
                task.done.set()
                with self._lock:
                    job.busy, self._free = job.busy - 1, self._free + self._cost(job)
                    self._work.notify_all()

    def _cost(self, job: _Job) -> int:
        return 1 if job.on_gpu else min(job.pipeline.config.threads, self._budget)

    def _claim(self) -> _Task | None:
        with self._lock:
            while not self._stopping and not all(job.fed and not job.frames for job in self._jobs):
                starved_ns = time.monotonic_ns() - STARVED_NS
                job = max(
                    (job for job in self._jobs if job.frames and self._has_room(job)),
                    key=lambda job: job.urgency(starved_ns),
                    default=None,
                )
                if job is not None and self._cost(job) <= self._free:
                    return self._take(job)
                self._work.wait()
            if not any(job.busy for job in self._jobs):
                self._finish()
            return None

    def _has_room(self, job: _Job) -> bool:
        if job.source.live:
            return job.busy < job.live_frames_in_hand
        return all(len(mailbox.results) < 2 * READ_AHEAD for mailbox in self._mailboxes)

    def _take(self, job: _Job) -> _Task:
        task = _Task(job, job.frames.popleft(), job.dropped, job.last_done, threading.Event())
        job.busy, job.last_done, job.waiting_since_ns = job.busy + 1, task.done, time.monotonic_ns()
        self._free -= self._cost(job)
        self._room.notify_all()
        return task

    def _process(self, task: _Task) -> None:
        job, frame, dropped, earlier_done, _ = task
        try:
            try:
                result = job.pipeline.process(frame)
            finally:
                if earlier_done:  # postprocessors and readers get the frames in order
                    earlier_done.wait()
            for postprocessor in job.postprocessors:
                result = postprocessor.update(frame, result)
        except Exception as error:
            self._count_fault(job, frame, error)
            return
        job.faults.worked()
        job.faults_in_a_row = 0
        result = replace(result, age_ms=(time.monotonic_ns() - (frame.captured_ns or 0)) / 1e6, dropped=dropped)
        with self._lock:
            for mailbox in self._mailboxes:
                if job.source.live and (stale := next((item for item in mailbox.results if item[0] is job), None)):
                    mailbox.results.remove(stale)
                    mailbox.missed[job] = mailbox.missed.get(job, 0) + 1
                mailbox.results.append((job, frame, result))
                mailbox.arrived.notify()

    def _count_fault(self, job: _Job, frame: Frame, error: Exception) -> None:
        reason = f"{frame.name}: {error if isinstance(error, InputError) else repr(error)}"
        job.faults.add(reason)
        # A folder may hold many images that a method cannot use, after one that it can.
        expected = isinstance(error, FrameError) and not job.source.live and not job.faults.held
        job.faults_in_a_row += not expected
        if job.faults_in_a_row >= PATIENCE_FRAMES:
            raise InputError(f"{reason} ({PATIENCE_FRAMES} frames in a row failed)") from error

    def _new_mailbox(self) -> _Mailbox:
        self._mailboxes.append(mailbox := _Mailbox(threading.Condition(self._lock)))
        return mailbox

    def _read(self, mailbox: _Mailbox) -> Iterator[tuple[Frame, Result]]:
        while True:
            with self._lock:
                mailbox.arrived.wait_for(lambda: mailbox.results or self._finished.is_set())
                if not mailbox.results:
                    return
                job, frame, result = mailbox.results.popleft()
                if missed := mailbox.missed.get(job):
                    result = replace(result, dropped=result.dropped + missed)
                if not job.source.live:
                    self._work.notify_all()
            yield frame, result

    def _write(self, mailbox: _Mailbox, output: Output) -> None:
        for frame, result in self._read(mailbox):
            output.write(frame, result)
