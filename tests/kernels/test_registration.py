import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference.registration import register
from support import CAMERA, LAYOUTS, sphere

from fastfruit import Camera, InputError, Registration
from fastfruit.camera.transforms import rigid

POSE = rigid([0.05, 0.002, -0.004, 0.004, -0.008, 0.002, 1], "pose")
LENSES = st.sampled_from([(), (0.1, -0.05, 0.002, 0.001, 0.01)])


@given(
    st.integers(2, 45),
    st.integers(2, 20),
    st.sampled_from([0.6, 1, 1.4, 2.9]),
    LENSES,
    LENSES,
    st.sampled_from(LAYOUTS),
)
def test_it_matches_the_reference(width, height, scale, depth_lens, color_lens, layout):
    rng = np.random.default_rng(width)
    depth = (rng.integers(300, 40_000, (2 * height, 3 * width)) * (rng.random(3 * width) > 0.2)).astype(np.uint16)[
        layout
    ]
    rows, columns = depth.shape
    source = Camera(columns, rows, 120, 120, columns / 2, rows / 2, depth_lens)
    target = Camera(97, 61, 120 * scale, 120 * scale, 50, 29, color_lens)
    found, _ = Registration(source, target, POSE)(depth)
    expected = register(depth, source, target, POSE, math.ceil(1.15 * scale))
    assert (np.abs(found.astype(int) - expected) > 1).mean() < 0.01


@pytest.mark.parametrize("as_metres", [False, True])
def test_the_background_neither_shows_through_a_ball_nor_fills_its_shadow(as_metres):
    source = Camera(212, 160, 200, 200, 106, 80)
    depth_m = sphere([0, 0, 0.5], 100, source, 2.0)[0]
    depth_m[:9] = np.nan
    depth = depth_m if as_metres else np.nan_to_num(1000 * depth_m + 0.5).astype(np.uint16)
    registered, camera = Registration(source, CAMERA, [0.05, 0, 0, 0, 0, 0, 1])(depth)
    found_m, (true_m, mask, _) = registered * camera.depth_unit_m, sphere([0.05, 0, 0.5], 100)
    assert np.median(np.abs(found_m - true_m)[mask]) < 0.002
    assert (found_m[mask] < 0.6).mean() > 0.995
    assert ((found_m > 0) & (found_m < 0.6)).sum() == pytest.approx(mask.sum(), rel=0.05)
    assert not found_m[240, 290:310].any()


def test_millimetres_in_the_pose_and_another_size_are_refused():
    with pytest.raises(InputError, match="in metres"):
        Registration(CAMERA, CAMERA, [15, 0, 0, 0, 0, 0, 1])
    with pytest.raises(InputError, match="depth image is 20×10"):
        Registration(CAMERA, CAMERA, np.eye(4))(np.zeros((10, 20), np.uint16))
