import runpy
from pathlib import Path

import cv2
import numpy as np
from support import CAMERA

from fastfruit import Frame
from fastfruit.camera.transforms import inverted, rigid
from fastfruit.scenes import Scene, apple

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/wrist_camera.py"))
FLANGE_FROM_CAMERA = rigid([0.03, -0.06, 0.04, 0.1, 0, 0.7, 0.7071], "mount")


def looking_at(point_m, turn, range_m):
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array(turn, float))[0]
    pose[:3, 3] = point_m - range_m * pose[:3, 2]
    return pose


def test_the_example_finds_the_mount_and_a_wrong_one_fails_its_check():
    board = cv2.aruco.CharucoBoard((7, 5), 0.04, 0.03, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50))
    printed, shots = cv2.cvtColor(board.generateImage((560, 400)), cv2.COLOR_GRAY2BGR), []
    for turn in np.random.default_rng(0).uniform(-0.5, 0.5, (12, 3)):
        pose = looking_at([0.14, 0.1, 0], turn, 0.5)
        homography = CAMERA.matrix @ inverted(pose)[:3, [0, 1, 3]] @ np.diag([0.0005, 0.0005, 1])
        color = cv2.warpPerspective(printed, homography, (640, 480), borderValue=(255, 255, 255))
        shots.append((Frame(color, camera=CAMERA), pose @ inverted(FLANGE_FROM_CAMERA)))
    found, residual_mm = EXAMPLE["calibrate"](shots, board)
    assert np.abs(found - FLANGE_FROM_CAMERA).max() < 0.005
    assert residual_mm < 3

    scene = Scene([apple(np.random.default_rng(0), (0, 0, 1), 75)])
    poses = [looking_at([0, 0, 1], turn, 0.5) for turn in ((0, -0.4, 0), (0, 0.4, 0.6), (-0.3, 0, -0.6))]
    shots = [(scene.render(CAMERA, pose).frame(), pose @ inverted(FLANGE_FROM_CAMERA)) for pose in poses]
    assert EXAMPLE["still_apple_spread_mm"](shots, found) < 5
    assert EXAMPLE["still_apple_spread_mm"](shots, inverted(found)) > 20
