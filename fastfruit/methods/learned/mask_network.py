"""Takes a second look at each box: whether it holds a fruit, what is visible of it, and its amodal outline."""

from dataclasses import dataclass

import numpy as np

from fastfruit._native import decode_outlines
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections import Masks
from fastfruit.detections.rows import Rows
from fastfruit.inference.layout import MASK_NETWORK, WINDOW_MARGIN, sigmoid
from fastfruit.inference.model import Model
from fastfruit.inference.pyramid import Pyramid

BATCH_PIXELS = 16 * 40 * 40  # on a CPU, a batch's activations stay in the cache
BATCH_SIZES = 4  # the last batch is padded to one of this many sizes
GPU_BATCHES = (64, 256, 1024)  # a frame's crops are padded to one of these


@dataclass(frozen=True, eq=False)
class MaskMaps(Rows):
    windows: Array  # N×3 float32: the first cell's x and y in the image, and the pixels in a cell
    chroma: Array  # N: grey levels of red, yellow or green in the window's middle
    class_scores: Array  # N×classes: the probability of each
    logits: Array  # N×2×size²: the visible part, and the whole fruit
    heat: Array | None = None  # for a model with keypoints: N maps of each that it has learnt
    pose: Array | None = None  # N×4: the logit that each on the axis is seen, and the fruit's tilt

    def decode(self, color: Array, *, spheres: bool) -> tuple[Masks, Array]:
        """Full-resolution visible masks, and amodal outlines that follow the image's edges."""
        outlines, boxes, pixels = decode_outlines(color, self.logits, self.windows, spheres)
        return Masks.packed(boxes, pixels), outlines


class MaskNetwork:
    def __init__(self, model: Model, config: Config) -> None:
        self._size = size = model.info.window_px
        self._network = model.network(MASK_NETWORK, [(count, size, size, 4) for count in GPU_BATCHES], config)
        self.device, step = self._network.device, BATCH_PIXELS // size**2 // BATCH_SIZES
        self._batches = range(step, BATCH_SIZES * step + 1, step) if self.device == "cpu" else GPU_BATCHES
        blank = np.zeros((self._batches[0], size, size, 4), np.uint8)
        self._no_outputs = [output[:0] for output in self._network(blank)]

    def __call__(self, pyramid: Pyramid, boxes: Array) -> MaskMaps:
        count, size, batch = len(boxes), self._size, self._batches[-1]
        steps = (boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True) * (WINDOW_MARGIN / size)
        origins = (boxes[:, :2] + boxes[:, 2:] - 1 - steps * (size - 1)) / 2
        windows = np.hstack([origins, steps], dtype=np.float32)
        if not count:
            return MaskMaps(windows, np.zeros(0), *self._no_outputs)
        last = (count - 1) % batch + 1
        padding = next(room for room in self._batches if room >= last) - last
        bgra = np.concatenate([pyramid.crops(windows, size), np.zeros((padding, size, size, 4), np.uint8)])
        batches = [self._network(bgra[start : start + batch]) for start in range(0, count, batch)]
        verdicts, *maps = (np.concatenate(parts)[:count] for parts in zip(*batches, strict=True))
        middle = slice(3 * size // 8, 5 * size // 8 + 1, size // 8)
        blue, green, red = bgra[:count, middle, middle, :3].reshape(count, -1, 3).T.astype(np.int16)
        chroma = np.maximum(np.abs(red - green), np.maximum(red, green) - blue).max(axis=0)
        return MaskMaps(windows, chroma, sigmoid(verdicts), *maps)
