import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import clusters as reference
from support import LAYOUTS

from fastfruit import kernels


@given(
    shape=st.tuples(st.integers(12, 40), st.integers(24, 75)),
    channels=st.sampled_from([1, 2, 3]),
    clusters=st.integers(1, 4),
    patch=st.sampled_from([1, 3, 5]),
    dtype=st.sampled_from([np.uint8, np.float32]),
    layout=st.sampled_from(LAYOUTS),
)
def test_labels_are_a_fixed_point_of_the_reference(shape, channels, clusters, patch, dtype, layout):
    rng = np.random.default_rng(shape)
    smooth = cv2.resize(rng.uniform(0, 255, (4, 5, channels)), shape[::-1]).reshape(*shape, channels)
    features = smooth.astype(dtype)[layout]
    labels = kernels.patch_kmeans(features, clusters, patch).ravel()
    assert set(labels) == set(range(clusters))
    assert (labels == reference.kmeans_round(reference.patches(features, patch), labels)).mean() > 0.98


def test_a_small_fruit_in_a_large_picture_gets_the_last_label_and_a_speck_does_not():
    features = np.zeros((750, 1000, 3), np.uint8)
    cv2.circle(features, (400, 300), 20, (30, 30, 200), -1)
    features[100, 100] = 30, 30, 200
    labels = kernels.patch_kmeans(features)
    assert labels.sum() == pytest.approx(np.pi * 20**2, rel=0.06)
    assert (labels[300, 400], labels[100, 100]) == (1, 0)


@pytest.mark.parametrize("shape", [(0, 5, 3), (5, 0, 1), (1, 1, 1), (20, 30, 3)])
def test_empty_and_flat_pictures_have_one_label(shape):
    labels = kernels.patch_kmeans(np.full(shape, 77, np.uint8))
    assert labels.shape == shape[:2]
    assert not labels.any()


@pytest.mark.parametrize(
    ("features", "options", "error"),
    [
        (np.zeros((8, 8, 3)), {}, TypeError),
        (np.zeros((8, 8), np.uint8), {}, ValueError),
        (np.full((8, 8, 3), np.nan, np.float32), {}, ValueError),
        (np.zeros((8, 8, 3), np.uint8), {"patch": 2}, ValueError),
        (np.zeros((8, 8, 3), np.uint8), {"clusters": 0}, ValueError),
    ],
)
def test_invalid_input_is_an_error(features, options, error):
    with pytest.raises(error):
        kernels.patch_kmeans(features, **options)
