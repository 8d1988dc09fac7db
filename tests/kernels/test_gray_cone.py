import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import color as reference
from support import LAYOUTS

from fastfruit import kernels


@given(
    shape=st.tuples(st.integers(0, 30), st.integers(0, 50)),
    hue_deg=st.integers(0, 359),
    layout=st.sampled_from(LAYOUTS),
)
def test_matches_the_reference(shape, hue_deg, layout):
    bgr = np.random.default_rng(shape).integers(0, 256, (*shape, 3), np.uint8)[layout]
    strength, allied = kernels.gray_cone(bgr, hue_deg + 0.3, 40, 0.15)
    expected_strength, expected_allied = reference.gray_cone(bgr, hue_deg + 0.3, 40, 0.15)
    np.testing.assert_allclose(strength, expected_strength, atol=1.01)
    assert (allied != expected_allied).sum() <= 1
    colors, same_allied = kernels.cone_colors(bgr, hue_deg + 0.3, 40, 0.15)
    assert (np.abs(colors - reference.cone_colors(bgr, hue_deg + 0.3, 40, 0.15)) > 0.51).any(axis=2).sum() <= 1
    assert (allied == same_allied).all()


@pytest.mark.parametrize("cone", [(np.nan, 30, 0.1), (0, 90, 0.1), (0, 30, 0)])
def test_an_impossible_cone_is_an_error(cone):
    with pytest.raises(ValueError, match="cone"):
        kernels.gray_cone(np.zeros((2, 2, 3), np.uint8), *cone)
