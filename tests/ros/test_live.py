"""Real rclpy, between two processes. Run these through .ci/ros, which keeps them on loopback."""

import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest
from ros_driver import OBSTACLES, TOPICS, Driver
from support import CAMERA, exact_result, spheres_frame

import fastfruit
from fastfruit.outputs.ros import RosOutput
from fastfruit.ros import messages
from fastfruit.ros.images import stamp_of
from fastfruit.ros.node import ros_module

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
RUN = [sys.executable, "-m", "fastfruit", "run"]
ROBOT = ["--base-frame=base", "--gripper-radius-mm=20", "--workspace-m=-2,-2,0,2,2,3"]


def place(pose):
    return np.array([pose.position.x, pose.position.y, pose.position.z])


def test_targets_come_in_the_robots_frame_and_can_be_marked():
    with closing(Driver(CAMERA)) as driver, subprocess.Popen([*RUN, "ros:/camera", "--ros", *ROBOT]) as process:
        try:
            targets = driver.wait_for("/fastfruit/targets", lambda message: message.detections)
            best, true_m = (
                targets.detections[0],
                np.array([truth.center_m for truth in driver.view.fruits]) + np.array([0, 0, 1]),
            )
            assert (targets.header.frame_id, stamp_of(targets) in driver.sent_ns) == ("base", True)
            assert np.linalg.norm(true_m - place(best.bbox.center), axis=1).min() < 0.008
            assert (best.results[0].hypothesis.class_id, 0.05 < best.bbox.size.x < 0.1) == ("apple", True)
            assert place(driver.wait_for("/fastfruit/picks").poses[0]) == pytest.approx(
                place(best.bbox.center), abs=0.003
            )
            assert len(driver.wait_for("/fastfruit/markers").markers) > len(
                driver.wait_for("/fastfruit/detections").detections
            )
            driver.wait_for("/diagnostics", lambda message: message.status[0].level == message.status[0].OK)

            assert driver.mark("picked", int(best.id)).successful
            assert "track_id" in driver.mark("picked", 9999).reason
            driver.wait_for("/fastfruit/targets", lambda message: best.id not in [d.id for d in message.detections])
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("source", "delay_s", "cause"),
    [("ros:/arm", 0, "/camera/camera/color/image_raw"), ("ros:/camera", 3, "never pair")],
)
def test_topics_that_are_missing_or_never_pair_are_named(source, delay_s, cause):
    with closing(Driver(CAMERA, depth_delay_s=-delay_s * 100)):
        done = subprocess.run([*RUN, source], capture_output=True, text=True, timeout=30)
    assert (done.returncode, cause in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("source", "topics", "is_black"),
    [
        ("ros:/camera", "", False),
        ("ros:/camera/camera/rgb/image_raw,", "", True),
        ("ros:", "/camera/camera/right/image_raw,/camera/camera/depth/image_rect_raw", False),
    ],
)
def test_colour_is_chosen_by_its_frame_or_named(source, topics, is_black):
    with closing(Driver(CAMERA, stereo=True)) as driver, fastfruit.open(source, topics=topics) as camera:
        frame = next(iter(camera))
    assert frame.color.any() != is_black
    assert frame.depth is None if is_black else (frame.depth == driver.view.frame().depth).all()


@contextmanager
def publishing(listens_to=TOPICS, **fields):
    """One fruit's result, over and over."""
    frame, ended = spheres_frame([(0, 0, 0.6)], optical_frame="eye_optical"), threading.Event()
    result = replace(exact_result(frame, [(0, 0, 0.6)]), depth_valid=1.0, **fields)

    def keep_writing():
        while not ended.wait(0.05):
            output.write(frame, result)

    with (
        closing(Driver(CAMERA, listens_to=listens_to)) as driver,
        closing(RosOutput({("test", "fused"): None})) as output,
    ):
        (thread := threading.Thread(target=keep_writing)).start()
        try:
            yield driver
        finally:
            ended.set()
            thread.join()


@pytest.mark.parametrize(
    ("fields", "frame_id", "count"),
    [
        ({}, "eye_optical", 1),
        ({"base_frame": "base", "base_from_camera": np.eye(4)}, "base", 1),
        ({"base_frame": "base", "no_pose": "no pose has come yet"}, "base", 0),
    ],
)
def test_a_missing_pose_empties_a_topic_and_keeps_its_frame(fields, frame_id, count):
    with publishing(**fields) as driver:
        found, markers = driver.wait_for("/fastfruit/detections"), driver.wait_for("/fastfruit/markers").markers
        others = [driver.wait_for(f"/fastfruit/{topic}") for topic in ("targets", "picks")]
    assert {message.header.frame_id for message in (found, *markers, *others)} == {frame_id}
    assert (len(found.detections), len(markers)) == (count, 1 + 2 * count)


def test_faults_are_an_error_in_the_diagnostics():
    faults = ("the depth is mirrored; flip it", "the poses are in millimetres; give metres")
    with publishing(faults=faults) as driver:
        (status,) = driver.wait_for("/diagnostics", lambda message: message.status[0].values).status
    assert (status.level, status.message) == (status.ERROR, " | ".join(faults))
    assert tuple(pair.value for pair in status.values if pair.key.startswith("fault")) == faults


def test_obstacles_are_computed_only_for_a_subscriber():
    points_m, calls = np.float32([[1, 2, 3], [4, 5, 6]]), []
    fields = {"base_frame": "base", "base_from_camera": np.eye(4), "occupied": lambda *_: calls.append(1) or points_m}
    with publishing(**fields) as driver:
        driver.wait_for("/fastfruit/detections")
    assert not calls
    with publishing(OBSTACLES, **fields) as driver:
        cloud = driver.wait_for("/fastfruit/obstacles")
    assert (cloud.header.frame_id, bytes(cloud.data)) == ("base", points_m.tobytes())


@pytest.mark.parametrize("count", [0, 5])
def test_a_point_cloud_survives_the_wire(count):
    points_m, wire = np.arange(6.0 * count).reshape(-1, 6)[:, ::2] / 7, ros_module("rclpy.serialization")
    sent = messages.point_cloud(points_m, "base", np.int64(1_500_000_000))
    cloud = wire.deserialize_message(wire.serialize_message(sent), type(sent))
    assert (cloud.header.frame_id, stamp_of(cloud), cloud.height, cloud.width) == ("base", 1_500_000_000, 1, count)
    assert [(f.name, f.offset, f.datatype, f.count) for f in cloud.fields] == [
        ("x", 0, 7, 1),
        ("y", 4, 7, 1),
        ("z", 8, 7, 1),
    ]
    assert (cloud.point_step, cloud.row_step, cloud.is_bigendian) == (12, 12 * count, False)
    assert (np.frombuffer(cloud.data, "<f4").reshape(-1, 3) == points_m.astype("f4")).all()
