"""What one frame tells: the board's pose, how sure that is, and what it shows of the lens and the depth."""

from dataclasses import dataclass

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.calibration.board import Board
from fastfruit.calibration.flaws import flaw_effects
from fastfruit.calibration.motions import pose_of
from fastfruit.camera.depth import is_valid
from fastfruit.camera.transforms import moved
from fastfruit.errors import FrameError, InputError
from fastfruit.frame import Frame

MAX_MISFIT_RAD = 0.002  # between the corners and a flat board: 1.2 pixels at a focal length of 600
MIN_NOISE_PX = 0.1  # neighbouring corners share their errors, which their misfit does not show
DEPTH_SAMPLES = 40  # along each side
MIN_DEPTH_FRACTION = 0.3


@dataclass(frozen=True, eq=False)
class Sighting:
    """A change of pose is six numbers in the board's frame: a rotation vector, then a translation in metres."""

    camera_from_board: Array
    corners_m: Array  # N×3, in the board's frame
    covariance: Array  # 6×6, of a change of pose
    per_flaw: Array  # 6×7: the change that would allow for each of the flaws
    flaw_weights: Array  # 7×7 and 7: the normal equations of the flaws, as far as this image tells them
    flaw_sums: Array
    depth_ratio: float | None  # the depth image's distances over the board's


def sight(frame: Frame, board: Board) -> Sighting:
    """Raises `FrameError` where the frame does not show the board well."""
    if (camera := frame.camera) is None:
        raise InputError(f"{frame.source}: calibrating needs the camera's intrinsics; give --camera FILE")
    if (found := board.find(frame.color)) is None:
        raise FrameError(
            f"no {board.columns}x{board.rows} {board.dictionary} ChArUco board is found; "
            "bring it nearer and wholly into view, or describe yours with --squares and --dictionary"
        )
    corners_m, rays = found[0], camera.rays(found[1]).astype(np.float64)
    _, rotation, translation_m = cv2.solvePnP(corners_m, rays, np.eye(3), np.zeros(4))
    pose = pose_of(np.append(rotation, translation_m))
    projected, slopes = _project(pose, corners_m)
    misfit = (rays - projected).ravel()
    misfit_rad = float(np.sqrt(misfit @ misfit / (len(misfit) - 6)))
    if not misfit_rad < MAX_MISFIT_RAD:
        raise FrameError(
            "the corners do not fit a flat board; "
            "keep it flat and sharp, and check the camera's intrinsics and distortion"
        )

    variance = max(misfit_rad, MIN_NOISE_PX / camera.fx) ** 2
    spread = np.linalg.inv(slopes.T @ slopes)
    # A change of pose mimics most of what a flaw does to the image, and the rest shows in the misfit.
    effects = flaw_effects(projected, corners_m[:, :2] - board.size_m / 2, slopes.reshape(-1, 2, 6)[..., 3:])
    mimic = spread @ slopes.T @ effects
    rest = effects - slopes @ mimic
    normal_equations = rest.T @ rest / variance, rest.T @ misfit / variance
    return Sighting(pose, corners_m, variance * spread, -mimic, *normal_equations, _depth_ratio(frame, pose, corners_m))


def _project(camera_from_board: Array, corners_m: Array) -> tuple[Array, Array]:
    """The corners' N×2 rays, and their 2N×6 derivatives by a change of pose."""
    seen_m = moved(camera_from_board, corners_m)
    rays = seen_m[:, :2] / seen_m[:, 2:]
    by_translation = (camera_from_board[:2, :3] - rays[..., None] * camera_from_board[2, :3]) / seen_m[:, 2:, None]
    by_rotation = np.cross(corners_m[:, None], by_translation)
    return rays, np.concatenate([by_rotation, by_translation], axis=2).reshape(-1, 6)


def _depth_ratio(frame: Frame, camera_from_board: Array, corners_m: Array) -> float | None:
    if frame.depth is None or frame.camera is None or not frame.depth_in_time:
        return None
    sides = np.linspace(corners_m.min(axis=0), corners_m.max(axis=0), DEPTH_SAMPLES).T
    points_m = moved(camera_from_board, np.stack(np.meshgrid(sides[0], sides[1], [0]), axis=-1).reshape(-1, 3))
    pixels = np.rint(frame.camera.project(points_m)).astype(int)
    inside = ((pixels >= 0) & (pixels < frame.depth.shape[::-1])).all(axis=1)
    depths = frame.depth[pixels[inside, 1], pixels[inside, 0]]
    valid = is_valid(depths)
    if valid.sum() < MIN_DEPTH_FRACTION * len(points_m):
        return None
    return float(np.median(depths[valid] / points_m[inside, 2][valid])) * frame.depth_unit_m
