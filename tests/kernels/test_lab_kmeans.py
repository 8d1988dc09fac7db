import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import lab as reference

from fastfruit import kernels


@given(shape=st.tuples(st.integers(8, 40), st.integers(9, 50)), clusters=st.integers(1, 4), step=st.integers(1, 2))
def test_matches_the_reference(shape, clusters, step):
    rng = np.random.default_rng(shape)
    bgr = cv2.resize(rng.integers(0, 256, (3, 3, 3), np.uint8), shape)[1:, 1::step]
    labels, centers = kernels.lab_kmeans(bgr, clusters)
    expected_labels, expected_centers = reference.lab_kmeans(bgr, clusters)
    assert (labels == expected_labels).mean() > 0.98
    np.testing.assert_allclose(centers, expected_centers, atol=1)


@given(color=st.tuples(*[st.integers(0, 255)] * 3))
def test_a_flat_colour_is_its_own_centre_in_opencvs_lab(color):
    bgr = np.full((3, 5, 3), color, np.uint8)
    labels, centers = kernels.lab_kmeans(bgr, 2)
    assert not labels.any()
    np.testing.assert_allclose(centers[0], reference.to_lab(bgr)[0, 0, 1:], atol=0.07)
    np.testing.assert_allclose(centers[0], cv2.cvtColor(bgr / np.float32(255), cv2.COLOR_BGR2Lab)[0, 0, 1:], atol=0.7)


def test_sums_do_not_overflow_in_a_large_picture():
    bgr = np.zeros((2000, 2000, 3), np.uint8)
    bgr[:1000], bgr[1000:] = (255, 0, 0), (0, 255, 0)
    labels, centers = kernels.lab_kmeans(bgr)
    np.testing.assert_allclose(centers[labels[0, 0]], [79.2, -107.9], atol=0.2)
    assert (labels == labels[0, 0]).sum() == 2_000_000


def test_empty_in_empty_out():
    assert kernels.lab_kmeans(np.zeros((0, 7, 3), np.uint8))[0].shape == (0, 7)


@pytest.mark.parametrize(
    ("bgr", "clusters", "error"),
    [
        (np.zeros((4, 4, 3)), 2, TypeError),
        (np.zeros((4, 4), np.uint8), 2, ValueError),
        (np.zeros((4, 4, 3), np.uint8), 0, ValueError),
        (np.zeros((4, 4, 3), np.uint8), 9, ValueError),
    ],
)
def test_invalid_input_is_an_error(bgr, clusters, error):
    with pytest.raises(error):
        kernels.lab_kmeans(bgr, clusters)
