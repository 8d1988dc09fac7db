"""Watches a pass for blur, bad exposure and missing depth."""

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.frame import Frame
from fastfruit.survey.records import Quality

EVERY = 8  # frames, after the first few
BLURRED = 0.3  # the change over one pixel against that over four; a pure ramp has 0.25, and a sharp image 0.4
CLIPPED, DARK = 0.3, 35  # the share of white pixels, and the mean grey level
LITTLE_DEPTH = 0.25


class QualityMeter:
    def __init__(self) -> None:
        self._frames, self._looked, self._faults = 0, 0, np.zeros(4)

    def add(self, frame: Frame) -> None:
        self._frames += 1
        if self._frames > EVERY and self._frames % EVERY:
            return
        step = max(1, round(max(frame.color.shape) / 1400))  # a photo's finest detail is below a fruit's needs
        green = np.ascontiguousarray(frame.color[::step, ::step, 1])
        sparse, valid = green[::4, ::4], frame.depth_valid
        blurred = min(_sharpness(green[::4]), _sharpness(np.ascontiguousarray(green[:, ::4].T))) < BLURRED
        self._looked += 1
        self._faults += (
            blurred,
            (sparse > 250).mean() > CLIPPED,
            sparse.mean() < DARK,
            valid is not None and valid < LITTLE_DEPTH,
        )

    def quality(self) -> Quality:
        return Quality(*(self._faults / max(self._looked, 1)).round(3).tolist())


def _sharpness(rows: Array) -> float:
    if rows.shape[1] < 8:
        return 1.0
    fine, coarse = (cv2.norm(rows[:, gap:], rows[:, :-gap], cv2.NORM_L2) for gap in (1, 4))
    return fine / coarse if coarse else 1.0
