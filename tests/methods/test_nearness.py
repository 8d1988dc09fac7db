from dataclasses import replace

import numpy as np
import pytest
from support import CAMERA, spheres_frame

from fastfruit import Frame
from fastfruit.crops import CROPS
from fastfruit.methods.learned.nearness import may_hold_large
from fastfruit.scenes import Scene, apple


def may_hold(frame, side_px):
    return may_hold_large(frame, [CROPS["apple"]], side_px)


@pytest.mark.parametrize("center_m", [(0, 0, 0.22), (0.117, 0, 0.22), (-0.117, -0.088, 0.22)])
def test_a_near_fruit_counts_with_its_depth_or_as_a_hole(center_m):
    frame = spheres_frame([center_m])
    assert may_hold(frame, 200)
    assert may_hold(replace(frame, depth=np.where(frame.depth < 1, np.nan, frame.depth)), 200)


def test_a_far_tree_holds_none_unless_its_depth_is_stale():
    frame = spheres_frame([(0, 0, 0.6), (0.2, 0.1, 1)])
    frame.depth[::7, ::3] = 0
    assert not may_hold(frame, 200)
    assert may_hold(replace(frame, depth_lag_ns=10**8), 200)


def test_a_fruit_too_near_for_depth_is_still_found(pipeline):
    view = Scene([apple(np.random.default_rng(0), (0, 0, 0.13), 75)]).render(CAMERA)
    x0, _, x1, _ = pipeline.process(Frame(view.color, np.where(view.depth_m > 0, 0, 2.0), CAMERA)).fruits[0].box
    assert x1 - x0 > 300


def test_a_near_fruit_in_a_wrong_depth_unit_is_found_and_named(pipeline):
    view = Scene([apple(np.random.default_rng(0), (0, 0, 0.13), 75)]).render(CAMERA)
    tenths_mm = np.where(view.depth_m > 0, view.depth_m * 10_000, 5000).astype(np.uint16)
    assert "depth unit" in pipeline.process(Frame(view.color, tenths_mm, CAMERA)).fruits[0].unmeasured
