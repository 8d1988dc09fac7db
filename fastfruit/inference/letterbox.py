"""Fits an image into a network's input."""

from typing import NamedTuple

import cv2
import numpy as np

from fastfruit.arrays import Array

Size = tuple[int, int]  # width and height


class Letterbox(NamedTuple):
    canvas: Array
    corner: Size  # of the image on the canvas
    gains: tuple[float, float]  # canvas pixels for each of the image's, across and down


def fitting_scale(size: Size, room: Size) -> float:
    return min(room[0] / size[0], room[1] / size[1])


def scaled(size: Size, scale: float) -> Size:
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def letterbox(image: Array, size: Size, room: Size, *, centred: bool = False, grey: int = 0) -> Letterbox:
    """Resized to `size`, in the top left corner, unless `centred`."""
    width, height = map(min, size, room)
    spare_x, spare_y = room[0] - width, room[1] - height
    left, top = (spare_x // 2, spare_y // 2) if centred else (0, 0)
    canvas = cv2.resize(image, (width, height))
    if spare_x or spare_y:
        canvas = cv2.copyMakeBorder(
            canvas, top, spare_y - top, left, spare_x - left, 0, value=np.full(3, grey).tolist()
        )
    return Letterbox(canvas, (left, top), (width / image.shape[1], height / image.shape[0]))
