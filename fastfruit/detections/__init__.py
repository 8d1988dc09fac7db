"""What a method finds in a picture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastfruit._native import distinct_masks, mask_areas
from fastfruit.arrays import Array
from fastfruit.detections.spines import Spines

OUTLINE_POINTS = 48


@dataclass(frozen=True, eq=False)
class Masks:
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

    @cached_property
    def areas(self) -> Array:
        return mask_areas(self.boxes, self.starts, self.pixels)


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays, one row for each fruit."""

    classes: tuple[str, ...]
    class_ids: Array  # N, into `classes`
    scores: Array  # N
    masks: Masks  # the visible parts
    outlines: Array  # N×OUTLINE_POINTS×2 float32: the whole fruit, in pixel centres
    temperatures_c: Array | None = None  # N
    width_sd: Array | float = 0.0  # how much the outlines err in width, as a share, beyond a pixel's worth
    keypoint_names: tuple[str, ...] = ()
    keypoints: Array | None = None  # N×K×2 pixels; NaN where one is not seen
    spines: Spines | None = None  # for fruit that has an axis; any other is a sphere

    @property
    def labels(self) -> list[str]:
        return [self.classes[index] for index in self.class_ids.tolist()]

    def __len__(self) -> int:
        return len(self.scores)

    def select(self, rows: Array) -> "Detections":
        """`rows` holds indices or booleans."""
        return replace(
            self,
            class_ids=self.class_ids[rows],
            scores=self.scores[rows],
            masks=self.masks.select(rows),
            outlines=self.outlines[rows],
            temperatures_c=None if self.temperatures_c is None else self.temperatures_c[rows],
            width_sd=self.width_sd[rows] if isinstance(self.width_sd, np.ndarray) else self.width_sd,
            keypoints=None if self.keypoints is None else self.keypoints[rows],
            spines=self.spines and self.spines.select(rows),
        )

    def distinct_rows(self, size_power: float = 0, shared: float = 0.6) -> Array:
        """Best first, without empty masks and those that mostly repeat a better one.

        With a `size_power`, size counts too, so a whole fruit wins over a part that scores a little higher.
        """
        order = np.argsort(-self.scores * (self.masks.areas**size_power if size_power else 1), kind="stable")
        masks = self.masks.select(order)
        return np.asarray(order[distinct_masks(masks.boxes, masks.starts, masks.pixels, shared)])

    def distinct(self, shared: float = 0.6) -> "Detections":
        return self.select(self.distinct_rows(shared=shared))

    @cached_property
    def whole_areas(self) -> Array:
        x, y = np.moveaxis(self.outlines - self.outlines[:, :1], 2, 0)
        return np.asarray(np.abs((x[:, :-1] * y[:, 1:] - x[:, 1:] * y[:, :-1]).sum(axis=1)) / 2)

    @cached_property
    def visible(self) -> Array:
        """The share of each whole outline that its mask fills."""
        return np.asarray(np.minimum(self.masks.areas / np.maximum(self.whole_areas, 1), 1))
