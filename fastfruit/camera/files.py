"""Reads camera files: ours, ROS's, OpenCV's, Open3D's, RealSense's, iai_kinect2's and M3T's."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.transforms import inverted, rigid
from fastfruit.errors import InputError
from fastfruit.formats.documents import read_document

T = TypeVar("T")
Fields = dict[str, Any]  # those of a Camera; OpenCV's files often leave the image size out
FILE_NAMES = ("camera.json", "camera.yaml", "camera.yml", "color_camera.yaml", "calib_color.yaml")
_PINHOLE_MODELS = ("", "none", "plumb_bob", "rational_polynomial", "brown_conrady")


class _Matrix(msgspec.Struct):
    data: list[float]


_Numbers = _Matrix | list[float | list[float]]


class _OpenCv(msgspec.Struct):
    """Also ROS's camera_info file, whose keys come from OpenCV's sample program."""

    camera_matrix: _Numbers
    distortion_coefficients: _Numbers = []
    distortion_model: str = ""
    fisheye_model: bool = False
    image_width: int | None = None
    image_height: int | None = None


class _Open3d(msgspec.Struct):
    width: int
    height: int
    intrinsic_matrix: list[float]  # by columns


class _RealSense(msgspec.Struct):
    width: int
    height: int
    fx: float
    fy: float
    ppx: float
    ppy: float
    coeffs: tuple[float, ...] = ()
    model: str = ""
    depth_scale: float | None = None


class _M3tLens(msgspec.Struct):
    width: int
    height: int
    f_u: float
    f_v: float
    pp_x: float
    pp_y: float


class _M3t(msgspec.Struct):
    intrinsics: _M3tLens
    camera2world_pose: _Matrix | None = None
    depth_scale: float | None = None


class _Pose(msgspec.Struct):
    rotation: _Matrix
    translation: _Matrix


class _DepthShift(msgspec.Struct, rename="camel"):
    depth_shift: float  # millimetres


_SPELLINGS = {
    "camera_matrix": ("cameraMatrix", "K", "k", "mtx"),
    "distortion_coefficients": ("distortionCoefficients", "distCoeffs", "dist_coeffs", "dist_coeff", "dist", "D", "d"),
    "image_width": ("width", "imageWidth"),
    "image_height": ("height", "imageHeight"),
}


def find_camera_file(folder: Path) -> Path | None:
    return next((folder / name for name in FILE_NAMES if (folder / name).exists()), None)


class CameraFile(NamedTuple):
    path: Path
    color: Fields
    depth: Fields | None = None
    color_from_depth: Array | None = None
    depth_offset_m: float = 0.0
    cropped: bool = False


def read_camera_file(path: str | os.PathLike[str]) -> CameraFile:
    """`path` is a file, or a folder that holds one. Files of the depth camera are found beside it."""
    file = Path(path)
    if file.is_dir():
        file = find_camera_file(file) or file / FILE_NAMES[0]
    document = _read(file, dict[str, Any])
    with blaming(file):
        cropped = _as(bool, document.pop("cropped", False))
        if file.name == "calib_color.yaml" and file.with_name("calib_ir.yaml").exists():
            return _iai_kinect2(file, _lens(document))
        if file.name == "color_camera.yaml" and file.with_name("depth_camera.yaml").exists():
            depth = _read(file.with_name("depth_camera.yaml"), dict[str, Any])
            return CameraFile(file, _lens(document), _lens(depth), inverted(_m3t_pose(document)) @ _m3t_pose(depth))
        if "depth_camera" in document:
            depth, pose = document.pop("depth_camera"), rigid(document.pop("color_from_depth", []), "color_from_depth")
            color = _lens(document)
            given = {key: value for key, value in _lens(_as(dict[str, Any], depth)).items() if value is not None}
            return CameraFile(file, color, {"depth_unit_m": color.get("depth_unit_m")} | given, pose, cropped=cropped)
        return CameraFile(file, _lens(document), cropped=cropped)


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except (msgspec.ValidationError, InputError) as error:
        raise InputError(f"{file}: not a valid camera file: {error}") from None


def pinhole_fields(matrix: Sequence[float], distortion: Sequence[float], model: str) -> Fields:
    """From a camera matrix by rows, and distortion in OpenCV's order."""
    if len(matrix) != 9 or not matrix[0]:
        raise InputError("the camera matrix is missing or zero; calibrate the camera")
    if model and not any(model.lower().replace(" ", "_").endswith(name) for name in _PINHOLE_MODELS[1:]):
        raise InputError(f"the lens model {model!r} is not supported; rectify the images, or calibrate as plumb_bob")
    coefficients = [float(value) for value in distortion]
    fx, _, cx, _, fy, cy = map(float, matrix[:6])
    kept = coefficients if any(coefficients[8:]) else coefficients[:8]
    return {"fx": fx, "fy": fy, "cx": cx, "cy": cy, "distortion": tuple(kept) if any(kept) else ()}


def _lens(document: dict[str, Any]) -> Fields:
    if "intrinsic_matrix" in document:
        open3d = _as(_Open3d, document)
        fields = pinhole_fields([v for row in range(3) for v in open3d.intrinsic_matrix[row::3]], (), "")
        return fields | {"width": open3d.width, "height": open3d.height}
    if "ppx" in document:
        rs = _as(_RealSense, document)
        fields = pinhole_fields([rs.fx, 0, rs.ppx, 0, rs.fy, rs.ppy, 0, 0, 1], rs.coeffs, rs.model)
        return fields | {"width": rs.width, "height": rs.height, "depth_unit_m": rs.depth_scale}
    if "intrinsics" in document:
        m3t = _as(_M3t, document)
        i = m3t.intrinsics
        fields = pinhole_fields([i.f_u, 0, i.pp_x, 0, i.f_v, i.pp_y, 0, 0, 1], (), "")
        return fields | {"width": i.width, "height": i.height, "depth_unit_m": m3t.depth_scale}
    named = {key: document[name] for key, names in _SPELLINGS.items() for name in names if name in document} | document
    if "camera_matrix" in named:
        cv = _as(_OpenCv, named)
        model = "fisheye" if cv.fisheye_model else cv.distortion_model
        fields = pinhole_fields(_flat(cv.camera_matrix), _flat(cv.distortion_coefficients), model)
        size = {"width": cv.image_width, "height": cv.image_height} if cv.image_width and cv.image_height else {}
        return fields | size | {"depth_unit_m": _as(float | None, document.get("depth_unit_m"))}
    if "width" not in document:
        raise InputError("it has no `width`, and no camera matrix")
    return document


def _iai_kinect2(color_file: Path, color: Fields) -> CameraFile:
    pose, shift_file = _read(color_file.with_name("calib_pose.yaml"), _Pose), color_file.with_name("calib_depth.yaml")
    color_from_depth = np.eye(4)
    color_from_depth[:3] = np.hstack([_shaped(pose.rotation, 3, 3), _shaped(pose.translation, 3, 1)])
    offset_m = _read(shift_file, _DepthShift).depth_shift / 1000 if shift_file.exists() else 0.0
    depth = _lens(_read(color_file.with_name("calib_ir.yaml"), dict[str, Any]))
    return CameraFile(color_file, color, depth, rigid(color_from_depth, "the pose"), offset_m)


def _m3t_pose(document: dict[str, Any]) -> Array:
    pose = _as(_M3t, document).camera2world_pose
    return np.eye(4) if pose is None else rigid(_shaped(pose, 4, 4), "camera2world_pose")


def _shaped(matrix: _Matrix, rows: int, columns: int) -> Array:
    if len(matrix.data) != rows * columns:
        raise InputError(f"a {rows}×{columns} matrix has {len(matrix.data)} numbers")
    return np.reshape(matrix.data, (rows, columns))


def _flat(numbers: _Numbers) -> list[float]:
    rows = numbers.data if isinstance(numbers, _Matrix) else numbers
    return [value for row in rows for value in (row if isinstance(row, list) else [row])]


def _as(kind: Any, value: object) -> Any:
    return msgspec.convert(value, kind, strict=False)


def _read(path: Path, kind: type[T]) -> T:
    return read_document(path, kind, "camera file", max_bytes=1_000_000)
