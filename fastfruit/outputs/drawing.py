"""Draws a result on its image."""

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.result import Fruit, Result

MEASURED_BGR = (255, 255, 60)
UNMEASURED_BGR = (0, 200, 255)
TARGET_BGR = (255, 80, 255)  # no leaf has this colour
HELD_BGR = (170, 170, 170)
_KEYPOINT_BGR = {"peduncle": (255, 0, 255), "top": (255, 160, 0), "bottom": (0, 255, 255)}
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4


def annotate(color: Array, result: Result) -> Array:
    """A copy with each whole outline, a thin white line around what is visible, and size and distance."""
    picture = color.copy()
    zoom = max(1.0, max(color.shape) / 1400)
    for fruit in result.fruits:
        contours, _ = cv2.findContours(
            fruit.mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=fruit.box[:2]
        )
        cv2.polylines(picture, contours, True, (255, 255, 255), round(zoom))
        outline = np.rint(fruit.outline * (1 << _SUBPIXEL_BITS)).astype(np.int32)
        thickness = round(zoom * (2 if np.ptp(fruit.outline[:, 0]) > 45 * zoom else 1))
        cv2.polylines(picture, [outline], True, _ink(fruit), thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        _keypoints(picture, fruit, zoom)
    taken = np.zeros(color.shape[:2], bool)
    for fruit in result.fruits:
        _caption(picture, fruit, zoom, taken)
    return picture


def _ink(fruit: Fruit) -> tuple[int, int, int]:
    if fruit.unmeasured:
        return HELD_BGR if fruit.held else UNMEASURED_BGR
    return TARGET_BGR if fruit.pick else MEASURED_BGR


def _keypoints(picture: Array, fruit: Fruit, zoom: float) -> None:
    for name, point in (fruit.keypoints or {}).items():
        if point is not None:
            place = round(point.pixel[0]), round(point.pixel[1])
            cv2.circle(picture, place, round(4 * zoom), (0, 0, 0), -1, cv2.LINE_AA)
            cv2.circle(picture, place, round(3 * zoom), _KEYPOINT_BGR.get(name, (255, 255, 255)), -1, cv2.LINE_AA)


def _caption(picture: Array, fruit: Fruit, zoom: float, taken: Array) -> None:
    """Above the fruit or below it; left out where both places hold a better fruit's caption."""
    words = [f"rank {fruit.pick.rank}"] if fruit.pick else []
    words += [f"#{fruit.track_id}"] * bool(fruit.track_id) + [fruit.label] * bool(fruit.keypoints)
    if not fruit.unmeasured:
        length = f" x {fruit.length_mm:.0f}" if fruit.length_mm else ""
        words += [f"{fruit.diameter_mm:.0f}{length} mm", *([f"{fruit.center_m[2]:.2f} m"] if fruit.center_m else [])]
    if not words:
        return
    text, scale, pad = "  ".join(words), 0.42 * zoom, round(3 * zoom)
    (text_width, text_height), _ = cv2.getTextSize(text, _FONT, scale, round(zoom))
    width, height = text_width + 2 * pad, text_height + 2 * pad
    (left, top), (right, bottom) = fruit.outline.min(axis=0), fruit.outline.max(axis=0)
    x = int(np.clip((left + right - width) / 2, 0, max(picture.shape[1] - width, 0)))
    for y in (int(top) - height - pad, int(bottom) + pad):
        place = np.s_[y : y + height, x : x + width]
        if 0 <= y <= picture.shape[0] - height and not taken[place].any():
            taken[place] = True
            picture[place] //= 4
            cv2.putText(
                picture, text, (x + pad, y + height - pad), _FONT, scale, (255, 255, 255), round(zoom), cv2.LINE_AA
            )
            return
