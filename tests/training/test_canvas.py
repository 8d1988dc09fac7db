"""The training images and their labels, which need no PyTorch."""

import cv2
import numpy as np
import pytest
from support import write_set

from fastfruit.formats.labels import load_labels
from fastfruit.inference.layout import ModelInfo
from fastfruit.inference.pyramid import Pyramid
from fastfruit.training.canvas import SIZE, Canvas
from fastfruit.training.composer import Composer
from fastfruit.training.keypoints import NO_RIM, Pose
from fastfruit.training.layers import IGNORED, Instance, Layer
from fastfruit.training.photos import load_photos

DISC = cv2.circle(np.zeros((81, 81), np.uint8), (40, 40), 40, 255, -1)
FRUIT = Layer(Pyramid(cv2.merge([DISC] * 4)), [Instance.from_masks(0, (0, 0), DISC, DISC)], 81)


def at(x, y, scale=1.0):
    return np.array([[scale, 0, x], [0, scale, y], [0, 0, 1]])


def test_a_leaf_in_front_shrinks_the_box_and_leaves_the_whole_mask():
    canvas = Canvas()
    canvas.place_behind(Layer(Pyramid(np.full((SIZE, 140, 4), 255, np.uint8)), [], 1), at(0, 0))
    canvas.place_behind(FRUIT, at(100, 50))
    targets = canvas.targets(np.random.default_rng(0))
    np.testing.assert_allclose(targets["boxes"][0], [140, 50, 181, 131], atol=2)
    assert targets["masks"][0, 0].sum() / targets["masks"][0, 1].sum() == pytest.approx(0.5, abs=0.03)


def test_a_sliver_is_neither_fruit_nor_background():
    canvas = Canvas()
    canvas.place_behind(FRUIT, at(-76, 50))
    targets = canvas.targets(np.random.default_rng(0))
    assert targets["labels"][0] == IGNORED
    assert targets["boxes"][0, 2] > 0


def test_unlabelled_small_fruit_is_not_taught_as_background():
    canvas = Canvas()
    canvas.place_behind(
        Layer(Pyramid(np.full((128, 128, 4), 255, np.uint8)), [], 50, labelled_from_px=30), at(0, 0, 0.5)
    )
    floor_px = canvas.targets(np.random.default_rng(0))["labelled_from_px"]
    assert (floor_px[:7, :7] == 15).all()
    assert (floor_px[9:] == 0).all()


def test_a_seed_gives_one_stream_of_labelled_pictures(tmp_path, view):
    photos = load_photos([load_labels(write_set(tmp_path, view))], info := ModelInfo(1, ("apple",)).migrated())
    first, second = (Composer(photos, info, np.random.default_rng([1, 1])) for _ in range(2))
    samples = [(first.sample(), second.sample()) for _ in range(25)]
    assert all(np.array_equal(a[key], b[key], equal_nan=True) for a, b in samples for key in a)
    assert sum((sample["labels"] == 0).sum() for sample, _ in samples) > 50


@pytest.mark.parametrize("mirrored", [False, True])
def test_rim_points_end_the_widest_chord_and_left_stays_left_in_a_mirror(mirrored):
    pear = cv2.fillPoly(np.zeros((101, 61), np.uint8), [np.array([[30, 0], [60, 70], [30, 100], [0, 70]])], 255)
    pose = Pose(np.vstack([[np.nan, np.nan], [30, 0], [30, 100], NO_RIM]), np.array([np.nan, 1, 1]))
    layer = Layer(Pyramid(cv2.merge([pear] * 4)), [Instance.from_masks(0, (0, 0), pear, pear, pose=pose)], 81)
    canvas = Canvas()
    canvas.place_behind(layer, np.array([[-1.0, 0, 160], [0, 1, 50], [0, 0, 1]]) if mirrored else at(100, 50))
    points = canvas.targets(np.random.default_rng(0))["poses"][0, :10].reshape(5, 2)
    np.testing.assert_allclose(points[1:], [[130, 50], [130, 150], [100, 120], [160, 120]], atol=2.5)
