"""Decodes a JPEG, and refuses one that is damaged.

libjpeg decodes past damage with a warning, and only its first warning can be seen. So the harmless quirks of phones and
cameras are taken out first, and a warning that remains is about the pixels.
"""

import re

import cv2
import numpy as np

from fastfruit.arrays import Array

_START, _END = b"\xff\xd8", b"\xff\xd9"
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # of a segment
_SEQUENTIAL, _PROGRESSIVE_OR_ARITHMETIC = (0xC0, 0xC1), (0xC2, 0xC9, 0xCA)
_HUFFMAN, _SCAN, _JFIF, _ADOBE, _COMMENT = 0xC4, 0xDA, 0xE0, 0xEE, 0xFE
LOST_RUN = bytes(128)  # more than a block's worth of zeros, as a failing card or a broken download leaves
# A seam is a step between two rows of blocks that is this many times, and grey levels, above the steps beside it.
SEAM_RATIO, SEAM_LEVELS = 1.6, 2.0


def decode_jpeg(data: bytes) -> Array:
    """H×W×3 BGR, as stored. Raises `ValueError` with the reason."""
    segments, scans = _split(data)
    header, bare = b"".join(segments), _without_padding(scans)
    if (lost := scans.find(LOST_RUN)) >= 0 and scans.find(_END, 0, lost) < 0 and not _may_hold_zeros(segments):
        if lost < len(bare):
            raise ValueError("a stretch of its data is zeros")
        scans = scans[: lost + 2]
    # Zeros at the end are a camera's padding far more often than data.
    for body in (bare, scans) if scans.startswith(b"\0", len(bare)) else (bare,):
        encoded = b"".join([header, body, _END])
        try:
            return _decode(encoded, strict=True)
        except ValueError as error:
            reason = str(error)
        if "subsampling" in reason:  # a rare layout, which TurboJPEG's interface does not take
            if (rare := cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)) is not None:
                return rare
        # Bytes are left over where a camera pads its data, and also where damage has thrown the decoder out of step.
        elif "extraneous" in reason and not _has_seam(color := _decode(encoded, strict=False)):
            return color
    raise ValueError(reason)


def _decode(encoded: bytes, *, strict: bool) -> Array:
    import simplejpeg  # type: ignore[import-untyped]

    return np.asarray(simplejpeg.decode_jpeg(encoded, "BGR", strict=strict))


def _split(data: bytes) -> tuple[list[bytes], bytes]:
    """The segments that decoding needs, without stray bytes between them; and all after the first scan's header."""
    kept, position, sequential = [_START], len(_START), False
    while marker := _MARKER.search(data, position):
        start, kind = marker.start(), marker[0][1]
        position = start + 2 + max(int.from_bytes(data[start + 2 : start + 4], "big"), 2)
        segment, sequential = data[start:position], sequential or kind in _SEQUENTIAL
        if kind == _SCAN:
            # Samsung's phones leave these three fields zero, which a sequential JPEG does not use.
            return [*kept, segment[:-3] + b"\x00\x3f\x00" if sequential else segment], data[position:]
        if kind == _JFIF and segment[4:9] == b"JFIF\0":
            kept.append(segment[:9] + b"\x01" + segment[10:])  # its major version
        elif kind == _ADOBE or not _JFIF <= kind <= _COMMENT:
            kept.append(segment)
    raise ValueError("it ends before its pixels")


def _without_padding(scans: bytes) -> bytes:
    """Also without the end marker, which some cameras leave out."""
    bare = scans.rstrip(b"\0").removesuffix(_END).rstrip(b"\0")
    is_stuffed = bare.endswith(b"\xff") and scans.startswith(b"\0", len(bare))
    return bare + b"\0" if is_stuffed else bare


def _may_hold_zeros(segments: list[bytes]) -> bool:
    """In a sequential JPEG, only flat blocks are zeros, and only if each AC table's first code ends a block."""
    first_symbols = []
    for tables in (segment[4:] for segment in segments if segment[1] == _HUFFMAN):
        while len(tables) > 17:
            first_symbols += [tables[17]] * (tables[0] >> 4 == 1)
            tables = tables[17 + sum(tables[1:17]) :]
    return any(segment[1] in _PROGRESSIVE_OR_ARITHMETIC for segment in segments) or set(first_symbols) == {0}


def _has_seam(color: Array) -> bool:
    """All that follows damage is shifted in place or in colour, which leaves a line along the blocks' edge."""
    above, last, first, below = (color[row : row + (len(color) - 2) // 8 * 8 : 8] for row in (6, 7, 8, 9))
    if not len(below):
        return False
    before, across, after = (
        cv2.absdiff(*rows).mean(axis=(1, 2)) for rows in ((above, last), (last, first), (first, below))
    )
    beside = (before + after) / 2
    usual = max(float(np.median(across / (beside + 0.5))), 1.0)  # strong compression steps at every edge
    return bool((across > SEAM_RATIO * usual * beside + SEAM_LEVELS).any())
