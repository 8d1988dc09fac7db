"""Runs fastfruit on a camera's topics, with RViz if asked. Start the camera's driver by itself.

ros2 launch fastfruit_ros fastfruit.launch.py camera:=/camera config:=robot.toml rviz:=true
"""

from pathlib import Path

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration

HERE = Path(__file__).resolve().parent


def generate_launch_description() -> LaunchDescription:
    camera, config = LaunchConfiguration("camera"), LaunchConfiguration("config")
    # It exits if the camera's topics are not there yet, and is then started again.
    command = [LaunchConfiguration("executable"), "run", ["ros:", camera], "--ros", "--config", config]
    return LaunchDescription(
        [
            DeclareLaunchArgument("camera", default_value="/camera", description="A prefix, or COLOR,DEPTH"),
            DeclareLaunchArgument("config", default_value=str(HERE / "settings.toml"), description="TOML settings"),
            DeclareLaunchArgument("executable", default_value="fastfruit", description="Its path, if it is in a venv"),
            DeclareLaunchArgument("rviz", default_value="false"),
            DeclareLaunchArgument("fixed_frame", default_value="camera_link", description="RViz's"),
            ExecuteProcess(cmd=command, output="screen", respawn=True, respawn_delay=2.0),
            ExecuteProcess(
                cmd=["rviz2", "-d", str(HERE / "fastfruit.rviz"), "-f", LaunchConfiguration("fixed_frame")],
                condition=IfCondition(LaunchConfiguration("rviz")),
            ),
        ]
    )
