"""Moves a depth image into a colour camera's view."""

import math

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from fastfruit._native import reproject_depth
from fastfruit.arrays import Array
from fastfruit.camera.depth import check_depth, without_saturation
from fastfruit.camera.model import Camera
from fastfruit.camera.transforms import rigid
from fastfruit.errors import InputError

FLOAT_STEP_M = 0.00025  # float depth is registered in these steps, which reach 16 m
OVERLAP = 1.15  # of neighbouring footprints, so that a slanted surface has no gaps
MAX_BASELINE_M = 0.5


class Registration:
    """Gives z in the colour camera's frame. The nearer surface wins, and what only the colour camera sees is a hole.

    The depth's unit is that of `depth_camera`. `offset_m` is added to each depth. For a mapping that is no pinhole's,
    `rays` gives x/z and y/z of every depth pixel.
    """

    def __init__(
        self,
        depth_camera: Camera,
        color_camera: Camera,
        color_from_depth: ArrayLike,
        *,
        offset_m: float = 0.0,
        rays: Array | None = None,
    ) -> None:
        self._depth_camera, self._color_camera, self._offset_m = depth_camera, color_camera, offset_m
        self._color_from_depth = rigid(color_from_depth, "color_from_depth")
        if np.linalg.norm(self._color_from_depth[:3, 3]) > MAX_BASELINE_M:
            raise InputError("the depth and colour cameras are over half a metre apart; give the translation in metres")
        self._ray_xs, self._ray_ys = _rays(depth_camera) if rays is None else _planes(rays)
        scale = max(color_camera.fx / depth_camera.fx, color_camera.fy / depth_camera.fy)
        self._footprint = min(math.ceil(OVERLAP * scale), 64)
        self._lens = color_camera.lens()

    def __call__(self, depth: Array) -> tuple[Array, Camera]:
        """16-bit depth of the colour image's size, and the colour camera with that depth's unit."""
        source, color = self._depth_camera, self._color_camera
        check_depth(depth)
        source.check_size(depth.shape[1], depth.shape[0], "the depth image")
        depth = without_saturation(depth, unit_m := source.unit_m(depth))
        if depth.dtype != np.uint16:
            step_m = FLOAT_STEP_M if depth.dtype.kind == "f" else unit_m
            steps = depth.astype(np.float32) * np.float32(unit_m / step_m) + np.float32(0.5)
            depth, unit_m = np.where((steps >= 1) & (steps < 65536), steps, 0).astype(np.uint16), step_m
        in_steps = (self._color_from_depth[:3] / [1, 1, 1, unit_m]).astype(np.float32)
        how = in_steps, self._offset_m / unit_m, self._lens, self._footprint
        registered = reproject_depth(depth, self._ray_xs, self._ray_ys, *how, color.width, color.height)
        return registered, msgspec.structs.replace(color, depth_unit_m=unit_m)


def _rays(camera: Camera) -> tuple[Array, Array]:
    columns, rows = np.arange(camera.width, dtype=np.float32), np.arange(camera.height, dtype=np.float32)
    if camera.distorts:
        return _planes(camera.rays(np.stack(np.meshgrid(columns, rows), axis=-1)))
    across, down = (columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy
    return across[None].astype(np.float32), down[:, None].astype(np.float32)


def _planes(rays: Array) -> tuple[Array, Array]:
    return np.ascontiguousarray(rays[..., 0], np.float32), np.ascontiguousarray(rays[..., 1], np.float32)
