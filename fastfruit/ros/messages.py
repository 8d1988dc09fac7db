"""Results as ROS messages. Every number is a built-in float: rclpy would silently corrupt NumPy's."""

import array
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastfruit.arrays import Array
from fastfruit.frame import Frame
from fastfruit.measure.sizing import OUT_OF_TIME
from fastfruit.result import Fruit, Result
from fastfruit.ros.node import message_type
from fastfruit.ros.recorder import OPTICAL_FRAME

MARKER_LIFETIME_NS = 500_000_000
_UPRIGHT = (0.0, 0.0, 0.0, 1.0)


def new(kind: str, **fields: Any) -> Any:
    return message_type(kind.replace("/", "/msg/"))(**fields)


def header(frame_id: str, stamp_ns: int) -> Any:
    seconds, nanoseconds = divmod(int(stamp_ns), 10**9)
    stamp = new("builtin_interfaces/Time", sec=seconds, nanosec=nanoseconds)
    return new("std_msgs/Header", stamp=stamp, frame_id=frame_id)


def frame_and_fruits(frame: Frame, result: Result) -> tuple[str, list[Fruit]]:
    """The robot's frame if there is one, and otherwise the camera's; and the fruit that can be placed in it."""
    if not result.base_frame:
        return frame.optical_frame or OPTICAL_FRAME, result.fruits
    return result.base_frame, [fruit for fruit in result.fruits if fruit.center_base_m]


def detections(head: Any, fruits: Sequence[Fruit], *, at_picks: bool = False) -> Any:
    """Fruit that is measured in this frame; a held one has no place here, since the message cannot mark it."""
    found = new("vision_msgs/Detection3DArray", header=head)
    for fruit in fruits:
        if (place_m := fruit.center_base_m or fruit.center_m) and fruit.diameter_mm and not fruit.unmeasured:
            detection = new("vision_msgs/Detection3D", header=head, id=str(fruit.track_id or ""))
            guess, box, size_m = new("vision_msgs/ObjectHypothesisWithPose"), detection.bbox, fruit.diameter_mm / 1000
            guess.hypothesis.class_id, guess.hypothesis.score = fruit.label, fruit.score
            _place(box.center, place_m)
            _place(
                guess.pose.pose,
                *((fruit.pick.position_m, fruit.pick.orientation) if at_picks and fruit.pick else (place_m,)),
            )
            box.size.x = box.size.y = box.size.z = size_m
            detection.results.append(guess)
            found.detections.append(detection)
    return found


def pick_poses(head: Any, targets: Sequence[Fruit]) -> Any:
    picks = [fruit.pick for fruit in targets if fruit.pick]
    poses = [_place(new("geometry_msgs/Pose"), pick.position_m, pick.orientation) for pick in picks]
    return new("geometry_msgs/PoseArray", header=head, poses=poses)


def markers(head: Any, fruits: Sequence[Fruit]) -> Any:
    """A ball and a caption for each fruit, and an arrow for each approach. Targets are green, and held fruit grey."""
    kind = message_type("visualization_msgs/msg/Marker")
    shown = [kind(header=head, action=kind.DELETEALL)]

    def add(shape: int, place_m: Sequence[float], sizes_m: Sequence[float], color: Sequence[float]) -> Any:
        marker = kind(header=head, ns="fastfruit", id=len(shown), type=shape)
        _place(marker.pose, place_m)
        marker.scale.x, marker.scale.y, marker.scale.z = sizes_m
        marker.color.r, marker.color.g, marker.color.b, marker.color.a = color
        marker.lifetime.nanosec = MARKER_LIFETIME_NS
        shown.append(marker)
        return marker

    for fruit in fruits:
        place_m = fruit.center_base_m or fruit.center_m or (fruit.held and fruit.held.center_m)
        if not (place_m and fruit.diameter_mm):
            continue
        color = (0.6, 0.6, 0.6, 0.4) if fruit.held else (0.2, 0.8, 0.3, 0.8) if fruit.pick else (0.9, 0.3, 0.2, 0.8)
        add(kind.SPHERE, place_m, [fruit.diameter_mm / 1000] * 3, color)
        caption = add(kind.TEXT_VIEW_FACING, place_m, (0.0, 0.0, 0.025), (1.0, 1.0, 1.0, 1.0))
        caption.text = f"{fruit.track_id or fruit.label}: {fruit.diameter_mm:.0f} mm"
        if pick := fruit.pick:
            tail_m = [at - 0.15 * way for at, way in zip(pick.position_m, pick.approach, strict=True)]
            ends = [new("geometry_msgs/Point", x=x, y=y, z=z) for x, y, z in (tail_m, pick.position_m)]
            add(kind.ARROW, (0.0, 0.0, 0.0), (0.008, 0.016, 0.0), color).points = ends
    return new("visualization_msgs/MarkerArray", markers=shown)


def obstacles(result: Result, stamp_ns: int) -> Any:
    """None where they are not known: an empty cloud would say that the way is free."""
    if not result.base_frame or result.obstacles_m is None:
        return None
    return point_cloud(result.obstacles_m, result.base_frame, stamp_ns)


def point_cloud(points_m: Array, frame_id: str, stamp_ns: int) -> Any:
    """Of N×3 finite points."""
    kind, count = message_type("sensor_msgs/msg/PointField"), len(points_m)
    return new(
        "sensor_msgs/PointCloud2",
        header=header(frame_id, stamp_ns),
        height=1,
        width=count,
        fields=[kind(name=name, offset=4 * axis, datatype=kind.FLOAT32, count=1) for axis, name in enumerate("xyz")],
        point_step=12,
        row_step=12 * count,
        data=array.array("B", np.asarray(points_m, "<f4").tobytes()),  # rclpy checks any other type byte by byte
        is_dense=True,
    )


def status(name: str, result: Result | None, silent_s: float) -> Any:
    kind = message_type("diagnostic_msgs/msg/DiagnosticStatus")
    if result is None or silent_s > 1:
        return kind(level=kind.ERROR, name=name, message=f"no result for {silent_s:.0f} s")
    blind = (result.depth_valid or 0) < 0.05 or OUT_OF_TIME in result.measurements.unmeasured
    warning = "no usable depth" if blind else result.no_pose
    figures = {key: value for key, value in vars(result).items() if key in ("age_ms", "dropped", "depth_valid")}
    figures |= {f"fault {number}": fault for number, fault in enumerate(result.faults, 1)}
    return kind(
        level=kind.ERROR if result.faults else kind.WARN if warning else kind.OK,
        name=name,
        message=" | ".join(result.faults) or warning or f"{len(result.fruits)} fruit",
        hardware_id=result.source,
        values=[new("diagnostic_msgs/KeyValue", key=key, value=str(value)) for key, value in figures.items()],
    )


def _place(pose: Any, place_m: Sequence[float], quaternion: Sequence[float] = _UPRIGHT) -> Any:
    pose.position.x, pose.position.y, pose.position.z = map(float, place_m)
    pose.orientation.x, pose.orientation.y, pose.orientation.z, pose.orientation.w = map(float, quaternion)
    return pose
