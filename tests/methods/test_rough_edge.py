import cv2
import numpy as np
import pytest

from fastfruit.methods.rough_edge import segment


@pytest.mark.parametrize("radius", [6, 25, 120])
def test_glare_is_filled_and_a_small_fruit_survives_the_opening(radius):
    color = np.full((300, 300, 3), (50, 120, 70), np.uint8)
    cv2.circle(color, (150, 150), radius, (40, 40, 200), -1)
    cv2.circle(color, (150, 148), radius // 4, (255, 255, 255), -1)
    left, top, mask = segment(color, np.array([-radius, -radius, radius + 1, radius + 1]) + 150.0)
    truth = (
        cv2.circle(np.zeros((300, 300), np.uint8), (150, 150), radius, 1, -1)[top:, left:][: len(mask), : len(mask)]
        != 0
    )
    assert (mask & truth).sum() / (mask | truth).sum() > 0.97


def test_a_box_of_one_colour_has_no_fruit():
    assert not segment(np.full((60, 60, 3), 90, np.uint8), np.array([10.0, 10, 40, 40]))[2].any()
