"""Geometry alone, on exact spheres. The cases are faults that users of depth cameras have reported."""

import cv2
import msgspec
import numpy as np
import pytest
from support import CAMERA, WIDE_LENS, depth_frame, detection, sphere

from fastfruit import Camera, Frame, InputError
from fastfruit.measure.sizing import measure
from fastfruit.measure.spheres import complete_hidden

CENTER_M = (0.12, -0.05, 0.6)


def assert_measures(depth, mask, outline, camera=CAMERA, center_m=CENTER_M, within_mm=0.5):
    found = measure(depth_frame(depth, camera), detection(mask, outline))
    assert found.unmeasured == [None]
    assert 1000 * np.linalg.norm(found.centers_m[0] - center_m) < within_mm
    assert found.diameters_mm[0] == pytest.approx(80, abs=within_mm)


def reason_for(depth, mask, outline, camera=CAMERA):
    found = measure(depth_frame(depth, camera), detection(mask, outline))
    assert np.isnan(found.centers_m).all()
    assert np.isnan(found.diameters_mm).all()
    return found.unmeasured[0]


@pytest.mark.parametrize("center_m", [(0, 0, 1), (0.95, 0.48, 1), (-0.93, -0.5, 1), (0.02, 0.01, 0.2)])
def test_a_sphere_anywhere_behind_a_distorting_lens(center_m):
    assert_measures(*sphere(center_m, 80, WIDE_LENS), WIDE_LENS, center_m, within_mm=1)


@pytest.mark.parametrize(("valid_share", "sized"), [(0, False), (0.05, False), (0.3, True)])
def test_sparse_depth_against_the_sky_needs_enough_support(valid_share, sized):
    depth, mask, outline = sphere(CENTER_M, 80)
    for seed in range(10):
        sparse = depth * (np.random.default_rng(seed).random(depth.shape) < valid_share)
        if sized:
            assert_measures(sparse, mask, outline, within_mm=1)
        else:
            assert reason_for(sparse, mask, outline) == "too little depth on the fruit"


@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -np.inf, -1])
def test_holes_never_become_the_origin(hole):
    depth, mask, outline = sphere(CENTER_M, 80)
    x, y = CAMERA.project(np.array(CENTER_M)).round().astype(int)
    depth[y - 4 : y + 5, x - 4 : x + 5] = hole
    assert_measures(depth, mask, outline)
    assert reason_for(np.full_like(depth, hole), mask, outline) == "too little depth on the fruit"


def test_a_near_rim_and_a_mask_that_spills_onto_the_background():
    depth, mask, outline = sphere(CENTER_M, 80, background_m=3)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
    depth[mask & (cv2.erode(mask.view(np.uint8), disc) == 0)] -= 0.1
    assert_measures(depth, cv2.dilate(mask.view(np.uint8), disc) != 0, outline)


@pytest.mark.parametrize("in_mask", [False, True])
def test_a_leaf_across_the_middle_is_ignored_even_if_the_mask_missed_it(in_mask):
    depth, mask, outline = sphere(CENTER_M, 80)
    x = round(outline[:, 0].mean())
    depth[:, x - 5 : x + 5] = 0.5
    mask[:, x - 5 : x + 5] &= in_mask
    assert_measures(depth, mask, outline)


def test_depth_split_between_two_surfaces_gives_no_position():
    depth, mask, outline = sphere(CENTER_M, 80)
    depth[:, : round(outline[:, 0].mean())] = 0.45
    assert reason_for(depth, mask, outline) == "the depth on the fruit is not one surface"


def test_a_sliver_is_not_sized():
    depth, mask, outline = sphere(CENTER_M, 80)
    mask[:, : round(outline[:, 0].mean()) + 15] = False
    assert reason_for(depth, mask, outline) == "mostly hidden"


def test_intrinsics_for_another_size_are_refused_and_a_decimated_frame_agrees():
    with pytest.raises(InputError, match="1280×720 but the image is 640×480"):
        Frame(np.zeros((480, 640, 3), np.uint8), np.ones((480, 640), np.uint16), WIDE_LENS)
    half = Camera(320, 240, 300, 300, 159.5, 119.5)
    assert_measures(*sphere(CENTER_M, 80, half), half)


@pytest.mark.parametrize(
    ("unit_m", "dtype"), [(None, np.uint16), (0.000001, np.int32), (0.0001, np.uint16), (0.00025, np.uint16)]
)
def test_integer_depth_in_any_unit_agrees_with_float_metres(unit_m, dtype):
    depth_m, mask, outline = sphere(CENTER_M, 80)
    assert_measures(depth_m.astype(np.float64), mask, outline)
    camera = msgspec.structs.replace(CAMERA, depth_unit_m=unit_m)
    assert_measures(np.rint(depth_m / (unit_m or 0.001)).astype(dtype), mask, outline, camera)


@pytest.mark.parametrize("factor", [0.001, 0.1, 4, 10, 1000])
def test_a_wrong_depth_unit_gives_no_position(factor):
    depth_m, mask, outline = sphere(CENTER_M, 80)
    assert "depth unit" in reason_for(depth_m * factor, mask, outline)


def test_depth_completes_an_outline_that_followed_a_leafs_edge():
    depth, mask, outline = sphere(CENTER_M, 80, background_m=2)
    leaf_from = round(outline[:, 0].mean()) + 10
    depth[:, leaf_from:], mask[:, leaf_from:] = 0.5, False
    clipped = detection(mask, np.minimum(outline, (leaf_from, np.inf)))
    frame = depth_frame(depth)
    completed = complete_hidden(frame, clipped)
    assert measure(frame, clipped).unmeasured[0].startswith("not round")
    assert measure(frame, completed).diameters_mm[0] == pytest.approx(80, abs=7)
    assert completed.visible[0] < 0.8 < clipped.visible[0]
