"""Resampling without aliasing: take each view from the nearest of an image's halvings."""

import math

import cv2
import numpy as np

from fastfruit._native import take_crops
from fastfruit.arrays import Array

_LONGEST_STEP = 1.6  # bilinear sampling at longer steps skips pixels
_HALF_PIXEL = np.array([0.5, 0.5, 0], np.float32)


class Pyramid:
    def __init__(self, image: Array) -> None:
        self._levels = [image]
        self.height: int = image.shape[0]
        self.width: int = image.shape[1]

    def level_for(self, step: float) -> tuple[Array, int]:
        """The halving to sample every `step` pixels from, and how many times smaller it is."""
        return self.halved(max(0, math.ceil(math.log2(step / _LONGEST_STEP))))

    def halved(self, wanted: int) -> tuple[Array, int]:
        """After `wanted` halvings, or as many as leave a pixel; and how many times smaller that is."""
        while len(self._levels) <= wanted and min(self._levels[-1].shape[:2]) >= 2:
            last = self._levels[-1]
            height, width = last.shape[0] // 2, last.shape[1] // 2
            # An exact half is OpenCV's fast path, and keeps the levels' origins together.
            self._levels.append(
                cv2.resize(last[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
            )
        index = min(wanted, len(self._levels) - 1)
        return self._levels[index], 1 << index

    def crops(self, windows: Array, size: int) -> Array:
        """N×size×size×4 BGRA, black outside the image. A window is its first pixel's x and y, and its step."""
        halvings = np.ceil(np.log2(windows[:, 2] / _LONGEST_STEP)).clip(0).astype(int)
        crops = np.empty((len(windows), size, size, 4), np.uint8)
        for count in set(halvings.tolist()):
            level, shrink = self.halved(count)
            rows = halvings == count
            crops[rows] = take_crops(level, (windows[rows] + _HALF_PIXEL) / shrink - _HALF_PIXEL, size)
        return crops

    def warp(self, picture_from_view: Array, size: tuple[int, int]) -> Array:
        """A view through a 2×3 map between pixel centres; zero outside the image."""
        (a, b, _), (c, d, _) = picture_from_view.tolist()
        level, shrink = self.level_for(math.sqrt(abs(a * d - b * c)))
        matrix = picture_from_view / shrink
        matrix[:, 2] += 0.5 / shrink - 0.5
        return np.asarray(cv2.warpAffine(level, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP))
