"""Finds candidate boxes with a model's detector."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from fastfruit._native import best_boxes, propose_boxes
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.inference.layout import LARGEST_FRUIT_PX, STRIDE
from fastfruit.inference.model import Model
from fastfruit.inference.providers import Shape
from fastfruit.inference.pyramid import Pyramid

Size = tuple[int, int]
Pair = tuple[float, float]
MayHold = Callable[[float], bool]  # whether the picture may hold a fruit of over this many pixels
# Levels from fine to coarse, each as widths and heights of about equal cost. A fruit that is too large for one level
# is seen in the next. On the first, a fruit of 1/50 of the long side is 9 to 11 px.
ROUND_LEVELS = (((512, 384), (576, 320), (448, 448), (384, 512), (320, 576)), ((128, 128),))
# A long fruit outgrows a level while it is still thin, so it needs smaller steps. Vegetables are also larger.
LONG_LEVELS = (
    ((416, 320), (480, 288), (352, 352), (320, 416), (288, 480)),
    ((224, 160), (192, 192), (160, 224)),
    ((96, 96),),
)
HANDOVER = 0.7  # of the largest fruit: from here, the next level sees it too
SURE_SCORE = 0.6
MAX_CANDIDATES = 500
SAME_FRUIT_IOU = 0.45

# The zoom: a mosaic of enlarged tiles, each around a small and doubtful candidate. Its size is the time budget.
TILE_PX, TILE_COLUMNS, TILE_ROWS = 48, 4, 2
ZOOM_BELOW_PX, ZOOMED_PX = 14, 22  # a candidate's size on the first level, and in its tile
ZOOM_SCORES = (0.12, 0.5)


class Candidates(NamedTuple):
    boxes: Array  # N×4 float32, in the picture's pixels
    class_scores: Array  # N×classes

    @property
    def scores(self) -> Array:
        return np.asarray(self.class_scores.max(axis=1))

    @property
    def longest_px(self) -> Array:
        return np.asarray((self.boxes[:, 2:] - self.boxes[:, :2]).max(axis=1))

    def select(self, rows: Array) -> "Candidates":
        return Candidates(self.boxes[rows], self.class_scores[rows])


class Detector:
    def __init__(self, model: Model, config: Config) -> None:
        self._levels = LONG_LEVELS if model.info.keypoints else ROUND_LEVELS
        self._zooms = config.zoom
        sizes = [*(size for level in self._levels for size in level), (TILE_COLUMNS * TILE_PX, TILE_ROWS * TILE_PX)]
        shapes: list[Shape] = [(1, height, width, 4) for width, height in sizes]
        self._network = model.network("detector", shapes, config)
        self.device = self._network.device

    def __call__(self, picture: Pyramid, min_score: float, may_hold: MayHold) -> Candidates:
        """Best first."""
        floor = min(min_score, ZOOM_SCORES[0]) if self._zooms else min_score
        sizes = [max(level, key=lambda size: _fit(picture, size)) for level in self._levels]
        parts, least_px = [], 0.0
        for size in sizes:
            canvas, (across, down) = _letterbox(picture, size)
            most_px = LARGEST_FRUIT_PX / _fit(picture, size)
            is_last = size == sizes[-1] or not may_hold(most_px)
            sides_px, extent_px = (least_px, np.inf if is_last else most_px), (picture.width, picture.height)
            parts.append(self._look(canvas, floor, (STRIDE * across, STRIDE * down), sides_px, extent_px))
            # A picture without a sure fruit has time to spare, and its depth may be in a wrong unit.
            if is_last and parts[-1].class_scores.max(initial=0) > SURE_SCORE:
                break
            least_px = HANDOVER * most_px
        found = _distinct(Candidates(*map(np.concatenate, zip(*parts, strict=True))))
        if self._zooms:
            found = self._zoom(picture, found, ZOOM_BELOW_PX / _fit(picture, sizes[0]))
        return found.select(found.scores > min_score)

    def _look(self, canvas: Array, min_score: float, cell_px: Pair, sides_px: Pair, extent_px: Pair) -> Candidates:
        """Those whose longer side is between `sides_px`, and whose middle is within the extent."""
        (logits,), (raw_boxes,) = self._network(canvas[None])
        boxes, cells = propose_boxes(logits, raw_boxes, cell_px, min_score, sides_px, extent_px)
        return Candidates(boxes, 1 / (1 + np.exp(-logits.reshape(len(logits), -1).T[cells])))

    def _zoom(self, picture: Pyramid, found: Candidates, below_px: float) -> Candidates:
        """A candidate takes the box of its closer look, and the mean of both scores."""
        doubtful = (found.scores > ZOOM_SCORES[0]) & (found.scores < ZOOM_SCORES[1])
        rows = np.flatnonzero(doubtful & (found.longest_px < below_px))[: TILE_COLUMNS * TILE_ROWS]
        if not len(rows):
            return found
        middles, steps = (found.boxes[rows, :2] + found.boxes[rows, 2:]) / 2, found.longest_px[rows, None] / ZOOMED_PX
        tiles = np.zeros((TILE_ROWS * TILE_COLUMNS, TILE_PX, TILE_PX, 4), np.uint8)
        windows = np.hstack([middles - 0.5 - steps * (TILE_PX - 1) / 2, steps], dtype=np.float32)
        tiles[: len(rows)] = picture.crops(windows, TILE_PX)
        mosaic = tiles.reshape(TILE_ROWS, TILE_COLUMNS, TILE_PX, TILE_PX, 4).swapaxes(1, 2)
        closer = self._look(
            mosaic.reshape(TILE_ROWS * TILE_PX, -1, 4), 1e-3, (STRIDE, STRIDE), (0, np.inf), (np.inf, np.inf)
        )

        tile_middles = (np.column_stack(np.divmod(np.arange(len(rows)), TILE_COLUMNS)[::-1]) + 0.5) * TILE_PX
        offsets = closer.boxes[None] - np.tile(tile_middles, 2)[:, None]
        central = (np.abs(offsets[..., :2] + offsets[..., 2:]) < 0.7 * ZOOMED_PX).all(axis=2)
        boxes, class_scores = found.boxes.copy(), found.class_scores.copy()
        class_scores[rows] /= 2
        for tile in np.flatnonzero(central.any(axis=1)):
            best = (closer.scores * central[tile]).argmax()
            boxes[rows[tile]] = np.tile(middles[tile], 2) + offsets[tile, best] * steps[tile]
            class_scores[rows[tile]] += closer.class_scores[best] / 2
        return _distinct(Candidates(boxes, class_scores))


def _distinct(found: Candidates) -> Candidates:
    return found.select(best_boxes(found.boxes, found.scores, SAME_FRUIT_IOU, MAX_CANDIDATES))


def _fit(picture: Pyramid, size: Size) -> float:
    return min(size[0] / picture.width, size[1] / picture.height)


def _letterbox(picture: Pyramid, size: Size) -> tuple[Array, Pair]:
    """The picture in the top left corner, so that mapping back is one exact scale for each axis."""
    scale = _fit(picture, size)
    width, height = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    level, shrink = picture.level_for(1 / scale)
    canvas = np.zeros((size[1], size[0], 4), np.uint8)
    cv2.cvtColor(cv2.resize(level, (width, height)), cv2.COLOR_BGR2BGRA, dst=canvas[:height, :width])
    return canvas, (shrink * level.shape[1] / width, shrink * level.shape[0] / height)
