"""The flange's poses from tf. A source looks up only the camera's own pose, which is what is not known yet."""

import os
import shlex
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from fastfruit.arrays import Array
from fastfruit.calibration.settings import pose_numbers
from fastfruit.calibration.views import View
from fastfruit.camera.poses import NoPose
from fastfruit.errors import InputError
from fastfruit.ros.assembler import TF_TOPICS
from fastfruit.ros.bag_files import METADATA, Bag, is_bag
from fastfruit.ros.node import Node, message_type, ros_module
from fastfruit.ros.tf import Tf
from fastfruit.ros.topics import TRANSFORMS

DISCOVERY_S = 8
Messages = Iterable[tuple[str, Any]]  # each with its topic


@contextmanager
def tf_messages(source: str) -> Iterator[Messages]:
    """Those of a bag; or those of a running robot, which gather until the context ends."""
    if source.startswith("ros:"):
        with _listening() as heard:
            yield heard
    elif is_bag(path := Path(source)):
        yield _recorded(path)
    else:
        raise InputError(f"{source} has no tf; give the robot's poses with --poses FILE")


class Links:
    """tf, as far as calibrating needs it."""

    def __init__(self, base_frame: str, flange_frame: str) -> None:
        self.base_frame, self.flange_frame = base_frame.lstrip("/"), flange_frame.lstrip("/")
        self._tf = Tf()
        self._parents: dict[str, str] = {}

    def poses_at(self, views: Sequence[View], messages: Messages) -> list[Array | NoPose]:
        """Each is looked up as soon as it can be, since the tree forgets."""
        waiting = deque(sorted({view.stamp_ns for view in views}))
        poses: dict[int, Array | NoPose] = {}
        for topic, message in messages:
            self._add(topic, message)
            while waiting:
                pose = poses[waiting[0]] = self._look_up(waiting[0])
                if isinstance(pose, NoPose) and pose.pending:
                    break
                waiting.popleft()
        poses |= {stamp_ns: self._look_up(stamp_ns) for stamp_ns in waiting}
        known = {*self._parents, *self._parents.values()}
        if missing := {self.base_frame, self.flange_frame} - known:
            remedy = f"it has {', '.join(sorted(known))}" if known else "record /tf and /tf_static, or give --poses"
            raise InputError(f"tf has no frame {' or '.join(sorted(missing))}; {remedy}")
        return [poses[view.stamp_ns] for view in views]

    def wait_for(self, messages: Messages) -> None:
        """Until a running robot has named both frames. ROS may find its images seconds before its tf."""
        deadline = time.monotonic() + DISCOVERY_S
        while True:
            try:
                Links(self.base_frame, self.flange_frame).poses_at([], list(messages))
                return
            except InputError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def publishing_command(self, holder: str, optical_frame: str, holder_from_camera: Array) -> str:
        """A frame has one parent, so the new link goes to the top of the camera's own frames, such as camera_link."""
        optical_frame, robot = optical_frame.lstrip("/"), self._lineage(self.flange_frame)
        own = [name for name in self._lineage(optical_frame) if name not in robot] or [optical_frame]
        try:
            child, pose = own[-1], holder_from_camera @ self._between(optical_frame, own[-1], 0)
        except NoPose:  # they are not static
            child, pose = optical_frame, holder_from_camera
        words = [
            "ros2",
            "run",
            "tf2_ros",
            "static_transform_publisher",
            "--frame-id",
            holder,
            "--child-frame-id",
            child,
        ]
        for name, number in zip(("x", "y", "z", "qx", "qy", "qz", "qw"), pose_numbers(pose), strict=True):
            words += [f"--{name}", f"{number:.6f}"]
        return shlex.join(words)

    def _add(self, topic: str, message: Any) -> None:
        self._tf.add(message.transforms, static=topic == "/tf_static")
        for link in message.transforms:
            self._parents[link.child_frame_id.lstrip("/")] = link.header.frame_id.lstrip("/")

    def _between(self, target: str, source: str, stamp_ns: int) -> Array:
        return self._tf.camera_pose(target, source, stamp_ns, "", optical=True)  # with the axes as they are

    def _look_up(self, stamp_ns: int) -> Array | NoPose:
        try:
            return self._between(self.base_frame, self.flange_frame, stamp_ns)
        except NoPose as reason:
            return reason

    def _lineage(self, name: str) -> list[str]:
        names = [name]
        while (parent := self._parents.get(names[-1])) and parent not in names:
            names.append(parent)
        return names


def _recorded(path: Path) -> Messages:
    with closing(Bag(path.parent if path.name == METADATA else path)) as bag:
        yield from bag.messages(TF_TOPICS)  # the source reports what is damaged


@contextmanager
def _listening() -> Iterator[Messages]:
    heard: list[tuple[str, Any]] = []
    done, qos = threading.Event(), ros_module("rclpy.qos")
    profiles = {
        "/tf": qos.QoSProfile(depth=100, reliability=qos.ReliabilityPolicy.BEST_EFFORT),
        "/tf_static": qos.QoSProfile(depth=100, durability=qos.DurabilityPolicy.TRANSIENT_LOCAL),
    }
    with closing(Node(f"fastfruit_calibrate_{os.getpid()}")) as node:
        for topic, profile in profiles.items():
            kind = message_type(TRANSFORMS)
            node.ros.create_subscription(
                kind, topic, lambda message, topic=topic: heard.append((topic, message)), profile
            )

        def spin() -> None:
            while not done.is_set():
                node.executor.spin_once(timeout_sec=0.1)

        thread = threading.Thread(target=spin, name="fastfruit-tf", daemon=True)
        thread.start()
        try:
            yield heard
        finally:
            done.set()
            thread.join()
