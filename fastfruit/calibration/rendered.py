"""Rendered calibrations with exact truth, for the tests and the benchmark."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.calibration.board import Board
from fastfruit.calibration.motions import pose_of
from fastfruit.calibration.solver import Mount
from fastfruit.camera.model import Camera
from fastfruit.camera.transforms import from_pose, inverted
from fastfruit.frame import Frame
from fastfruit.scenes.stereo import stereo_depth_m

BLUR_PX, NOISE_LEVELS = 0.8, 2.0
INK, PAPER = 35, 215
_SQUARE_PX = 96


@dataclass(frozen=True, eq=False)
class Rig:
    """An arm with a camera and a board, in the solver's terms."""

    mount: Mount
    holder_from_camera: Array
    stand_from_board: Array

    @classmethod
    def random(cls, mount: Mount, rng: Generator) -> "Rig":
        on_flange = from_pose(rng.uniform(-0.1, 0.1, 3), rng.normal(size=4))
        on_base = from_pose(rng.uniform(0.4, 0.8, 3), rng.normal(size=4))
        return cls(mount, on_flange, on_base) if mount is Mount.WRIST else cls(mount, on_base, on_flange)

    def reported(
        self, camera_from_board: Array, rng: Generator, noise_mm: float = 0.5, noise_deg: float = 0.1
    ) -> Array:
        """The `base_from_flange` of a view, with this standard deviation along and about each axis."""
        stand_from_holder = self.stand_from_board @ inverted(self.holder_from_camera @ camera_from_board)
        exact = stand_from_holder if self.mount is Mount.WRIST else inverted(stand_from_holder)
        return np.asarray(exact @ pose_of(rng.normal(0, np.repeat([np.radians(noise_deg), noise_mm / 1000], 3))))


def board_poses(
    board: Board,
    rng: Generator,
    count: int = 15,
    rotations_deg: tuple[float, float, float] = (30, 30, 45),
    distances_m: tuple[float, float] = (0.35, 0.6),
) -> list[Array]:
    """`camera_from_board`, with rotations up to these about x, y and z."""
    poses = []
    for distance_m in rng.uniform(*distances_m, count):
        middle_m = distance_m * np.array([*rng.uniform(-0.12, 0.12, 2), 1])
        pose = pose_of(np.append(np.radians(rotations_deg) * rng.uniform(-1, 1, 3), middle_m))
        pose[:3, 3] -= pose[:3, :2] @ board.size_m / 2
        poses.append(pose)
    return poses


def photograph(board: Board, camera: Camera, camera_from_board: Array, rng: Generator, *, depth: bool = False) -> Frame:
    """The board on a white wall, with blur and noise. The depth has a stereo camera's faults."""
    to_board = np.linalg.inv(camera_from_board[:3, [0, 1, 3]])
    texels_per_m = _SQUARE_PX * 1000 / board.square_mm
    to_texture = np.array([[texels_per_m, 0, -0.5], [0, texels_per_m, -0.5], [0, 0, 1]]) @ to_board
    texels = cv2.perspectiveTransform(_rays(camera, 2), to_texture)
    fine = cv2.remap(_texture(board), texels[..., 0], texels[..., 1], cv2.INTER_LINEAR, borderValue=(PAPER,))
    gray = cv2.GaussianBlur(
        cv2.resize(fine, (camera.width, camera.height), interpolation=cv2.INTER_AREA), (0, 0), BLUR_PX
    )
    gray = (gray + NOISE_LEVELS * rng.standard_normal(gray.shape, np.float32)).round().astype(np.uint8)
    color = cv2.cvtColor(gray, cv2.COLOR_GRAY2BGR)
    if not depth:
        return Frame(color, camera=camera)
    depth_m = 1 / np.maximum(_rays(camera, 1) @ to_board[2, :2] + to_board[2, 2], 0.1)
    depth_mm = 1000 * stereo_depth_m(depth_m.astype(np.float32), camera.fx, rng)
    return Frame(color, depth_mm.round().astype(np.uint16), camera)


@cache
def _texture(board: Board) -> Array:
    return cv2.GaussianBlur(np.where(board.pattern(_SQUARE_PX), PAPER, INK).astype(np.uint8), (0, 0), 0.8)


@cache
def _rays(camera: Camera, samples: int) -> Array:
    """With so many samples along each side of a pixel."""
    sides = ((np.arange(samples * size) + 0.5) / samples - 0.5 for size in (camera.width, camera.height))
    return camera.rays(np.stack(np.meshgrid(*sides), axis=-1))
