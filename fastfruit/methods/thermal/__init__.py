"""The thermal paper's method: warm regions, their texture, and a linear SVM that tells fruit from soil."""

from dataclasses import replace
from typing import Annotated, Literal

import msgspec
import numpy as np

from fastfruit._native import outline_regions
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.formats.documents import read_document
from fastfruit.frame import Frame
from fastfruit.inference.model import SHIPPED, find_folder
from fastfruit.methods import regions, stages
from fastfruit.methods.thermal.warm_regions import FEATURES, find_warm_regions
from fastfruit.trace import Trace

SVM_FILE = "svm.json"
MARGIN_GAIN = 2.5  # a region on the SVM's margin scores 0.92
MIN_RIM = 0.25  # of a circle: smooth and warm is not enough
SMALLEST_RADIUS = 1 / 150  # of the long side


class Svm(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Positive is fruit; the paper's Eq. 1 has it the other way round."""

    version: Literal[1]
    label: str
    weights: Annotated[tuple[float, ...], msgspec.Meta(min_length=len(FEATURES), max_length=len(FEATURES))]
    bias: float

    def scores(self, features: Array) -> Array:
        return np.asarray(0.5 + 0.5 * np.tanh(MARGIN_GAIN / 2 * (features @ self.weights + self.bias)))


class Thermal:
    def __init__(self, config: Config) -> None:
        self._svm = read_document(
            find_folder(config.model or str(SHIPPED / "thermal"), SVM_FILE) / SVM_FILE, Svm, "SVM file"
        )
        self._min_score = config.min_score
        self.classes: tuple[str, ...] = (config.crop if config.crop_is_chosen else self._svm.label,)

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        trace = trace or Trace()
        found, features, warm, shrink = find_warm_regions(frame, trace)
        score_at = np.zeros_like(warm)
        for (left, top, mask), score in zip(found, self._svm.scores(features).tolist(), strict=True):
            window = score_at[top : top + len(mask), left : left + mask.shape[1]]
            np.maximum(window, mask * np.uint8(255 * score), out=window)
        fruit = (score_at >= 255 * self._min_score).view(np.uint8)
        trace.show("svm-scores", lambda: stages.heat_map(score_at / 255))
        trace.lap("classify")

        circles, rims = regions.split_into_circles(fruit, max(2, SMALLEST_RADIUS * max(fruit.shape)))
        circles, rims = circles[rims >= MIN_RIM], rims[rims >= MIN_RIM]
        circles = circles[regions.best_circles(circles, rims * np.sqrt(circles[:, 2]), 0)]
        detections = regions.to_detections(np.ones(len(circles)), *outline_regions(fruit, warm, circles), shrink)
        scores = _best_scores(score_at, detections, shrink) / 255
        detections = regions.as_crop(replace(detections, scores=scores), self.classes[0]).distinct()
        if frame.temperatures_c is not None:
            detections = replace(detections, temperatures_c=_temperatures_c(frame.temperatures_c, detections))
        trace.lap("split")
        return detections


def _best_scores(score_at: Array, detections: Detections, shrink: int) -> Array:
    boxes = (detections.masks.boxes // shrink).tolist()
    return np.array([score_at[y0:y1, x0:x1].max() for x0, y0, x1, y1 in boxes])


def _temperatures_c(celsius: Array, detections: Detections) -> Array:
    """The upper quartile of each mask: pixels near a fruit's edge are mixed with the cooler leaves."""
    inside = [
        celsius[y0:y1, x0:x1][detections.masks[row]] for row, (x0, y0, x1, y1) in enumerate(detections.masks.boxes)
    ]
    return np.array([np.partition(values, 3 * len(values) // 4)[3 * len(values) // 4] for values in inside])
