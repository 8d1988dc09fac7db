"""The camera, with OpenCV's pinhole and fisheye lens models."""

import os
from typing import Literal

import cv2
import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.files import CameraFile, Fields, blaming, read_camera_file
from fastfruit.camera.fisheye import as_rational, bend, unbend
from fastfruit.errors import InputError

# OpenCV's default of five rounds leaves a pixel of error in a wide lens's corners.
_UNDISTORT_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.005)
NO_IMAGE_SIZE = "the calibration names no image size; add image_width and image_height"
_LARGEST = 1e7  # beyond any real camera's numbers, and safe in float32


class Camera(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Intrinsics of the colour image, in pixels. Whole numbers are pixel centres.

    `distortion` is in OpenCV's order: k1, k2, p1, p2, then k3, then k4 to k6. For a `fisheye`, which ROS calls
    equidistant, it is k1 to k4.
    `depth_unit_m` defaults to 0.001 for integer depth and to 1 for float depth.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    depth_unit_m: float | None = None
    version: Literal[1] = 1
    fisheye: bool = False
    cropped: bool = False  # the image was cut from a larger one, so the principal point may lie off its middle

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "distortion", tuple(np.ravel(self.distortion).tolist()))
        if not (self.width > 0 and self.height > 0 and 1 < self.fx < _LARGEST and 1 < self.fy < _LARGEST):
            raise InputError("width, height, fx and fy must be positive, and in pixels")
        if not (0.2 < self.cx / self.width < 0.8 and 0.2 < self.cy / self.height < 0.8):
            raise InputError(
                f"the principal point ({self.cx:g}, {self.cy:g}) is far from the middle of a "
                f"{self.width}×{self.height} image; give the intrinsics of this image size"
            )
        if self.fisheye and len(self.distortion) not in (0, 4):
            raise InputError("a fisheye's distortion must be 4 numbers: k1, k2, k3, k4")
        if len(self.distortion) not in (0, 4, 5, 8) or not all(abs(k) < _LARGEST for k in self.distortion):
            raise InputError("distortion must be 4, 5 or 8 numbers in OpenCV's order: k1, k2, p1, p2, k3, …")
        if self.depth_unit_m is not None and not 1 / _LARGEST < self.depth_unit_m <= 1:
            raise InputError("depth_unit_m is the metres in one depth step, such as 0.001 for millimetres")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Camera":
        """The colour camera of any camera file."""
        file = read_camera_file(path)
        if "width" not in file.color:
            raise InputError(NO_IMAGE_SIZE)
        return cls.from_file(file, file.color)

    @classmethod
    def from_file(cls, file: CameraFile, fields: Fields) -> "Camera":
        with blaming(file.path):
            return msgspec.convert(fields | {"cropped": file.cropped}, cls, strict=False)

    def unit_m(self, depth: Array) -> float:
        return self.depth_unit_m or (1.0 if depth.dtype.kind == "f" else 0.001)

    def check_size(self, width: int, height: int, image: str = "the image") -> None:
        if (self.width, self.height) != (width, height):
            raise InputError(
                f"the intrinsics are for {self.width}×{self.height} but {image} is {width}×{height}; "
                "give the intrinsics of this image size"
            )

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], np.float64)

    @property
    def distorts(self) -> bool:
        return self.fisheye or any(self.distortion)

    def lens(self) -> Array:
        """One row, as the `Projection` that cpp/core/lens.hpp describes."""
        corners = self.rays(np.array([(x, y) for x in (0, self.width) for y in (0, self.height)]))
        distortion = (*self.distortion, *[0] * (8 - len(self.distortion)))
        reach = 1.3 * float(np.square(corners).sum(axis=1).max())
        if self.fisheye:
            distortion, reach = as_rational(self.distortion, reach)
        return np.array([[self.fx, self.fy, self.cx, self.cy, *distortion, reach]], np.float32)

    def rays(self, pixels: Array) -> Array:
        """(x/z, y/z) of the ray through each of …×2 pixels, as float32."""
        pixels = np.asarray(pixels, np.float32)
        if pixels.size and any(self.distortion) and not self.fisheye:
            return _undistort(pixels.reshape(-1, 1, 2), self.matrix, np.array(self.distortion)).reshape(pixels.shape)
        rays = np.empty_like(pixels)
        rays[..., 0] = (pixels[..., 0] - self.cx) / self.fx
        rays[..., 1] = (pixels[..., 1] - self.cy) / self.fy
        return unbend(rays, self.distortion) if self.fisheye else rays

    def project(self, points_m: Array) -> Array:
        """The pixels of …×3 points in the optical frame.

        Written out because cv2.projectPoints also computes a Jacobian, which a scene's vertices cannot afford.
        """
        points_m = np.asarray(points_m)
        x, y = points_m[..., 0] / points_m[..., 2], points_m[..., 1] / points_m[..., 2]
        if self.fisheye:
            x, y = bend(x, y, self.distortion)
        elif any(self.distortion):
            k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, 0, 0, 0, 0)[:8]
            r2 = x * x + y * y
            radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            x, y = (
                x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
                y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
            )
        return np.stack([x * self.fx + self.cx, y * self.fy + self.cy], axis=-1)


def _undistort(pixels: Array, matrix: Array, distortion: Array) -> Array:
    # OpenCV 5 merged undistortPointsIter into undistortPoints.
    undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
    return np.asarray(undistort(pixels, matrix, distortion, R=None, P=None, criteria=_UNDISTORT_STOP))
