"""Tells systemd that the run is ready, and that results still come."""

import os
import socket
import time
from contextlib import suppress

from fastfruit.frame import Frame
from fastfruit.fruit import Result


def notify(state: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, suppress(OSError):
            link.sendto(state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)


def watchdog() -> list["Watchdog"]:
    """One, if the unit has WatchdogSec."""
    return [Watchdog()] if "WATCHDOG_USEC" in os.environ else []


class Watchdog:
    def __init__(self) -> None:
        self._next = 0.0

    def write(self, frame: Frame, result: Result) -> None:
        if (now := time.monotonic()) >= self._next:
            self._next = now + 0.25
            notify("WATCHDOG=1")

    def close(self) -> None:
        notify("STOPPING=1")
