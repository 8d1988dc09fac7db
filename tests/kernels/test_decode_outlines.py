import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import masks as reference

from fastfruit._native import decode_outlines
from fastfruit.detections import Masks

BLANK = np.zeros((90, 120, 3), np.uint8)


def disc(radius):
    return (radius - np.hypot(*np.mgrid[-19.5:20, -19.5:20])).astype(np.float32)


@given(
    x=st.integers(-90, 130),
    y=st.integers(-90, 100),
    step=st.sampled_from([0.31, 1.03, 2.71]),
    radius=st.integers(0, 18),
)
def test_masks_match_the_reference(x, y, step, radius):
    rng = np.random.default_rng(radius)
    whole, visible = 4 * disc(radius), np.minimum(4 * disc(radius), rng.normal(1, 3, (40, 40))).astype(np.float32)
    window = np.array([[x + 0.123, y + 0.456, step]], np.float32)
    outlines, boxes, pixels = decode_outlines(BLANK, np.stack([visible, whole])[None], window, True)
    painted = np.zeros((90, 120), bool)
    x0, y0, x1, y1 = boxes[0]
    mask = painted[y0:y1, x0:x1] = Masks.packed(boxes, pixels)[0]
    assert (painted != reference.visible_mask(visible, whole, window[0], outlines[0], 120, 90)).sum() <= 1
    assert mask.size == 0 or all(side.any() for side in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))


def test_without_an_edge_the_outline_lies_between_cells():
    outlines, _, _ = decode_outlines(
        BLANK, np.stack([disc(5), disc(12.3)])[None], np.array([[20, 5, 2]], np.float32), True
    )
    np.testing.assert_allclose(np.linalg.norm(outlines[0] - [59, 44], axis=1), 2 * 12.3, atol=0.1)


@pytest.mark.parametrize("step", [2, 30])
@pytest.mark.parametrize("guess", [12.2, 13.8])
def test_a_seen_outline_snaps_to_the_pictures_edge_and_a_hidden_one_does_not(step, guess):
    distance = np.hypot(*np.mgrid[: 40 * step, : 40 * step] - 19.5 * step)
    light = (13 * step + 0.5 - distance).clip(0, 1)
    bgr = cv2.cvtColor((200 * light ** (1 / 2.2)).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    visible = np.where(np.arange(40) < 20, disc(guess), np.float32(-9))
    outlines, _, _ = decode_outlines(
        bgr, np.stack([visible, disc(guess)])[None], np.array([[0, 0, step]], np.float32), True
    )
    radii = np.linalg.norm(outlines[0] - 19.5 * step, axis=1)
    np.testing.assert_allclose(radii[16:33], 13 * step, atol=0.35)
    np.testing.assert_allclose(radii[:8], guess * step, atol=0.03 * step)


def test_a_window_that_is_not_finite_is_an_error():
    with pytest.raises(ValueError, match="finite"):
        decode_outlines(BLANK, np.zeros((1, 2, 4, 4), np.float32), np.full((1, 3), np.nan, np.float32), True)
