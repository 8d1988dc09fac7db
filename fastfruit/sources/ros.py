"""A camera's ROS 2 topics, live."""

import os
import time
from dataclasses import replace
from functools import partial

from fastfruit.config import Config
from fastfruit.errors import CameraError, InputError
from fastfruit.frame import Frame
from fastfruit.geometry.calibration import Calibration
from fastfruit.ros.assembler import Assembler, Bundle
from fastfruit.ros.node import Node, message_type, ros_module
from fastfruit.ros.topics import TRANSFORMS, Topics, choose_topics
from fastfruit.sources.live import READ_TIMEOUT_S, capture_time_ns

DISCOVERY_S, SETTLE_S = 3.0, 0.7  # a driver's topics appear one by one
FIRST_PAIR_S, DEADLINE_S = 1.5, 4.0  # after the topics are found, and after the opening
PATIENCE = 2


class RosCamera:
    """One subscription to the topics under a prefix. With `first`, topics that stay unusable are an error."""

    def __init__(self, prefix: str, config: Config, calibration: Calibration | None, *, first: bool) -> None:
        if config.resolution or config.exposure_ms:
            raise InputError("a ROS camera's resolution and exposure are its driver's parameters; set them there")
        opened, self._node = time.monotonic(), Node(f"fastfruit_camera_{os.getpid()}")
        try:
            topics, types = self._discover(prefix)
            self._assembler = Assembler(topics, calibration, config.tf_frame, PATIENCE)
            self._subscribe(topics, types)
        except BaseException:
            self._node.close()
            raise
        self._deadline = max(opened + DEADLINE_S, time.monotonic() + FIRST_PAIR_S) if first else None
        self._lack = f"nothing has come on {topics.color}; check that its driver is streaming"

    def _discover(self, prefix: str) -> tuple[Topics, dict[str, str]]:
        node, deadline, found = self._node.ros, time.monotonic() + DISCOVERY_S, None
        while True:
            types = {name: kinds[0] for name, kinds in node.get_topic_names_and_types() if node.count_publishers(name)}
            try:
                topics = choose_topics(types, prefix)
            except InputError as error:
                if time.monotonic() > deadline:
                    raise InputError(f"ros:{prefix}: {error}; check the prefix and ROS_DOMAIN_ID") from None
            else:
                found = found or time.monotonic()
                if time.monotonic() > found + SETTLE_S:
                    return topics, types
            time.sleep(0.05)

    def _subscribe(self, topics: Topics, types: dict[str, str]) -> None:
        qos = ros_module("rclpy.qos")
        profiles = dict.fromkeys(filter(None, topics), qos.qos_profile_sensor_data)
        if TRANSFORMS in types.values() or self._assembler.needs_poses:  # a robot's tf may start after its camera
            profiles["/tf"] = qos.QoSProfile(depth=100, reliability=qos.ReliabilityPolicy.BEST_EFFORT)
            profiles["/tf_static"] = qos.QoSProfile(depth=100, durability=qos.DurabilityPolicy.TRANSIENT_LOCAL)
        for topic, profile in profiles.items():
            kind = message_type(types.get(topic, TRANSFORMS))
            self._node.ros.create_subscription(kind, topic, partial(self._receive, topic), profile)

    def _receive(self, topic: str, message: object) -> None:
        self._heard = True
        try:
            self._assembler.add(topic, message)
        except InputError as error:
            raise CameraError(f"{topic}: {error}") from None

    def read(self) -> Frame | None:
        bundle = self._newest(time.monotonic() + READ_TIMEOUT_S)
        if self._deadline is not None:
            self._lack = bundle.fault if bundle else self._lack
            if bundle is None or bundle.fault:
                if time.monotonic() > self._deadline:
                    raise CameraError(self._lack)
                return None
            self._deadline = None
        return replace(bundle.frame(), captured_ns=capture_time_ns(bundle.stamp_ns)) if bundle else None

    def _newest(self, until: float) -> Bundle | None:
        """Once a frame is whole, only the messages that are waiting already are taken."""
        bundle, self._heard = None, True
        while (bundle is None or self._heard) and (left_s := until - time.monotonic()) > 0:
            self._heard = False
            self._node.executor.spin_once(timeout_sec=0 if bundle else left_s)
            *_, bundle = bundle, *self._assembler.ready()
        return bundle

    def close(self) -> None:
        self._node.close()
