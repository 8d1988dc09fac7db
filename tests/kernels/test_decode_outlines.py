import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import masks as reference

from fastfruit import _native
from fastfruit.detections import Masks


def disc(radius):
    return (radius - np.hypot(*np.mgrid[-19.5:20, -19.5:20])).astype(np.float32)


@given(
    x=st.integers(-90, 130),
    y=st.integers(-90, 100),
    step=st.sampled_from([0.31, 1.03, 2.71]),
    radius=st.integers(0, 30),
)
def test_masks_match_the_reference(x, y, step, radius):
    logits = disc(radius) + np.random.default_rng(radius).normal(0, 1, (40, 40)).astype(np.float32)
    window = np.array([[x + 0.123, y + 0.456, step]], np.float32)
    _, boxes, pixels = _native.decode_outlines(np.stack([logits, logits])[None], window, 8, 120, 90)
    painted = np.zeros((90, 120), bool)
    x0, y0, x1, y1 = boxes[0]
    mask = painted[y0:y1, x0:x1] = Masks.packed(boxes, pixels)[0]
    assert (painted != reference.paint_mask(logits, window[0], 120, 90)).sum() <= 1
    assert mask.size == 0 or all(side.any() for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))


def test_the_outline_lies_between_cells():
    window = np.array([[100, 50, 4]], np.float32)
    outlines, _, _ = _native.decode_outlines(np.stack([disc(5), disc(12.3)])[None], window, 48, 400, 400)
    np.testing.assert_allclose(np.linalg.norm(outlines[0] - [178, 128], axis=1), 4 * 12.3, atol=0.1)


def test_a_window_that_is_not_finite_is_an_error():
    with pytest.raises(ValueError, match="finite"):
        _native.decode_outlines(np.zeros((1, 2, 4, 4), np.float32), np.full((1, 3), np.nan, np.float32), 8, 9, 9)
