"""Tells systemd that the run is ready, and that results still come."""

import os
import socket
import time
from contextlib import suppress

from fastfruit.frame import Frame
from fastfruit.result import Result


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
            link.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)


def watchdog(jobs: int) -> list["Watchdog"]:
    """One, if the unit has WatchdogSec."""
    return [Watchdog(jobs)] if "WATCHDOG_USEC" in os.environ else []


class Watchdog:
    """Is fed only when every job has given a result, so that one dead camera of two is noticed."""

    def __init__(self, jobs: int) -> None:
        self._jobs, self._next = jobs, 0.0
        self._heard: set[tuple[str, str]] = set()

    def write(self, frame: Frame, result: Result) -> None:
        self._heard.add((result.source, result.method))
        if len(self._heard) >= self._jobs and (now := time.monotonic()) >= self._next:
            self._heard, self._next = set(), now + 0.25
            notify("WATCHDOG=1")

    def close(self) -> None:
        notify("STOPPING=1")
