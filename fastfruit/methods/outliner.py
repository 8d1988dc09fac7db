"""Takes a second look at each box: whether it holds a fruit, what is visible of it, and its whole outline."""

from typing import NamedTuple

import numpy as np

from fastfruit._native import decode_outlines
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections import Masks
from fastfruit.inference.layout import CROP_MARGIN
from fastfruit.inference.model import Model
from fastfruit.inference.providers import Shape
from fastfruit.inference.pyramid import Pyramid

BATCH = 16  # its activations stay in the cache
BATCH_STEP = 4  # the last batch is padded to a multiple of this
CROP_SIZE = 40
_MIDDLE = slice(CROP_SIZE // 2 - 5, CROP_SIZE // 2 + 6, 5)


class Crops(NamedTuple):
    windows: Array  # N×3 float32: the first cell's x and y in the picture, and the pixels in a cell
    scores: Array  # N: the probability of a fruit
    chroma: Array  # N: grey levels of red, yellow or green in the crop's middle
    logits: Array  # N×2×CROP_SIZE²: the visible part, and the whole fruit


class Outliner:
    def __init__(self, model: Model, config: Config) -> None:
        shapes: list[Shape] = [(count, CROP_SIZE, CROP_SIZE, 4) for count in range(BATCH, 0, -BATCH_STEP)]
        self._network = model.network("outliner", shapes, config)

    def __call__(self, picture: Pyramid, boxes: Array) -> Crops:
        count = len(boxes)
        steps = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True) * (CROP_MARGIN / CROP_SIZE)
        origins = (boxes[:, :2] + boxes[:, 2:] - 1 - steps * (CROP_SIZE - 1)) / 2
        windows = np.hstack([origins, steps], dtype=np.float32)
        if not count:
            return Crops(windows, np.zeros(0), np.zeros(0), np.zeros((0, 2, CROP_SIZE, CROP_SIZE), np.float32))
        bgra = picture.crops(windows[np.arange(count + -count % BATCH_STEP).clip(max=count - 1)], CROP_SIZE)
        batches = [self._network(bgra[start : start + BATCH]) for start in range(0, count, BATCH)]
        verdicts, logits = (np.concatenate(parts)[:count] for parts in zip(*batches, strict=True))
        blue, green, red = bgra[:count, _MIDDLE, _MIDDLE, :3].reshape(count, -1, 3).T.astype(np.int16)
        chroma = np.maximum(np.abs(red - green), np.maximum(red, green) - blue).max(axis=0)
        return Crops(windows, 1 / (1 + np.exp(-verdicts[:, 0])), chroma, logits)


def decode(color: Array, crops: Crops) -> tuple[Masks, Array]:
    """Full-resolution visible masks, and whole outlines that follow the picture's edges."""
    outlines, boxes, pixels = decode_outlines(color, crops.logits, crops.windows, True)
    return Masks.packed(boxes, pixels), outlines
