"""Our own camera.json, whose keys are a Camera's fields."""

from typing import Any

from fastfruit.camera.files.common import CameraFile, Fields, Saved
from fastfruit.camera.transforms import rigid
from fastfruit.errors import InputError

NAME = "JSON with width, height, fx, fy, cx and cy"


def read(saved: Saved) -> CameraFile | None:
    if not {"width", "fx"} & saved.document.keys():
        return None
    if saved.document.get("width") is None:
        raise InputError("it has no `width`; add the image's width and height")
    return CameraFile(saved.path, saved.document)


def mapping(depth_camera: object) -> dict[str, Any]:
    if not isinstance(depth_camera, dict):
        raise InputError("depth_camera must hold the depth camera's width, height, fx, fy, cx and cy")
    return {str(key): value for key, value in depth_camera.items()}


def with_depth_camera(file: CameraFile, depth: Fields, pose: Any) -> CameraFile:
    given = {key: value for key, value in depth.items() if value is not None}
    unit = {"depth_unit_m": file.color.get("depth_unit_m")}
    return file._replace(depth=unit | given, color_from_depth=rigid(pose or [], "color_from_depth"))
