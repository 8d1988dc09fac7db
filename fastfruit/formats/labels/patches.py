"""A label's mask within its own box, so that its memory does not grow with the picture."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from faster_coco_eval.core import mask as coco_mask

from fastfruit.arrays import Array

MAX_OUTLINE_PX = 10_000_000  # COCO's rasteriser takes memory for every step along a polygon


class Patch(NamedTuple):
    x: int
    y: int
    mask: Array  # booleans

    @property
    def place(self) -> tuple[slice, slice]:
        return np.s_[self.y : self.y + self.mask.shape[0], self.x : self.x + self.mask.shape[1]]

    def within(self, x0: int, y0: int, x1: int, y1: int) -> Array:
        """As a mask of this box."""
        mask = np.zeros((y1 - y0, x1 - x0), bool)
        shared = self.mask[max(y0 - self.y, 0) : max(y1 - self.y, 0), max(x0 - self.x, 0) : max(x1 - self.x, 0)]
        mask[Patch(max(self.x - x0, 0), max(self.y - y0, 0), shared).place] = shared
        return mask


def union(patches: Iterable[Patch], shape: tuple[int, ...]) -> Array:
    picture = np.zeros(shape, bool)
    for patch in patches:
        picture[patch.place] |= patch.mask
    return picture


def from_runs(counts: str | list[int], width: int, height: int) -> Patch | None:
    runs = {"size": [height, width], "counts": counts}
    encoded = runs if isinstance(counts, str) else coco_mask.frPyObjects(runs, height, width)
    return _tight(0, 0, coco_mask.decode(encoded))


def from_polygons(polygons: list[list[float]], width: int, height: int) -> Patch | None:
    rings = [np.reshape(polygon[: len(polygon) // 2 * 2], (-1, 2)) for polygon in polygons if len(polygon) >= 6]
    if not rings:
        return None
    points = np.vstack(rings)
    if not (np.abs(points).max() < MAX_OUTLINE_PX and np.abs(np.diff(points, axis=0)).sum() < MAX_OUTLINE_PX):
        raise ValueError
    low = np.clip(points.min(axis=0) - 1, 0, (width - 1, height - 1)).astype(int)
    (x, y), (columns, rows) = low.tolist(), np.clip(points.max(axis=0) + 2, low + 1, (width, height)).astype(int) - low
    parts = coco_mask.frPyObjects([(ring - low).ravel().tolist() for ring in rings], rows, columns)
    return _tight(x, y, coco_mask.decode(coco_mask.merge(parts)))


def _tight(x: int, y: int, mask: Array) -> Patch | None:
    columns = np.flatnonzero(mask.max(axis=0))
    if not len(columns):
        return None
    mask = mask[:, columns[0] : columns[-1] + 1]
    rows = np.flatnonzero(mask.max(axis=1))
    return Patch(x + int(columns[0]), y + int(rows[0]), np.ascontiguousarray(mask[rows[0] : rows[-1] + 1], bool))
