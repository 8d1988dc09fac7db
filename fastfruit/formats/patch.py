"""A mask within its own box, so that its memory does not grow with the image."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from fastfruit.arrays import Array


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

    def tight(self) -> "Patch":
        x, y, width, height = cv2.boundingRect(self.mask.view(np.uint8))
        return Patch(self.x + x, self.y + y, self.mask[y : y + height, x : x + width])

    def contours(self) -> list[Array]:
        """The outer edge of each part, as N×2 pixels."""
        found, _ = cv2.findContours(self.mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return [contour[:, 0] + (self.x, self.y) for contour in found]


def union(patches: Iterable[Patch], shape: tuple[int, ...]) -> Array:
    picture = np.zeros(shape, bool)
    for patch in patches:
        picture[patch.place] |= patch.mask
    return picture
