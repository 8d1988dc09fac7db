"""From results in the camera's frame to targets in the robot's."""

from fastfruit.config import Config
from fastfruit.errors import warn_once
from fastfruit.robot.base import RobotFrame
from fastfruit.robot.picker import Picker
from fastfruit.tracking.tracker import Tracker

__all__ = ["Picker", "RobotFrame", "postprocessors_for"]


def postprocessors_for(config: Config, *, sequence: bool = True) -> list[RobotFrame | Tracker | Picker]:
    """The postprocessors that the settings ask for, in order, for one camera. A `sequence` is tracked by default."""
    postprocessors: list[RobotFrame | Tracker | Picker] = [RobotFrame(config)] if config.base_frame else []
    if sequence if config.track is None else config.track:
        postprocessors.append(Tracker(config))
    if config.gripper_radius_mm and config.workspace_m:
        postprocessors.append(Picker(config))
    elif config.gripper_radius_mm or config.workspace_m:
        warn_once("there are no pick targets until both gripper_radius_mm and workspace_m are set")
    return postprocessors
