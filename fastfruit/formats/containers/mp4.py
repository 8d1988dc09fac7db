"""The boxes of MP4 and QuickTime files. Their frames have no structure to check: only a decoder finds damage there."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple


class _Box(NamedTuple):
    kind: bytes
    start: int  # of its body
    end: int


def first_damage(file: BinaryIO, size: int) -> int | None:
    """Phones append data of their own, so only the boxes that hold video must fit."""
    return next((size for box in _boxes(file, 0, size) if box.kind in (b"mdat", b"moof") and box.end > size), None)


def shown_fraction(file: BinaryIO, size: int) -> float | None:
    """How much of the stored video its edit list shows, which a cut without encoding lessens.

    None for other containers and for fragments, which do not say how many frames they have.
    """
    movie = next((box for box in _boxes(file, 0, size) if box.kind == b"moov"), None)
    if movie is None or _body(file, movie, b"mvex"):
        return None
    tracks = (box for box in _boxes(file, movie.start, min(movie.end, size)) if box.kind == b"trak")
    if not (track := next((box for box in tracks if _body(file, box, b"mdia", b"hdlr")[8:12] == b"vide"), None)):
        return None
    if not (edits := _body(file, track, b"edts", b"elst")):
        return 1.0
    try:
        movie_rate, _ = _rate_and_duration(_body(file, movie, b"mvhd"))
        rate, duration = _rate_and_duration(_body(file, track, b"mdia", b"mdhd"))
        shown = sum(
            span for span, start in struct.iter_unpack(">Qq4x" if edits[0] else ">Ii4x", edits[8:]) if start >= 0
        )
        return min(float(shown / movie_rate * rate / duration), 1.0) or 1.0
    except (struct.error, ZeroDivisionError):
        return None


def _rate_and_duration(header: bytes) -> tuple[int, int]:
    rate, duration = struct.unpack_from(">20xIQ" if header[:1] == b"\1" else ">12xII", header)
    return rate, duration


def _body(file: BinaryIO, box: _Box, *kinds: bytes) -> bytes:
    for kind in kinds:
        if (child := next((child for child in _boxes(file, box.start, box.end) if child.kind == kind), None)) is None:
            return b""
        box = child
    file.seek(box.start)
    return file.read(min(box.end - box.start, 60_008))


def _boxes(file: BinaryIO, position: int, end: int) -> Iterator[_Box]:
    while position + 8 <= min(end, 1 << 40):
        file.seek(position)
        head = file.read(16)
        size, start = int.from_bytes(head[:4], "big"), position + 8
        if size == 1:
            size, start = int.from_bytes(head[8:], "big"), position + 16
        if position + size < start or not head[4:8].isascii():  # a size of 0 runs to the end
            return
        yield _Box(head[4:8], start, position + size)
        position += size
