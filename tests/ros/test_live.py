"""Real rclpy, between two processes. Run these through .ci/ros, which keeps them on loopback."""

import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from ros_driver import Driver
from support import CAMERA

from fastfruit.ros.images import stamp_of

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
