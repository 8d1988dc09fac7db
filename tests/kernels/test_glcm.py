import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import texture as reference
from support import LAYOUTS

from fastfruit import kernels


@given(
    shape=st.sampled_from([(1, 2), (2, 9), (13, 7), (40, 51), (150, 161)]),
    distance=st.sampled_from([1, 2, 3, 10, 45, 1000]),
    levels=st.sampled_from([2, 16, 17, 64, 256]),
    share=st.sampled_from([None, 0, 0.1, 0.8]),
    layout=st.sampled_from(LAYOUTS),
)
def test_matches_the_reference(shape, distance, levels, share, layout):
    rng = np.random.default_rng([*shape, distance])
    gray = cv2.blur(rng.integers(0, 256, shape, np.uint8), (3, 3))[layout]
    mask = (rng.random(shape) < (1 if share is None else share))[layout]
    found = kernels.glcm(gray, None if share is None else mask, distance, levels)
    np.testing.assert_allclose(found, reference.glcm(gray, mask, distance, levels), atol=1e-8)


def test_the_zeros_around_a_smooth_disc_do_not_make_it_rough():
    disc = cv2.circle(np.zeros((30, 30), np.uint8), (15, 15), 12, 200, -1)
    assert kernels.glcm(disc, disc) == (0, 0, 1)
    assert kernels.glcm(disc)[0] > 10


def test_an_empty_picture_is_flat():
    assert kernels.glcm(np.zeros((0, 4), np.uint8)) == (0, 0, 1)


@pytest.mark.parametrize(
    ("gray", "options", "error"),
    [
        (np.zeros((4, 4)), {}, TypeError),
        (np.zeros((4, 4, 3), np.uint8), {}, ValueError),
        (np.zeros((4, 4), np.uint8), {"mask": np.ones((3, 3), bool)}, ValueError),
        (np.zeros((4, 4), np.uint8), {"distance": 0}, ValueError),
        (np.zeros((4, 4), np.uint8), {"distance": 1.5}, TypeError),
        (np.zeros((4, 4), np.uint8), {"levels": 300}, ValueError),
    ],
)
def test_invalid_input_is_an_error(gray, options, error):
    with pytest.raises(error):
        kernels.glcm(gray, **options)
