"""Calibrates from a live camera and tf, with real rclpy. Run this through .ci/ros, which keeps it on loopback."""

import array
import signal
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from support import CAMERA

from fastfruit import Config
from fastfruit.calibration.board import Board
from fastfruit.calibration.rendered import Rig, board_poses, photograph
from fastfruit.calibration.settings import pose_numbers
from fastfruit.calibration.solver import Mount
from fastfruit.camera.transforms import rigid
from fastfruit.ros.messages import new
from fastfruit.ros.node import Node, message_type, ros_module

pytestmark = [pytest.mark.full, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
CALIBRATE = [sys.executable, "-c", "import typer, fastfruit.cli.calibrate as c; typer.run(c.calibrate)"]


def messages(frame, base_from_flange):
    stamp = new("builtin_interfaces/Time", **dict(zip(("sec", "nanosec"), divmod(time.time_ns(), 10**9), strict=True)))
    seen = {"header": new("std_msgs/Header", frame_id="color_optical", stamp=stamp), "width": 640, "height": 480}
    numbers, header = pose_numbers(base_from_flange), new("std_msgs/Header", frame_id="base", stamp=stamp)
    link = new("geometry_msgs/TransformStamped", header=header, child_frame_id="tool0")
    link.transform.translation = new("geometry_msgs/Vector3", **dict(zip("xyz", numbers[:3], strict=True)))
    link.transform.rotation = new("geometry_msgs/Quaternion", **dict(zip("xyzw", numbers[3:], strict=True)))
    lens = {"k": CAMERA.matrix.ravel(), "d": [0.0] * 5, "distortion_model": "plumb_bob"}
    pixels = {"encoding": "mono8", "step": 640, "data": array.array("B", frame.color[..., 0].tobytes())}
    return (
        new("tf2_msgs/TFMessage", transforms=[link]),
        new("sensor_msgs/CameraInfo", **seen, **lens),
        new("sensor_msgs/Image", **seen, **pixels),
    )


def test_a_live_camera_and_tf_calibrate_until_ctrl_c(tmp_path):
    rng, errors = np.random.default_rng(0), tmp_path / "errors"
    rig = Rig.random(Mount.WRIST, rng)
    stops = [(photograph(Board(), CAMERA, p, rng), rig.reported(p, rng, 0, 0)) for p in board_poses(Board(), rng, 11)]
    arguments = ["ros:/camera", "--mount=wrist", "--base-frame=base", "--flange-frame=tool0"]
    topics = {
        "/tf": "tf2_msgs/msg/TFMessage",
        "/camera/color/camera_info": "sensor_msgs/msg/CameraInfo",
        "/camera/color/image_raw": "sensor_msgs/msg/Image",
    }
    with (
        closing(Node("arm")) as node,
        errors.open("w") as log,
        subprocess.Popen([*CALIBRATE, *arguments], cwd=tmp_path, stderr=log) as process,
    ):
        qos = ros_module("rclpy.qos").qos_profile_sensor_data
        publishers = [node.ros.create_publisher(message_type(kind), topic, qos) for topic, kind in topics.items()]
        try:
            for number, stop in enumerate(stops):
                announced, rounds = f"view {number} is taken" if number else "ready", 0
                for tick in range(400):
                    has_tf = number or tick > 100  # it is found later than the images
                    for publisher, message in [*zip(publishers, messages(*stop), strict=True)][not has_tf :]:
                        publisher.publish(message)
                    time.sleep(0.05)
                    if (rounds := rounds + (announced in errors.read_text())) > 20:
                        break
                assert rounds, errors.read_text()
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 0, errors.read_text()
        finally:
            process.kill()
    found = rigid(Config.load(tmp_path / "calibration.toml").flange_from_camera, "the result")
    assert np.abs(found - rig.holder_from_camera).max() < 0.001
