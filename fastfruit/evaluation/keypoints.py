"""Keypoint accuracy, and whether the class is right."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfruit.crops import KEYPOINTS
from fastfruit.detections.boxes import box_ious
from fastfruit.evaluation.matching import MATCH_IOU
from fastfruit.evaluation.outlines import ratio
from fastfruit.formats.labels import Annotation
from fastfruit.result import Fruit

TOLERANCE = 0.1  # of the distance from top to bottom
_RIM = [KEYPOINTS.index(name) for name in ("top", "bottom", "left", "right")]


class KeypointScores:
    """A fruit that is not found, and a keypoint that is `null`, count as wrong."""

    def __init__(self) -> None:
        self._labelled = self._found = self._right_class = self._swapped = self._whole = 0
        self._hits, self._counts = np.zeros(len(KEYPOINTS), int), np.zeros(len(KEYPOINTS), int)

    def add(self, name: str, label: Annotation, fruits: Sequence[Fruit]) -> None:
        rows = np.reshape(label.keypoints or [0] * 18, (-1, 3))
        truth, marked = rows[:, :2] - 0.5, rows[:, 2] > 0
        if not marked[_RIM[:2]].all():
            return
        self._labelled += 1
        self._counts += marked
        overlaps = box_ious(np.array([fruit.box for fruit in fruits]), np.array(label.box))[:, 0]
        if not len(fruits) or overlaps.max() < MATCH_IOU:
            return
        fruit = fruits[int(overlaps.argmax())]
        points = np.array([p.pixel if (p := (fruit.keypoints or {}).get(key)) else (np.nan,) * 2 for key in KEYPOINTS])
        top, bottom = _RIM[:2]
        axis = truth[bottom] - truth[top]
        hits = marked & (np.linalg.norm(points - truth, axis=1) <= TOLERANCE * np.linalg.norm(axis))
        self._found += 1
        self._right_class += fruit.label == name
        self._swapped += bool((points[bottom] - points[top]) @ axis < 0)
        self._whole += bool((hits == marked)[_RIM].all())
        self._hits += hits

    def scores(self) -> dict[str, Any] | None:
        if not self._labelled:
            return None
        return {
            "labelled": self._labelled,
            "found": self._found,
            "right_class": self._right_class / self._labelled,
            "rim_points": ratio(int(self._hits[_RIM].sum()), int(self._counts[_RIM].sum())),
            "all_four": self._whole / self._labelled,
            "swapped": self._swapped,
            "by_name": {
                key: ratio(int(h), int(n)) for key, h, n in zip(KEYPOINTS, self._hits, self._counts, strict=True)
            },
        }
