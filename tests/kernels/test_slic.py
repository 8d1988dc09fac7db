import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import clusters as reference
from support import LAYOUTS

from fastfruit import kernels


def blotches(seed, shape, cells):
    colors = np.random.default_rng(seed).integers(0, 256, (cells, cells, 3), np.uint8)
    return cv2.resize(colors, shape[::-1], interpolation=cv2.INTER_NEAREST)


def explained_variance(bgr, labels):
    means = kernels.mean_colors(bgr, labels.astype(np.int32))[labels, :3]
    return 1 - np.square(bgr - means).sum() / np.square(bgr - bgr.mean(axis=(0, 1))).sum()


@given(
    shape=st.tuples(st.integers(1, 70), st.integers(2, 90)),
    segments=st.sampled_from([1, 2, 17, 150, 30000]),
    compactness=st.sampled_from([0, 10, 500]),
    cells=st.sampled_from([1, 5, 90]),
    layout=st.sampled_from(LAYOUTS),
)
def test_labels_are_connected_and_count_from_zero(shape, segments, compactness, cells, layout):
    bgr = blotches(shape, shape, cells)[layout]
    labels = kernels.slic(bgr, segments, compactness)
    assert (labels == kernels.slic(bgr.copy(), segments, compactness)).all()
    assert np.array_equal(np.unique(labels), np.arange(labels.max() + 1))
    for label in range(min(labels.max() + 1, 200)):
        assert cv2.connectedComponents((labels == label).view(np.uint8), connectivity=4)[0] == 2


@pytest.mark.parametrize("seed", range(3))
def test_explains_nearly_as_much_colour_as_the_reference(seed):
    bgr = cv2.GaussianBlur(blotches(seed, (91, 117), 5), (0, 0), 1.5)
    labels = kernels.slic(bgr, 80)
    assert 65 <= labels.max() <= 100
    assert (
        explained_variance(bgr, labels) > explained_variance(bgr, reference.slic(bgr, 80, 10)) - 0.025
    )  # the price of connectivity


def test_mean_colors_match_numpy():
    bgr, labels = blotches(0, (9, 14), 14), np.random.default_rng(0).integers(-1, 3, (9, 14), np.int32)
    expected = [[*bgr[labels == k].mean(axis=0), (labels == k).sum()] for k in range(3)]
    np.testing.assert_allclose(kernels.mean_colors(bgr, labels), expected, rtol=1e-6)


def test_empty_in_empty_out():
    assert kernels.slic(np.zeros((0, 5, 3), np.uint8)).shape == (0, 5)


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "error"),
    [
        ((8, 8, 3), float, {}, TypeError),
        ((8, 8), np.uint8, {}, ValueError),
        ((8, 8, 3), np.uint8, {"segments": 0}, ValueError),
        ((8, 8, 3), np.uint8, {"segments": 10**6}, ValueError),
        ((8, 8, 3), np.uint8, {"compactness": np.nan}, ValueError),
    ],
)
def test_invalid_input_is_an_error(shape, dtype, options, error):
    with pytest.raises(error):
        kernels.slic(np.zeros(shape, dtype), **options)
