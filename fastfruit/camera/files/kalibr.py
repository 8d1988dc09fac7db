"""Kalibr's camchain.yaml, and EuRoC's sensor.yaml, which holds one such camera."""

import re

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.files.common import CameraFile, Fields, Saved, checked, lens_fields
from fastfruit.camera.transforms import inverted, rigid
from fastfruit.errors import InputError, warn_once

NAME = "Kalibr's camchain"
_COLOR, _DEPTH = re.compile("colou?r|rgb", re.IGNORECASE), re.compile(r"depth|infra1|\bir\b", re.IGNORECASE)


class _Camera(msgspec.Struct):
    intrinsics: list[float]
    resolution: tuple[int, int]
    camera_model: str = "pinhole"
    distortion_model: str = ""
    distortion_coeffs: list[float] = []
    distortion_coefficients: list[float] = []
    rostopic: str = ""
    from_previous: list[list[float]] | None = msgspec.field(default=None, name="T_cn_cnm1")


def read(saved: Saved) -> CameraFile | None:
    chain = {"cam0": saved.document} if {"intrinsics", "resolution"} <= saved.document.keys() else saved.document
    names = sorted((name for name in chain if re.fullmatch("cam[0-9]{1,2}", name)), key=lambda name: int(name[3:]))
    if not (cameras := [checked(_Camera, chain[name]) for name in names]):
        return None
    named = [n for n, camera in enumerate(cameras) if _COLOR.search(camera.rostopic)]
    color = cameras[chosen := named[0] if named else 0]
    if len(cameras) > 1 and len(named) != 1:
        warn_once(f"{saved.path}: {names[chosen]} is taken for the colour camera; for another, keep only its entry")
    # Depth of the colour's size may have been aligned already, which the file cannot tell.
    depths = (n for n, other in enumerate(cameras) if _DEPTH.search(other.rostopic))
    if (depth := next((n for n in depths if cameras[n].resolution != color.resolution), None)) is None:
        return CameraFile(saved.path, _lens(color))
    color_from_depth = _from_first(cameras[: chosen + 1]) @ inverted(_from_first(cameras[: depth + 1]))
    return CameraFile(saved.path, _lens(color), _lens(cameras[depth]), color_from_depth)


def _lens(camera: _Camera) -> Fields:
    if camera.camera_model.lower() != "pinhole" or len(camera.intrinsics) != 4:
        raise InputError(
            f"Kalibr's model {camera.camera_model!r} with {len(camera.intrinsics)} intrinsics is not supported; "
            "calibrate as pinhole-radtan or pinhole-equi"
        )
    fx, fy, cx, cy = camera.intrinsics
    distortion = camera.distortion_coeffs or camera.distortion_coefficients
    size = dict(zip(("width", "height"), camera.resolution, strict=True))
    return lens_fields(fx, fy, cx, cy, distortion, camera.distortion_model) | size


def _from_first(cameras: list[_Camera]) -> Array:
    """The last camera's frame from the first's."""
    pose = np.eye(4)
    for camera in cameras[1:]:
        pose = rigid(camera.from_previous or [], "T_cn_cnm1") @ pose
    return pose
