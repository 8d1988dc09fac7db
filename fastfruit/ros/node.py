"""rclpy, from the user's own ROS installation."""

import importlib
import os
from functools import cache
from typing import Any

from fastfruit.errors import InputError


def ros_module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        package = name.partition(".")[0].replace("_", "-")
        raise InputError(
            f"ROS 2 does not load ({error}); source /opt/ros/$ROS_DISTRO/setup.bash, use its Python, and "
            f"install ros-{os.environ.get('ROS_DISTRO', 'DISTRO')}-{package}"
        ) from None


@cache
def message_type(name: str) -> Any:
    """Such as "sensor_msgs/msg/Image"."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(ros_module(module), kind)


class Node:
    """A node with a context and an executor of its own, so that it disturbs neither signals nor the caller's ROS."""

    def __init__(self, name: str) -> None:
        rclpy = ros_module("rclpy")
        self._context = rclpy.Context()
        self._context.init(args=[], initialize_logging=False)
        self.ros = rclpy.create_node(name, context=self._context, enable_rosout=False, start_parameter_services=False)
        self.executor = ros_module("rclpy.executors").SingleThreadedExecutor(context=self._context)
        self.executor.add_node(self.ros)

    def close(self) -> None:
        self.executor.shutdown()
        self.ros.destroy_node()
        self._context.try_shutdown()
