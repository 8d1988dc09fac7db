"""Floors a little under today's figures on real images, to catch regressions. They need FASTFRUIT_DATA."""

import cv2
import pytest

import fastfruit
from fastfruit import Config, Frame, Pipeline
from fastfruit.evaluation.scorecard import evaluate
from fastfruit.formats.labels import load_labels
from fastfruit.formats.patch import union
from fastfruit.sources.labelled import LabelledFrames


def scores(data, name, method="fused"):
    return evaluate(load_labels(data / "eval" / name), Config(method=method))


def count(data, name, method):
    pipeline = Pipeline(method=method)
    return sum(len(pipeline.process(frame).fruits) for frame in fastfruit.open(data / "eval" / name))


def test_lab_apples_are_found_and_sized(data):
    lab = scores(data, "apples-lab-rgbd")
    sizes = lab["sizes"]
    assert lab["recall"] >= 0.9
    assert sizes["sized"] >= 0.95 * sizes["found"]
    assert sizes["mae_mm"] <= 2.7
    assert 0.8 <= sizes["coverage_90"] <= 0.98


@pytest.mark.parametrize(
    ("name", "score", "floor"),
    [("apples-fuji", "ap50", 0.69), ("apples-close", "ap50", 0.8), ("apples-green", "recall", 0.93)],
)
def test_other_orchards_and_photos(data, name, score, floor):
    assert scores(data, name)[score] >= floor


def test_vegetables_are_told_apart_and_the_right_way_up(data):
    keypoints = scores(data, "vegetables-keypoints", "keypoints")["keypoints"]
    assert keypoints["right_class"] >= 0.9
    assert keypoints["rim_points"] >= 0.45
    assert keypoints["swapped"] <= 2


def test_tomatoes_on_the_plant(data):
    tomatoes = scores(data, "tomatoes-greenhouse", "keypoints")
    assert tomatoes["ap50"] >= 0.55
    assert tomatoes["outlines"]["mask_iou"] >= 0.8


@pytest.mark.parametrize("method", ["fused", "rough-edge"])
def test_outlines_on_trees(data, method):
    assert scores(data, "apples-tof-rgbd", method)["outlines"]["mask_iou"] >= 0.81


@pytest.mark.parametrize(("method", "most"), [("fused", 0), ("rough-edge", 0), ("depth-peaks", 0), ("gray-patch", 1)])
@pytest.mark.parametrize("name", ["no-fruit-desk", "no-fruit-rgbd"])
def test_rooms_without_fruit(data, name, method, most):
    assert count(data, name, method) <= most


def test_depth_peaks_in_the_lab(data):
    lab = scores(data, "apples-lab-rgbd", "depth-peaks")
    assert min(lab["recall"], lab["precision"]) >= 0.8


def test_gray_patch_on_trees_and_close_ups(data):
    assert scores(data, "apples-tof-rgbd", "gray-patch")["recall"] >= 0.8
    close = scores(data, "apples-close", "gray-patch")["outlines"]
    assert close["pixel_precision"] >= 0.9
    assert close["pixel_recall"] >= 0.87


def test_real_foliage_with_a_reddish_cast_is_no_crop(data):
    pipeline = Pipeline(method="gray-patch")
    frames = [
        Frame(cv2.multiply(frame.color, (1.3, 1, 1.3, 0))) for frame in fastfruit.open(data / "train/cherry-foliage")
    ]
    assert sum(len(pipeline.process(frame).fruits) for frame in frames) < 0.3 * len(frames)


def test_gray_patch_takes_no_red_carton_or_drill(data):
    assert count(data, "no-fruit-desk", "gray-patch") == 0


def test_the_mask_of_gray_patch_on_close_ups(data):
    labelled, pipeline = load_labels(data / "eval/apples-close"), Pipeline(method="gray-patch")
    hit = found = true = 0
    for picture in labelled.pictures:
        mask = pipeline.process(LabelledFrames(labelled).read(picture)).mask
        patches = (label.patch(picture.width, picture.height) for label in labelled.annotations[picture.id])
        truth = union(filter(None, patches), mask.shape)
        hit, found, true = hit + (mask & truth).sum(), found + mask.sum(), true + truth.sum()
    assert hit >= 0.95 * max(found, true)
