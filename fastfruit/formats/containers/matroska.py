"""Walks a Matroska file: its tracks, its attachments and its blocks. FFmpeg would give OpenCV only one track."""

import zlib
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

_EBML, _SEGMENT, _INFO, _TRACKS, _ATTACHMENTS = 0x1A45DFA3, 0x18538067, 0x1549A966, 0x1654AE6B, 0x1941A469
_CLUSTER, _TIME, _SIMPLE_BLOCK, _BLOCK_GROUP, _BLOCK, _CRC, _VOID = 0x1F43B675, 0xE7, 0xA3, 0xA0, 0xA1, 0xBF, 0xEC
_SEEK_HEAD, _CUES, _CHAPTERS, _TAGS = 0x114D9B74, 0x1C53BB6B, 0x1043A770, 0x1254C367
_TIME_SCALE, _TRACK, _NUMBER, _TYPE, _NAME, _CODEC, _PRIVATE = 0x2AD7B1, 0xAE, 0xD7, 0x83, 0x536E, 0x86, 0x63A2
_VIDEO, _WIDTH, _HEIGHT, _FOURCC, _FILE, _FILE_NAME, _FILE_DATA = 0xE0, 0xB0, 0xBA, 0x2EB524, 0x61A7, 0x466E, 0x465C
_IN_SEGMENT = {
    _EBML,
    _SEGMENT,
    _SEEK_HEAD,
    _INFO,
    _TRACKS,
    _CLUSTER,
    _CUES,
    _ATTACHMENTS,
    _CHAPTERS,
    _TAGS,
    _VOID,
    _CRC,
}
# The last four are a cluster's position, the previous one's size, its silent tracks and an encrypted block.
_IN_CLUSTER = {_TIME, _SIMPLE_BLOCK, _BLOCK_GROUP, _VOID, _CRC, 0xA7, 0xAB, 0x5854, 0xAF}
MAX_HEADER_BYTES = 10_000_000  # of the tracks, and of the attachments
MAX_CHILDREN = 1000
CHUNK_BYTES = 1 << 20


class Track(NamedTuple):
    """Of video."""

    number: int
    name: str
    fourcc: bytes
    width: int
    height: int


class Block(NamedTuple):
    track: int
    stamp_ns: int
    start: int  # of its frame in the file
    size: int


class _Element(NamedTuple):
    kind: int  # 0 where no element begins
    start: int  # of its body
    end: int | None  # None where the writer could not go back to say


class Matroska:
    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size
        self._scale_ns, self._has_checksums = 1_000_000, False
        self.tracks: list[Track] = []
        self.attachments: dict[str, bytes] = {}
        self.damage: list[int] = []  # the places that `blocks` had to step over; the file's size if it is truncated
        for element in self._walk():
            if element.kind == _TIME or self.damage:
                break
            if element.end is not None and element.end - element.start < MAX_HEADER_BYTES:
                self._read_header(element)

    def blocks(self) -> Iterator[Block]:
        self.damage, time = [], 0
        for element in self._walk():
            if element.kind == _TIME:
                time = _integer(self._body(element, 8))
            elif block := element if element.kind == _SIMPLE_BLOCK else self._in_group(element):
                head = self._body(block, 11)
                length = _length(head)
                if block.end is not None and len(head) >= length + 3:
                    stamp = time + int.from_bytes(head[length : length + 2], "big", signed=True)
                    start = block.start + length + 3
                    yield Block(_without_mark(head[:length]), stamp * self._scale_ns, start, block.end - start)

    def read(self, block: Block) -> bytes:
        return self._read(block.start, block.size)

    def _walk(self) -> Iterator[_Element]:
        """The children of the segment and of its clusters. After damage, it goes on at the next cluster."""
        position, segment_end, cluster_end = 0, None, None
        while position < self._size:
            kind, start, end = element = self._element(position)
            if segment_end is not None and position >= segment_end and kind != _EBML:
                return
            in_cluster = cluster_end is not None and position < cluster_end
            if kind == _SEGMENT and not in_cluster:
                position, segment_end = start, end if end != start else None
            elif kind == _CLUSTER and not in_cluster and self._passes_checksum(element):
                position, cluster_end = start, end if end != start else None
            elif (
                kind in (_IN_CLUSTER if in_cluster else _IN_SEGMENT | _IN_CLUSTER) - {_CLUSTER}
                and end is not None
                and end <= min(self._size, cluster_end if in_cluster and cluster_end else self._size)
            ):
                yield element
                position = end
            else:
                resumed = self._next_cluster(position + 1)
                self.damage.append(self._size if resumed == self._size and (end or start) >= self._size else position)
                position, cluster_end = resumed, None
        if max(segment_end or 0, cluster_end or 0) > self._size and self._size not in self.damage:
            self.damage.append(self._size)

    def _read_header(self, element: _Element) -> None:
        if element.kind in (_INFO, _TRACKS, _ATTACHMENTS, _TAGS, _SEEK_HEAD):
            self._passes_checksum(element)
        if element.kind == _INFO:
            self._scale_ns = _integer(self._fields(element).get(_TIME_SCALE, b"")) or self._scale_ns
        for child in self._children(element) if element.kind in (_TRACKS, _ATTACHMENTS) else ():
            fields = self._fields(child)
            if child.kind == _FILE:
                self.attachments[_text(fields.get(_FILE_NAME, b""))] = fields.get(_FILE_DATA, b"")
            elif child.kind == _TRACK and _integer(fields.get(_TYPE, b"")) == 1:
                video = next((self._fields(part) for part in self._children(child) if part.kind == _VIDEO), {})
                fourcc = {"V_MS/VFW/FOURCC": fields.get(_PRIVATE, b"")[16:20], "V_MJPEG": b"MJPG"}.get(
                    _text(fields.get(_CODEC, b"")), video.get(_FOURCC, b"")
                )
                number, name = _integer(fields.get(_NUMBER, b"")), _text(fields.get(_NAME, b""))
                self.tracks.append(
                    Track(number, name, fourcc, *(_integer(video.get(k, b"")) for k in (_WIDTH, _HEIGHT)))
                )

    def _passes_checksum(self, element: _Element) -> bool:
        """A wrong checksum counts only in a file that has a right one."""
        first = self._element(element.start)
        if first.kind != _CRC or first.end != first.start + 4 or element.end is None or element.end > self._size:
            return True
        checksum = 0
        for start in range(first.start + 4, element.end, CHUNK_BYTES):
            checksum = zlib.crc32(self._read(start, min(CHUNK_BYTES, element.end - start)), checksum)
        is_right = checksum == int.from_bytes(self._read(first.start, 4), "little")
        self._has_checksums |= is_right
        return is_right or not self._has_checksums

    def _next_cluster(self, position: int) -> int:
        mark = _CLUSTER.to_bytes(4, "big")
        while len(chunk := self._read(position, 1 << 14)) >= len(mark):
            if (found := chunk.find(mark)) < 0:
                position += len(chunk) - len(mark) + 1
            elif self._element(self._element(position + found).start).kind in (_TIME, _CRC):
                return position + found
            else:
                position += found + 1
        return self._size

    def _in_group(self, element: _Element) -> _Element | None:
        children = self._children(element) if element.kind == _BLOCK_GROUP else ()
        return next((child for child in children if child.kind == _BLOCK), None)

    def _fields(self, element: _Element) -> dict[int, bytes]:
        return {child.kind: self._body(child, MAX_HEADER_BYTES) for child in self._children(element)}

    def _children(self, parent: _Element) -> Iterator[_Element]:
        position = parent.start
        for _ in range(MAX_CHILDREN):
            child = self._element(position)
            if child.end is None or child.end > (parent.end or 0):
                return
            yield child
            position = child.end

    def _element(self, position: int) -> _Element:
        head = self._read(position, 12)
        middle = _length(head)
        length = middle + _length(head[middle:])
        if middle > 4 or length - middle > 8 or length > len(head):
            return _Element(0, position + 12, None)
        size, unknown = _without_mark(head[middle:length]), (1 << 7 * (length - middle)) - 1
        return _Element(
            _integer(head[:middle]), position + length, None if size == unknown else position + length + size
        )

    def _body(self, element: _Element, most: int) -> bytes:
        return self._read(element.start, min(most, (element.end or element.start) - element.start))

    def _read(self, position: int, count: int) -> bytes:
        self._file.seek(position)
        return self._file.read(count)


def first_damage(file: BinaryIO, size: int) -> int | None:
    matroska = Matroska(file, size)
    for _ in matroska.blocks():
        if matroska.damage:
            break
    return next(iter(matroska.damage), None)


def _length(data: bytes) -> int:
    """Of the number that begins here: its leading zero bits count its further bytes."""
    return 9 - data[0].bit_length() if data else 9


def _without_mark(data: bytes) -> int:
    return int.from_bytes(data, "big") & (1 << 7 * len(data)) - 1


def _integer(data: bytes) -> int:
    return int.from_bytes(data[:8], "big")


def _text(data: bytes) -> str:
    return data.rstrip(b"\0").decode(errors="replace")
