import cv2
import numpy as np
import pytest
from support import CAMERA

from fastfruit import Frame, InputError, Pipeline
from fastfruit.scenes import orchard

LEAF, RED, ORANGE = (50, 110, 60), (45, 35, 190), (20, 130, 235)


def picture(*discs, zoom=1):
    color = np.full((300 * zoom, 400 * zoom, 3), LEAF, np.uint8)
    for x, y, radius, ink in discs:
        cv2.circle(color, (x * zoom, y * zoom), radius * zoom, ink, -1)
    return color


def find(color, **settings):
    return sorted(Pipeline(method="gray-patch", **settings).process(Frame(color)).fruits, key=lambda fruit: fruit.box)


@pytest.mark.parametrize("zoom", [1, 10])
def test_touching_fruit_are_split_under_shadow_and_glare(zoom):
    color = picture((150, 150, 40, RED), (215, 160, 36, RED), (140, 135, 9, (255, 255, 255)), zoom=zoom)
    color[155 * zoom :] //= 3
    left, right = find(color)
    for fruit, (x, y, radius) in ((left, (150, 150, 40)), (right, (215, 160, 36))):
        np.testing.assert_allclose(np.linalg.norm(fruit.outline / zoom - (x, y), axis=1).mean(), radius, rtol=0.06)
        assert fruit.mask.sum() / zoom**2 == pytest.approx(np.pi * radius**2, rel=0.1)


def test_a_leaf_is_left_out_of_the_mask_and_the_outline_goes_on_behind_it():
    (fruit,) = find(picture((200, 150, 50, RED), (245, 150, 32, LEAF)))
    assert 0.7 < fruit.visible < 0.88
    assert fruit.outline[:, 0].max() == pytest.approx(250, abs=3)


@pytest.mark.parametrize("hue", ["Orange", 30, "30°", "sample.png"])
def test_the_hue_is_a_name_an_angle_or_a_sample(tmp_path, monkeypatch, hue):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("sample.png", picture((200, 150, 130, ORANGE)))
    (fruit,) = find(picture((100, 150, 40, (120, 40, 110)), (300, 150, 40, ORANGE)), hue=hue)
    assert fruit.box[0] > 200


def test_an_unusable_hue_names_the_choices(tmp_path):
    cv2.imwrite(str(tmp_path / "grey.png"), np.full((20, 20, 3), 128, np.uint8))
    for hue, cause in [("reddish", "red, orange"), ("nan", "an angle"), (tmp_path / "grey.png", "no clear colour")]:
        with pytest.raises(InputError, match=cause):
            Pipeline(method="gray-patch", hue=hue)


@pytest.mark.parametrize("seed", range(3))
def test_foliage_that_a_camera_turns_reddish_is_no_crop(seed):
    color = orchard(seed, fruit_per_m2=0).render(CAMERA).color
    assert find(cv2.multiply(color, (1.3, 1, 1.3, 0))) == []


def test_small_fruit_far_from_a_large_one_are_kept():
    assert len(find(picture((100, 150, 85, RED), (300, 60, 14, RED), (330, 220, 14, RED), zoom=2))) == 3


def test_the_mask_keeps_glare_and_leaves_out_a_brown_limb_and_a_leaf_on_the_fruit():
    color = picture((200, 150, 70, RED), (180, 125, 12, (250, 250, 255)), (225, 175, 15, LEAF))
    color[:, 30:55] = 60, 85, 120
    mask = Pipeline(method="gray-patch").process(Frame(color)).mask
    truth = picture((200, 150, 70, RED), (225, 175, 15, LEAF))[..., 2] == RED[2]
    assert (mask ^ truth).sum() < 0.02 * truth.sum()
