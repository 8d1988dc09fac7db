"""A camera driver and a robot in one ROS node, publishing as realsense-ros's stock launch does."""

import array
import threading
import time
from collections import defaultdict

import msgspec
import numpy as np

from fastfruit.ros.messages import new
from fastfruit.ros.node import Node, message_type, ros_module
from fastfruit.scenes import orchard

PREFIX = "/camera/camera"
TOPICS = {
    "/fastfruit/detections": "vision_msgs/msg/Detection3DArray",
    "/fastfruit/targets": "vision_msgs/msg/Detection3DArray",
    "/fastfruit/picks": "geometry_msgs/msg/PoseArray",
    "/fastfruit/markers": "visualization_msgs/msg/MarkerArray",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
OBSTACLES = {"/fastfruit/obstacles": "sensor_msgs/msg/PointCloud2"}


class Driver:
    """The depth camera is wider and 50 mm aside. The base frame is the colour camera's, 1 m lower.

    With `stereo`, there is also a black image of the other eye, whose name promises more.
    """

    def __init__(self, camera, *, depth_delay_s=0.0, listens_to=TOPICS, stereo=False):
        scene, aside, qos = orchard(3, distance_m=0.8, length_m=1.2), np.eye(4), ros_module("rclpy.qos")
        aside[0, 3], wider = 0.05, msgspec.structs.replace(camera, fx=0.8 * camera.fx, fy=0.8 * camera.fy)
        self.view, self._node, self._delay_ns = scene.render(camera), Node("driver"), round(1e9 * depth_delay_s)
        color, depth = self.view.color[..., ::-1], scene.render(wider, aside).frame().depth
        self._messages = {
            "color/camera_info": _info(camera),
            "depth/camera_info": _info(wider),
            "depth/image_rect_raw": _image(depth, "16UC1"),
            "color/image_raw": _image(color, "rgb8"),
        }
        if stereo:
            self._messages["depth/image_rect_raw"] = _image(self.view.frame().depth, "16UC1")
            self._messages |= {"depth/camera_info": _info(camera), "rgb/camera_info": _info(camera)}
            self._messages["rgb/image_raw"] = _image(0 * color, "rgb8")
            self._messages = {topic.replace("color/", "right/"): m for topic, m in self._messages.items()}
        self._frames = {"right": "color", "depth": "color"} if stereo else {}
        node, best_effort = self._node.ros, qos.qos_profile_sensor_data
        self._publishers = {
            t: node.create_publisher(type(m), f"{PREFIX}/{t}", best_effort) for t, m in self._messages.items()
        }
        latched = qos.QoSProfile(depth=1, durability=qos.DurabilityPolicy.TRANSIENT_LOCAL)
        transforms = message_type("tf2_msgs/msg/TFMessage")
        node.create_publisher(transforms, "/tf_static", latched).publish(_link("color", "depth", 0, x=0.05))
        self._tf, self.heard, self.sent_ns = node.create_publisher(transforms, "/tf", 10), defaultdict(list), set()
        for topic in listens_to:
            node.create_subscription(
                message_type((TOPICS | OBSTACLES)[topic]),
                topic,
                lambda m, t=topic: self.heard[t].append((time.time_ns(), m)),
                5,
            )
        self._marks = node.create_client(message_type("rcl_interfaces/srv/SetParameters"), "/fastfruit/mark")
        node.create_timer(1 / 30, self._publish)
        self._running, self._thread = True, threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while self._running:
            self._node.executor.spin_once(timeout_sec=0.1)

    def _publish(self):
        self.sent_ns.add(now_ns := time.time_ns())
        self._tf.publish(_link("base", "color", now_ns + 1000, z=1.0))
        for topic, message in self._messages.items():
            stream = topic.partition("/")[0]
            message.header = _header(self._frames.get(stream, stream), now_ns + self._delay_ns * (stream == "depth"))
            self._publishers[topic].publish(message)

    def wait_for(self, topic, accepts=lambda message: True):
        start, deadline = len(self.heard[topic]), time.monotonic() + 20
        while not (found := [message for _, message in self.heard[topic][start:] if accepts(message)]):
            assert time.monotonic() < deadline, f"nothing came on {topic}"
            time.sleep(0.02)
        return found[-1]

    def mark(self, outcome, track_id):
        value = new("rcl_interfaces/ParameterValue", type=2, integer_value=track_id)
        request = self._marks.srv_type.Request(parameters=[new("rcl_interfaces/Parameter", name=outcome, value=value)])
        assert self._marks.wait_for_service(10)
        return self._marks.call(request).results[0]

    def close(self):
        self._running = False
        self._thread.join()
        self._node.close()


def _header(frame_id, stamp_ns):
    stamp = new("builtin_interfaces/Time", sec=stamp_ns // 10**9, nanosec=stamp_ns % 10**9)
    return new("std_msgs/Header", frame_id=frame_id, stamp=stamp)


def _image(pixels, encoding):
    data, (height, width) = array.array("B", pixels.tobytes()), pixels.shape[:2]
    return new("sensor_msgs/Image", height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def _info(camera):
    matrices = {"k": camera.matrix.ravel(), "p": (camera.matrix @ np.eye(3, 4)).ravel(), "d": [0.0] * 5}
    return new(
        "sensor_msgs/CameraInfo", height=camera.height, width=camera.width, distortion_model="plumb_bob", **matrices
    )


def _link(parent, child, stamp_ns, **place):
    link = new("geometry_msgs/TransformStamped", header=_header(parent, stamp_ns), child_frame_id=child)
    link.transform.translation = new("geometry_msgs/Vector3", **place)
    return new("tf2_msgs/TFMessage", transforms=[link])
