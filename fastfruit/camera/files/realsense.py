"""librealsense's intrinsics, saved as JSON under their own names."""

import msgspec

from fastfruit.camera.files.common import CameraFile, Saved, checked, lens_fields

NAME = "RealSense JSON"


class _File(msgspec.Struct):
    width: int
    height: int
    fx: float
    fy: float
    ppx: float
    ppy: float
    coeffs: tuple[float, ...] = ()
    model: str = ""
    depth_scale: float | None = None


def read(saved: Saved) -> CameraFile | None:
    if "ppx" not in saved.document:
        return None
    file = checked(_File, saved.document)
    fields = lens_fields(file.fx, file.fy, file.ppx, file.ppy, file.coeffs, file.model)
    return CameraFile(
        saved.path, fields | {"width": file.width, "height": file.height, "depth_unit_m": file.depth_scale}
    )
