"""Runs a pipeline over a labelled set, and gathers every score."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastfruit.camera.calibration import load_calibration
from fastfruit.config import Config
from fastfruit.crops import CROPS
from fastfruit.detections.boxes import box_ious
from fastfruit.errors import InputError
from fastfruit.evaluation import average_precision
from fastfruit.evaluation.keypoints import KeypointScores
from fastfruit.evaluation.matching import MATCH_IOU, match
from fastfruit.evaluation.outlines import OutlineScores, ratio
from fastfruit.evaluation.sizes import SizeScores
from fastfruit.formats.class_names import crop_in
from fastfruit.formats.documents import text_name
from fastfruit.formats.labels import Annotation, LabelledSet, Picture
from fastfruit.frame import Frame
from fastfruit.pipeline import Pipeline
from fastfruit.result import Fruit
from fastfruit.sources.labelled import LabelledFrames
from fastfruit.sources.parallel import in_order

SCORES_VERSION = 1


OnMistakes = Callable[[Picture, list[Annotation], list[Fruit]], None]  # an image, its missed and its false fruit
Report = Callable[[str], None]


def evaluate(
    labelled: LabelledSet, config: Config, on_mistakes: OnMistakes = lambda *_: None, report: Report = lambda _: None
) -> dict[str, Any]:
    """An image that cannot be read is an error: scores without it would not be this set's.

    `report` is told of the classes that count as another, and of the labels that do not count.
    """
    frames = LabelledFrames(labelled, load_calibration(config.camera) if config.camera else None)
    scorecard = _Scorecard(labelled, config, on_mistakes, report)
    finds = in_order(lambda picture: scorecard.find(frames.read(picture)), labelled.pictures, config.threads)
    for picture, found in zip(labelled.pictures, finds, strict=True):
        scorecard.add(picture, *found.result())
    return scorecard.scores()


def _check_classes(labelled: LabelledSet, classes: tuple[str, ...], config: Config) -> None:
    names = list(dict.fromkeys(labelled.names.values()))
    if names and not any(crop_in(name, classes) for name in names):
        detected = [name for name, crop in CROPS.items() if crop.model and not config.model]
        known = next(filter(None, (crop_in(name, detected) for name in names)), None)
        raise InputError(
            f"{labelled.folder}: the labels are of {', '.join(names)}, but the model finds {', '.join(classes)}; "
            f"choose {f'--crop {known}' if known else 'another --model'}, or give --class-map NAME={classes[0]}"
        )


class _Scorecard:
    def __init__(self, labelled: LabelledSet, config: Config, on_mistakes: OnMistakes, report: Report) -> None:
        self._on_mistakes = on_mistakes
        self._pipeline = Pipeline(config.for_files())
        self._eager = Pipeline(config.for_files(), min_score=min(average_precision.MIN_SCORE, config.min_score))
        self._classes = self._pipeline.classes
        _check_classes(labelled, self._classes, config)
        self._set = labelled.as_crops(self._classes, report)
        self._left_out = {name: count for name, count in self._set.counts().items() if name not in self._classes}
        labels = (label for picture in labelled.pictures for label in labelled.annotations[picture.id])
        self._ignored = sum(bool(one.iscrowd) and self._set.names[one.category_id] in self._classes for one in labels)
        if self._ignored:
            report(
                f"{labelled.folder}: {self._ignored} labels are marked as a crowd or as difficult, and are not scored"
            )
        self._precision = average_precision.AveragePrecision(self._classes)
        self._outlines, self._sizes = OutlineScores(), SizeScores()
        self._keypoints = KeypointScores()
        self._labelled = self._matched = self._unmatched = self._balls = self._balls_found = 0

    def find(self, frame: Frame) -> tuple[list[Fruit], list[Fruit]]:
        """At the set score, and down to the lowest that AP counts."""
        config, eager = self._pipeline.config, self._eager.process(frame).fruits
        if config.quality == "accurate":  # too slow to run twice
            return [fruit for fruit in eager if fruit.score >= config.min_score], eager
        return self._pipeline.process(frame).fruits, eager

    def add(self, picture: Picture, fruits: list[Fruit], eager_fruits: list[Fruit]) -> None:
        named = [(self._set.names[label.category_id], label) for label in self._set.annotations[picture.id]]
        named = [(name, label) for name, label in named if name in self._classes]
        self._precision.add(named, eager_fruits)

        crowds = np.array([label.box for _, label in named if label.iscrowd]).reshape(-1, 4)
        named = [(name, label) for name, label in named if not label.iscrowd]
        matches = match(fruits, np.array([label.box for _, label in named]), [name for name, _ in named])
        matched = set(matches.values())
        in_crowd = [((crowds[:, :2] <= f.box[2:]) & (crowds[:, 2:] >= f.box[:2])).all(axis=1).any() for f in fruits]
        unmatched = [f for f, crowded in zip(fruits, in_crowd, strict=True) if f not in matched and not crowded]
        for name, label in named:
            self._keypoints.add(name, label, fruits)
        missed = [label for row, (_, label) in enumerate(named) if row not in matches]
        self._on_mistakes(picture, missed, [] if self._set.completeness == "partial" else unmatched)
        self._labelled += len(named)
        self._matched += len(matches)
        self._unmatched += len(unmatched)
        balls = np.array([(x, y, x + width, y + height) for x, y, width, height in picture.not_fruit])
        self._balls += len(balls)
        self._balls_found += int((box_ious(balls, np.array([f.box for f in unmatched])) >= MATCH_IOU).any(axis=1).sum())

        pairs = []
        for row, (_, label) in enumerate(named):
            if patch := label.patch(picture.width, picture.height):
                pairs.append((patch, matches.get(row)))
            if label.diameter_mm:
                occluded = None if label.occluded is None else bool(label.occluded)
                self._sizes.add(label.diameter_mm, matches.get(row), occluded, label.fruit_id)
        self._outlines.add(
            pairs, [] if self._set.completeness == "partial" else unmatched, (picture.height, picture.width)
        )

    def scores(self) -> dict[str, Any]:
        partial = self._set.completeness == "partial"
        return {
            "version": SCORES_VERSION,
            "dataset": text_name(self._set.folder.resolve().name),
            "method": self._pipeline.config.method,
            "min_score": self._pipeline.config.min_score,
            "labels": self._set.completeness,
            "images": len(self._set.pictures),
            "labelled": self._labelled,
            "ignored": self._ignored,
            "left_out": self._left_out,
            "matched": self._matched,
            "unmatched": self._unmatched,
            "balls": self._balls,
            "balls_found": self._balls_found,
            **self._precision.scores(),
            "recall": ratio(self._matched, self._labelled),
            "precision": None if partial else ratio(self._matched, self._matched + self._unmatched),
            "outlines": self._outlines.scores(),
            "keypoints": self._keypoints.scores(),
            "sizes": self._sizes.scores(),
        }
