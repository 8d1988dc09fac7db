"""Ends a long run in good order on SIGINT and SIGTERM."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DEADLINE_S = 2.5
REPEAT_S = 0.5  # `timeout` and `ros2 launch` signal a process twice at once


@contextmanager
def stopping_on_signals(stop: Callable[[], None], *, deadline_s: float | None = None) -> Iterator[list[int]]:
    """Yields the signals received. A second one, or the deadline after the first, ends the process at once."""
    received: list[int] = []
    first_at: list[float] = []
    done = threading.Event()

    def wind_down(number: int) -> None:
        stop()
        if not done.wait(deadline_s):  # an output is blocked, or a driver hangs
            os._exit(128 + number)

    def handle(number: int, _: object) -> None:
        if received:
            if time.monotonic() > first_at[0] + REPEAT_S:
                os._exit(128 + number)
            return
        received.append(number)
        first_at.append(time.monotonic())
        threading.Thread(target=wind_down, args=(number,), daemon=True).start()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        done.set()
        for number, handler in before.items():
            signal.signal(number, handler)
