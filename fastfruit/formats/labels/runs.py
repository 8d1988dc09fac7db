"""COCO's two forms of a mask: run lengths and polygons."""

import numpy as np
from faster_coco_eval.core import mask as coco_mask

from fastfruit.arrays import Array
from fastfruit.formats.patch import Patch

MAX_OUTLINE_PX = 10_000_000  # COCO's rasteriser takes memory for every step along a polygon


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


def to_runs(patch: Patch, width: int, height: int) -> list[int]:
    """Down the columns of the whole image."""
    columns, rows = np.nonzero(np.diff(patch.mask.T, prepend=False, append=False))
    changes = (patch.x + columns) * height + patch.y + rows
    return [int(run) for run in np.diff(changes, prepend=0, append=width * height)]


def _tight(x: int, y: int, mask: Array) -> Patch | None:
    patch = Patch(x, y, np.ascontiguousarray(mask, bool)).tight()
    return patch._replace(mask=patch.mask.copy()) if patch.mask.size else None
