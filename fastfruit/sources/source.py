"""What every source offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import TypeVar

from fastfruit.errors import warn
from fastfruit.frame import Frame

_Self = TypeVar("_Self", bound="Source")
MAX_REASONS = 1000


class Source(ABC):
    """A context manager that yields frames. Its frames stay valid after it closes."""

    live = False  # True if frames come at their own pace, and are lost when no one takes them
    sequence = True  # False for images that need not follow each other

    def __init__(self, name: str, frame_count: int | None) -> None:
        self.name = name
        self.frame_count = frame_count  # None where it is not known
        self.skipped: list[str] = []  # what could not be read, and why: the first MAX_REASONS
        # A file asks this, with a frame's index and stamp, before it spends time on decoding.
        self.wanted: Callable[[int, int | None], bool] = lambda index, stamp_ns: True

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def interrupt(self) -> None:  # noqa: B027 - a file never waits
        """From any thread, ends an iteration that is waiting for a frame."""

    def close(self) -> None:  # noqa: B027 - most sources hold nothing open
        pass

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def skip(self, reason: str) -> None:
        if len(self.skipped) < MAX_REASONS:
            self.skipped.append(reason)
        warn(f"skipped {reason}")
