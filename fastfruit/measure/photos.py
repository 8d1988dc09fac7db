"""Sizes in a photo without depth, from a ball, a marker or a stated distance. The fruit hangs about as far away."""

import math
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.detections.outlines import extents
from fastfruit.frame import Frame
from fastfruit.measure.markers import find_markers
from fastfruit.measure.sizing import IMPLAUSIBLE, Measurements, measure

PHONE_FOCAL = 26 / math.hypot(36, 24)  # of the diagonal. Beside a reference, it only shapes what lies off the middle.
SPREAD_M, MOST_SPREAD = 0.12, 0.1  # of the fruit about the reference's distance; in a close-up, this fraction of it
MIN_BALL_VISIBLE = 0.75
NO_BALL, NO_MARKER = "no ball is seen whole in the photo", "no marker is seen in the photo"
NO_FOCAL_LENGTH = "the photo does not state its focal length: give --camera"
IMPLAUSIBLE_BY_REFERENCE = "implausible size: check the reference"
_STEPS = 30_000  # of the flat depth image, at 1 m


class _References(NamedTuple):
    pixels: Array
    ranges_m: Array  # to the side that faces the camera


def size_in_photo(frame: Frame, fruit: Detections, balls: Detections, config: Config) -> Measurements:
    """The fruit gets no position: one that is guessed must never move an arm."""
    camera = _camera(frame)
    if config.distance_m and not (frame.camera or frame.focal_px):
        return Measurements.none(len(fruit), NO_FOCAL_LENGTH)
    if config.ball_mm:
        references = _by_balls(frame, camera, balls, config.ball_mm)
    elif config.marker_mm:
        references = _References(*find_markers(frame.color, camera, config.marker_mm))
    else:
        references = _References(np.zeros((1, 2)), np.array([config.distance_m]))
    if not len(references.ranges_m):
        return Measurements.none(len(fruit), NO_BALL if config.ball_mm else NO_MARKER)

    ranges_m = _ranges_m(np.add(*extents(fruit.outlines)) / 2, references, math.hypot(camera.width, camera.height))
    at_1_m = _at_one_metre(frame, camera, fruit)
    diameters_mm, (least_mm, most_mm) = at_1_m.diameters_mm * ranges_m, fruit.of_crops("diameter_mm").reshape(-1, 2).T
    implausible = (diameters_mm <= least_mm) | (diameters_mm >= most_mm)
    scales = np.where(implausible, np.nan, ranges_m)
    spread = np.minimum(SPREAD_M / ranges_m, MOST_SPREAD)
    return replace(
        Measurements.none(len(fruit), ""),
        diameters_mm=at_1_m.diameters_mm * scales,
        diameter_sds_mm=np.hypot(at_1_m.diameter_sds_mm, spread * at_1_m.diameters_mm) * scales,
        lengths_mm=at_1_m.lengths_mm * scales,
        unmeasured=[
            IMPLAUSIBLE_BY_REFERENCE if wrong or reason == IMPLAUSIBLE else reason
            for wrong, reason in zip(implausible.tolist(), at_1_m.unmeasured, strict=True)
        ],
    )


def _camera(frame: Frame) -> Camera:
    height, width = frame.color.shape[:2]
    focal_px = frame.focal_px or max(PHONE_FOCAL * math.hypot(width, height), 2)
    camera = frame.camera or Camera(width, height, focal_px, focal_px, width / 2, height / 2)
    return msgspec.structs.replace(camera, depth_unit_m=1 / _STEPS)


def _at_one_metre(frame: Frame, camera: Camera, found: Detections) -> Measurements:
    """Each shape is measured as with a depth camera, against a flat depth image."""
    flat = np.broadcast_to(np.full(camera.width, _STEPS, np.uint16), frame.color.shape[:2])
    any_size = tuple(msgspec.structs.replace(crop, diameter_mm=(0.01, 1999)) for crop in found.crops)
    return measure(Frame(frame.color, flat, camera), replace(found, crops=any_size, trusted_score=0))


def _by_balls(frame: Frame, camera: Camera, balls: Detections, ball_mm: float) -> _References:
    ranges_m = ball_mm / _at_one_metre(frame, camera, balls).diameters_mm
    whole = np.isfinite(ranges_m) & (balls.visible >= MIN_BALL_VISIBLE)
    if whole.any():  # a small green fruit far behind may pass for a ball
        whole &= np.abs(np.log(ranges_m / ranges_m[whole][balls.scores[whole].argmax()])) < 3 * MOST_SPREAD
    return _References(np.add(*extents(balls.outlines[whole])) / 2, ranges_m[whole])


def _ranges_m(pixels: Array, references: _References, diagonal_px: float) -> Array:
    """A nearer reference counts more, since a tree need not face the camera."""
    weights = 1 / (np.square(pixels[:, None] - references.pixels).sum(axis=2) + (diagonal_px / 4) ** 2)
    return np.asarray(weights @ references.ranges_m / weights.sum(axis=1))
