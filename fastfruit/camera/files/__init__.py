"""Reads camera files. Each format has a module with `NAME`, and `read`, which gives None for a file of another."""

import os
from pathlib import Path

import msgspec

from fastfruit.camera.files import (
    azure_kinect,
    iai_kinect2,
    kalibr,
    m3t,
    matrix,
    open3d,
    opencv,
    ours,
    realsense,
    realsense_viewer,
    zed,
)
from fastfruit.camera.files.common import CameraFile, Fields, Saved, blaming, pinhole_fields
from fastfruit.errors import InputError

__all__ = ["CameraFile", "Fields", "Saved", "blaming", "find_camera_file", "pinhole_fields", "read_camera_file"]

_FORMATS = (iai_kinect2, m3t, azure_kinect, kalibr, open3d, realsense, realsense_viewer, opencv, zed, matrix, ours)
FILE_NAMES = ("camera.json", "camera.yaml", "camera.yml", "color_camera.yaml", "calib_color.yaml")
_OTHER_TOOLS_NAMES = (
    *("calibration.json", "intrinsic.json", "intrinsics.json", "camera_intrinsic.json", "camera_info.yaml"),
    *("camera_matrix.csv", "cam_K.txt", "*camchain*.yaml", "SN*.conf"),
)


def find_camera_file(folder: Path, *, of_any_tool: bool = False) -> Path | None:
    """Another tool's name counts only where a single file has it."""
    found = (sorted(folder.glob(name)) for name in FILE_NAMES + _OTHER_TOOLS_NAMES * of_any_tool)
    return next((files[0] for files in found if len(files) == 1), None)


def read_camera_file(path: str | os.PathLike[str] | Saved) -> CameraFile:
    """`path` is a file, or a folder that holds one. Files of the depth camera are found beside it."""
    if not isinstance(saved := path, Saved):
        file = Path(saved)
        saved = Saved.load(find_camera_file(file, of_any_tool=True) or file / FILE_NAMES[0] if file.is_dir() else file)
    with blaming(saved.path):
        cropped = msgspec.convert(saved.document.pop("cropped", False), bool, strict=False)
        depth, pose = saved.document.pop("depth_camera", None), saved.document.pop("color_from_depth", None)
        found = _read(saved)
        if depth is not None or pose is not None:
            found = ours.with_depth_camera(found, _read(Saved(saved.path, "", ours.mapping(depth))).color, pose)
        return found._replace(cropped=cropped)


def _read(saved: Saved) -> CameraFile:
    for module in _FORMATS:
        found: CameraFile | None = module.read(saved)
        if found:
            return found
    names = ", ".join(module.NAME for module in _FORMATS[:-1])
    raise InputError(f"its format is unknown; those that are read are: {names}, and {ours.NAME}")
