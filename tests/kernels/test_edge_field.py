import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import edges as reference
from support import LAYOUTS

from fastfruit._native import coarse_frame, edge_field


@given(
    shape=st.tuples(st.integers(6, 20), st.integers(6, 45)),
    layout=st.sampled_from(LAYOUTS),
    half_at=st.sampled_from([0, 7.5]),
)
def test_matches_the_reference(shape, layout, half_at):
    gray = np.random.default_rng(shape).integers(256, size=shape, dtype=np.uint8)[layout]
    (field, contrast), (true_field, true_contrast) = edge_field(gray, half_at), reference.edge_field(gray, half_at)
    np.testing.assert_allclose(field, true_field, atol=1e-5)
    assert contrast == pytest.approx(true_contrast)


def test_an_image_without_neighbours_is_refused():
    with pytest.raises(ValueError, match="size"):
        edge_field(np.zeros((1, 9), np.uint8), 0)


@pytest.mark.parametrize(("kind", "holes"), [("u2", [0]), ("f4", [0, -1, np.nan, np.inf])])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_coarse_frame_matches_the_reference(kind, holes, layout):
    rng = np.random.default_rng(0)
    bgr, depth = rng.integers(30, 256, (90, 131, 3), np.uint8), rng.uniform(100, 5000, (90, 131)).astype(kind)
    depth[::3, ::2] = rng.choice(holes, depth[::3, ::2].shape)
    inputs = bgr[layout], depth[layout], 37, 30
    np.testing.assert_allclose(coarse_frame(*inputs), reference.coarse_frame(*inputs), atol=2.5)
    assert coarse_frame(bgr, np.zeros_like(depth), 37, 30) is None
