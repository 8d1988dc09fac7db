"""AVI's chunks, and the packets of WMV's container, ASF."""

import re
import struct
from typing import BinaryIO

_ASF_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def first_damage_in_avi(file: BinaryIO, size: int) -> int | None:
    """Chunks follow each other without a gap, to the end that each of the file's parts states."""
    position, end = 0, 0
    while position + 8 <= size:
        file.seek(position)
        kind, length, inner = struct.unpack("<4sI4s", file.read(12).ljust(12))
        if kind == b"RIFF":
            position, end = position + 12, position + 8 + length if 0 < length < 0xFFFFFFFF else size
        elif position >= end:
            return None
        elif not re.fullmatch(rb"[\w ]{4}", kind):
            return position
        elif kind == b"LIST" and inner in (b"movi", b"rec "):
            position += 12
        else:
            position += 8 + length + length % 2
    return size if max(position - 1, end) > size else None


def first_damage_in_asf(file: BinaryIO, size: int) -> int | None:
    """Its packets are of one length, and begin with the same error correction flags."""
    file.seek(0)
    head = file.read(1 << 16)
    if (found := head.find(_ASF_PROPERTIES)) < 0 or len(head) < found + 96:
        return None
    count, flags, length = struct.unpack_from("<56xQ24xII", head, found)
    first, is_broadcast = int.from_bytes(head[16:24], "little") + 50, flags & 1
    if is_broadcast or length < 64:
        return None
    if first + count * length > size:
        return size
    for position in range(first, first + count * length, length):
        file.seek(position)
        if (mark := file.read(3)) != b"\x82\0\0":
            return position if position > first and mark else None
    return None
