"""ROS 1's .bag files, also damaged and unfinished ones."""

import bisect
import bz2
import io
import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from fastfruit.errors import import_extra
from fastfruit.ros.storage.stored import FIRST_RECORDS, MAX_RECORD_BYTES, Stored, ros2_name

_MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _CHUNK, _CONNECTION = b"\2", b"\5", b"\7"
_Record = tuple[dict[bytes, bytes], bytes]  # its header's fields, and its data


class Ros1File:
    """rosbags reads a file with an index. One without is read from its front as far as it goes."""

    def __init__(self, path: Path) -> None:
        self._path, self._reader = path, import_extra("rosbags.rosbag1", "bags").Reader(path)
        self.types: dict[str, str] = {}
        self.counts: dict[str, int] = Counter()
        self.notes: dict[str, dict[str, str]] = {}
        self._topics: dict[bytes, str] = {}  # by connection, without an index
        try:
            self._reader.open()
        except Exception:  # the parser raises whatever it meets in the place of an index
            self._reader = None
            self._find_topics()
        for connection in self._reader.connections if self._reader else ():
            if connection.msgcount:
                self.types[connection.topic] = connection.msgtype
                self.counts[connection.topic] += connection.msgcount

    def _find_topics(self) -> None:
        with suppress(Exception):
            for fields, data in filter(None, itertools.islice(self._from_the_front(), FIRST_RECORDS)):
                if fields[b"op"] == _CONNECTION:
                    self.types[fields[b"topic"].decode()] = ros2_name(_fields(data)[b"type"].decode())
        if not self.types:
            raise ValueError("it names no topics")

    def messages(self, topics: Collection[str], *, by_time: bool) -> Iterator[Stored | None]:
        if self._reader:
            yield from self._by_index([link for link in self._reader.connections if link.topic in topics])
            return
        for record in self._from_the_front():
            if record is None:
                yield None
            elif (fields := record[0])[b"op"] == _CONNECTION:
                self._topics[fields[b"conn"]] = fields[b"topic"].decode()
            elif fields[b"op"] == _MESSAGE and (topic := self._topics.get(fields[b"conn"], "")) in topics:
                yield Stored(topic, record[1], ros1=True)
        yield None  # a file without an index was not finished

    def _by_index(self, connections: list[Any]) -> Iterator[Stored | None]:
        """After a message that cannot be read, it starts again at the next moment."""
        times_ns = sorted(entry.time for link in connections for entry in self._reader.indexes[link.id])
        done = 0
        while done < len(times_ns):
            try:
                for connection, _, data in self._reader.messages(connections, start=times_ns[done]):
                    done += 1
                    yield Stored(connection.topic, data, ros1=True)
                return
            except Exception:  # each decompressor has its own
                done = bisect.bisect(times_ns, times_ns[done])
                self._reader.current_chunk = -1, io.BytesIO()  # it has closed the last good chunk
                yield None

    def _from_the_front(self) -> Iterator[_Record | None]:
        """The last chunk of an unfinished file has no length yet, and its records follow it."""
        with self._path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ValueError("it is no ROS 1 bag")
            for fields, data in _records(file):
                yield from _unpacked(fields, data) if fields[b"op"] == _CHUNK and data else [(fields, data)]

    def close(self) -> None:
        if self._reader:
            self._reader.close()
            self._reader = None


def _unpacked(fields: dict[bytes, bytes], data: bytes) -> list[_Record] | list[None]:
    lz4 = import_extra("lz4.frame", "bags")
    try:
        decompress = {b"none": bytes, b"bz2": bz2.decompress, b"lz4": lz4.decompress}[fields[b"compression"]]
        return list(_records(io.BytesIO(decompress(data))))
    except Exception:  # each decompressor has its own
        return [None]


def _records(file: BinaryIO) -> Iterator[_Record]:
    pieces = _pieces(file)
    return ((_fields(header), data) for header, data in zip(pieces, pieces, strict=True))


def _fields(header: bytes) -> dict[bytes, bytes]:
    return {name: value for name, _, value in (piece.partition(b"=") for piece in _pieces(io.BytesIO(header)))}


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    """Each follows its length."""
    while head := file.read(4):
        length = int.from_bytes(head, "little")
        if length > MAX_RECORD_BYTES or len(piece := file.read(length)) < length:
            raise ValueError("a record is cut off")
        yield piece
