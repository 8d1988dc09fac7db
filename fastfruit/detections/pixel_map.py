"""An answer for each pixel, which three of the papers give in place of a list of fruit."""

from typing import Literal, NamedTuple

import cv2
import numpy as np

from fastfruit.arrays import Array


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
