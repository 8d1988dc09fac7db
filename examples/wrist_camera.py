"""Calibrates a camera on an arm's flange, and checks the result on an apple. See docs/wrist-camera.md.

A shot is a frame, and the 4×4 `base_from_flange` at which the arm stood still for it.
"""

import cv2
import numpy as np

import fastfruit

Shot = tuple[fastfruit.Frame, np.ndarray]


def calibrate(shots: list[Shot], board: cv2.aruco.CharucoBoard) -> tuple[np.ndarray, float]:
    """`flange_from_camera`, and how far the board then seems to move between the shots, in millimetres."""
    flanges, boards = [], []
    for frame, base_from_flange in shots:
        corners, ids, _, _ = cv2.aruco.CharucoDetector(board).detectBoard(frame.color)
        if ids is not None and len(ids) >= 8:
            points_m, pixels = board.matchImagePoints(corners, ids)
            _, turn, shift = cv2.solvePnP(points_m, frame.camera.rays(pixels), np.eye(3), None)
            flanges.append(base_from_flange)
            boards.append(_pose(cv2.Rodrigues(turn)[0], shift))
    if len(boards) < 8:
        raise ValueError(f"the board was found in {len(boards)} shots, and 8 are needed")
    flanges, boards = np.array(flanges), np.array(boards)
    parts = [list(part.copy()) for poses in (flanges, boards) for part in (poses[:, :3, :3], poses[:, :3, 3:])]
    flange_from_camera = _pose(*cv2.calibrateHandEye(*parts, method=cv2.CALIB_HAND_EYE_PARK))
    return flange_from_camera, _spread_mm((flanges @ flange_from_camera @ boards)[:, :3, 3])


def still_apple_spread_mm(shots: list[Shot], flange_from_camera: np.ndarray) -> float:
    """How far the apple nearest to the middle of each picture seems to move between the shots."""
    pipeline, centers_m = fastfruit.Pipeline(), []
    for frame, base_from_flange in shots:
        robot = fastfruit.RobotFrame(base_frame="base", base_from_camera=base_from_flange @ flange_from_camera)
        fruits = [fruit for fruit in robot.update(frame, pipeline.process(frame)).fruits if fruit.center_m]
        centers_m.append(min(fruits, key=lambda fruit: np.hypot(*fruit.center_m[:2])).center_base_m)
    return _spread_mm(np.array(centers_m))


def _pose(rotation: np.ndarray, shift: np.ndarray) -> np.ndarray:
    return np.vstack([np.column_stack([rotation, shift]), [0, 0, 0, 1]])


def _spread_mm(points_m: np.ndarray) -> float:
    return 1000 * float(np.linalg.norm(points_m - points_m.mean(axis=0), axis=1).max())
