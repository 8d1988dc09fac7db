"""The public names, which `fastfruit` itself offers."""

from fastfruit.camera.model import Camera
from fastfruit.camera.poses import Trajectory
from fastfruit.camera.registration import Registration
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.pipeline import Pipeline
from fastfruit.result import Fruit, Result
from fastfruit.robot import Picker, RobotFrame
from fastfruit.runtime import Runtime
from fastfruit.sources import open_source as open
from fastfruit.tracking.tracker import Tracker

__all__ = [
    "Camera",
    "Config",
    "Frame",
    "Fruit",
    "InputError",
    "Picker",
    "Pipeline",
    "Registration",
    "Result",
    "RobotFrame",
    "Runtime",
    "Tracker",
    "Trajectory",
    "open",
]
