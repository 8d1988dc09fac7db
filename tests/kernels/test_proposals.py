import cv2
import numpy as np
import pytest

from fastfruit._native import best_boxes, propose_boxes


@pytest.mark.parametrize("count", [0, 1, 300])
def test_suppression_agrees_with_opencv(count):
    rng = np.random.default_rng(count)
    corners, sides = rng.uniform(0, 100, (count, 2)), rng.uniform(5, 40, (count, 2))
    scores = rng.uniform(0.1, 1, count).astype(np.float32)
    expected = np.ravel(cv2.dnn.NMSBoxes(np.hstack([corners, sides]).tolist(), scores.tolist(), 0, 0.45)).tolist()
    boxes = np.hstack([corners, corners + sides], dtype=np.float32)
    assert best_boxes(boxes, scores, 0.45, 500).tolist() == expected
    assert best_boxes(boxes, scores, 0.45, 7).tolist() == expected[:7]


def test_a_cell_gives_its_box_only_if_that_is_wanted():
    logits, raw = np.full((2, 3, 5), -9, np.float32), np.zeros((4, 3, 5), np.float32)
    logits[1, 2, 3], raw[:, 2, 3] = 0, (0.25, -0.5, np.log(2), np.log(3))
    boxes, cells = propose_boxes(logits, raw, (8, 10), 0.4, (0, 99), (99, 99))
    np.testing.assert_allclose(boxes, [[22, 5, 38, 35]], atol=1e-4)
    assert cells.tolist() == [2 * 5 + 3]
    unwanted = [(0.6, (0, 99), (99, 99)), (0.4, (31, 99), (99, 99)), (0.4, (0, 29), (99, 99)), (0.4, (0, 99), (29, 99))]
    assert [propose_boxes(logits, raw, (8, 10), *limits)[1].shape for limits in unwanted] == [(0,)] * 4
