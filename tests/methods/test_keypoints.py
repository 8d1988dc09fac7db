import json

import numpy as np
import pytest
from support import CAMERA

from fastfruit import Frame, InputError, Pipeline
from fastfruit.crops import KEYPOINTS
from fastfruit.detections import Detections, Masks
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.methods.learned.long_fruit import whole_rows
from fastfruit.scenes import greenhouse


@pytest.fixture(scope="module")
def vegetables():
    return greenhouse(1, distance_m=0.75, tilt_deg=15).render(CAMERA)


@pytest.fixture(scope="module")
def keypoints():
    return Pipeline(method="keypoints")


def test_each_vegetable_is_named_sized_and_the_right_way_up(keypoints, vegetables):
    for truth, fruit, center_mm, _ in compare_with_truth(vegetables, keypoints.process(vegetables.frame())):
        assert fruit is not None, truth.label
        assert (fruit.diameter_mm, fruit.length_mm) == pytest.approx((truth.diameter_mm, truth.length_mm), rel=0.15)
        assert center_mm < 15
        points = json.loads(json.dumps(fruit.to_dict()))["keypoints"]
        assert tuple(points) == KEYPOINTS
        assert points["left"]["pixel"][0] < points["center"]["pixel"][0] < points["right"]["pixel"][0]
        assert np.linalg.norm(points["top"]["point_m"] - truth.keypoints_m[1]) < 0.025


def test_without_depth_keypoints_have_pixels_alone(keypoints, vegetables):
    fruit = keypoints.process(Frame(vegetables.color)).fruits[0]
    assert (fruit.length_mm, fruit.keypoints["center"].point_m) == (None, None)


def test_a_keypoint_outside_the_picture_is_none(keypoints, vegetables):
    truth = next(truth for truth in vegetables.fruits if truth.label == "eggplant")
    frame = Frame(vegetables.color[round(CAMERA.project(truth.keypoints_m)[1, 1]) + 25 :])
    fruit = next(fruit for fruit in keypoints.process(frame).fruits if fruit.label == "eggplant")
    assert (fruit.keypoints["peduncle"], fruit.keypoints["bottom"] is None) == (None, False)


def test_classes_filter(vegetables):
    assert {f.label for f in Pipeline(method="keypoints", classes=["Tomato"]).process(vegetables.frame()).fruits} == {
        "tomato"
    }
    with pytest.raises(InputError, match="no class 'pear'; choose from: cucumber"):
        Pipeline(method="keypoints", classes=["pear"])


@pytest.mark.parametrize(("inner_class", "kept"), [(0, [0]), (1, [1])], ids=["its own half", "a tomato"])
def test_a_weak_cucumber_displaces_only_its_own_parts(inner_class, kept):
    masks = Masks.from_arrays([(0, 0), (0, 0)], [np.ones((200, 30), bool), np.ones((60, 30), bool)])
    class_ids, scores = np.array([0, inner_class]), np.array([0.6, 0.7])
    found = Detections(("cucumber", "tomato"), class_ids, scores, masks, np.zeros((2, 48, 2), np.float32))
    assert whole_rows(found, 0.6).tolist() == kept
