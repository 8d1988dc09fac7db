"""Sizes from true outlines and exact depth, so that only the geometry is tested."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import CAMERA

from fastfruit._native import decode_outlines
from fastfruit.crops import CROPS, KEYPOINTS
from fastfruit.detections import Detections, Masks
from fastfruit.detections.spines import find_spines
from fastfruit.measure.sizing import measure
from fastfruit.measure.vectors import unit
from fastfruit.scenes import Scene, vegetable

SIZES_MM = {"cucumber": (32, 240), "eggplant": (55, 170), "tomato": (82, 62), "pepper": (76, 85)}


def measured(label, center_m, axis, seed):
    view = Scene(
        [vegetable(np.random.default_rng(seed), label, center_m, *SIZES_MM[label], axis=np.array(axis))]
    ).render(CAMERA)
    (truth,), frame = view.fruits, view.frame(sensor="exact")
    logits = 40 * (cv2.GaussianBlur(np.pad(truth.whole_mask, 4).astype(np.float32), (0, 0), 0.8) - 0.5)
    window = np.array([[truth.whole_box[0] - 4, truth.whole_box[1] - 4, 1]], np.float32)
    outlines, boxes, pixels = decode_outlines(0 * frame.color, np.stack([logits, logits])[None], window, False)
    points = CAMERA.project(truth.keypoints_m)
    tilt = unit(truth.keypoints_m[2] - truth.keypoints_m[1]) @ unit(truth.center_m)
    spines = find_spines(outlines, np.array([CROPS[label].shape]), points[2:] - points[1:2], np.array([tilt]))
    found = Detections((label,), np.zeros(1, int), np.ones(1), Masks.packed(boxes, pixels), outlines, spines=spines)
    assert found.masks.areas[0] == pytest.approx(truth.whole_mask.sum(), rel=0.03)
    return truth, measure(frame, replace(found, keypoint_names=KEYPOINTS[:3], keypoints=points[None]))


@pytest.mark.parametrize("label", SIZES_MM)
@pytest.mark.parametrize(
    ("center_m", "axis"),
    [
        ((0, 0, 0.5), (0, 1, 0)),
        ((0.24, 0.08, 0.62), (0.4, 1, 0)),
        ((0, 0, 0.5), (0, 1, 0.6)),
        ((-0.1, 0, 0.6), (1, 0.2, -0.4)),
    ],
    ids=["upright", "off the axis", "tilted", "lying"],
)
def test_size_and_place_hold_in_any_pose(label, center_m, axis):
    length_errors = []
    for seed in range(3):  # each has another bend, taper and lobes
        truth, found = measured(label, center_m, axis, seed)
        assert found.diameters_mm[0] == pytest.approx(truth.diameter_mm, rel=0.05)
        length_errors.append(abs(found.lengths_mm[0] / truth.length_mm - 1))
        assert np.linalg.norm(found.centers_m[0] - truth.center_m) < 0.009
        assert np.linalg.norm(found.keypoints_m[0, 1] - truth.keypoints_m[1]) < 0.02
    assert max(length_errors) < (0.04 if truth.length_mm > 100 else 0.08)
    assert np.mean(length_errors) < (0.03 if truth.length_mm > 100 else 0.08)


def test_a_fruit_seen_end_on_has_no_length():
    truth, found = measured("tomato", (0, 0, 0.5), (0, 0.3, 1), 0)
    assert found.diameters_mm[0] == pytest.approx(truth.diameter_mm, rel=0.05)
    assert np.isnan(found.lengths_mm[0])
