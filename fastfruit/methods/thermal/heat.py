"""From temperatures or a palette's colours to grey levels that rise with heat."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.errors import FrameError, warn_once
from fastfruit.formats import palettes
from fastfruit.frame import Frame
from fastfruit.methods.regions import shrink_to

WORKING_SIDE_PX = 640
LEVELS_PER_C = 16
LEAF_LEVEL = 32
HOTTEST_FRUIT_C = 7  # above the leaves; hotter soil would pull Otsu's threshold past the fruit
MSX_GAIN = 0.5


class Heat(NamedTuple):
    """Uint8 images at the working size."""

    levels: Array
    capped: Array  # for the threshold
    detail: Array  # with MSX's lines, for the texture
    shrink: int


def heat_of(frame: Frame) -> Heat:
    if frame.temperatures_c is not None:
        celsius, shrink = shrink_to(frame.temperatures_c.astype(np.float32, copy=False), WORKING_SIDE_PX)
        halves, counts = np.unique(np.rint(2 * celsius[::6, ::6]), return_counts=True)
        leaves_c = float(halves[counts.argmax()]) / 2  # leaves stay near the air's temperature, and so are the mode
        levels: Array = np.clip((celsius - leaves_c) * LEVELS_PER_C + LEAF_LEVEL, 0, 255).astype(np.uint8)
        return Heat(levels, levels.clip(LEAF_LEVEL, LEAF_LEVEL + HOTTEST_FRUIT_C * LEVELS_PER_C), levels, shrink)
    color, shrink = shrink_to(frame.color, WORKING_SIDE_PX)
    name = palettes.recognize(color)
    if name is None:
        raise FrameError("thermal needs a thermal image, and this is an ordinary photo; use fused or gray-patch")
    if name == "gray":
        warn_once("a grey image cannot be told from a photo; it is taken as thermal, with white for hot")
    places, detail = places_on(name, color)
    levels = cv2.medianBlur(places, 3)
    # Without degrees, the mean of what is warm stands for the hottest fruit.
    sample = levels[::4, ::4]
    hottest = cv2.mean(sample, cv2.threshold(sample, 0, 1, cv2.THRESH_OTSU)[1])[0]
    return Heat(levels, cv2.threshold(levels, hottest, 0, cv2.THRESH_TRUNC)[1], detail, shrink)


def places_on(name: str, color: Array) -> tuple[Array, Array]:
    """Each colour's place on the palette; and the same, plus how much lighter than that place it is."""
    if name == "gray":
        return (gray := cv2.extractChannel(color, 1)), gray
    keys = cv2.cvtColor(color, cv2.COLOR_BGR2BGR565).view(np.uint16)[..., 0]
    places, detail = cv2.split(_table(name).take(keys)[..., None].view(np.uint8))
    return places, detail


@cache
def _table(name: str) -> Array:
    """Both bytes for each 16-bit colour."""
    keys = np.arange(1 << 16, dtype=np.uint16).view(np.uint8).reshape(1, -1, 2)
    colors = cv2.cvtColor(keys, cv2.COLOR_BGR5652BGR)[0] + np.array([4, 2, 4], np.float32)
    places = palettes.nearest_places(colors, name)
    lighter = (colors - palettes.palette(name)[places]).mean(axis=1)
    return np.column_stack([places, (places + MSX_GAIN * lighter).clip(0, 255)]).astype(np.uint8).view(np.uint16)[:, 0]
