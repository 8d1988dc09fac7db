from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import CAMERA, exact_result, spheres_frame, write_set

from fastfruit import Config, Picker, Pipeline, RobotFrame, Tracker
from fastfruit.camera.transforms import from_pose, inverted, moved
from fastfruit.scenes.stereo import _hidden_from_second_camera

APPLE_M = np.array([0, 0, 0.7])
FINGERS = Config(gripper_radius_mm=55, fingers=3)
ROBOT = FINGERS.replace(base_frame="base", workspace_m=(-2, -2, -2, 2, 2, 2))


def picked(frame, config=FINGERS, centers_m=(APPLE_M,)):
    return Picker(config).update(frame, exact_result(frame, centers_m))


def pixel(x_m, y_m, z_m=0.7):
    return tuple(CAMERA.project(np.array([x_m, y_m, z_m])).round().astype(int).tolist())


def with_twig(degrees, color=None):
    """It points at the fruit from the side, at the depth of its middle."""
    frame, way = spheres_frame([APPLE_M]), np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    cv2.line(frame.depth, pixel(*0.04 * way), pixel(*0.2 * way), 0.69, 5)
    return frame


class Chain:
    def __init__(self, config=ROBOT):
        self.stages = RobotFrame(config), Tracker(), Picker(config)

    def __call__(self, index, place_m=(0, 0, 0), change=lambda depth: None, centers_m=(APPLE_M,), seen=True):
        pose = from_pose(place_m, [0, 0, 0, 1])
        seen_m = moved(inverted(pose), np.array(centers_m))
        frame = spheres_frame(seen_m, index=index, base_from_camera=pose)
        change(frame.depth)
        result = exact_result(frame, seen_m if seen else [])
        for stage in self.stages:
            result = stage.update(frame, result)
        return result


@pytest.mark.parametrize("degrees", [0, 50, 200])
def test_fingers_roll_to_pass_a_twig_that_stops_a_solid_gripper(degrees):
    pick = picked(with_twig(degrees)).fruits[0].pick
    x, y, _ = from_pose([0, 0, 0], pick.orientation)[:3, 0]
    assert pick.approach == pytest.approx((0, 0, 1), abs=0.01)
    assert (np.degrees(np.arctan2(y, x)) - degrees) % 120 == pytest.approx(60, abs=12)
    solid = picked(with_twig(degrees), FINGERS.replace(fingers=0)).fruits[0]
    assert not solid.pick or solid.pick.approach[2] < 0.97


def test_a_fruit_must_fit_between_the_fingers():
    frame = spheres_frame([APPLE_M])
    assert picked(frame, FINGERS.replace(gripper_radius_mm=30)).fruits[0].no_pick == "too large for the fingers"


@pytest.mark.parametrize("turns", range(4))
def test_a_stereo_shadow_is_free_however_the_camera_is_turned(turns):
    centers_m = [(x, y, 0.7) for x in (-0.17, 0, 0.17) for y in (-0.17, 0, 0.17)]
    frame = spheres_frame(centers_m, background_m=1.3)
    holes = _hidden_from_second_camera(600 * 0.055 / np.rot90(frame.depth, turns).copy())
    frame.depth[np.rot90(holes, -turns)] = 0
    assert len(picked(frame, centers_m=centers_m).targets) == 9
    assert not picked(frame, FINGERS.replace(baseline_mm=0), centers_m).targets


@pytest.mark.parametrize("columns", [np.s_[200:320], np.s_[320:365]], ids=["too wide", "on the other side"])
def test_a_hole_that_no_shadow_explains_is_unknown(columns):
    frame = spheres_frame([APPLE_M])
    part = frame.depth[:, columns]
    part[part > 1] = 0
    assert "unknown" in picked(frame).fruits[0].no_pick


def blind(depth):
    depth[depth > 1] = 0


def test_an_earlier_view_fills_a_hole_until_it_is_forgotten():
    chain = Chain()
    assert chain(0, (0.05, 0, 0)).targets
    assert chain(1, change=blind).targets
    assert not chain(60, change=blind).targets


def test_a_fixed_camera_remembers_nothing():
    chain = Chain()
    assert (bool(chain(0).targets), bool(chain(1, change=blind).targets)) == (True, False)


def test_what_has_come_into_the_way_blocks_whatever_was_seen_before():
    def bars(depth):
        depth[:, 318:322] = depth[238:242] = 0.64

    chain = Chain()
    assert (bool(chain(0, (0.05, 0, 0)).targets), chain(1, change=bars).fruits[0].no_pick) == (
        True,
        "the approach is blocked",
    )


@pytest.mark.parametrize(("bgr", "may_touch"), [((40, 120, 60), True), ((50, 80, 110), False)], ids=["leaf", "wood"])
def test_a_compliant_gripper_may_touch_leaves_only(bgr, may_touch):
    frame = spheres_frame([APPLE_M], background_m=0.703)
    frame.color[:] = bgr
    straight = [
        bool((pick := picked(frame, FINGERS.replace(touch_leaves=allowed)).fruits[0].pick) and pick.approach[2] > 0.99)
        for allowed in (False, True)
    ]
    assert straight == [False, may_touch]


def test_the_outer_fruit_of_a_cluster_comes_first():
    centers_m = [(0.075, 0, 0.74), APPLE_M]
    frame = spheres_frame(centers_m)
    frame.depth[:, 291:297] = 0.6  # it narrows the way to the outer one
    fruits = picked(frame, Config(gripper_radius_mm=15), centers_m).fruits
    assert fruits[1].pick.clearance_mm < fruits[0].pick.clearance_mm
    assert fruits[1].pick.rank < fruits[0].pick.rank


def test_the_approach_must_start_in_the_workspace():
    fruit = Chain(ROBOT.replace(workspace_m=(-1, -1, 0.6, 1, 1, 1)))(0).fruits[0]
    assert fruit.no_pick == "the approach starts outside the workspace"


def test_the_obstacles_are_in_the_robots_frame_without_the_target_or_what_has_gone():
    def post(depth):
        depth[:, 100:110] = 0.9

    chain, centers_m = Chain(), [APPLE_M, (0.25, 0, 0.8)]
    assert (np.abs(chain(0, (0.05, 0, 0), post, centers_m).obstacles_m[:, 2] - 0.9) < 0.01).any()
    result = chain(1, (0, 0, 0.0), centers_m=centers_m)
    near_m = result.obstacles_m[result.obstacles_m[:, 2] < 1.5]
    assert np.linalg.norm(near_m - centers_m[1], axis=1) == pytest.approx(0.0375, abs=0.01)
    assert np.linalg.norm(result.obstacles_without(None) - APPLE_M, axis=1).min() < 0.04


def test_a_target_keeps_its_pose_when_it_is_too_near_for_depth():
    def too_near(depth):
        depth[depth < 0.3] = 0

    chain = Chain()
    picks = [chain(3 * step, (0, 0, 0.05 * step), too_near).fruits[0].pick for step in range(12)]
    assert np.array([pick.position_m for pick in picks]) == pytest.approx(np.tile(APPLE_M, (12, 1)), abs=0.003)
    assert (picks[0].age_ms, picks[-1].age_ms - picks[-2].age_ms) == (0, pytest.approx(100, abs=1))
    assert picks[-1].sd_mm > picks[-2].sd_mm > picks[-5].sd_mm
    chain.stages[2].mark(1, "picked")
    assert not chain(36, (0, 0, 0.56), too_near).targets


def test_a_far_fruit_that_is_lost_from_sight_is_no_target():
    chain = Chain()
    assert [len(chain(index, (0, 0, 0.01 * index), seen=index < 4).targets) for index in range(5)] == [1] * 4 + [0]


@pytest.mark.parametrize("marks_late", [False, True])
def test_a_mark_outlives_a_restart_of_the_tracker(marks_late):
    chain, centers_m = Chain(), [APPLE_M, (0.25, 0, 0.8)]
    _, tracker, picker = chain.stages
    chain(0, centers_m=centers_m)
    for step in ("reset", "mark") if marks_late else ("mark", "reset"):
        tracker.reset() if step == "reset" else picker.mark(1, "failed")
        result = chain(1, centers_m=centers_m)
    assert [(fruit.track_id, fruit.no_pick) for fruit in result.fruits] == [(3, "marked failed"), (4, None)]
    picker.mark(1, "open")
    assert len(chain(2, centers_m=centers_m).targets) == 2


def painted(left_bgr, right_bgr, index=0):
    """A frame, and a perfect method's result."""
    frame = spheres_frame([APPLE_M], index=index)
    frame.color[:, :320], frame.color[:, 320:] = left_bgr, right_bgr
    frame.color[frame.depth > 1] = 200, 120, 60
    pipeline, found = Pipeline(method="gray-patch"), exact_result(frame, [APPLE_M]).detections
    pipeline.method = SimpleNamespace(find=lambda *_: found)
    return frame, pipeline.process(frame)


RED, GREEN = (30, 30, 200), (30, 200, 30)


@pytest.mark.parametrize(
    ("right_bgr", "hue_deg", "blush"),
    [(RED, 0, 1), (GREEN, 60, 0.5), ((250, 252, 255), 0, 1), ((12, 25, 8), 0, 1)],
    ids=["red", "half green", "glare", "deep shade"],
)
def test_ripeness_leaves_glare_and_shade_out(right_bgr, hue_deg, blush):
    (fruit,) = painted(RED, right_bgr)[1].fruits
    assert (fruit.hue_deg, fruit.blush) == (pytest.approx(hue_deg, abs=12), pytest.approx(blush, abs=0.08))


def test_ripeness_is_steady_over_a_track():
    tracker = Tracker()
    results = [tracker.update(*painted(bgr, bgr, index)) for index, bgr in enumerate((RED, RED, RED, GREEN))]
    assert results[-1].fruits[0].blush == pytest.approx(0.75)


def test_a_saturated_fruit_has_a_wider_interval():
    pale, vivid = (painted(bgr, bgr)[1].fruits[0].diameter_sd_mm for bgr in ((120, 150, 130), (0, 0, 255)))
    assert vivid > 1.2 * pale


def test_the_terminal_says_why_and_needs_only_the_radius(cli, tmp_path, view):
    row = write_set(tmp_path / "row", view)
    status, out, _ = cli("run", row, "--gripper-radius-mm", 20)
    assert (status, "rank 1" in out) == (0, True)
    out = cli("run", row, "--gripper-radius-mm", 20, "--pick-blush", "0,0.001")[1]
    assert "sized, but no target: too much blush" in out
