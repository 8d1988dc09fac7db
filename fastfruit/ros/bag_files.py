"""Reads messages from MCAP files, also unfinished ones, and from ROS 1 and ROS 2 bags."""

import itertools
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from fastfruit.errors import import_extra
from fastfruit.ros.topics import TRANSFORMS

MAX_RECORD_BYTES = 1 << 30
FIRST_RECORDS = 400  # in which a file without an index must name its topics


class BagFile(Protocol):
    types: dict[str, str]  # by topic
    counts: dict[str, int]  # where they are known
    notes: dict[str, dict[str, str]]  # each topic's metadata

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Any]]: ...

    def close(self) -> None: ...


@cache
def typestore(*, ros1: bool = False) -> Any:
    typesys = import_extra("rosbags.typesys", "bags")
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_HUMBLE)
    if TRANSFORMS not in store.types:
        store.register(typesys.get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    return store


class McapFile:
    """Read from front to back, so that a file that was cut off gives all that it holds."""

    def __init__(self, path: Path) -> None:
        self._records = import_extra("mcap.records", "bags")
        self._file = path.open("rb")
        schemas, channels, counts = {}, {}, {}
        try:
            summary = import_extra("mcap.reader", "bags").SeekingReader(self._file).get_summary()
            schemas, channels, counts = summary.schemas, summary.channels, summary.statistics.channel_message_counts
        except Exception:  # the index is written last, and the parser raises whatever it meets in its place
            with suppress(Exception):
                for record in itertools.islice(self._stream(), FIRST_RECORDS):
                    if isinstance(record, self._records.Schema):
                        schemas[record.id] = record
                    elif isinstance(record, self._records.Channel):
                        channels[record.id] = record
        if not channels:
            self.close()
            raise ValueError("it names no topics")
        self._channels = {
            key: c for key, c in channels.items() if c.schema_id in schemas and counts.get(key, not counts)
        }
        names = {c.topic: schemas[c.schema_id].name for c in self._channels.values()}
        self.types = {topic: name if "/msg/" in name else name.replace("/", "/msg/") for topic, name in names.items()}
        self.counts = {c.topic: counts[key] for key, c in self._channels.items() if key in counts}
        self.notes = {channel.topic: channel.metadata for channel in self._channels.values()}

    def _stream(self) -> Iterator[Any]:
        self._file.seek(0)
        reader = import_extra("mcap.stream_reader", "bags").StreamReader
        records: Iterator[Any] = reader(self._file, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES).records
        return records

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Any]]:
        wanted = {key: channel for key, channel in self._channels.items() if channel.topic in topics}
        for record in self._stream():
            if isinstance(record, self._records.Message) and (channel := wanted.get(record.channel_id)):
                ros1 = channel.message_encoding == "ros1"
                decode = typestore(ros1=True).deserialize_ros1 if ros1 else typestore(ros1=False).deserialize_cdr
                yield channel.topic, decode(record.data, self.types[channel.topic])

    def close(self) -> None:
        self._file.close()


class RosBag:
    """A ROS 1 .bag, a ROS 2 .db3, or a folder that `ros2 bag record` wrote."""

    def __init__(self, path: Path) -> None:
        reader = import_extra("rosbags.highlevel", "bags").AnyReader
        self._opened = ExitStack()
        self._reader = self._opened.enter_context(reader([path], default_typestore=typestore(ros1=False)))
        topics = {name: topic for name, topic in self._reader.topics.items() if topic.msgcount}
        self.types = {name: topic.msgtype for name, topic in topics.items()}
        self.counts = {name: topic.msgcount for name, topic in topics.items()}
        self.notes: dict[str, dict[str, str]] = {}

    def messages(self, topics: Collection[str]) -> Iterator[tuple[str, Any]]:
        connections = [connection for connection in self._reader.connections if connection.topic in topics]
        for connection, _, data in self._reader.messages(connections):
            yield connection.topic, self._reader.deserialize(data, connection.msgtype)

    def close(self) -> None:
        self._opened.close()
