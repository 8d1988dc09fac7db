"""An answer for each pixel, which three of the papers give in place of a list of fruit."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import cv2
import numpy as np

from fastfruit import kernels
from fastfruit.arrays import Array
from fastfruit.formats.patch import Patch, union


class PixelMap(NamedTuple):
    kind: Literal["mask", "edges"]
    pixels: Array  # 0 or 1, as uint8, at the method's working size
    shape: tuple[int, ...]  # the frame's
    shrink: int = 1

    def image(self) -> Array:
        """Booleans at the frame's size."""
        pixels = cv2.resize(self.pixels, None, fx=self.shrink, fy=self.shrink)
        lacking = [(0, wanted - have) for wanted, have in zip(self.shape[:2], pixels.shape, strict=True)]
        return np.pad(pixels, lacking, "edge").astype(bool)


def edge_pixels(patches: Sequence[Patch], shape: tuple[int, ...]) -> Array:
    """The union of their rough edges, each of which reaches a pixel past its patch."""

    def edge(patch: Patch) -> Patch:
        rows, columns = patch.place
        x, y = max(patch.x - 1, 0), max(patch.y - 1, 0)
        around = patch.within(x, y, min(columns.stop + 1, shape[1]), min(rows.stop + 1, shape[0]))
        return Patch(x, y, kernels.rough_edge(around))

    return union(map(edge, patches), shape)
