"""M3T's color_camera.yaml, with depth_camera.yaml beside it."""

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.files.common import CameraFile, Fields, Matrix, Saved, checked, lens_fields
from fastfruit.camera.transforms import inverted, rigid

NAME = "M3T's"


class _Lens(msgspec.Struct):
    width: int
    height: int
    f_u: float
    f_v: float
    pp_x: float
    pp_y: float


class _File(msgspec.Struct):
    intrinsics: _Lens
    camera2world_pose: Matrix | None = None
    depth_scale: float | None = None


def read(saved: Saved) -> CameraFile | None:
    if not isinstance(lens := saved.document.get("intrinsics"), dict) or "f_u" not in lens:
        return None
    color, world_from_color = _camera(saved)
    if saved.path.name != "color_camera.yaml" or not saved.path.with_name("depth_camera.yaml").exists():
        return CameraFile(saved.path, color)
    depth, world_from_depth = _camera(saved.beside("depth_camera.yaml"))
    return CameraFile(saved.path, color, depth, inverted(world_from_color) @ world_from_depth)


def _camera(saved: Saved) -> tuple[Fields, Array]:
    file = checked(_File, saved.document)
    lens, pose = file.intrinsics, file.camera2world_pose
    fields = lens_fields(lens.f_u, lens.f_v, lens.pp_x, lens.pp_y)
    fields |= {"width": lens.width, "height": lens.height, "depth_unit_m": file.depth_scale}
    return fields, np.eye(4) if pose is None else rigid(pose.shaped(4, 4), "camera2world_pose")
