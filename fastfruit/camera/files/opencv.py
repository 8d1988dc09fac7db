"""OpenCV's files, and ROS's camera_info, whose keys come from OpenCV's sample program."""

from typing import Any

import msgspec

from fastfruit.camera.files.common import CameraFile, Matrix, Saved, checked, pinhole_fields
from fastfruit.formats.documents import parse_xml

NAME = "OpenCV's YAML, JSON and XML, ROS's camera_info"
_Numbers = Matrix | list[float | list[float]]
_SPELLINGS = {
    "camera_matrix": ("cameraMatrix", "Camera_Matrix", "K", "k", "mtx"),
    "distortion_coefficients": (
        *("distortionCoefficients", "Distortion_Coefficients", "distCoeffs", "dist_coeffs", "dist_coeff", "dist"),
        *("D", "d"),
    ),
    "image_width": ("width", "imageWidth", "image_Width"),
    "image_height": ("height", "imageHeight", "image_Height"),
}


class _File(msgspec.Struct):
    camera_matrix: _Numbers
    distortion_coefficients: _Numbers = []
    distortion_model: str = ""
    fisheye_model: bool = False
    image_width: int | None = None
    image_height: int | None = None
    depth_unit_m: float | None = None


def read(saved: Saved) -> CameraFile | None:
    document = saved.document or (_from_xml(saved.text) if "<opencv_storage>" in saved.text else {})
    named = {key: document[name] for key, names in _SPELLINGS.items() for name in names if name in document} | document
    if "camera_matrix" not in named:
        return None
    file = checked(_File, named)
    model = "fisheye" if file.fisheye_model else file.distortion_model
    fields = pinhole_fields(_flat(file.camera_matrix), _flat(file.distortion_coefficients), model)
    size = {"width": file.image_width, "height": file.image_height} if file.image_width and file.image_height else {}
    return CameraFile(saved.path, fields | size | {"depth_unit_m": file.depth_unit_m})


def _from_xml(text: str) -> dict[str, Any]:
    wanted = {*_File.__struct_fields__, *(name for names in _SPELLINGS.values() for name in names)}
    return {
        node.tag: [*map(float, data.split())] if (data := node.findtext("data")) else (node.text or "").strip(' \n"')
        for node in parse_xml(text)
        if node.tag in wanted
    }


def _flat(numbers: _Numbers) -> list[float]:
    rows = numbers.data if isinstance(numbers, Matrix) else numbers
    return [value for row in rows for value in (row if isinstance(row, list) else [row])]
