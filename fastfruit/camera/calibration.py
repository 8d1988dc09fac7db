"""A camera's calibration as a file gives it, and what it makes of a pair of images."""

import os
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.files import Fields, read_camera_file
from fastfruit.camera.model import NO_IMAGE_SIZE, Camera
from fastfruit.camera.plausible import CroppedCamera, wrong_mode
from fastfruit.camera.registration import Registration
from fastfruit.errors import InputError


@dataclass(frozen=True)
class Lens:
    """A `Camera`'s fields. OpenCV's files often leave the image size out."""

    fields: Fields
    cropped: bool = False  # the image was cut from a larger one

    @classmethod
    def of(cls, camera: Camera) -> "Lens":
        return cls(msgspec.structs.asdict(camera), isinstance(camera, CroppedCamera))

    def camera(self, size: tuple[int, int] | None = None) -> Camera:
        """`size` is the image's width and height."""
        if "width" in self.fields:
            return self._sized
        if size is None:
            raise InputError(NO_IMAGE_SIZE)
        camera = Camera(*size, **self.fields)
        if wrong_mode(camera):
            raise InputError(
                f"the calibration names no image size, and its principal point ({camera.cx:.0f}, {camera.cy:.0f}) does "
                f"not suit {size[0]}×{size[1]}; add image_width and image_height"
            )
        return camera

    @cached_property
    def _sized(self) -> Camera:
        return (CroppedCamera if self.cropped else Camera)(**self.fields)

    def fits(self, size: tuple[int, int]) -> bool:
        try:
            self.camera(size).check_size(*size)
        except InputError:
            return False
        return True


@dataclass(frozen=True, eq=False)
class Calibration:
    color: Lens
    depth: Lens | None = None  # only where the depth is not aligned to the colour
    color_from_depth: Array = field(default_factory=lambda: np.eye(4))
    depth_offset_m: float = 0.0
    _registrations: dict[tuple[Camera, Camera], Registration] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, camera: Camera) -> "Calibration":
        return cls(Lens.of(camera))

    def camera_for(self, color: Array) -> Camera:
        return self.align((color.shape[1], color.shape[0]), None)[1]

    def align(self, size: tuple[int, int], depth: Array | None) -> tuple[Array | None, Camera]:
        """The depth and the camera of a frame whose colour image has this width and height."""
        color = self.color.camera(size)
        color.check_size(*size)
        if depth is None or self.depth is None:
            return depth, color
        depth_size = depth.shape[1], depth.shape[0]
        if depth_size == size and not self.depth.fits(depth_size):
            # Depth of the colour's size, and not the depth camera's, has been aligned already.
            return depth, msgspec.structs.replace(color, depth_unit_m=self.depth.fields.get("depth_unit_m"))
        cameras = self.depth.camera(depth_size), color
        if cameras not in self._registrations:
            cameras[0].check_size(*depth_size, "the depth image")  # before its tables are made
            self._registrations[cameras] = Registration(*cameras, self.color_from_depth, offset_m=self.depth_offset_m)
        return self._registrations[cameras](depth)


def load_calibration(path: str | os.PathLike[str]) -> Calibration:
    file = read_camera_file(path)

    def lens(fields: Fields) -> Lens:
        if "width" not in fields:
            return Lens(fields)
        camera = (CroppedCamera if file.cropped else Camera).from_file(file, fields)
        if fault := wrong_mode(camera):
            raise InputError(f"{file.path}: {fault}")
        return Lens.of(camera)

    if file.depth is None or file.color_from_depth is None:
        return Calibration(lens(file.color))
    return Calibration(lens(file.color), lens(file.depth), file.color_from_depth, file.depth_offset_m)
