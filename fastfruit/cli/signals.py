"""Ends a long run in good order on SIGINT and SIGTERM."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DEADLINE_S = 2.5


@contextmanager
def stopping_on_signals(stop: Callable[[], None], *, deadline_s: float | None = None) -> Iterator[list[int]]:
    """Yields the signals received. A second one, or the deadline after the first, ends the process at once."""
    received: list[int] = []
    done = threading.Event()

    def wind_down(number: int) -> None:
        stop()
        if not done.wait(deadline_s):  # an output is blocked, or a driver hangs
            os._exit(128 + number)

    def handle(number: int, _: object) -> None:
        if received:
            os._exit(128 + number)
        received.append(number)
        threading.Thread(target=wind_down, args=(number,), daemon=True).start()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        done.set()
        for number, handler in before.items():
            signal.signal(number, handler)
