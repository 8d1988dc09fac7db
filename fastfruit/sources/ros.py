"""A camera's ROS 2 topics, live."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from fastfruit.camera.calibration import Calibration
from fastfruit.config import Config
from fastfruit.errors import CameraError, InputError, warn, warn_once
from fastfruit.frame import Frame
from fastfruit.ros.assembler import TF_TOPICS, Assembler, Bundle
from fastfruit.ros.images import frame_of
from fastfruit.ros.node import Node, message_type, ros_module
from fastfruit.ros.topic_names import says_aligned
from fastfruit.ros.topics import INFO, TRANSFORMS, Topics, choose_topics
from fastfruit.sources.live import READ_TIMEOUT_S, capture_time_ns

DISCOVERY_S = 3.7  # Fast DDS repeats a lost announcement after 3 s
SETTLE_S = 0.7  # a driver's topics appear one by one
PEEK_S = 1.0  # for a first message on each topic that might be the camera's
FIRST_PAIR_S, DEADLINE_S = 1.5, 4.0  # after the topics are found, and after the opening
PATIENCE = 2


class RosCamera:
    """One subscription to the topics under a prefix, or to the two that are named.

    `known` holds the topics of the first opening, which later ones wait for. At the first, a fault ends the run.
    """

    def __init__(self, prefix: str, config: Config, calibration: Calibration | None, known: list[Topics]) -> None:
        if config.resolution or config.exposure_ms:
            raise InputError("a ROS camera's resolution and exposure are its driver's parameters; set them there")
        opened, self._node = time.monotonic(), Node(f"fastfruit_camera_{os.getpid()}")
        try:
            first, (topics, types) = not known, self._discover(prefix or config.topics, known)
            known[:] = [topics]
            self._assembler = Assembler(topics, calibration, config, PATIENCE)
            self._subscribe(topics, types)
            if first and topics.depth is None:
                warn(f"no depth topic is under {prefix or '/'}, so fruit gets no position or size")
        except BaseException:
            self._node.close()
            raise
        self._deadline = max(opened + DEADLINE_S, time.monotonic() + FIRST_PAIR_S) if first else None
        self._lack = f"nothing has come on {topics.color}; check that its driver is streaming"

    def _discover(self, wanted: str, known: list[Topics]) -> tuple[Topics, dict[str, str]]:
        node, deadline, found = self._node.ros, time.monotonic() + DISCOVERY_S, None
        while True:
            types = {name: kinds[0] for name, kinds in node.get_topic_names_and_types() if node.count_publishers(name)}
            late = time.monotonic() > deadline
            try:
                if known:
                    if gone := [name for name in known[0].names if name not in types]:
                        raise InputError(f"{gone[0]} is gone")
                    return known[0], types
                if time.monotonic() > (found + SETTLE_S if found else deadline):
                    return choose_topics(types, wanted, partial(self._peek, types)), types
            except InputError as error:
                if late or not known:
                    raise InputError(f"ros:{wanted}: {error}; check the prefix and ROS_DOMAIN_ID") from None
            with suppress(InputError):  # the rest may still appear
                if not found and choose_topics(types, wanted).depth:
                    found = time.monotonic()
            time.sleep(0.05)

    def _peek(self, types: dict[str, str], topics: Collection[str]) -> dict[str, Any]:
        if sum(types[topic] != INFO for topic in topics) < 2:
            return {}
        node, deadline, heard = self._node.ros, time.monotonic() + PEEK_S, dict[str, Any]()
        profile = ros_module("rclpy.qos").qos_profile_sensor_data
        subscriptions = {
            topic: node.create_subscription(
                message_type(types[topic]), topic, partial(heard.setdefault, topic), profile
            )
            for topic in topics
        }
        while subscriptions:
            self._node.executor.spin_once(timeout_sec=0.05)
            for topic in list(subscriptions):
                if topic in heard or time.monotonic() > deadline:
                    node.destroy_subscription(subscriptions.pop(topic))
        return heard

    def _subscribe(self, topics: Topics, types: dict[str, str]) -> None:
        qos = ros_module("rclpy.qos")
        profiles = dict.fromkeys(topics.names, qos.qos_profile_sensor_data)
        # A robot's tf is busy, and is read only where it is needed. It may start after the camera.
        may_register = topics.depth and not says_aligned(topics.depth)
        if self._assembler.needs_poses or (may_register and "/tf" in types and "/tf_static" not in types):
            profiles["/tf"] = qos.QoSProfile(depth=100, reliability=qos.ReliabilityPolicy.BEST_EFFORT)
        if self._assembler.needs_poses or "/tf_static" in types:
            profiles["/tf_static"] = qos.QoSProfile(depth=100, durability=qos.DurabilityPolicy.TRANSIENT_LOCAL)
        for topic, profile in profiles.items():
            kind = message_type(types.get(topic, TRANSFORMS))
            self._node.ros.create_subscription(kind, topic, partial(self._receive, topic), profile)

    def _receive(self, topic: str, message: object) -> None:
        self._heard: str | None = topic
        self._assembler.add(topic, message)

    def read(self) -> Frame | None:
        bundle = self._newest(time.monotonic() + READ_TIMEOUT_S)
        if self._deadline is not None:
            self._lack = bundle.fault if bundle else self._lack
            if bundle is None or bundle.fault:
                if time.monotonic() > self._deadline:
                    raise CameraError(self._lack)
                return None
            self._deadline = None
        if bundle and bundle.optical_frame != (stamped := frame_of(bundle.color)):
            warn_once(f"{stamped} is not known to be an optical frame, so the camera's is {bundle.optical_frame}")
        return replace(bundle.frame(), captured_ns=capture_time_ns(bundle.stamp_ns)) if bundle else None

    def _newest(self, until: float) -> Bundle | None:
        """The newest frame among the waiting messages. If they hold none, the next, the moment that it is whole."""
        bundle, behind = None, True
        while (bundle is None or behind) and (left_s := until - time.monotonic()) > 0:
            self._heard = None
            self._node.executor.spin_once(timeout_sec=0 if behind else left_s)
            *_, bundle = bundle, *self._assembler.ready()
            behind &= self._heard is not None and not (bundle and self._heard in TF_TOPICS)  # tf may never pause
        return bundle

    def close(self) -> None:
        self._node.close()
