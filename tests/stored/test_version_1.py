"""Files as fastfruit 0.1.0 wrote them, byte for byte. Never write them again with a later version."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import fastfruit
from fastfruit import Config, Pipeline
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.inference.model import Model

STORED = Path(__file__).parent / "v1"


def test_a_recording_gives_every_frame_with_its_stamp_depth_and_camera():
    with fastfruit.open(STORED / "row.mcap") as source:
        frames = list(source)
    assert [frame.stamp_ns - 10**18 for frame in frames] == [0, 33333333, 66666666, 99999999]
    digests = [hashlib.md5(frame.depth.tobytes()).hexdigest()[:8] for frame in frames]
    assert digests == ["9667b792", "b0f8af3c", "34afbea4", "de08cf09"]
    assert [frame.color.mean() for frame in frames] == pytest.approx([104.4, 104.0, 103.5, 103.3], abs=0.1)
    assert (frames[0].camera.fx, frames[0].camera.cx, frames[0].depth_unit_m) == (305, 160, 0.001)


def test_settings_keep_every_value_and_give_targets(cli):
    assert Config.load(STORED / "settings.toml") == Config(
        classes=("apple",),
        min_score=0.3,
        base_frame="base",
        base_from_camera=(0, 0, 0, 0, 0, 0, 1),
        gripper_radius_mm=20,
        workspace_m=(-1, -1, 0, 1, 1, 2),
    )
    status, out, _ = cli("run", STORED / "row.mcap", "--config", STORED / "settings.toml", "--json")
    assert status == 0
    assert any(fruit["pick"] for fruit in json.loads(out.splitlines()[-1])["fruits"])


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_a_model_folder_finds_and_sizes_its_fruit(view, precision):
    result = Pipeline(model=STORED / "model", precision=precision).process(view.frame())
    errors = [error for error in compare_with_truth(view, result) if error.truth.visible > 0.9]
    assert len(errors) >= 3
    assert np.mean([abs(error.diameter_mm) for error in errors]) < 3
    assert min(error.fruit.score for error in errors) > Config().pick_min_score


@pytest.mark.parametrize(
    ("name", "keypoints", "shape", "grasp"),
    [
        ("quince", False, "sphere", "center"),
        ("pear", False, "revolution", "center"),
        ("tomato", False, "sphere", "center"),
        ("tomato", True, "squat", "peduncle"),
        ("cucumber", True, "tube", "peduncle"),
        ("okra", True, "squat-or-tube", "peduncle"),
    ],
)
def test_a_model_description_gains_its_crops(tmp_path, name, keypoints, shape, grasp):
    (tmp_path / "model.json").write_text(json.dumps({"version": 1, "classes": [name], "keypoints": keypoints}))
    crop = Model.load(str(tmp_path)).info.crops[name]
    assert (crop.shape, crop.grasp) == (shape, grasp)


@pytest.mark.parametrize("flags", [(), ("--crop", "apple")])
def test_a_survey_keeps_its_fruit_and_their_ids_and_takes_caliper_readings(cli, tmp_path, flags):
    shutil.copytree(STORED / "survey", tmp_path / "survey")
    os.utime(shutil.copy(STORED / "row.mcap", tmp_path), ns=(10**18, 10**18))  # as when it was surveyed
    (tmp_path / "caliper.csv").write_text("id,diameter_mm\n1,78\n3,73\n")
    status, out, errors = cli("survey", "row.mcap", "--out", "survey", "--reference", "caliper.csv", *flags)
    assert status == 0
    assert "1 of 1 passes are finished" in errors
    assert "Counted by fastfruit 0.1.0" in out
    assert (tmp_path / "survey/fruits.csv").read_bytes() == (STORED / "survey/fruits.csv").read_bytes()
