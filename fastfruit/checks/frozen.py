"""Notices images that repeat while something else says that they should change."""

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.checks.findings import FROZEN_CAMERA, FROZEN_DEPTH, PASSED, Findings
from fastfruit.checks.poses import travel_m
from fastfruit.frame import Frame

SAMPLES = 32  # across an image
MIN_TRAVEL_M = 0.012
MIN_REPEATS = 3  # a depth stream may run at a third of the colour's rate
CHANGED_LEVELS, CHANGED_FRACTION = 40, 0.05
MIN_CONTRAST = 4  # grey levels; a blank image repeats by itself


class FrozenCheck:
    """A sensor's noise never repeats. But a still scene may be rendered or copied, so a repeat alone is no fault."""

    def __init__(self) -> None:
        self._color, self._depth, self._repeats = b"", b"", 0
        self._color_pose: Array | None = None  # where the camera was when each image was new
        self._depth_pose: Array | None = None
        self._depth_gray = np.zeros(0, np.uint8)

    def __call__(self, frame: Frame, pose: Array | None) -> Findings:
        step = 1 + max(frame.color.shape) // SAMPLES
        gray = np.ascontiguousarray(frame.color[::step, ::step, 1])
        findings = {FROZEN_CAMERA: PASSED, FROZEN_DEPTH: PASSED}
        if (color := gray.tobytes()) != self._color or self._color_pose is None:
            self._color, self._color_pose = color, pose
        elif _has_moved(self._color_pose, pose) and gray.std() > MIN_CONTRAST:
            findings[FROZEN_CAMERA] = "the image stays the same while the pose moves; restart the camera or its driver"

        depth = np.zeros(0) if frame.depth is None else frame.depth[::step, ::step]
        if (samples := depth.tobytes()) != self._depth or gray.shape != self._depth_gray.shape:
            self._depth, self._depth_pose, self._depth_gray, self._repeats = samples, pose, gray, 0
            return findings
        self._repeats += 1
        is_stuck = self._repeats >= MIN_REPEATS and len(np.unique(depth)) > SAMPLES  # a flat wall may repeat by itself
        if is_stuck and (_has_moved(self._depth_pose, pose) or _has_changed(self._depth_gray, gray)):
            findings[FROZEN_DEPTH] = "the depth stays the same while the scene moves; restart the camera or its driver"
        return findings


def _has_moved(before: Array | None, now: Array | None) -> bool:
    return before is not None and now is not None and travel_m(before, now, 1.0) > MIN_TRAVEL_M


def _has_changed(before: Array, now: Array) -> bool:
    """Other than in its exposure."""
    if min(before.std(), now.std()) <= MIN_CONTRAST:
        return False
    changes = cv2.absdiff(cv2.equalizeHist(before), cv2.equalizeHist(now))
    return bool(
        np.mean((changes > CHANGED_LEVELS) & (cv2.absdiff(before, now) > CHANGED_LEVELS / 2)) > CHANGED_FRACTION
    )
