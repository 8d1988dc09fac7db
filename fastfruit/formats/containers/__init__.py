"""Finds damage in a video file by its container's own structure.

Frame counts and gaps in time prove nothing: a whole video has them too, once it is cut, joined or has a longer sound.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from fastfruit.formats.containers import matroska, mp4, mpeg, windows

HEAD_BYTES = 4096
# How a file begins, and what gives the place of its first damage: its size if it is truncated, and None if it is whole.
_CONTAINERS: dict[bytes, Callable[[BinaryIO, int], int | None]] = {
    rb"\x1a\x45\xdf\xa3": matroska.first_damage,
    rb"....(ftyp|moov|mdat|wide|free)": mp4.first_damage,
    rb"RIFF....AVI ": windows.first_damage_in_avi,
    rb"\x30\x26\xb2\x75": windows.first_damage_in_asf,
    rb"\0\0\x01\xba": mpeg.first_damage_in_program,
    rb".{0,200}?" + mpeg.TRANSPORT_PACKETS: mpeg.first_damage_in_transport,
}


def find_damage(path: Path) -> str:
    """What is wrong, as in "the video is …"; or "" for a whole file, and for an unknown container."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(HEAD_BYTES)
        check = next((check for start, check in _CONTAINERS.items() if re.match(start, head, re.DOTALL)), None)
        place = check(file, size) if check else None
    return "" if place is None else describe_damage(place, size)


def describe_damage(place: int, size: int) -> str:
    return "truncated" if place >= size else f"damaged at {place / size:.0%} of its length"
