"""Writes each fruit's number where it cannot be taken for a neighbour's."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.result import Fruit

COUNTED_BGR, FALLEN_BGR = (255, 255, 60), (0, 160, 255)
_FONT, _SCALE, _PAD = cv2.FONT_HERSHEY_SIMPLEX, 0.45, 2
Box = tuple[int, int, int, int]


class Shape(NamedTuple):
    """What an image shows of a fruit."""

    box: Box
    contours: list[Array]
    spot: tuple[int, int]  # its innermost pixel
    room_px: float  # from there to the edge

    @classmethod
    def of(cls, fruit: Fruit, scale: float) -> "Shape":
        mask, corner = np.pad(fruit.mask, 1).view(np.uint8), np.subtract(fruit.box[:2], 1)
        _, room_px, _, spot = cv2.minMaxLoc(cv2.distanceTransform(mask, cv2.DIST_L2, 3))
        contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        x0, y0, x1, y1, x, y = np.rint(np.append(fruit.box, corner + spot) * scale).astype(int).tolist()
        scaled = [np.rint((own + corner) * scale).astype(np.int32) for own in contours]
        return cls((x0, y0, x1, y1), scaled, (x, y), room_px * scale)


def numbered(color: Array, shapes: dict[int, Shape], others: list[Shape], fallen: set[int]) -> Array:
    """Draws on `color`. The `others` get no number."""
    inks = {number: FALLEN_BGR if number in fallen else COUNTED_BGR for number in shapes}
    labels = place_labels(color.shape[:2], shapes, others)
    for number, (x0, y0, x1, y1) in labels.items():
        cv2.polylines(color, shapes[number].contours, True, inks[number], 1, cv2.LINE_AA)
        cv2.line(color, shapes[number].spot, ((x0 + x1) // 2, (y0 + y1) // 2), (255, 255, 255), 1, cv2.LINE_AA)
        cv2.circle(color, shapes[number].spot, 2, (255, 255, 255), cv2.FILLED, cv2.LINE_AA)
    for number, (x0, y0, x1, y1) in labels.items():
        color[y0:y1, x0:x1] = 0
        cv2.putText(color, str(number), (x0 + _PAD, y1 - _PAD - 1), _FONT, _SCALE, (255, 255, 255), 1, cv2.LINE_AA)
    return color


def place_labels(size: tuple[int, ...], shapes: dict[int, Shape], others: list[Shape]) -> dict[int, Box]:
    """On the fruit if it has room; else on the nearest place that no fruit and no label has, with a line to it."""
    taken, labels = np.zeros(size, np.uint8), {}
    for shape in (*shapes.values(), *others):
        cv2.fillPoly(taken, shape.contours, 1)
    for number, shape in shapes.items():
        (width, height), _ = cv2.getTextSize(str(number), _FONT, _SCALE, 1)
        own, *around = _places(shape, width + 2 * _PAD, height + 2 * _PAD + 1, size)
        if np.hypot(own[2] - own[0], own[3] - own[1]) > 2 * shape.room_px:
            own = next((box for box in around if not taken[box[1] : box[3], box[0] : box[2]].any()), own)
        labels[number] = x0, y0, x1, y1 = own
        taken[y0:y1, x0:x1] = 1
    return labels


def _places(shape: Shape, width: int, height: int, size: tuple[int, ...]) -> Iterator[Box]:
    """Within the image: on the spot, then ever further from it."""
    turns = np.exp(2j * np.pi * (np.arange(12) / 12 - 0.25))
    offsets = np.append(0, np.outer(shape.room_px + height * np.array([0.6, 1, 1.5, 2.2, 3]), turns))
    for offset in offsets.tolist():
        x = max(min(round(shape.spot[0] + offset.real - width / 2), size[1] - width), 0)
        y = max(min(round(shape.spot[1] + offset.imag - height / 2), size[0] - height), 0)
        yield x, y, x + width, y + height
