"""From results in the camera's frame to targets in the robot's."""

from fastfruit.camera.poses import Trajectory
from fastfruit.checks.checker import Checker
from fastfruit.config import Config
from fastfruit.errors import warn_once
from fastfruit.robot.base import RobotFrame
from fastfruit.robot.picker import Picker
from fastfruit.tracking.tracker import Tracker

__all__ = ["Picker", "RobotFrame", "postprocessors_for"]


Postprocessor = RobotFrame | Checker | Tracker | Picker


def postprocessors_for(
    config: Config, *, sequence: bool = True, poses: Trajectory | None = None
) -> list[Postprocessor]:
    """The postprocessors that the settings ask for, in order, for one camera. A `sequence` is tracked by default."""
    postprocessors: list[Postprocessor] = [RobotFrame(config, poses)] if config.base_frame else [Checker()] * sequence
    if sequence if config.track is None else config.track:
        postprocessors.append(Tracker(config))
    if config.gripper_radius_mm and (config.workspace_m or not config.base_frame):
        postprocessors.append(Picker(config))
    elif config.gripper_radius_mm or config.workspace_m:
        warn_once("there are no pick targets in the robot's frame until both gripper_radius_mm and workspace_m are set")
    return postprocessors
