from dataclasses import replace

import cv2
import numpy as np
import pytest
from mistakes import MISTAKES, scaled
from support import write_set

import fastfruit
from fastfruit import Camera, Config, Frame, InputError, Picker, Pipeline, RobotFrame, Tracker
from fastfruit.robot import postprocessors_for
from fastfruit.scenes import orchard

ROBOT = Config(base_frame="scene", gripper_radius_mm=20, workspace_m=(-9, -9, -9, 9, 9, 9))


@pytest.fixture(scope="module")
def drive():
    """Twelve frames at 0.5 m/s, and where the apples are."""
    scene, frames = orchard(11, length_m=1.6, fruit_per_m2=16), []
    for index in range(12):
        pose = np.eye(4)
        pose[0, 3] = index / 60
        view = replace(scene, seed=index).render(Camera(640, 480, 610, 610, 319.5, 239.5), pose)
        frames.append(replace(view.frame(), index=index, base_from_camera=pose))
    return frames, np.array([fruit.center_m for fruit in scene.fruits])


def run(pipeline, frames, postprocessors=None):
    postprocessors, results = postprocessors or postprocessors_for(ROBOT), []
    for frame in frames:
        results.append(pipeline.process(frame))
        for postprocessor in postprocessors:
            results[-1] = postprocessor.update(frame, results[-1])
    return results


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named_within_ten_frames_and_gives_no_target(pipeline, drive, name):
    make, words = MISTAKES[name]
    for result in run(pipeline, make(drive[0]))[9:]:
        assert words in result.to_dict()["faults"][0]
        assert (len(result.fruits) > 3, result.targets) == (True, [])
        assert {fruit.center_base_m for fruit in result.fruits} == {None}
        assert any(fruit.center_m or fruit.held for fruit in result.fruits) == name.startswith("poses")


@pytest.mark.parametrize("blur_px", [1, 15])
def test_a_clean_drive_has_no_fault_and_true_targets(pipeline, drive, blur_px):
    results = run(pipeline, [replace(frame, color=cv2.blur(frame.color, (blur_px, 1))) for frame in drive[0]])
    assert {result.faults for result in results} == {()}
    places_m = np.array([fruit.pick.position_m for result in results for fruit in result.targets])
    assert np.linalg.norm(places_m[:, None] - drive[1], axis=2).min(axis=1).max() < 0.02


def test_a_still_camera_and_a_fixed_one_on_a_platform_have_no_fault(pipeline, drive):
    still = [replace(drive[0][0], index=index) for index in range(12)]
    carried = [replace(frame, base_from_camera=np.eye(4)) for frame in drive[0]]
    assert {result.faults for frames in (still, carried) for result in run(pipeline, frames)} == {()}


def test_one_jump_of_the_robot_on_its_map_is_no_fault(pipeline, drive):
    shift = np.eye(4)
    shift[1, 3] = 0.2
    frames = [replace(f, base_from_camera=shift @ f.base_from_camera) if f.index > 4 else f for f in drive[0]]
    assert {result.faults for result in run(pipeline, frames)} == {()}


def test_a_fault_ends_after_three_good_frames(pipeline, drive):
    frames = [*MISTAKES["depth mirrored"][0](drive[0][:3]), *drive[0][3:7]]
    assert [bool(result.faults) for result in run(pipeline, frames)] == [True] * 5 + [False] * 2


@pytest.mark.parametrize("chain", [lambda: [Tracker()], lambda: [RobotFrame(ROBOT), Picker(ROBOT)]])
def test_a_chain_made_by_hand_checks_the_poses_too(pipeline, drive, chain):
    frames = [replace(frame, base_from_camera=scaled(1000)(frame.base_from_camera)) for frame in drive[0][:4]]
    assert "millimetres" in run(pipeline, frames, chain())[-1].faults[0]


def test_poses_that_lag_a_little_do_not_count_their_motion_twice(pipeline, drive):
    frames = [replace(f, base_from_camera=drive[0][f.index // 2 * 2].base_from_camera) for f in drive[0]]
    run(pipeline, frames, [tracker := Tracker()])
    assert tracker.camera_from_world[0, 3] == pytest.approx(-11 / 60, abs=0.02)


def test_fruitlets_are_sized_when_the_user_says_how_small_they_are(drive):
    (frame,) = MISTAKES["depth unit four times too small"][0](drive[0][:1])
    result = Pipeline(plausible_mm=(8, 40)).process(frame)
    assert result.faults == ()
    assert np.median([fruit.diameter_mm for fruit in result.fruits if fruit.diameter_mm]) == pytest.approx(18.5, abs=2)


@pytest.mark.parametrize("kind", ["uint16", "int32", "millimetres", "metres"])
def test_the_largest_depth_is_a_hole(drive, kind):
    frame = drive[0][0]
    marked, camera = np.where(frame.depth == 0, 65535, frame.depth), frame.camera
    if kind == "millimetres":
        camera = Camera(640, 480, 610, 610, 319.5, 239.5, depth_unit_m=0.001)
    depth = {"millimetres": marked.astype(np.float32), "metres": marked.astype(np.float32) * np.float32(0.001)}
    given = depth[kind] if kind in depth else marked.astype(kind)
    assert np.array_equal(Frame(frame.color, given, camera).depth == 0, frame.depth == 0)
    register = fastfruit.Registration(camera, camera, np.eye(4))
    assert np.array_equal(register(given)[0], register(np.where(frame.depth == 0, 0, given).astype(given.dtype))[0])


@pytest.mark.parametrize("name", ["flange_from_camera", "base_from_camera"])
def test_an_offset_in_millimetres_is_refused(name):
    with pytest.raises(InputError, match="in metres"):
        Config(base_frame="b").replace(**{name: (40, -30, 52, 0, 0, 0, 1)})


def test_run_names_a_fault_once_and_exits_with_1(cli, tmp_path, view):
    mirrored = replace(view, depth_m=np.ascontiguousarray(view.depth_m[:, ::-1]))
    status, out, errors = cli("run", write_set(tmp_path / "row", mirrored, "abc"), "--gripper-radius-mm", 20)
    assert (status, errors.count("mirrored"), out.count("0 targets; the depth is mirrored")) == (1, 1, 3)


def test_run_says_when_no_pose_matches(cli, tmp_path, view):
    (tmp_path / "poses.txt").write_text("1700000000 0 0 0 0 0 0 1\n1700000000.1 0 0 0 0 0 0 1\n")
    status, _, errors = cli("run", write_set(tmp_path / "row", view), "--base-frame", "b", "--trajectory", "poses.txt")
    assert (status, "no frame has a pose" in errors) == (1, True)


@pytest.mark.parametrize("name", ["lab", "stereo", "tof"])
def test_real_frames_pass_and_fail_when_shifted(pipeline, data, name):
    frames = list(fastfruit.open(data / f"eval/apples-{name}-rgbd"))
    assert not any(pipeline.process(frame).faults for frame in frames)
    for mistake in ["depth shifted by 40 px", *["depth mirrored"] * (name != "lab")]:  # the lab's rack is symmetrical
        assert all(pipeline.process(frame).faults for frame in MISTAKES[mistake][0](frames))
