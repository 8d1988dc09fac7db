"""MPEG's transport and program streams. Neither states its length, so one that is cut at either end is whole."""

import re
from typing import BinaryIO

import numpy as np

from fastfruit.arrays import Array

TRANSPORT_PACKETS = rb"\x47(?:(?:.{187}\x47){4}|(?:.{191}\x47){4}|(?:.{203}\x47){4})"  # AVCHD's and DVB's are longer
_SYNC, _NULL_STREAM, _FIRST_STREAM = 0x47, 0x1FFF, 0x20
CHUNK_PACKETS = 20_000
CHUNK_BYTES = 1 << 20


def first_damage_in_transport(file: BinaryIO, size: int) -> int | None:
    """Each packet starts with a mark, and each stream counts its packets."""
    file.seek(0)
    if (found := re.search(TRANSPORT_PACKETS, file.read(4096), re.DOTALL)) is None:
        return None
    position, length = found.start(), len(found[0]) // 4
    last: dict[int, tuple[int, int]] = {}  # by stream: its last packet's count, and the tables that came before it
    tables = 0
    while position + length <= size:
        file.seek(position)
        data = np.frombuffer(file.read(length * CHUNK_PACKETS), np.uint8)
        heads = data[: len(data) // length * length].reshape(-1, length)[:, :6].astype(np.int32)
        wrong = np.flatnonzero((heads[:, 0] != _SYNC) | (heads[:, 1] >= 0x80))  # or marked as faulty
        heads = heads[: wrong[0]] if len(wrong) else heads
        streams = (heads[:, 1] & 0x1F) << 8 | heads[:, 2]
        tables_so_far = tables + np.cumsum(streams == 0)
        counted = (streams >= _FIRST_STREAM) & (streams != _NULL_STREAM) & (heads[:, 3] & 0x10 > 0)
        for stream in np.unique(streams[counted]).tolist():
            rows = np.flatnonzero(counted & (streams == stream))
            before = last.get(stream, (int(heads[rows[0], 3]) - 1, 0))
            if (lost := _after_a_loss(heads[rows], tables_so_far[rows], *before)).any():
                return position + length * int(rows[lost][0])
            last[stream] = int(heads[rows[-1], 3]), int(tables_so_far[rows[-1]])
        position, tables = position + length * len(heads), tables + int((streams == 0).sum())
        if len(wrong) or not len(heads):
            return None if _only_padding(file, position) else position
    return None


def _after_a_loss(heads: Array, tables: Array, last_count: int, last_tables: int) -> Array:
    """A count may also jump where it says so, and where two files were joined: after a table, at a frame's start."""
    jumps = np.diff(heads[:, 3], prepend=last_count) & 15 > 1
    announced = (heads[:, 3] & 0x20 > 0) & (heads[:, 4] > 0) & (heads[:, 5] >= 0x80)
    joined = (heads[:, 1] & 0x40 > 0) & (np.diff(tables, prepend=last_tables) > 0)
    return np.asarray(jumps & ~announced & ~joined)


def first_damage_in_program(file: BinaryIO, size: int) -> int | None:
    """Each packet starts with a mark, and states its length."""
    position = 0
    while position + 24 <= size:
        file.seek(position)
        head = file.read(24)
        if head[:20] == bytes(20) and head[20:] == b"\0\0\1\xba":  # a Video CD's sector ends so
            position += 20
        elif head[:3] != b"\0\0\1" or head[3] < 0xB9:
            return None if _only_padding(file, position) else position
        elif head[3] == 0xB9:  # the end of a program, which another may follow
            position += 4
        elif head[3] == 0xBA:  # a pack's header, of MPEG-2 or MPEG-1
            position += 14 + (head[13] & 7) if head[4] >> 6 == 1 else 12
        else:
            position += 6 + int.from_bytes(head[4:6], "big")
    return None


def _only_padding(file: BinaryIO, position: int) -> bool:
    """Recorders reserve more of a card than they fill."""
    file.seek(position)
    return not any(chunk.strip(b"\0\xff") for chunk in iter(lambda: file.read(CHUNK_BYTES), b""))
