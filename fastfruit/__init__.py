"""Each fruit's outline, 3D centre and size from an RGB-D camera, at camera rate."""

from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.fruit import Fruit, Result
from fastfruit.geometry.camera import Camera
from fastfruit.geometry.poses import Trajectory
from fastfruit.geometry.registration import Registration
from fastfruit.pipeline import Pipeline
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
