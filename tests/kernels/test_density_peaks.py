import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import clusters as reference

from fastfruit import kernels


@given(count=st.integers(1, 150), axes=st.integers(1, 4), bandwidth=st.sampled_from([0.5, 8, 300]), whole=st.booleans())
def test_matches_the_reference(count, axes, bandwidth, whole):
    points = np.random.default_rng(count).normal(1e4, 15, (2 * count, axes)).astype(np.int32 if whole else float)[::-2]
    density, distance, parent = kernels.density_peaks(points, bandwidth)
    expected, distances = reference.density_peaks(points, bandwidth)
    np.testing.assert_allclose(density, expected, rtol=1e-4)
    np.testing.assert_allclose(distance, reference.nearest_denser(density, distances), atol=1e-3)
    assert np.flatnonzero(parent < 0).tolist() == [density.argmax()]
    below = parent >= 0
    assert (density[parent[below]] >= density[below]).all()
    np.testing.assert_allclose(distances[below, parent[below]], distance[below], atol=1e-3)


def test_a_small_cluster_stands_out_by_its_distance():
    rng = np.random.default_rng(0)
    _, distance, _ = kernels.density_peaks(np.vstack([rng.normal(0, 5, (580, 2)), rng.normal(70, 3, (20, 2))]))
    assert [index >= 580 for index in np.flatnonzero(distance > 30)] == [False, True]


def test_empty_in_empty_out():
    assert [len(part) for part in kernels.density_peaks(np.zeros((0, 2)))] == [0, 0, 0]


@pytest.mark.parametrize(
    ("points", "bandwidth", "error"),
    [
        ([[1, 2]], 8, TypeError),
        (np.zeros(5), 8, ValueError),
        (np.zeros((200_000, 2)), 8, ValueError),
        (np.array([[0, np.nan]]), 8, ValueError),
        (np.array([[0], [1e300]]), 8, ValueError),
        (np.zeros((5, 2)), 0, ValueError),
    ],
)
def test_invalid_input_is_an_error(points, bandwidth, error):
    with pytest.raises(error):
        kernels.density_peaks(points, bandwidth)
