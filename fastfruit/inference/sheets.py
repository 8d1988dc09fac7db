"""Lays a frame's views side by side on one input, since on a GPU each call costs more than many pixels do."""

from functools import lru_cache
from typing import NamedTuple

from fastfruit.inference.letterbox import Size

# For cameras of 720p, which are the commonest; of 480p; of 1080p, with a tile; and for photos, with many.
SHEETS = ((1024, 480), (736, 448), (1440, 576), (1632, 1312))
GAP_PX = 32  # of black between views. It is the detector's coarsest stride, so every view keeps its grid.


class Sheet(NamedTuple):
    size: Size
    corners: tuple[Size, ...]  # of its views


@lru_cache(64)
def lay_out(sizes: tuple[Size, ...]) -> tuple[Sheet, ...]:
    """The views keep their order. Each sheet is the smallest of those that hold the most."""
    sheets = []
    while sizes:
        filled = (Sheet(room, _in_rows(sizes, room)) for room in SHEETS)
        sheets.append(best := max(filled, key=lambda sheet: (len(sheet.corners), -sheet.size[0] * sheet.size[1])))
        sizes = sizes[len(best.corners) :]
    return tuple(sheets)


def _in_rows(sizes: tuple[Size, ...], room: Size) -> tuple[Size, ...]:
    """The corners of as many as fit."""
    corners, left, top, next_top = [], 0, 0, 0
    for width, height in sizes:
        if left + width > room[0]:
            left, top = 0, next_top
        if width > room[0] or top + height > room[1]:
            break
        corners.append((left, top))
        left, next_top = left + width + GAP_PX, max(next_top, top + height + GAP_PX)
    return tuple(corners)
