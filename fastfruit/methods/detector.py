"""Finds candidate boxes with a model's detector."""

from typing import NamedTuple

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.inference.layout import LARGEST_FRUIT_PX, STRIDE
from fastfruit.inference.model import Model
from fastfruit.inference.providers import Shape
from fastfruit.inference.pyramid import Pyramid

# Width and height, of about equal cost. A fruit of 1/50 of the long side is 9 to 11 px in them.
SHAPES = ((512, 384), (576, 320), (448, 448), (384, 512), (320, 576))
OVERVIEW_SHAPE = (128, 128)  # for fruit too large for the main shapes
OVERVIEW_FROM_PX = 0.7 * LARGEST_FRUIT_PX
MAX_CANDIDATES = 500
SAME_FRUIT_IOU = 0.45


class Candidates(NamedTuple):
    boxes: Array  # N×4 float32, in the picture's pixels
    scores: Array
    class_ids: Array


class Detector:
    def __init__(self, model: Model, config: Config) -> None:
        shapes: list[Shape] = [(1, height, width, 4) for width, height in (*SHAPES, OVERVIEW_SHAPE)]
        self._network = model.network("detector", shapes, config)
        self.device = self._network.device

    def __call__(self, picture: Pyramid, min_score: float) -> Candidates:
        """Best first."""
        shape = max(SHAPES, key=lambda shape: _fit(picture, shape))
        scale = _fit(picture, shape)
        small = self._look(picture, shape, min_score, 0, LARGEST_FRUIT_PX / scale)
        large = self._look(picture, OVERVIEW_SHAPE, min_score, OVERVIEW_FROM_PX / scale, np.inf)
        boxes, scores, class_ids = (np.concatenate(pair) for pair in zip(small, large, strict=True))
        rectangles = np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], dtype=np.float64)
        kept = np.array(cv2.dnn.NMSBoxes(rectangles.tolist(), scores.tolist(), 0, SAME_FRUIT_IOU), np.intp).ravel()[
            :MAX_CANDIDATES
        ]
        return Candidates(boxes[kept], scores[kept], class_ids[kept])

    def _look(
        self, picture: Pyramid, shape: tuple[int, int], min_score: float, least_px: float, most_px: float
    ) -> Candidates:
        canvas, pixels_per_cell = _letterbox(picture, shape)
        (logits,), (raw_boxes,) = self._network(canvas[None])
        best = logits.max(axis=0)
        cells = np.flatnonzero(best > np.log(min_score / (1 - min_score)))
        raw = raw_boxes.reshape(4, -1)[:, cells].T
        rows, columns = np.divmod(cells, best.shape[1])
        middles = (np.column_stack([columns, rows]) + 0.5 + raw[:, :2]) * pixels_per_cell
        sides = np.exp(raw[:, 2:]) * pixels_per_cell
        longest = sides.max(axis=1)
        fits = (longest >= least_px) & (longest <= most_px) & (middles < (picture.width, picture.height)).all(axis=1)
        boxes = np.hstack([middles - sides / 2, middles + sides / 2], dtype=np.float32)[fits]
        kept = logits.reshape(len(logits), -1)[:, cells[fits]]
        return Candidates(boxes, 1 / (1 + np.exp(-kept.max(axis=0))), kept.argmax(axis=0))


def _fit(picture: Pyramid, shape: tuple[int, int]) -> float:
    return min(shape[0] / picture.width, shape[1] / picture.height)


def _letterbox(picture: Pyramid, shape: tuple[int, int]) -> tuple[Array, tuple[float, float]]:
    """The picture in the top left corner, so that mapping back is one exact scale for each axis."""
    scale = _fit(picture, shape)
    width, height = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    level, shrink = picture.level_for(1 / scale)
    canvas = np.zeros((shape[1], shape[0], 4), np.uint8)
    canvas[:height, :width] = cv2.cvtColor(cv2.resize(level, (width, height)), cv2.COLOR_BGR2BGRA)
    return canvas, (STRIDE * shrink * level.shape[1] / width, STRIDE * shrink * level.shape[0] / height)
