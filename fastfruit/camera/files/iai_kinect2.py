"""iai_kinect2's folder: calib_color.yaml, calib_ir.yaml, calib_pose.yaml and calib_depth.yaml."""

import msgspec

from fastfruit.camera.files import opencv
from fastfruit.camera.files.common import CameraFile, Matrix, Saved, checked, pose_from
from fastfruit.camera.transforms import rigid
from fastfruit.errors import InputError

NAME = "iai_kinect2's"


class _Pose(msgspec.Struct):
    rotation: Matrix
    translation: Matrix


class _DepthShift(msgspec.Struct, rename="camel"):
    depth_shift: float = 0.0  # millimetres


def read(saved: Saved) -> CameraFile | None:
    if saved.path.name != "calib_color.yaml" or not saved.path.with_name("calib_ir.yaml").exists():
        return None
    color, depth = opencv.read(saved), opencv.read(saved.beside("calib_ir.yaml"))
    if color is None or depth is None:
        raise InputError("calib_color.yaml and calib_ir.yaml must each have a cameraMatrix")
    pose = checked(_Pose, saved.beside("calib_pose.yaml").document)
    color_from_depth = rigid(pose_from(pose.rotation.shaped(3, 3), pose.translation.shaped(3, 1)), "the pose")
    has_shift = saved.path.with_name("calib_depth.yaml").exists()
    shift_mm = checked(_DepthShift, saved.beside("calib_depth.yaml").document).depth_shift if has_shift else 0.0
    return CameraFile(saved.path, color.color, depth.color, color_from_depth, shift_mm / 1000)
