import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import vorticity as reference
from support import LAYOUTS, sphere

from fastfruit import kernels


@given(shape=st.tuples(st.integers(1, 20), st.integers(2, 45)), layout=st.sampled_from(LAYOUTS))
def test_matches_the_reference(shape, layout):
    rng = np.random.default_rng(shape)
    depth_m = rng.normal(1, 0.015, shape).astype(np.float32)
    holes = rng.random(shape) < 0.15
    depth_m[holes] = rng.choice([0, -1, np.nan, np.inf, -np.inf], holes.sum())
    curl = kernels.vorticity(depth_m[layout])
    assert not curl[holes[layout]].any()
    np.testing.assert_allclose(curl, reference.vorticity(depth_m[layout], 0.03), atol=1e-4)


def test_a_sphere_peaks_at_its_centre_and_not_at_its_rim():
    curl = kernels.vorticity(sphere((0, 0, 0.8), 80, background_m=2)[0])
    np.testing.assert_allclose(np.unravel_index(curl.argmax(), curl.shape), (239.5, 319.5), atol=0.5)
    assert curl[240, 330] == pytest.approx(1 / 10.5, rel=0.05)


@pytest.mark.parametrize("shape", [(0, 0), (0, 9), (9, 0)])
def test_empty_in_empty_out(shape):
    assert kernels.vorticity(np.zeros(shape, np.float32)).shape == shape


@pytest.mark.parametrize(
    ("depth", "jump_m", "error"),
    [
        (np.ones((4, 4), np.uint16), 1, TypeError),
        (np.ones(4, np.float32), 1, ValueError),
        (np.ones((4, 4), np.float32), 0, ValueError),
    ],
)
def test_invalid_input_is_an_error(depth, jump_m, error):
    with pytest.raises(error):
        kernels.vorticity(depth, jump_m)
