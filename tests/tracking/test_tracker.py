from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from support import exact_result, spheres_frame

from fastfruit import Camera, Frame, RobotFrame, Tracker
from fastfruit.camera.transforms import inverted, moved, rigid
from fastfruit.detections.boxes import box_ious
from fastfruit.tracking import store

SMALL = Camera(200, 150, 190, 190, 99.5, 74.5)
APPLES_M = np.array([[-0.1, 0, 0.6], [0.0, 0.02, 0.6], [0.15, -0.1, 0.7]])


def shot(index, pose=(0, 0, 0, 0, 0, 0, 1), apples_m=APPLES_M, found=slice(None)):
    pose = rigid(pose, "pose")
    seen_m = moved(inverted(pose), apples_m)
    frame = spheres_frame(seen_m, camera=SMALL, index=index, base_from_camera=pose)
    return frame, exact_result(frame, seen_m[found])


def sideways(x_m):
    return x_m, 0, 0, 0, 0, 0, 1


def ids(result):
    return [fruit.track_id for fruit in result.fruits]


def test_fruit_keeps_its_identity_when_the_camera_leaves_and_comes_back():
    tracker, way_m = Tracker(), [0, 0.01, 0.02, *np.linspace(0.1, 2, 20), *np.linspace(2, 0, 21)]
    results = [tracker.update(*shot(index, sideways(x_m))) for index, x_m in enumerate(way_m)]
    assert not results[22].fruits
    assert ids(results[-1]) == ids(results[0]) == [1, 2, 3]


@pytest.mark.parametrize("with_depth", [True, False])
def test_motion_comes_from_the_pictures_where_there_is_no_pose(pipeline, view, with_depth):
    whole, tracker, seen = view.frame(), Tracker(), {}
    clear = np.array([truth.whole_box for truth in view.fruits if truth.visible > 0.8])
    camera = Camera(320, 480, 610, 610, 160, 240) if with_depth else None
    for index, left in enumerate([*range(0, 320, 40), *range(320, -1, -40)]):
        depth = whole.depth[:, left : left + 320] if with_depth else None
        frame = Frame(whole.color[:, left : left + 320], depth, camera, index=index)
        fruits = tracker.update(frame, pipeline.process(frame)).fruits
        for found, apple in np.argwhere(box_ious([f.box for f in fruits], clear - (left, 0, left, 0)) > 0.7):
            seen.setdefault(apple, set()).add(fruits[found].track_id)
    assert len(seen) >= 3
    assert [len(own) for own in seen.values()] == [1] * len(seen)
    assert len(set.union(*seen.values())) == len(seen)


def test_a_hidden_fruit_is_held_for_a_while_and_never_given_as_fresh():
    tracker = Tracker()
    for index in range(3):
        tracker.update(*shot(index, sideways(index / 100)))
    *fresh, hidden = tracker.update(*shot(6, sideways(0.05), found=slice(1, None))).fruits
    assert [fruit.held for fruit in fresh] == [None, None]
    assert (hidden.track_id, hidden.center_m, hidden.unmeasured, hidden.visible) == (
        1,
        None,
        "not seen in this frame",
        0,
    )
    assert hidden.held.age_ms == pytest.approx(133.3, abs=0.1)
    assert hidden.held.center_m == pytest.approx(APPLES_M[0] - (0.05, 0, 0), abs=0.002)
    assert hidden.to_dict()["diameter_mm"] == pytest.approx(75, abs=0.5)
    assert ids(tracker.update(*shot(30, sideways(0.06), found=slice(1, None)))) == [2, 3]
    assert ids(tracker.update(*shot(31, sideways(0.07)))) == [1, 2, 3]


def test_the_base_position_stays_when_depth_is_lost_on_the_approach():
    postprocessors = RobotFrame(base_frame="base"), Tracker()
    for index, range_m in enumerate(np.linspace(0.6, 0.1, 21)):
        frame, _ = shot(index, (0, 0.02, 0.6 - range_m, 0, 0, 0, 1), APPLES_M[1:2])
        frame = replace(frame, depth=frame.depth * (frame.depth > 0.17))
        result = exact_result(frame, [(0, 0, range_m)])
        for postprocessor in postprocessors:
            result = postprocessor.update(frame, result)
        assert result.fruits[0].center_base_m == pytest.approx(APPLES_M[1], abs=0.003)
    assert (result.fruits[0].center_m, result.fruits[0].held.age_ms > 100) == (None, True)


def test_the_interval_narrows_with_new_directions_and_not_with_repeats():
    def sd_after(places_m):
        tracker = Tracker()
        return (
            [tracker.update(*shot(n, sideways(x_m), APPLES_M[1:2])) for n, x_m in enumerate(places_m)][-1]
            .fruits[0]
            .diameter_sd_mm
        )

    single = sd_after([0])
    assert sd_after([0] * 12) == pytest.approx(single)
    assert 0.02 * 75 < sd_after(np.linspace(-0.2, 0.2, 12)) < 0.65 * single


def test_stamps_that_step_back_keep_the_tracks():
    tracker = Tracker()
    assert [ids(tracker.update(*shot(index))) for index in (5, 6, 2)] == [[1, 2, 3]] * 3


def test_a_post_that_sweeps_over_the_fruit_does_not_split_its_track(pipeline, view):
    def tracks(post_px):
        tracker, sightings = Tracker(), Counter()
        for index in range(24):
            color, left = view.color[:, 12 * index :][:, :360].copy(), 360 - 30 * index
            color[:, max(left, 0) : max(left + post_px, 0)] = 60, 80, 100
            frame = Frame(color, index=index, stamp_ns=index * 33_333_333)
            sightings.update(f.track_id for f in tracker.update(frame, pipeline.process(frame)).fruits if f.score > 0.7)
        return sum(count >= 3 for count in sightings.values())

    assert 4 <= tracks(130) <= tracks(0)


def test_an_endless_row_keeps_few_tracks(monkeypatch):
    monkeypatch.setattr(store, "MAX_TRACKS", 20)
    tracker, shots = Tracker(), [shot(0, sideways(step / 100)) for step in range(3)]
    for index in range(120):
        frame, result = shots[index % 3]
        pose = sideways(5 * (index // 3) + index % 3 / 100)
        last = tracker.update(replace(frame, index=index, base_from_camera=pose), result)
    assert (max(ids(last)), len(tracker._tracks) <= 20) == (120, True)


def test_the_fruit_behind_a_picked_one_is_another_fruit():
    tracker = Tracker()
    for index in range(5):
        tracker.update(*shot(index, apples_m=np.array([[0, 0, 0.7]])))
    behind = tracker.update(*shot(5, apples_m=np.array([[0, 0, 0.8]])))
    assert (behind.fruits[0].track_id, behind.tracks.centers_m[0, 2]) == (2, pytest.approx(0.8, abs=0.002))


def test_a_parked_arm_on_a_driving_robot_still_follows_the_pictures(pipeline, view):
    whole, tracker, rng = view.frame(), Tracker(), np.random.default_rng(0)
    for index, left in enumerate(range(0, 200, 40)):
        window, jitter = np.s_[:, left : left + 320], sideways(rng.normal(0, 1e-5))
        camera = Camera(320, 480, 610, 610, 160, 240)
        frame = Frame(whole.color[window], whole.depth[window], camera, index=index, base_from_camera=jitter)
        tracker.update(frame, pipeline.process(frame))
    assert (tracker.camera_from_world @ [0, 0, 0.9, 1])[0] == pytest.approx(-0.9 * 160 / 610, abs=0.02)


def test_another_scene_after_a_long_gap_starts_anew(pipeline, view):
    tracker, first = Tracker(), replace(view.frame(), stamp_ns=0)
    later = replace(first, color=first.color[::-1].copy(), depth=first.depth[::-1].copy(), stamp_ns=60 * 10**9)
    before, after = (set(ids(tracker.update(frame, pipeline.process(frame)))) for frame in (first, later))
    assert (bool(before and after), before & after) == (True, set())
