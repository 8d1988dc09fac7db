"""A camera's calibration as a file gives it, and what it makes of a pair of images."""

import os
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.files import Fields, Saved, read_camera_file
from fastfruit.camera.model import NO_IMAGE_SIZE, Camera
from fastfruit.camera.plausible import wrong_mode
from fastfruit.camera.registration import Registration
from fastfruit.errors import InputError, warn_once

Size = tuple[int, int]  # width and height


@dataclass(frozen=True)
class Lens:
    """A `Camera`'s fields. OpenCV's files often leave the image size out, and a factory's have several "modes"."""

    fields: Fields

    @classmethod
    def of(cls, camera: Camera) -> "Lens":
        return cls(msgspec.structs.asdict(camera))

    def camera(self, size: Size | None = None) -> Camera:
        """`size` is the image's."""
        if "width" in self.fields:
            return self._sized
        if size is None:
            raise InputError(NO_IMAGE_SIZE)
        fields = self.fields.copy()
        if modes := fields.pop("modes", None):
            if size not in modes:
                sizes = ", ".join(f"{width}×{height}" for width, height in modes)
                raise InputError(f"the calibration is for {sizes}, and not {size[0]}×{size[1]}; give that size's own")
            return Camera(*size, **fields | modes[size])
        camera = Camera(*size, **fields)
        if wrong_mode(camera):
            raise InputError(
                f"the calibration names no image size, and its principal point ({camera.cx:.0f}, {camera.cy:.0f}) does "
                f"not suit {size[0]}×{size[1]}; give the intrinsics of this image size"
            )
        return camera

    @cached_property
    def _sized(self) -> Camera:
        return Camera(**self.fields)

    def fits(self, size: Size) -> bool:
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
    rectified_with_depth: bool = False  # `color` is for raw images, which never come with depth
    _registrations: dict[tuple[Camera, Camera], Registration] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, camera: Camera) -> "Calibration":
        return cls(Lens.of(camera))

    def camera_for(self, color: Array) -> Camera:
        return self.align((color.shape[1], color.shape[0]), None)[1]

    def align(self, size: Size, depth: Array | None, *, aligned: bool = False) -> tuple[Array | None, Camera]:
        """The depth and the camera of a frame whose colour image has this size. Its name may call depth `aligned`."""
        color = self.color.camera(size)
        color.check_size(*size)
        if depth is not None and self.rectified_with_depth:
            warn_once(
                "a ZED's .conf file is for raw images, and depth comes with rectified ones, whose focal length can be "
                "some percent off it; for exact positions, give the intrinsics from the SDK or from camera_info"
            )
            color = msgspec.structs.replace(color, distortion=())
        if depth is None or self.depth is None:
            return depth, color
        depth_size = depth.shape[1], depth.shape[0]
        if depth_size == size and (aligned or not self.depth.fits(depth_size)):
            # Depth of the colour's size, and not the depth camera's, has been aligned already.
            return depth, msgspec.structs.replace(color, depth_unit_m=self.depth.fields.get("depth_unit_m"))
        cameras = self.depth.camera(depth_size), color
        if cameras not in self._registrations:
            cameras[0].check_size(*depth_size, "the depth image")  # before its tables are made
            self._registrations[cameras] = Registration(*cameras, self.color_from_depth, offset_m=self.depth_offset_m)
        return self._registrations[cameras](depth)


def load_calibration(path: str | os.PathLike[str] | Saved) -> Calibration:
    file = read_camera_file(path)

    def lens(fields: Fields) -> Lens:
        if "width" not in fields:
            return Lens(fields | {"cropped": file.cropped})
        camera = Camera.from_file(file, fields)
        if fault := wrong_mode(camera):
            raise InputError(f"{file.path}: {fault}")
        return Lens.of(camera)

    if file.depth is None or file.color_from_depth is None:
        return Calibration(lens(file.color), rectified_with_depth=file.rectified_with_depth)
    return Calibration(lens(file.color), lens(file.depth), file.color_from_depth, file.depth_offset_m)
