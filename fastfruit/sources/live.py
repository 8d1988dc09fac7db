"""Keeps a camera running: always its newest frame, through unplugging, stalls and hangs."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Protocol

from fastfruit.errors import CameraError, FrameError, warn
from fastfruit.frame import Frame
from fastfruit.heap import reuse_freed_memory
from fastfruit.sources.source import Source

READ_TIMEOUT_S = 0.25
STALL_S = 2.0  # without a frame, the camera is reopened
FIRST_FRAME_S = 5.0
OPEN_S = 20.0
CLOSE_S = 1.5
BACK_OFF_S = (0.25, 5.0)
MAX_HUNG = 5  # threads that a driver has not given back
MAX_BAD_FRAMES = 50  # in a row
_THREAD_NAME = "fastfruit-camera"


class Device(Protocol):
    """One opening of a camera. Both calls come from one thread, and any exception means that the camera is lost.

    It may also have a `reset`, for a camera that opening again does not cure. That is called after `close`.
    """

    def read(self) -> Frame | None:
        """None after about READ_TIMEOUT_S. The frame's `index` counts up, with a gap for each frame that was lost.

        `FrameError` is for one bad frame, and `CameraError` for a fault that reopening cannot cure.
        """

    def close(self) -> None: ...


def cameras_hang() -> bool:
    """True if a driver still holds a thread, in which case its exit handlers may hang too."""
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())


class LiveSource(Source):
    """A frame's `index` counts all that the camera gave, so a gap shows how many were not taken in time."""

    live = True

    def __init__(self, name: str, open_device: Callable[[], Device]) -> None:
        """The first opening must work: a wrong setting or a missing camera is reported at once."""
        super().__init__(name, None)
        self._open_device = open_device
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._error: CameraError | None = None
        self._index, self._bad_frames, self._ended = -1, 0, False
        self._hung: list[threading.Thread] = []
        reuse_freed_memory()
        device = open_device()
        self._reset: Callable[[], None] | None = getattr(device, "reset", None)
        self._silent_since = time.monotonic()  # the last frame, or the last reset
        self._start(device)

    def __iter__(self) -> Iterator[Frame]:
        while True:
            with self._changed:
                while self._newest is None and not self._ended and self._error is None:
                    if not self._changed.wait(READ_TIMEOUT_S) and time.monotonic() > self._answer_by:
                        self._abandon()
                if self._error is not None:
                    raise self._error
                frame, self._newest = self._newest, None
            if self._ended or frame is None:
                return
            yield frame

    def interrupt(self) -> None:
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def close(self) -> None:
        self.interrupt()
        self._thread.join(CLOSE_S)
        if self._thread.is_alive():
            warn(f"{self.name}: the camera's driver hangs, and was left running; replug the camera")

    def _start(self, device: Device | None) -> None:
        self._answer_by = time.monotonic() + FIRST_FRAME_S
        self._thread = threading.Thread(target=self._keep_open, args=(device,), name=_THREAD_NAME, daemon=True)
        self._thread.start()

    def _abandon(self) -> None:
        """A thread that is stuck in a driver cannot be stopped, only replaced."""
        self._hung = [thread for thread in (*self._hung, self._thread) if thread.is_alive()]
        if len(self._hung) >= MAX_HUNG:
            self._error = CameraError(f"{self.name}: the camera's driver keeps hanging; replug it, and start again")
        else:
            warn(f"{self.name}: the camera stalled and its driver hangs; opening it again")
            self._start(None)

    @property
    def _in_charge(self) -> bool:
        return self._thread is threading.current_thread() and not self._ended and self._error is None

    def _allow(self, seconds: float) -> None:
        if self._thread is threading.current_thread():
            self._answer_by = time.monotonic() + seconds

    def _keep_open(self, device: Device | None) -> None:
        pause_s, last_complaint = BACK_OFF_S[0], ""
        while device is not None or self._in_charge:
            index, is_wedged = self._index, False
            try:
                self._allow(OPEN_S)
                device = device or self._open_device()
                self._stream(device, recovering=bool(last_complaint or self._hung))
            except CameraError as error:
                with self._changed:
                    self._error = error
                    self._changed.notify_all()
            except Exception as error:  # each SDK has its own
                is_wedged = self._index == index and time.monotonic() - self._silent_since > FIRST_FRAME_S
                if self._index != index:
                    pause_s, last_complaint = BACK_OFF_S[0], ""
                if self._in_charge and str(error) != last_complaint:
                    warn(f"{self.name}: {error}; opening it again")
                last_complaint = str(error)
            if device is not None:
                self._allow(STALL_S)
                with suppress(Exception):  # it is often gone already
                    device.close()
                device = None
            if is_wedged and self._in_charge:
                self._reset_camera()
            self._allow(pause_s + STALL_S)
            with self._changed:
                self._changed.wait_for(lambda: not self._in_charge, pause_s)
            pause_s = min(2 * pause_s, BACK_OFF_S[1])

    def _reset_camera(self) -> None:
        self._silent_since = time.monotonic()
        if self._reset is not None:
            self._allow(OPEN_S)
            with suppress(Exception):  # it may be unplugged
                self._reset()
                warn(f"{self.name}: the camera stays silent, and was reset")

    def _stream(self, device: Device, *, recovering: bool) -> None:
        last_number, patience_s, heard = None, FIRST_FRAME_S, time.monotonic()
        while self._in_charge:
            self._allow(patience_s + READ_TIMEOUT_S)
            try:
                frame = device.read()
            except FrameError as error:
                self._skip_bad(error)
                heard = time.monotonic()
                continue
            if frame is None:
                if time.monotonic() - heard > patience_s:
                    raise TimeoutError(f"the camera stalled, with no frame for {patience_s:g} s")
            elif self._in_charge:
                if recovering and last_number is None:
                    warn(f"{self.name}: the camera is back")
                self._publish(frame, 1 if last_number is None else max(frame.index - last_number, 1))
                last_number, patience_s, heard = frame.index, STALL_S, time.monotonic()
            del frame  # a thread that hangs in the next read would keep it

    def _skip_bad(self, error: FrameError) -> None:
        self._bad_frames += 1
        if self._bad_frames >= MAX_BAD_FRAMES:
            raise CameraError(f"{self.name}: {error} ({MAX_BAD_FRAMES} frames in a row)")
        if self._index >= 0:
            self.skip(f"a frame of {self.name}: {error}")

    def _publish(self, frame: Frame, step: int) -> None:
        self._index, self._bad_frames, self._silent_since = self._index + step, 0, time.monotonic()
        captured_ns = frame.captured_ns or time.monotonic_ns()
        frame = replace(frame, index=self._index, name=f"{self._index:06d}", source=self.name, captured_ns=captured_ns)
        with self._changed:
            self._newest = frame
            self._changed.notify_all()


def capture_time_ns(stamp_ns: int) -> int:
    """A stamp of the host's wall clock, on the monotonic one. A stamp of some other clock counts as now."""
    age_ns = time.time_ns() - stamp_ns
    return time.monotonic_ns() - (age_ns if 0 <= age_ns < 10_000_000_000 else 0)
