"""Fruit of any size is whole in some view, and a camera's frame costs at most one tile."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastfruit import Camera, Frame, Pipeline
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned import views
from fastfruit.scenes import Scene, apple

FRACTIONS = st.floats(0, 1)


@pytest.fixture(scope="module")
def detectors():
    return [Pipeline(**settings).method.detector for settings in ({}, {"crop": "cucumber"}, {"quality": "accurate"})]


def planned(detector, frame):
    pyramid = Pyramid(frame.color)
    return [*detector._views(frame, pyramid), *views.whole_views((pyramid.width, pyramid.height), detector._inputs)[1:]]


def blank(width, height, **fields):
    return Frame(np.broadcast_to(np.uint8(0), (height, width, 3)), **fields)


@given(st.integers(100, 8000), st.integers(100, 6000), FRACTIONS, FRACTIONS, FRACTIONS)
def test_a_fruit_of_a_photo_is_whole_and_large_enough_in_some_view(detectors, width, height, size, across, down):
    side = 16 * (min(width, height) / 16) ** size
    x, y = across * (width - side), down * (height - side)

    def shows(view):
        x0, y0, x1, y1 = view.region
        whole = x0 <= x and y0 <= y and x + side <= x1 + 1e-6 and y + side <= y1 + 1e-6
        return whole and view.sides_px[0] <= side <= view.sides_px[1] and side * view.scale >= 8.6

    for detector in detectors:
        assert any(map(shows, planned(detector, blank(width, height))))


def test_the_work_grows_no_faster_than_the_pixels():
    small, large = (len(views.tiles(size, views.FAST)) for size in ((4000, 3000), (12000, 8000)))
    assert large < 8.5 * small


def test_a_cameras_tiles_take_turns_where_the_depth_allows_small_fruit(detectors):
    camera, depth = Camera(1920, 1080, 917, 917, 959.5, 539.5), np.full((1080, 1920), 1200, np.uint16)

    def tiles(depth):
        frames = (replace(blank(1920, 1080, camera=camera, depth=depth), index=index) for index in range(0, 64, 4))
        return [[view.region for view in planned(detectors[0], frame) if view.size == (384, 384)] for frame in frames]

    assert not any(tiles(depth))
    depth[:, :400] = 2700
    assert {len(own) for own in tiles(depth)} == {1}
    assert {(x0, y0 > 0) for ((x0, y0, _, _),) in tiles(depth)} == {(0, False), (0, True)}


def test_small_fruit_across_the_seams_of_a_large_photo_is_found_once_each():
    sprite = Scene([apple(np.random.default_rng(2), (0, 0, 0.25), 75, tilt=0.1)]).render(
        Camera(26, 26, 78, 78, 12.5, 12.5)
    )
    color = np.full((2000, 3000, 3), (60, 80, 70), np.uint8)
    corners = [(x, 40 + x * 5 // 8) for x in range(5, 2960, 37)]
    for x, y in corners:
        region = color[y : y + 26, x : x + 26]
        region[:] = sprite.bgra[..., :3] + region * (1 - sprite.bgra[..., 3:] / 255)
    found = sorted(fruit.box[:2] for fruit in Pipeline(crop="peach").process(Frame(color)).fruits)
    np.testing.assert_allclose(found, np.add(corners, 1), atol=4)
