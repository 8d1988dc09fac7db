"""Fits the mapping from the networks' logits to the probability of a fruit, on held-out photos."""

from collections.abc import Iterator
from dataclasses import replace

import msgspec
import numpy as np
import torch
from scipy.optimize import minimize

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections.boxes import areas, box_ious, shared_areas
from fastfruit.evaluation.matching import MATCH_IOU
from fastfruit.formats.labels import LabelledSet, Picture
from fastfruit.frame import Frame
from fastfruit.inference.layout import ScoreCalibration, sigmoid
from fastfruit.inference.model import Model
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned.chain import Chain
from fastfruit.methods.learned.choice import chain_of
from fastfruit.sources.labelled import LabelledFrames
from fastfruit.sources.parallel import in_order
from fastfruit.training.augment import augment

LEAST_SCORE = 0.05  # of the detector's own
PRIOR, PRIOR_WEIGHT = np.array([1.5, 0.25, 0.8]), 4.0  # it decides where few photos are held out
MOST_PHOTOS = {"fast": 200, "accurate": 12}  # of each set


def calibrate(model: Model, parts: list[LabelledSet]) -> ScoreCalibration:
    raw = replace(model, info=msgspec.structs.replace(model.info, calibration=ScoreCalibration()))
    config = Config(min_score=LEAST_SCORE)
    chain, rows = chain_of(raw, config.for_files()), [np.zeros((0, 3))]
    torch.manual_seed(0)
    for part in parts:
        rows += _examples(chain, part, MOST_PHOTOS[model.info.quality], config.threads)
    # The accurate model runs with any mask network, so it cannot count on one's verdict.
    return fit(np.vstack(rows), with_verdict=model.info.quality == "fast")


def fit(examples: Array, *, with_verdict: bool) -> ScoreCalibration:
    """Rows of both logits and the truth."""
    features, is_fruit = np.column_stack([examples[:, :2], np.ones(len(examples))]), examples[:, 2]

    def loss(weights: Array) -> tuple[float, Array]:
        logits, off = features @ weights, weights - PRIOR
        value = (np.logaddexp(0, logits) - is_fruit * logits).sum() + PRIOR_WEIGHT * off @ off / 2
        return value, (sigmoid(logits) - is_fruit) @ features + PRIOR_WEIGHT * off

    bounds = [(0.2, 10), (0, 10 * with_verdict), (-10, 10)]
    return ScoreCalibration(*minimize(loss, PRIOR, jac=True, bounds=bounds).x.round(3).tolist())


def _examples(chain: Chain, part: LabelledSet, most: int, threads: int) -> list[Array]:
    frames, sides_px = LabelledFrames(part), [max(a.bbox[2:]) for group in part.annotations.values() for a in group]
    least_px = np.percentile(sides_px, 25) if part.completeness == "foreground" and sides_px else 0

    def copies(pictures: list[Picture]) -> Iterator[tuple[Picture, Frame]]:
        """The photos were taken like those of the training. Users' light and cameras differ, so a copy is altered."""
        for picture in pictures:
            yield picture, Frame(color := frames.read(picture).color)
            altered = augment(torch.from_numpy(color.copy())[None])[0].permute(1, 2, 0)
            yield picture, Frame(altered.round().byte().contiguous().numpy())

    def of_picture(item: tuple[Picture, Frame]) -> Array:
        picture, frame = item
        boxes = chain.detector(frame, pyramid := Pyramid(frame.color))
        labels = part.annotations[picture.id]
        corners = np.array([label.box for label in labels]).reshape(-1, 4)
        ious = box_ious(boxes.corners, corners) * [
            part.names[label.category_id] in chain.classes and label.is_sure for label in labels
        ]
        is_fruit = np.zeros(len(ious), bool)
        for row in np.flatnonzero(ious.max(axis=1, initial=0) >= MATCH_IOU):
            if ious[row].max() >= MATCH_IOU:
                is_fruit[row], ious[:, ious[row].argmax()] = True, 0
        # A second box on a fruit is merged later, and a small one may be on a fruit of the next row.
        on_label = (shared_areas(boxes.corners[:, None], corners) > 0.5 * areas(boxes.corners)[:, None]).any(axis=1)
        is_large = (boxes.corners[:, 2:] - boxes.corners[:, :2]).max(axis=1) >= 0.8 * least_px
        known = is_large & (is_fruit | (~on_label & (part.completeness != "partial")))
        features = ScoreCalibration.features(boxes.scores, chain.segmenter.judge(pyramid, boxes.corners)[1])
        return np.asarray(np.column_stack([features, is_fruit])[known])

    return [done.result() for done in in_order(of_picture, copies(part.pictures[:most]), threads)]
