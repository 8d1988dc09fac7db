"""What every reader of a bag's file offers."""

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

MAX_RECORD_BYTES = 1 << 30
FIRST_RECORDS = 400  # in which a file without an index must name its topics


class Stored(NamedTuple):
    topic: str
    data: bytes
    ros1: bool = False


class Storage(Protocol):
    types: dict[str, str]  # by topic
    counts: dict[str, int]  # where they are known
    notes: dict[str, dict[str, str]]  # each topic's metadata

    def messages(self, topics: Collection[str], *, by_time: bool) -> Iterator[Stored | None]:
        """None stands for a damaged part. An exception means that nothing after it can be read.

        `by_time` asks for the order of the log's clock, where the file has an index, and not for that of writing.
        """

    def close(self) -> None: ...


def ros2_name(kind: str) -> str:
    return kind if "/msg/" in kind else kind.replace("/", "/msg/")
