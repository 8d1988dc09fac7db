"""Mask IoU, and the papers' pixel and edge measures."""

from collections.abc import Sequence

import numpy as np

from fastfruit import kernels
from fastfruit.arrays import Array
from fastfruit.detections.pixel_map import edge_pixels
from fastfruit.formats.patch import Patch, union
from fastfruit.result import Fruit

EDGE_TOLERANCE_PX = 3  # the rough-set paper's sliding window


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def fruit_pixels(fruits: Sequence[Fruit], shape: tuple[int, ...]) -> Array:
    """The union of the fruits' masks, in an image of this shape."""
    return union(patches_of(fruits), shape)


def patches_of(fruits: Sequence[Fruit]) -> list[Patch]:
    return [Patch(*fruit.box[:2], fruit.mask) for fruit in fruits]


class OutlineScores:
    def __init__(self) -> None:
        self._ious: list[float] = []
        self._area_errors: list[float] = []
        self._pixels = np.zeros(4, np.int64)  # neither, found only, true only, both
        self._edges = np.zeros(4, np.int64)

    def add(
        self, pairs: Sequence[tuple[Patch, Fruit | None]], false_fruits: Sequence[Fruit], shape: tuple[int, ...]
    ) -> None:
        """One image's true masks, each with the fruit found for it, if any."""
        if not pairs:
            return
        for truth, fruit in pairs:
            if fruit is not None:
                true_px, found_px = np.count_nonzero(truth.mask), np.count_nonzero(fruit.mask)
                shared_px = np.count_nonzero(truth.within(*fruit.box) & fruit.mask)
                self._ious.append(shared_px / (true_px + found_px - shared_px))
                self._area_errors.append(abs(found_px - true_px) / true_px)
        truths = [truth for truth, _ in pairs]
        found = patches_of([*(fruit for _, fruit in pairs if fruit is not None), *false_fruits])
        self._pixels += _confusion(union(truths, shape), union(found, shape))
        self._edges += edge_confusion(edge_pixels(truths, shape), edge_pixels(found, shape))

    def scores(self) -> dict[str, float | None] | None:
        if not self._pixels.any():
            return None
        neither, false, missed, hit = self._pixels.tolist()
        _, false_edge, missed_edge, hit_edge = self._edges.tolist()
        return {
            "masks": len(self._ious),
            "mask_iou": ratio(sum(self._ious), len(self._ious)),
            "area_error": ratio(sum(self._area_errors), len(self._ious)),
            "pixel_precision": ratio(hit, hit + false),
            "pixel_recall": ratio(hit, hit + missed),
            "pixel_false_positive_rate": ratio(false, false + neither),
            "pixel_false_negative_rate": ratio(missed, hit + missed),
            "edge_precision": ratio(hit_edge, hit_edge + false_edge),
            "edge_recall": ratio(hit_edge, hit_edge + missed_edge),
            "edge_dice": ratio(2 * hit_edge, 2 * hit_edge + false_edge + missed_edge),
            "edge_jaccard": ratio(hit_edge, hit_edge + false_edge + missed_edge),
        }


def edge_confusion(true_edge: Array, found_edge: Array) -> list[int]:
    """Places of the paper's window that hold: neither edge, the found one only, the true one only, both."""
    return _confusion(*(kernels.upper_approximation(edge, EDGE_TOLERANCE_PX) for edge in (true_edge, found_edge)))


def _confusion(truth: Array, found: Array) -> list[int]:
    both, true, positive = (int(np.count_nonzero(mask)) for mask in (truth & found, truth, found))
    return [truth.size - true - positive + both, positive - both, true - both, both]
