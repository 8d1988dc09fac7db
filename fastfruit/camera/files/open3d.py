"""Open3D's PinholeCameraIntrinsic."""

import msgspec

from fastfruit.camera.files.common import CameraFile, Saved, checked, pinhole_fields

NAME = "Open3D's"


class _File(msgspec.Struct):
    width: int
    height: int
    intrinsic_matrix: list[float]  # by columns


def read(saved: Saved) -> CameraFile | None:
    if "intrinsic_matrix" not in saved.document:
        return None
    file = checked(_File, saved.document)
    fields = pinhole_fields([value for row in range(3) for value in file.intrinsic_matrix[row::3]], (), "")
    return CameraFile(saved.path, fields | {"width": file.width, "height": file.height})
