"""Solids of revolution, from true outlines and exact depth."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from support import CAMERA, depth_frame, detection

from fastfruit.detections.outlines import outline_of
from fastfruit.formats.patch import Patch
from fastfruit.measure.sizing import measure
from fastfruit.scenes import Scene, SceneFruit, tree_fruit
from fastfruit.scenes.mesh import Material, frames, lathe, sized, surface
from fastfruit.scenes.textures import linear, mottled

POLAR = np.linspace(0.01, np.pi - 0.01, 60)
POSES = {
    "upright": ((0, 0, 0.5), (0, 1, 0)),
    "in a corner": ((0.22, 0.14, 0.55), (0.4, 1, 0.1)),
    "tilted": ((0, 0, 0.5), (0, 1, 0.58)),
    "lying": ((-0.1, 0, 0.6), (1, 0.2, -0.4)),
}


def solid(radii, diameter_mm, length_mm, center_m, axis):
    to_scene = frames(np.array(axis, float), np.array([0.3, 0.2, 1])) * diameter_mm / 1000
    grid = sized(lathe(radii, -np.cos(POLAR), 60), length_mm / diameter_mm) @ to_scene + center_m
    skin = Material(mottled(np.random.default_rng(0), linear(200, 180, 60), 0.02))
    stem = surface(0.01 * (grid - center_m) + center_m, skin)
    return SceneFruit("", np.array(center_m), diameter_mm, surface(grid, skin), stem, grid[0, 0], length_mm)


def measured(fruit, crop, hide=lambda depth_m, mask: None):
    view = Scene([fruit]).render(CAMERA)
    mask, depth_m = view.ids == 1, view.depth_m.copy()
    outline = outline_of(Patch(0, 0, mask))
    hide(depth_m, mask)
    return measure(depth_frame(depth_m), replace(detection(mask, outline), classes=(crop,), crops=()))


@pytest.mark.parametrize("pose", POSES)
def test_an_ellipsoid_in_any_pose(pose):
    found = measured(solid(np.sin(POLAR), 70, 105, *POSES[pose]), "mango")
    assert (found.diameters_mm[0], found.lengths_mm[0]) == pytest.approx((70, 105), rel=0.03)
    assert np.linalg.norm(found.centers_m[0] - POSES[pose][0]) < 0.004


@pytest.mark.parametrize(("crop", "sizes_mm"), [("pear", (66, 98)), ("mango", (75, 115)), ("lemon", (58, 78))])
def test_a_neck_a_beak_or_a_nipple(crop, sizes_mm):
    """A tilt hides a lemon's nipple behind its shoulder, so single lengths err more than their mean."""
    errors = []
    for seed, (center_m, axis) in itertools.product(range(3), POSES.values()):
        fruit = tree_fruit(np.random.default_rng(seed), crop, center_m, *sizes_mm, axis=np.array(axis))
        found = measured(fruit, crop)
        errors.append(np.abs(np.divide([found.diameters_mm[0], found.lengths_mm[0]], sizes_mm) - 1))
        assert np.linalg.norm(found.centers_m[0] - center_m) < 0.008
    assert (np.mean(errors, axis=0) < 0.04).all()
    assert np.max(errors) < 0.1


def test_a_strawberry_that_is_wider_than_long_has_its_axis_through_its_tip():
    cone = np.sin(POLAR) ** 0.8 * (1 + 0.5 * np.cos(POLAR))
    found = measured(solid(cone, 38, 36, (0, 0, 0.3), (0.3, 1, 0)), "strawberry")
    assert (found.diameters_mm[0], found.lengths_mm[0]) == pytest.approx((38, 36), rel=0.04)


def test_a_leaf_across_the_middle_and_holes_change_nothing():
    def hide(depth_m, mask):
        depth_m[232:248], depth_m[200:206] = 0.4, np.nan

    found = measured(solid(np.sin(POLAR), 70, 105, *POSES["upright"]), "mango", hide)
    assert (found.diameters_mm[0], found.lengths_mm[0]) == pytest.approx((70, 105), rel=0.02)


def test_without_depth_on_it_there_is_a_reason():
    found = measured(solid(np.sin(POLAR), 70, 105, *POSES["upright"]), "mango", lambda depth_m, _: depth_m.fill(0))
    assert found.unmeasured == ["too little depth on the fruit"]


def test_seen_end_on_it_has_a_diameter_and_no_length():
    found = measured(solid(np.sin(POLAR), 70, 105, (0, 0, 0.5), (0, 0.1, 1)), "mango")
    assert found.diameters_mm[0] == pytest.approx(70, rel=0.05)
    assert np.isnan(found.lengths_mm[0])


@pytest.mark.parametrize("pose", POSES)
def test_under_a_round_crop_an_oblong_fruit_is_not_sized(pose):
    assert measured(solid(np.sin(POLAR), 70, 105, *POSES[pose]), "apple").unmeasured[0].startswith("not round")


def test_under_a_round_crop_a_slightly_oblong_fruit_is_less_sure():
    round_, oblong = (measured(solid(np.sin(POLAR), 70, mm, *POSES["upright"]), "apple") for mm in (70, 91))
    assert oblong.diameter_sds_mm[0] > 1.8 * round_.diameter_sds_mm[0]
