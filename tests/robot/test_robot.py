import json
import threading
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import exact_result, spheres_frame, write_set

from fastfruit import Config, InputError, Picker, RobotFrame, Tracker, Trajectory
from fastfruit.camera.poses import NoPose, TransformTree
from fastfruit.camera.transforms import from_pose, quaternions_of

LOOKING_ALONG_X = (0.1, 0, 0.5, -0.5, 0.5, -0.5, 0.5)  # a level camera on a base with x forward and z up
ROBOT = Config(base_frame="base", gripper_radius_mm=45).replace(
    base_from_camera=LOOKING_ALONG_X, workspace_m=(0, -1, 0, 1, 1, 1)
)
APPLE_M = (0.05, 0.02, 0.7)


def picked(frame, centers_m=(APPLE_M,), config=ROBOT):
    return Picker(config).update(frame, RobotFrame(config).update(frame, exact_result(frame, centers_m))).fruits


@given(st.tuples(*[st.floats(-3.2, 3.2)] * 3))
def test_quaternions_give_their_rotation_back(turn):
    rotation = cv2.Rodrigues(np.array(turn))[0]
    assert from_pose([0, 0, 0], quaternions_of(rotation[None])[0])[:3, :3] == pytest.approx(rotation, abs=1e-9)


def test_a_pose_is_interpolated_to_the_exposure_and_never_guessed(tmp_path):
    lines = [
        "# seconds x y z qx qy qz qw",
        "10.0 0 0 0 0 0 0 1",
        "10.1 0.2 0 0 0 0 0.70711 0.70711",
        "11 0 0 0 0 0 0 1",
    ]
    (tmp_path / "poses.txt").write_text("\r\n".join(lines), encoding="utf-8-sig")
    robot = RobotFrame(base_frame="base", trajectory=tmp_path / "poses.txt", flange_from_camera=(0, 0, 0.1, 0, 0, 0, 1))
    frame = spheres_frame([(0.1, 0, 0.7)])
    result = exact_result(frame, [(0.1, 0, 0.7)])
    results = [robot.update(replace(frame, stamp_ns=round(s * 1e9)), result) for s in (10.05, 9.9, 10.5, 11.2)]
    assert results[0].fruits[0].center_base_m == pytest.approx((0.1707, 0.0707, 0.8), abs=0.001)
    assert [(r.fruits[0].center_base_m, r.no_pose) for r in results[1:]] == [
        (None, "the frame is older than the first pose"),
        (None, "the poses around the frame are 900 ms apart"),
        (None, "the last pose is 200 ms older than the frame"),
    ]


def test_a_live_trajectory_waits_for_the_pose_after_the_exposure():
    poses = Trajectory()
    poses.add(0, np.eye(4))
    threading.Timer(0.02, poses.add, (10**8, (1, 0, 0, 0, 0, 0, 1))).start()
    assert poses.at(25 * 10**6, wait_s=5)[0, 3] == pytest.approx(0.25)


def test_tf_goes_up_and_down_its_tree():
    tree = TransformTree()
    tree.add("world", "base", from_pose([1, 0, 0], [0, 0, 1, 0]), None)
    tree.add("/arm", "camera", from_pose([0, 0, 0.1], [0, 0, 0, 1]), None)
    for stamp_ns in (0, 100):
        tree.add("world", "arm", from_pose([0, stamp_ns / 100, 0], [0, 0, 0, 1]), stamp_ns)
    assert tree.lookup("base", "camera", 50)[:3, 3] == pytest.approx([1, -0.5, 0.1])
    with pytest.raises(NoPose, match="does not connect camera to base_link"):
        tree.lookup("base_link", "camera", 50)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"base_from_camera": LOOKING_ALONG_X}, "--base-frame"),
        ({"base_frame": "b", "base_from_camera": (0, 0, 0, 0, 0, 0, 2)}, "unit length"),
        ({"base_frame": "b", "base_from_camera": np.diag([1, 1, -1, 1])}, "not a rotation"),
        ({"gripper_radius_mm": 0.04}, "millimetres"),
        ({"workspace_m": (0, 0, 0, 900, 900, 900)}, "in metres"),
    ],
)
def test_settings_that_would_misplace_an_arm_are_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        Config().replace(**settings)


def test_a_free_fruit_is_approached_along_the_line_of_sight():
    (fruit,) = picked(spheres_frame([APPLE_M]))
    sight = np.array([0.7, -0.05, -0.02]) / np.linalg.norm(APPLE_M)
    assert fruit.pick.position_m == pytest.approx((0.8, -0.05, 0.48), abs=0.001)
    assert from_pose([0, 0, 0], fruit.pick.orientation)[:3, 2] == pytest.approx(sight, abs=0.002)
    assert (fruit.pick.clearance_mm, fruit.pick.rank, fruit.no_pick) == (15, 1, None)


def test_a_twig_in_the_way_is_passed_or_blocks():
    frame = spheres_frame([APPLE_M])
    frame.depth[:, 405:409] = 0.55  # 41 mm beside the line of sight
    way = np.array(picked(frame)[0].pick.approach)
    assert way[1] < -0.25  # from the left
    frame.depth[:, 318:322] = 0.55
    assert picked(frame)[0].no_pick == "the approach is blocked"


@pytest.mark.parametrize("hole", [0, np.nan, np.inf])
def test_unknown_depth_is_never_free(hole):
    frame = spheres_frame([APPLE_M])
    frame.depth[frame.depth > 1] = hole
    assert "unknown depth" in picked(frame)[0].no_pick
    assert picked(frame, config=ROBOT.replace(gripper_radius_mm=20))[0].pick  # a cup stays within the fruit's outline


def test_each_objection_has_its_reason():
    frame = spheres_frame(centers_m := [APPLE_M, (-0.3, 0, 1.2)])
    assert [fruit.no_pick for fruit in picked(frame, centers_m)] == [None, "outside the workspace"]
    assert picked(frame, config=ROBOT.replace(pick_diameter_mm=(80, 95)))[0].no_pick == "too small to pick"
    assert picked(frame, config=ROBOT.replace(base_from_camera=()))[0].no_pick.startswith("no pose")
    with pytest.raises(InputError, match="gripper_radius_mm and workspace_m"):
        Picker(ROBOT.replace(workspace_m=()))


def test_a_marked_fruit_is_not_offered_again():
    frame = spheres_frame(centers_m := [(-0.15, 0, 0.8), APPLE_M])
    postprocessors = RobotFrame(ROBOT), Tracker(), (picker := Picker(ROBOT))

    def step():
        result = exact_result(frame, centers_m)
        for postprocessor in postprocessors:
            result = postprocessor.update(frame, result)
        return result

    assert [fruit.track_id for fruit in step().targets] == [2, 1]
    picker.mark(2, "failed")
    assert [(fruit.no_pick, fruit.pick and fruit.pick.rank) for fruit in step().fruits] == [
        (None, 1),
        ("marked failed", None),
    ]
    with pytest.raises(InputError, match="track_id 9"):
        picker.mark(9, "picked")


def test_the_command_line_gives_targets_and_saves_settings_that_load(cli, tmp_path, view):
    flags = (
        "--base-frame arm --base-from-camera 0,0,1,0,0,0,1 --gripper-radius-mm 20 --workspace-m -1,-1,0,1,1,3 --track"
    )
    status, out, _ = cli("run", write_set(tmp_path / "row", view), "--json", "--out", "saved", *flags.split())
    target = next(fruit for fruit in json.loads(out)["fruits"] if fruit["pick"])
    assert (status, target["pick"]["position_m"][2]) == (0, pytest.approx(target["center_m"][2] + 1, abs=0.001))
    assert Config.load(tmp_path / "saved/settings.toml").workspace_m == (-1, -1, 0, 1, 1, 3)
