"""Our own detectors, the fast one and the accurate one."""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from fastfruit._native import best_boxes, propose_boxes
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.crops import BALL
from fastfruit.frame import Frame
from fastfruit.inference.layout import BACKBONE, BACKBONE_SIDE_PX, DETECTOR, STRIDE, sigmoid
from fastfruit.inference.letterbox import Size, letterbox, scaled
from fastfruit.inference.model import ACCURATE, Model
from fastfruit.inference.pyramid import Pyramid
from fastfruit.inference.sheets import SHEETS, lay_out
from fastfruit.methods.learned import uncalibrated, views
from fastfruit.methods.learned.boxes import MAX_BOXES, Boxes, Latitude
from fastfruit.methods.learned.naming import Naming
from fastfruit.methods.learned.nearness import may_hold_large, may_hold_small
from fastfruit.methods.learned.views import View

LEAST_SCORE = 0.008  # under it, most of an image is a candidate
SURE_SCORE = 0.6
SAME_FRUIT_IOU, SAME_FRUIT_OVERLAP = 0.45, 0.6  # of two boxes, and of two masks
BOX_SLACK = 0.5
SEAM_PX = 3  # in a tile: a box that ends this near to a seam may be cut by it
CAMERA_ZOOM = 1.6  # of a camera's tiles, so that a fruit's turn comes again before the tracker forgets it
GOLDEN_RATIO = (1 + math.sqrt(5)) / 2

Maps = Callable[[Array], list[Array]]  # from 1×H×W×4 uint8 to the logits, the boxes and the classes
Look = tuple[Array, Array, Array]  # boxes in image pixels, the probability of an object in each, and of each class


class _Part(NamedTuple):
    """A view's pixels as the detector takes them, and where they lie in the image."""

    bgra: Array
    corner_px: Size
    extent_px: Size
    cell_px: tuple[float, float]


class ModelDetector:
    def __init__(self, model: Model, naming: Naming, config: Config) -> None:
        self.crops, self._from_classes, self._classes = *naming, np.array(model.info.all_classes)
        self._is_ball = np.array(
            [name == BALL and name not in model.info.classes for name in self._classes], np.float32
        )
        self.knows_balls = bool(self._is_ball.any())
        has_tubes = any(crop.shape == "tube" for crop in model.info.crops.values())
        accurate = model.info.quality == "accurate"
        self._inputs = views.ACCURATE if accurate else views.FAST_LONG if has_tubes else views.FAST
        self._maps, self.device = _open(model, config)
        self._shares_calls = self.device != "cpu" and not accurate  # the backbone has only one size
        self._zooms, self._has_budget = config.zoom or accurate, not accurate
        self._latitude = Latitude(model.info.calibration, config.min_score, BOX_SLACK, 0, SAME_FRUIT_OVERLAP)
        self._least_score = max(
            (model.info.calibration or uncalibrated).least_detector_score(config.min_score), LEAST_SCORE
        )

    def __call__(self, frame: Frame, pyramid: Pyramid) -> Boxes:
        planned = self._views(frame, pyramid)
        first, *overviews = views.whole_views((pyramid.width, pyramid.height), self._inputs)
        looking = self._looks(pyramid, [*planned, *overviews])
        looks = list(itertools.islice(looking, len(planned)))
        # A frame without a sure fruit has time to spare, and its depth may be in a wrong unit.
        if looks[0][1].max(initial=0) < SURE_SCORE or may_hold_large(frame, [*self.crops.values()], first.sides_px[1]):
            looks += looking
        corners, scores, odds = map(np.concatenate, zip(*looks, strict=True))
        rows = best_boxes(corners, scores, SAME_FRUIT_IOU, MAX_BOXES)
        label_odds, ball_odds = odds[rows] @ self._from_classes, odds[rows] @ self._is_ball
        wanted = label_odds.sum(axis=1) + ball_odds
        boxes = Boxes(
            self.crops,
            corners[rows],
            scores[rows] * wanted,
            label_odds,
            self._latitude,
            self._classes[odds[rows].argmax(axis=1)],
            ball_odds / wanted.clip(1e-9) if self.knows_balls else None,
        )
        return boxes.select(np.argsort(-boxes.scores)[: np.count_nonzero(boxes.scores > self._least_score)])

    def _views(self, frame: Frame, pyramid: Pyramid) -> list[View]:
        """All but the overviews."""
        size = pyramid.width, pyramid.height
        whole = views.whole_views(size, self._inputs)[0]
        if not self._zooms:
            return [whole]
        if self._has_budget and frame.from_camera:
            return [whole, *self._one_tile(frame, whole)]
        if tiles := views.tiles(size, self._inputs):
            whole = whole._replace(sides_px=(views.LEFT_TO_TILES_PX / whole.scale, whole.sides_px[1]))
        return [whole, *tiles]

    def _one_tile(self, frame: Frame, whole: View) -> list[View]:
        """The tiles in which depth allows small fruit take turns, one in each frame."""
        crops = list(self.crops.values())
        tiles = [
            tile
            for tile in views.tiles(whole.region[2:], self._inputs, CAMERA_ZOOM)
            if may_hold_small(frame, crops, tile.region, _sides_gained_px(tile, whole))
        ]
        # Steps of the golden ratio reach every tile, also where frames are dropped at an even rate.
        turn = frame.index or (frame.stamp_ns or 0) // 1_000_000 % 2**20 or int(frame.color[0, :64].sum())
        return [tiles[int(turn * GOLDEN_RATIO % 1 * len(tiles))]] if tiles else []

    def _looks(self, pyramid: Pyramid, planned: list[View]) -> Iterator[Look]:
        """On a CPU, a view costs nothing until it is asked for."""
        inputs = (_take(pyramid, view) for view in planned)
        if self._shares_calls:
            taken = zip(planned, _on_sheets(self._maps, inputs, [view.size for view in planned]), strict=True)
        else:
            taken = zip(planned, ((part, self._maps(part.bgra[None])) for part in inputs), strict=True)
        return (self._look(pyramid, view, part, maps) for view, (part, maps) in taken)

    def _look(self, pyramid: Pyramid, view: View, part: _Part, maps: list[Array]) -> Look:
        (logits,), (raw_boxes,), *classes = maps
        boxes, cells = propose_boxes(logits, raw_boxes, part.cell_px, self._least_score, view.sides_px, part.extent_px)
        if view.region != (0, 0, pyramid.width, pyramid.height):
            boxes += np.array(2 * part.corner_px, np.float32)
            whole = _clear_of_seams(boxes, view, pyramid)
            boxes, cells = boxes[whole], cells[whole]
        odds = scores = sigmoid(logits.reshape(len(logits), -1).T[cells])  # version 1 has one for each class
        if classes:
            class_logits = classes[0].reshape(len(self._classes), -1).T[cells]
            odds = np.exp(class_logits - class_logits.max(axis=1, keepdims=True))
        return boxes, scores.max(axis=1), odds / odds.sum(axis=1, keepdims=True)


def _take(pyramid: Pyramid, view: View) -> _Part:
    level, shrink = pyramid.level_for(1 / view.scale)
    x0, y0, x1, y1 = (edge // shrink for edge in view.region)
    left, top, right, bottom = view.region
    pixels = level[y0:y1, x0:x1]
    canvas, _, (across, down) = letterbox(pixels, scaled((right - left, bottom - top), view.scale), view.size)
    return _Part(
        cv2.cvtColor(canvas, cv2.COLOR_BGR2BGRA),
        (shrink * x0, shrink * y0),
        (shrink * pixels.shape[1], shrink * pixels.shape[0]),
        (STRIDE * shrink / across, STRIDE * shrink / down),
    )


def _on_sheets(network: Maps, parts: Iterator[_Part], sizes: list[Size]) -> Iterator[tuple[_Part, list[Array]]]:
    """Each part with its own maps, from one call for each sheet."""
    for (width, height), corners in lay_out(tuple(sizes)):
        sheet, placed = np.zeros((1, height, width, 4), np.uint8), []
        for (left, top), part in zip(corners, parts, strict=False):
            bottom, right = top + part.bgra.shape[0], left + part.bgra.shape[1]
            sheet[0, top:bottom, left:right] = part.bgra
            placed.append((part, np.s_[..., top // STRIDE : bottom // STRIDE, left // STRIDE : right // STRIDE]))
        maps = network(sheet)
        for part, cells in placed:
            yield part, [np.ascontiguousarray(whole[cells]) for whole in maps]


def _sides_gained_px(tile: View, whole: View) -> tuple[float, float]:
    return views.SMALLEST_FRUIT_PX / tile.scale, views.SMALLEST_FRUIT_PX / whole.scale


def _clear_of_seams(boxes: Array, tile: View, pyramid: Pyramid) -> Array:
    region, outward = np.array(tile.region), np.array([-1, -1, 1, 1])
    is_border = region == (0, 0, pyramid.width, pyramid.height)
    return np.asarray((is_border | ((region - boxes) * outward > SEAM_PX / tile.scale)).all(axis=1))


def _open(model: Model, config: Config) -> tuple[Maps, str]:
    if model.info.quality == "fast":
        network = model.network(DETECTOR, [(1, height, width, 4) for width, height in SHEETS], config)
        return network, network.device
    backbone = Model.shipped(ACCURATE).network(BACKBONE, [(1, BACKBONE_SIDE_PX, BACKBONE_SIDE_PX, 4)], config)
    head = model.network(DETECTOR, [], config.replace(device="cpu"))  # a hundredth of the work
    return lambda images: head(images, *backbone(images)), backbone.device
