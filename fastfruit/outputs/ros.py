"""Publishes results in ROS 2, and takes the robot's marks."""

import re
import threading
import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from fastfruit.errors import InputError, warn
from fastfruit.frame import Frame
from fastfruit.result import Result
from fastfruit.robot.picker import Picker
from fastfruit.ros import messages
from fastfruit.ros.node import Node, message_type

Job = tuple[str, str]  # a source's name and a method
_TOPICS = {
    "detections": "vision_msgs/msg/Detection3DArray",
    "targets": "vision_msgs/msg/Detection3DArray",
    "picks": "geometry_msgs/msg/PoseArray",
    "markers": "visualization_msgs/msg/MarkerArray",
    "obstacles": "sensor_msgs/msg/PointCloud2",
}


class RosOutput:
    """Under /fastfruit, or /fastfruit/SOURCE_METHOD for each of several jobs. A topic without a reader is not built."""

    def __init__(self, pickers: Mapping[Job, Picker | None]) -> None:
        self._node = Node("fastfruit")
        node, topics = self._node.ros, dict(_TOPICS)
        try:
            message_type(topics["detections"])
        except InputError as error:
            warn(f"detections and targets are not published: {error}")
            del topics["detections"], topics["targets"]
        self._names, self._publishers = {}, {}
        for job, picker in pickers.items():
            suffix = "/" + re.sub("[^A-Za-z0-9]+", "_", f"from {job[0]} {job[1]}") if len(pickers) > 1 else ""
            self._names[job] = name = f"/fastfruit{suffix}"
            self._publishers[job] = {
                t: node.create_publisher(message_type(k), f"{name}/{t}", 1) for t, k in topics.items()
            }
            if picker:
                node.create_service(
                    message_type("rcl_interfaces/srv/SetParameters"), f"{name}/mark", partial(_mark, picker)
                )
        self._latest: dict[Job, tuple[Result | None, float]] = dict.fromkeys(pickers, (None, time.monotonic()))
        self._diagnostics = node.create_publisher(
            message_type("diagnostic_msgs/msg/DiagnosticArray"), "/diagnostics", 1
        )
        node.create_timer(1.0, self._report)
        self._closing = False
        self._thread = threading.Thread(target=self._spin, name="fastfruit-ros", daemon=True)
        self._thread.start()

    def write(self, frame: Frame, result: Result) -> None:
        job = result.source, result.method
        self._latest[job] = result, time.monotonic()
        frame_id, fruits = messages.frame_and_fruits(frame, result)
        stamp_ns = time.time_ns() if result.stamp_ns is None else result.stamp_ns
        head = messages.header(frame_id, stamp_ns)
        builders = {
            "detections": lambda: messages.detections(head, fruits),
            "targets": lambda: messages.detections(head, result.targets, at_picks=True),
            "picks": lambda: messages.pick_poses(head, result.targets),
            "markers": lambda: messages.markers(head, fruits),
            "obstacles": lambda: messages.obstacles(result, stamp_ns),
        }
        for topic, publisher in self._publishers[job].items():
            if publisher.get_subscription_count() and (message := builders[topic]()) is not None:
                publisher.publish(message)

    def close(self) -> None:
        self._closing = True
        self._node.executor.wake()
        self._thread.join()
        self._node.close()

    def _spin(self) -> None:
        while not self._closing:
            self._node.executor.spin_once(timeout_sec=0.5)

    def _report(self) -> None:
        report, now = messages.new("diagnostic_msgs/DiagnosticArray"), time.monotonic()
        report.header.stamp = self._node.ros.get_clock().now().to_msg()
        report.status = [messages.status(self._names[job], last, now - at) for job, (last, at) in self._latest.items()]
        self._diagnostics.publish(report)


def _mark(picker: Picker, request: Any, response: Any) -> Any:
    """A parameter's name is the outcome, and its integer the track. A stock service type needs no package of ours."""
    for parameter in request.parameters:
        reason = ""
        try:
            picker.mark(parameter.value.integer_value, parameter.name)
        except InputError as error:
            reason = str(error)
        response.results.append(
            messages.new("rcl_interfaces/SetParametersResult", successful=not reason, reason=reason)
        )
    return response
