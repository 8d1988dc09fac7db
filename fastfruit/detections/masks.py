"""The visible parts of fruit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastfruit._native import mask_areas
from fastfruit.arrays import Array
from fastfruit.detections.rows import Rows
from fastfruit.formats.patch import Patch


@dataclass(frozen=True, eq=False)
class Masks(Rows):
    """Masks local to their boxes, in one buffer, so that a kernel takes them all in one call."""

    boxes: Array  # N×4 int32: x0, y0, and one past the last column and row
    starts: Array  # N int64, into `pixels`
    pixels: Array  # uint8, 0 or 1

    @classmethod
    def packed(cls, boxes: Array, pixels: Array) -> "Masks":
        """From masks that lie one after another."""
        sizes = (boxes[:, 2] - boxes[:, 0]).astype(np.int64) * (boxes[:, 3] - boxes[:, 1])
        return cls(boxes, sizes.cumsum() - sizes, pixels)

    @classmethod
    def from_arrays(cls, corners: Sequence[tuple[int, int]], masks: Sequence[Array]) -> "Masks":
        boxes = [(x, y, x + mask.shape[1], y + mask.shape[0]) for (x, y), mask in zip(corners, masks, strict=True)]
        pixels = np.concatenate([np.zeros(0, np.uint8), *(mask.ravel() != 0 for mask in masks)])
        return cls.packed(np.array(boxes, np.int32).reshape(-1, 4), pixels)

    def __getitem__(self, index: int) -> Array:
        x0, y0, x1, y1 = self.boxes[index].tolist()
        return self.pixels[self.starts[index] :][: (x1 - x0) * (y1 - y0)].reshape(y1 - y0, x1 - x0).view(bool)

    def patch(self, index: int) -> Patch:
        x, y = self.boxes[index, :2].tolist()
        return Patch(x, y, self[index])

    def covers(self, pixels: Array) -> Array:
        """Whether each mask holds each of its N×…×2 whole pixels."""
        if not len(self.pixels):
            return np.zeros(pixels.shape[:-1], bool)
        shape = len(self.boxes), *[1] * (pixels.ndim - 2)
        x0, y0, x1, y1 = self.boxes.T.reshape(4, *shape)
        x, y = pixels[..., 0], pixels[..., 1]
        inside = (x >= x0) & (y >= y0) & (x < x1) & (y < y1)
        return np.asarray(
            inside & (self.pixels[(self.starts.reshape(shape) + (y - y0) * (x1 - x0) + x - x0) * inside] > 0)
        )

    def select(self, rows: Array) -> "Masks":
        return Masks(self.boxes[rows], self.starts[rows], self.pixels)

    def extended(self, count: int, **given: Any) -> "Masks":
        """With empty masks in the given `boxes`."""
        boxes = given["boxes"].astype(np.int32)
        blank = np.zeros((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).max(), np.uint8)
        starts = np.append(self.starts, np.full(count, len(self.pixels)))
        return Masks(np.vstack([self.boxes, boxes]), starts, np.append(self.pixels, blank))

    def replaced(self, patches: Mapping[int, Patch]) -> "Masks":
        """With other masks in some rows."""
        if not patches:
            return self
        new = Masks.from_arrays([(x, y) for x, y, _ in patches.values()], [mask for *_, mask in patches.values()])
        boxes, starts, rows = self.boxes.copy(), self.starts.copy(), list(patches)
        boxes[rows], starts[rows] = new.boxes, new.starts + len(self.pixels)
        return Masks(boxes, starts, np.append(self.pixels, new.pixels))

    @cached_property
    def areas(self) -> Array:
        return mask_areas(self.boxes, self.starts, self.pixels)
