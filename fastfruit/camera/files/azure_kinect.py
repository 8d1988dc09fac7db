"""The factory calibration.json of an Azure Kinect or an Orbbec Femto.

Its numbers are fractions of the whole sensor, from the first pixel's corner. Each mode scales the sensor and cuts it.
"""

from typing import Annotated

import msgspec

from fastfruit.arrays import Array
from fastfruit.camera.files.common import CameraFile, Fields, Matrix, Saved, checked, lens_fields, pose_from
from fastfruit.camera.transforms import inverted, rigid
from fastfruit.errors import InputError

NAME = "the Azure Kinect's and Femto's calibration.json"
_COLOR_MODES = ((1280, 720), (1280, 960), (1920, 1080), (2560, 1440), (2048, 1536), (3840, 2160), (4096, 3072))
# The side that the sensor is scaled to, and the corner of the cut.
_DEPTH_MODES = {(320, 288): (512, 96, 90), (640, 576): (1024, 192, 180), (512, 512): (512, 0, 0)} | {
    (1024, 1024): (1024, 0, 0)
}
_Side = Annotated[int, msgspec.Meta(gt=0, lt=100_000)]


class _Intrinsics(msgspec.Struct, rename="pascal"):
    model_parameters: Annotated[list[float], msgspec.Meta(min_length=14)]
    model_type: str


class _Pose(msgspec.Struct, rename="pascal"):
    rotation: list[float]
    translation: list[float]


class _Camera(msgspec.Struct, rename="pascal"):
    intrinsics: _Intrinsics
    location: str
    rt: _Pose  # this camera's frame from the depth camera's
    sensor_width: _Side
    sensor_height: _Side


class _Information(msgspec.Struct, rename="pascal"):
    cameras: list[_Camera]


def read(saved: Saved) -> CameraFile | None:
    if "CalibrationInformation" not in saved.document:
        return None
    listed = checked(_Information, saved.document["CalibrationInformation"]).cameras
    cameras = {camera.location.removeprefix("CALIBRATION_CameraLocation"): camera for camera in listed}
    if not {"PV0", "D0"} <= cameras.keys():
        raise InputError("it lacks the colour camera or the depth camera; save it from the device again")
    color, depth = cameras["PV0"], cameras["D0"]
    color_modes = {}
    for width, height in _COLOR_MODES:
        whole_height = width * color.sensor_height / color.sensor_width
        color_modes[width, height] = _lens(color, width, whole_height, 0, (whole_height - height) / 2)
    depth_modes = {size: _lens(depth, side, side, left, top) for size, (side, left, top) in _DEPTH_MODES.items()}
    return CameraFile(saved.path, {"modes": color_modes}, {"modes": depth_modes}, _pose(color) @ inverted(_pose(depth)))


def _lens(camera: _Camera, width: float, height: float, left: float, top: float) -> Fields:
    cx, cy, fx, fy, k1, k2, k3, k4, k5, k6, center_x, center_y, p2, p1 = camera.intrinsics.model_parameters[:14]
    if not camera.intrinsics.model_type.endswith("BrownConrady") or center_x or center_y:
        raise InputError(f"the lens model {camera.intrinsics.model_type!r} is not supported; calibrate with OpenCV")
    distortion = k1, k2, p1, p2, k3, k4, k5, k6
    return lens_fields(fx * width, fy * height, cx * width - left - 0.5, cy * height - top - 0.5, distortion)


def _pose(camera: _Camera) -> Array:
    return rigid(pose_from(Matrix(camera.rt.rotation).shaped(3, 3), Matrix(camera.rt.translation).shaped(3, 1)), "Rt")
