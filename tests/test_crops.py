import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from support import CAMERA, depth_frame, detection, exact_result, sphere, spheres_frame

from fastfruit import Config, InputError, Picker, Pipeline, RobotFrame, Tracker
from fastfruit.crops import CROPS
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.inference.model import Model
from fastfruit.measure.sizing import measure
from fastfruit.scenes import Scene, greenhouse, tree_fruit


@pytest.fixture(scope="module")
def mango():
    return Scene([tree_fruit(np.random.default_rng(0), "mango", (0.03, 0, 0.6), 75, 115)]).render(CAMERA)


@pytest.mark.parametrize("name", [name for name, crop in CROPS.items() if crop.model])
def test_each_crop_is_one_that_its_model_reports(name):
    assert Model.shipped(CROPS[name].model).info.crops[name].shape == CROPS[name].shape
    assert name in Model.shipped("accurate").info.crops
    assert Pipeline(crop=name.title()).classes == (name,)


@pytest.mark.parametrize("crop", ["mango", "strawberry"])
def test_a_box_with_a_low_score_gets_a_diameter_and_a_length(mango, crop):
    shrink = 2 if crop == "strawberry" else 1
    frame = replace(mango.frame(), depth=mango.frame().depth // shrink)
    (fruit,) = Pipeline(crop=crop).measure(frame, [mango.fruits[0].whole_box], [0.3]).fruits
    assert (fruit.label, fruit.score) == (crop, 0.3)
    assert (fruit.diameter_mm, fruit.length_mm) == pytest.approx((75 / shrink, 115 / shrink), rel=0.1)


def test_a_crop_is_found_named_and_sized(mango):
    ((_, fruit, center_mm, _),) = compare_with_truth(mango, Pipeline(crop="mango").process(mango.frame()))
    assert (fruit.diameter_mm, fruit.length_mm) == pytest.approx((75, 115), rel=0.1)
    assert center_mm < 8


def test_the_default_crop_does_not_size_an_oblong_fruit(pipeline, mango):
    (fruit,) = pipeline.measure(mango.frame(), [mango.fruits[0].whole_box]).fruits
    assert (fruit.label, fruit.unmeasured) == ("fruit", "not round: choose its crop with --crop")


def test_a_given_label_brings_its_crops_shape_without_another_model(pipeline):
    view = greenhouse(1, distance_m=0.6, sizes_mm=[("eggplant", 55, 150)], tilt_deg=10).render(CAMERA)
    (fruit,) = pipeline.measure(view.frame(), [view.fruits[0].whole_box], labels="eggplant").fruits
    assert (fruit.diameter_mm, fruit.length_mm) == pytest.approx((55, 150), rel=0.15)


def test_a_given_label_keeps_its_crops_shape_and_grasp_in_any_case_and_beside_vegetables(mango):
    result = Pipeline(crop="tomato").measure(mango.frame(), [mango.fruits[0].whole_box], labels="Mango")
    assert (result.fruits[0].label, result.detections.crops) == ("Mango", (CROPS["mango"],))


@pytest.mark.parametrize(("label", "sized"), [("apple", False), ("mango", True), ("melon", True)])
def test_plausible_sizes_are_the_crops_own(label, sized):
    depth, mask, outline = sphere((0, 0, 0.8), 170)
    found = measure(depth_frame(depth), replace(detection(mask, outline), classes=(label,), crops=()))
    assert found.unmeasured == [None if sized else "implausible size: check the depth unit"]


@pytest.mark.parametrize("method", ["gray-patch", "depth-peaks", "rough-edge"])
def test_every_method_names_its_fruit_after_the_crop(view, method):
    assert {fruit.label for fruit in Pipeline(method=method, crop="peach").process(view.frame()).fruits} == {"peach"}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": ["tomato"]}, "use --crop tomato"),
        ({"method": "gray-patch", "classes": ["pear"]}, "use --crop pear"),
        ({"crop": "durian"}, "no crop 'durian'; choose from apple, "),
        ({"crop": "pear", "method": "keypoints"}, "has no keypoints"),
        ({"crop": "durian", "model": "fruit"}, "say with --classes"),
        ({"quality": "accurate", "model": "fruit"}, "no accurate model"),
        ({"quality": "accurate", "method": "gray-patch"}, "leave --quality out"),
    ],
)
def test_a_wrong_choice_names_the_remedy(settings, message):
    with pytest.raises(InputError, match=message):
        Pipeline(**settings)


def test_a_crop_without_a_model_says_so(cli, view):
    cv2.imwrite("a.png", view.color)
    status, _, errors = cli("run", "a.png", "--crop", "strawberry")
    assert (status, "no shipped model detects strawberry" in errors) == (2, True)


def test_a_model_keeps_its_classes_until_a_crop_is_chosen(tmp_path):
    assert Config().crop == "apple"
    for config, classes in ((Config(model="fruit"), 6), (Config(model="fruit", crop="apple"), 1)):
        (tmp_path / "settings.toml").write_bytes(config.replace(threads=1).to_toml())
        assert len(Pipeline(Config.load(tmp_path / "settings.toml")).classes) == classes
    assert Pipeline(model="apple").classes == ("apple",)


def test_a_model_folder_states_a_crop_that_the_source_does_not_know(tmp_path, mango):
    info = json.loads((shutil.copytree(Model.shipped("fruit").folder, tmp_path / "mine") / "model.json").read_text())
    (tmp_path / "mine/model.json").write_text(json.dumps(info).replace('"mango"', '"papaya"'))
    pipeline = Pipeline(model=tmp_path / "mine")
    (fruit,) = pipeline.measure(mango.frame(), [mango.fruits[0].whole_box], labels="papaya").fruits
    assert ("papaya" in pipeline.classes, fruit.length_mm) == (True, pytest.approx(115, rel=0.1))


def test_the_command_names_the_crop_that_it_sees(cli):
    view = greenhouse(2, distance_m=0.6, sizes_mm=[("pepper", 76, 82)] * 3).render(CAMERA)
    cv2.imwrite("a.png", view.color)
    assert (
        cli("run", "a.png", "--json", "--crop", "peach")[2]
        == "fastfruit: most of this fruit looks like pepper; if it is, use --crop pepper\n"
    )
    assert cli("run", "a.png", "--json", "--crop", "pepper")[2] == ""


@pytest.mark.parametrize(("least", "reason"), [(None, "too doubtful to pick"), (0.45, None)])
def test_any_reported_fruit_is_sized_and_only_picking_has_a_second_threshold(least, reason):
    frame = spheres_frame([(0, 0, 0.6)])
    robot = Config(base_frame="base", base_from_camera=(0, 0, 0, 0, 0, 0, 1), gripper_radius_mm=20)
    robot = robot.replace(workspace_m=(-1, -1, 0, 1, 1, 2), pick_min_score=least)
    result = RobotFrame(robot).update(frame, exact_result(frame, [(0, 0, 0.6)], score=0.45))
    (fruit,) = Picker(robot).update(frame, result).fruits
    assert (fruit.diameter_mm, fruit.no_pick) == (pytest.approx(75, abs=0.5), reason)


def test_a_held_fruit_leaves_every_field_of_the_others_whole():
    tracker, pipeline = Tracker(), Pipeline(method="keypoints")
    frame = greenhouse(1, distance_m=0.75, tilt_deg=15).render(CAMERA).frame()
    seen = pipeline.process(frame)
    for index in range(3):
        tracker.update(replace(frame, index=index), seen)
    rows = np.arange(1, len(seen.fruits))
    found = replace(seen.detections.select(rows), width_sd=np.full(len(rows), 0.12))
    result = tracker.update(
        replace(frame, index=3), replace(seen, detections=found, measurements=measure(frame, found))
    )
    assert [fruit.held is not None for fruit in result.fruits][-2:] == [False, True]
    assert result.detections.width_sd[:-1].tolist() == [0.12] * len(rows)
    np.testing.assert_array_equal(result.detections.spines.ends[:-1], found.spines.ends)
    assert len(result.detections.spines.long) == len(result.fruits)
