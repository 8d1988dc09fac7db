"""The errors that users can put right."""

import logging
from collections.abc import Callable
from functools import cache


class InputError(ValueError):
    """A file, an array or an option cannot be used. The message names the cause and the remedy."""


class FrameError(InputError):
    """This frame cannot be used, though others of its source may be."""


class Faults:
    """Reports skipped frames. It holds them back until one frame works: if none does, the source has a single fault."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report
        self._worked = False
        self.held: list[str] = []

    def add(self, reason: str) -> None:
        if self._worked:
            self._report(reason)
        else:
            self.held.append(reason)

    def worked(self) -> None:
        self._worked = True
        while self.held:
            self._report(self.held.pop(0))

    def raise_held(self) -> None:
        if self.held:
            more = f" (none of {len(self.held)} frames could be used)" if len(self.held) > 1 else ""
            raise InputError(self.held[0] + more)


@cache
def warn_once(message: str) -> None:
    logging.getLogger("fastfruit").warning(message)
