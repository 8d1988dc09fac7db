"""Gives each result the camera's pose in the robot's frame, at the moment of exposure."""

from dataclasses import replace

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.poses import NoPose, Trajectory
from fastfruit.camera.transforms import rigid
from fastfruit.checks.checker import Checker
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.frame import Frame, time_ns
from fastfruit.result import Result

WAIT_S = 0.02  # for the first pose after an exposure, from a robot that is still sending


class RobotFrame:
    """A postprocessor. The pose is the fixed one, or that of `poses` or the trajectory file, or else the frame's own.

    Keywords are `Config` fields, and override `config`.
    """

    def __init__(self, config: Config | None = None, poses: Trajectory | None = None, **settings: object) -> None:
        self._config = config = (config or Config()).replace(**settings)
        if not config.base_frame:
            raise InputError("name the robot's frame with base_frame; there is no default, since robots differ")
        if poses and (config.base_from_camera or config.trajectory):
            raise InputError("give one of poses, base_from_camera and trajectory")
        self._fixed = rigid(config.base_from_camera, "base_from_camera") if config.base_from_camera else None
        self._poses = Trajectory.load(config.trajectory) if config.trajectory else poses
        self._checker = Checker(fixed=self._fixed is not None)
        self._wait_s = WAIT_S if poses else 0
        self._flange_from_camera = rigid(config.flange_from_camera or np.eye(4), "flange_from_camera")
        if config.flange_from_camera and not self._poses:
            raise InputError("flange_from_camera applies to a trajectory's poses; with tf, publish it as a static link")

    def update(self, frame: Frame, result: Result) -> Result:
        try:
            result = replace(result, base_frame=self._config.base_frame, base_from_camera=self._pose(frame))
        except NoPose as reason:
            result = replace(result, base_frame=self._config.base_frame, no_pose=str(reason))
        return self._checker.update(frame, result)

    def _pose(self, frame: Frame) -> Array:
        if self._fixed is not None:
            return self._fixed
        if self._poses:
            stamp_ns = time_ns(frame.index, frame.stamp_ns, self._config.fps)
            return np.asarray(self._poses.at(stamp_ns, wait_s=self._wait_s) @ self._flange_from_camera)
        if frame.base_from_camera is None:
            raise NoPose(frame.no_pose or "the frame has no pose; set base_from_camera or a trajectory")
        return frame.base_from_camera
