import cv2
import numpy as np
import pytest
from support import CAMERA

from fastfruit import Pipeline, kernels
from fastfruit.methods.learned.mask_network import MaskMaps
from fastfruit.methods.rough_edge import segment_boxes, whole_outline
from fastfruit.scenes import greenhouse

LEAF, RED = (50, 120, 70), (40, 40, 200)


def disc(x, y, radius, size=300):
    return cv2.circle(np.zeros((size, size), np.uint8), (x, y), radius, 1, -1) != 0


def boxes(*discs):
    return np.array([(x - radius, y - radius, x + radius + 1, y + radius + 1) for x, y, radius in discs], np.float32)


def iou(patch, truth):
    mask = patch.within(0, 0, *truth.shape)
    return (mask & truth).sum() / (mask | truth).sum()


@pytest.mark.parametrize(("radius", "least"), [(6, 0.97), (25, 0.97), (120, 0.98), (600, 0.98)])
def test_glare_is_filled_and_a_fruit_of_any_size_survives_the_opening(radius, least):
    size = max(300, 3 * radius)
    middle, color = size // 2, np.full((size, size, 3), LEAF, np.uint8)
    color[truth := disc(middle, middle, radius, size)] = RED
    color[disc(middle, middle - 2, radius // 4, size)] = 255
    (patch,) = segment_boxes(color, boxes((middle, middle, radius)))
    assert iou(patch, truth) > least


def test_the_clusters_leave_a_leaf_out_and_the_outline_goes_on_behind_it():
    color = np.full((300, 300, 3), LEAF, np.uint8)
    color[truth := disc(150, 150, 60) & ~disc(205, 150, 55)] = RED
    (patch,) = segment_boxes(color, boxes((150, 150, 60)))
    assert iou(patch, truth) > 0.95
    np.testing.assert_allclose(np.linalg.norm(whole_outline(patch, is_round=True) - 150, axis=1), 60, atol=3)
    assert whole_outline(patch, is_round=False)[:, 0].max() < 190


def test_of_two_red_fruit_the_one_behind_loses_the_overlap():
    color, front, back = np.full((300, 300, 3), LEAF, np.uint8), disc(185, 150, 50), disc(115, 150, 50)
    color[back], color[front] = (30, 30, 160), RED
    behind, before = segment_boxes(color, boxes((115, 150, 50), (185, 150, 50)))
    assert min(iou(behind, back & ~front), iou(before, front)) > 0.95


@pytest.mark.parametrize("box", [(10, 10, 40, 40), (0, 0, 1, 1), (59, 0, 60, 60), (0, 0, 60, 60), (10, 10, 10.2, 40)])
def test_a_box_of_one_colour_has_no_fruit(box):
    (patch,) = segment_boxes(np.full((60, 60, 3), 90, np.uint8), np.array([box], np.float32))
    assert not patch.mask.any()


def test_no_mask_of_the_network_is_used(view, monkeypatch):
    monkeypatch.delattr(MaskMaps, "decode")
    result = Pipeline(method="rough-edge").process(view.frame())
    assert len(result.fruits) >= 3
    true_edge = kernels.rough_edge(view.ids > 0)
    assert (result.edges & kernels.upper_approximation(true_edge)).sum() > 0.7 * result.edges.sum()


def test_a_crop_with_keypoints_is_measured_without_them():
    view = greenhouse(3, distance_m=0.6, sizes_mm=[("tomato", 80, 65)]).render(CAMERA)
    fruit, *_ = Pipeline(method="rough-edge", crop="tomato").process(view.frame()).fruits
    assert fruit.diameter_mm == pytest.approx(76, abs=10)
