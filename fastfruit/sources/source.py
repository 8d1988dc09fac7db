"""What every source offers."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TypeVar

from fastfruit.frame import Frame

_Self = TypeVar("_Self", bound="Source")


class Source(ABC):
    """A context manager that yields frames. Its frames stay valid after it closes."""

    def __init__(self, name: str, frame_count: int | None) -> None:
        self.name = name
        self.frame_count = frame_count  # None where it is not known
        self.skipped: list[str] = []  # what could not be read, and why

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def close(self) -> None:  # noqa: B027 - most sources hold nothing open
        pass

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def skip(self, reason: str) -> None:
        self.skipped.append(reason)
        logging.getLogger("fastfruit").warning("skipped %s", reason)


def text_name(file_name: str) -> str:
    """A file name as valid text, whatever bytes it was saved with."""
    return os.fsencode(file_name).decode(errors="replace")
