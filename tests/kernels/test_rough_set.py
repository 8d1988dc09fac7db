import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import rough_set as reference
from support import LAYOUTS

from fastfruit import kernels

NAMES = ["lower_approximation", "upper_approximation", "rough_edge"]


@pytest.mark.parametrize("name", NAMES)
@given(
    shape=st.tuples(st.integers(1, 24), st.integers(2, 140)),
    size=st.sampled_from([1, 3, 5, 7, 31]),
    density=st.sampled_from([0, 0.02, 0.5, 0.98, 1]),
    layout=st.sampled_from(LAYOUTS),
    dtype=st.sampled_from([bool, np.uint8]),
)
def test_matches_the_reference(name, shape, size, density, layout, dtype):
    rng = np.random.default_rng(shape)
    mask = ((rng.random(shape) < density) * rng.integers(1, 256, shape)).astype(dtype)[layout]
    result = getattr(kernels, name)(mask, size)
    assert result.dtype == bool
    np.testing.assert_array_equal(result, getattr(reference, name)(mask, size))


def test_a_square_has_a_two_pixel_edge():
    mask = np.zeros((12, 12), bool)
    mask[3:9, 3:9] = True
    assert kernels.rough_edge(mask).sum() == 8 * 8 - 4 * 4


@pytest.mark.parametrize("shape", [(0, 0), (0, 40), (40, 0)])
def test_empty_in_empty_out(shape):
    assert kernels.rough_edge(np.zeros(shape, bool)).shape == shape


@pytest.mark.parametrize(
    ("mask", "size", "error"),
    [
        (np.zeros((4, 4)), 3, TypeError),
        ([[1]], 3, TypeError),
        (np.zeros((4, 4, 3), np.uint8), 3, ValueError),
        (np.zeros((4, 4), bool), 2, ValueError),
        (np.zeros((4, 4), bool), -3, ValueError),
    ],
)
def test_invalid_input_is_an_error(mask, size, error):
    with pytest.raises(error):
        kernels.rough_edge(mask, size)
