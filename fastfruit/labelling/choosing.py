"""Chooses the frames of a video that are worth labelling: distinct ones, of which the fast model is least sure."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.frame import Frame
from fastfruit.result import Result

THUMBNAIL = (24, 16)
DISTINCT = 0.35  # between two thumbnails of unit length: a correlation of 0.94


class _Candidate(NamedTuple):
    uncertainty: float
    frame: int
    thumbnail: Array


def choose_frames(results: Iterable[tuple[Frame, Result]], count: int) -> set[int]:
    """At most `count` frame indices, spread over the views and not over the time."""
    views: list[_Candidate] = []
    anchor = np.full(THUMBNAIL[::-1], np.inf)
    for frame, result in results:
        scores = result.detections.scores
        candidate = _Candidate(float((scores * (1 - scores)).sum()), frame.index, _thumbnail(frame.color))
        if np.linalg.norm(candidate.thumbnail - anchor) > DISTINCT:
            views.append(candidate)
            anchor = candidate.thumbnail
        elif candidate.uncertainty > views[-1].uncertainty:
            views[-1] = candidate
    chosen: list[_Candidate] = []
    for stretch in np.array_split(np.arange(len(views)), count):
        for candidate in sorted((views[row] for row in stretch), key=lambda view: -view.uncertainty):
            if all(np.linalg.norm(candidate.thumbnail - other.thumbnail) > DISTINCT for other in chosen):
                chosen.append(candidate)
                break
    return {candidate.frame for candidate in chosen}


def _thumbnail(color: Array) -> Array:
    """Without its brightness and contrast, which an automatic exposure changes."""
    small = cv2.resize(color[::2, ::2, 1], THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
    small -= small.mean()
    return np.asarray(small / (np.linalg.norm(small) + 20))
