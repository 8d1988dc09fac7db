"""The thermal paper's method: warm regions, their texture, and a linear SVM that tells fruit from soil."""

from dataclasses import replace
from typing import Annotated, Literal

import msgspec
import numpy as np

from fastfruit._native import outline_regions
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.detections.pixel_map import PixelMap
from fastfruit.formats.documents import read_document
from fastfruit.frame import Frame
from fastfruit.inference.layout import sigmoid
from fastfruit.inference.model import SHIPPED, find_folder
from fastfruit.methods import classifier, evidence, regions, stages
from fastfruit.methods.thermal.warm_regions import FEATURES, WarmRegions, find_warm_regions, regrown
from fastfruit.trace import Trace

SVM_FILE = "svm.json"
MARGIN_GAIN = 2.5  # a region on the SVM's margin scores 0.92
MIN_RIM = 0.2  # of a circle: smooth and warm is not enough
SMALLEST_RADIUS = 1 / 150  # of the long side


class Svm(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Positive is fruit; the paper's Eq. 1 has it the other way round."""

    version: Literal[1]
    label: str
    weights: Annotated[tuple[float, ...], msgspec.Meta(min_length=len(FEATURES), max_length=len(FEATURES))]
    bias: float

    def scores(self, features: Array) -> Array:
        return sigmoid(MARGIN_GAIN * (features @ self.weights + self.bias))


class Thermal:
    def __init__(self, config: Config) -> None:
        self._svm = read_document(
            find_folder(config.model or str(SHIPPED / "thermal"), SVM_FILE) / SVM_FILE, Svm, "SVM file"
        )
        self._min_score = config.min_score
        self.classes: tuple[str, ...] = (config.crop if config.crop_is_chosen else self._svm.label,)

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        trace = trace or Trace()
        warm = find_warm_regions(frame, trace)
        score_at = self.score_pixels(warm)
        fruit = (score_at >= 255 * self._min_score).view(np.uint8)
        trace.show("svm-scores", lambda: stages.heat_map(score_at / 255))
        trace.lap("classify")

        circles, features = describe_circles(fruit, warm)
        roundness = sigmoid(classifier.shipped("thermal-circles").logits(features))
        scores = np.minimum(roundness, evidence.samples(score_at, circles)[:, : evidence.INSIDE].max(axis=1) / 255)
        kept = regions.best_circles(circles, scores, self._min_score)
        outlined = outline_regions(fruit, fruit, circles[kept])
        detections = regions.as_crop(regions.to_detections(scores[kept], *outlined, warm.shrink), self.classes[0])
        if frame.temperatures_c is not None:
            detections = replace(detections, temperatures_c=_temperatures_c(frame.temperatures_c, detections))
        trace.lap("split")
        return replace(detections, pixel_map=PixelMap("mask", fruit, frame.color.shape, warm.shrink))

    def score_pixels(self, warm: WarmRegions) -> Array:
        """The SVM's score of each pixel's region, from 0 to 255."""
        score_at = np.zeros_like(warm.heat)
        for region, score in zip(warm.regions, self._svm.scores(warm.features).tolist(), strict=True):
            mask = regrown(region, warm.heat, warm.contrast) if score >= self._min_score else region.mask
            window = score_at[region.top :, region.left :][: len(mask), : mask.shape[1]]
            np.maximum(window, mask * np.uint8(255 * score), out=window)
        return score_at


def describe_circles(fruit: Array, warm: WarmRegions) -> tuple[Array, Array]:
    """The circles into which the mask splits, and their features: a post or a cup is as smooth and warm as a fruit."""
    circles, rims = regions.split_into_circles(fruit, max(2, SMALLEST_RADIUS * max(fruit.shape)))
    circles, rims = circles[rims >= MIN_RIM], rims[rims >= MIN_RIM]
    filled = evidence.ring_means(evidence.samples(fruit, circles))
    size = np.log(circles[:, 2] / max(fruit.shape)).clip(-5, -2.5)
    return circles, np.column_stack(
        [rims, size, filled, evidence.extent(fruit, circles), evidence.warmth(warm.heat, circles, warm.contrast)]
    )


def _temperatures_c(celsius: Array, detections: Detections) -> Array:
    """The upper quartile of each mask: pixels near a fruit's edge are mixed with the cooler leaves."""
    inside = [
        celsius[y0:y1, x0:x1][detections.masks[row]] for row, (x0, y0, x1, y1) in enumerate(detections.masks.boxes)
    ]
    return np.array([np.partition(values, 3 * len(values) // 4)[3 * len(values) // 4] for values in inside])
