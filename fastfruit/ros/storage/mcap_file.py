"""MCAP files, also damaged and unfinished ones."""

import heapq
import io
import itertools
import os
import struct
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from fastfruit.errors import import_extra
from fastfruit.ros.storage.stored import FIRST_RECORDS, MAX_RECORD_BYTES, Stored, ros2_name

_MAGIC_BYTES, _RECORD_HEAD_BYTES = 8, 9
_FOOTER = struct.Struct("<BQQQI8x")  # opcode, length, the summary's start, its offsets' start, its CRC, the magic


class McapFile:
    """With an index, each chunk is read by itself. Without one, the file is read from its front as far as it goes."""

    def __init__(self, path: Path) -> None:
        self._records, self._parser = (import_extra(f"mcap.{name}", "bags") for name in ("records", "stream_reader"))
        self._file, kinds = path.open("rb"), self._records
        records: list[Any] = []
        with suppress(Exception):  # the parser raises whatever it meets in the place of a summary
            records = self._summary()
        self._chunks = [record for record in records if isinstance(record, kinds.ChunkIndex)]
        counts: dict[int, int] = next(
            (r.channel_message_counts for r in records if isinstance(r, kinds.Statistics)), {}
        )
        if not any(isinstance(record, kinds.Channel) for record in records):
            with suppress(Exception):
                first = itertools.islice(self._from_the_front(), FIRST_RECORDS)
                records.extend(record for record in first if not isinstance(record, kinds.Message))
        schemas = {record.id: ros2_name(record.name) for record in records if isinstance(record, kinds.Schema)}
        channels = [record for record in records if isinstance(record, kinds.Channel)]
        if not channels:
            self.close()
            raise ValueError("it names no topics")
        self._channels = {c.id: c for c in channels if c.schema_id in schemas and counts.get(c.id, not counts)}
        self.types = {channel.topic: schemas[channel.schema_id] for channel in self._channels.values()}
        self.counts = {channel.topic: counts[key] for key, channel in self._channels.items() if key in counts}
        self.notes = {channel.topic: channel.metadata for channel in self._channels.values()}

    def _summary(self) -> list[Any]:
        """The mcap package does not check the summary's CRC, and one wrong bit there could hide a whole topic."""
        end = self._file.seek(-_FOOTER.size, os.SEEK_END)
        opcode, _, start, _, crc = _FOOTER.unpack(self._file.read())
        if opcode != 2 or not 0 < start <= end < start + MAX_RECORD_BYTES:
            return []
        self._file.seek(start)
        summary = self._file.read()
        if crc not in (0, zlib.crc32(summary[: -4 - _MAGIC_BYTES])):
            return []
        return list(self._parser.StreamReader(io.BytesIO(summary), skip_magic=True).records)

    def messages(self, topics: Collection[str], *, by_time: bool) -> Iterator[Stored | None]:
        wanted = {key: channel for key, channel in self._channels.items() if channel.topic in topics}
        for record in self._by_index(wanted, by_time=by_time) if self._chunks else self._from_the_front():
            if record is None:
                yield None
            elif isinstance(record, self._records.Message) and (channel := wanted.get(record.channel_id)):
                yield Stored(channel.topic, record.data, channel.message_encoding == "ros1")

    def _from_the_front(self) -> Iterator[Any]:
        self._file.seek(_MAGIC_BYTES)
        stream = self._parser.StreamReader(self._file, True, emit_chunks=True, record_size_limit=MAX_RECORD_BYTES)
        for record in stream.records:
            if isinstance(record, self._records.DataEnd):
                return
            yield from self._unpacked(record) if isinstance(record, self._records.Chunk) else [record]

    def _by_index(self, channels: Collection[int], *, by_time: bool) -> Iterator[Any]:
        chunks = [c for c in self._chunks if not c.message_index_offsets or c.message_index_offsets.keys() & channels]
        if not by_time:
            yield from itertools.chain.from_iterable(map(self._chunk_at, chunks))
            return
        waiting: list[tuple[int, int, int, Any]] = []  # chunks may overlap in time
        for chunk in sorted(chunks, key=lambda chunk: int(chunk.message_start_time)):
            while waiting and waiting[0][0] <= chunk.message_start_time:
                yield heapq.heappop(waiting)[-1]
            for number, record in enumerate(self._chunk_at(chunk)):
                if record is None:
                    yield None
                elif isinstance(record, self._records.Message) and record.channel_id in channels:
                    heapq.heappush(waiting, (record.log_time, chunk.chunk_start_offset, number, record))
        while waiting:
            yield heapq.heappop(waiting)[-1]

    def _chunk_at(self, index: Any) -> list[Any]:
        try:
            self._file.seek(index.chunk_start_offset + _RECORD_HEAD_BYTES)
            data = self._file.read(min(index.chunk_length, MAX_RECORD_BYTES) - _RECORD_HEAD_BYTES)
            return self._unpacked(self._records.Chunk.read(self._parser.ReadDataStream(io.BytesIO(data))))
        except Exception:  # a bad sector, or whatever the parser raises
            return [None]

    def _unpacked(self, chunk: Any) -> list[Any]:
        with suppress(Exception):  # each decompressor has its own
            if chunk.uncompressed_size <= MAX_RECORD_BYTES and chunk.compression in ("", "lz4", "zstd"):
                return list(self._parser.breakup_chunk(chunk, validate_crc=True))
        return [None]

    def close(self) -> None:
        self._file.close()
