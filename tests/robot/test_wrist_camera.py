import runpy
from pathlib import Path

import cv2
import numpy as np
import typer
from support import CAMERA

from fastfruit import Config
from fastfruit.calibration.board import Board
from fastfruit.calibration.rendered import board_poses, photograph
from fastfruit.camera.transforms import inverted, rigid
from fastfruit.cli.calibrate import calibrate
from fastfruit.scenes import Scene, apple

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/wrist_camera.py"))
FLANGE_FROM_CAMERA = rigid([0.03, -0.06, 0.04, 0.1, 0, 0.7, 0.7071], "mount")


def looking_at(point_m, turn, range_m):
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.array(turn, float))[0]
    pose[:3, 3] = point_m - range_m * pose[:3, 2]
    return pose


def test_the_example_saves_shots_that_calibrate_and_a_wrong_mount_fails_its_check(tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(0)
    shots = [
        (photograph(Board(), CAMERA, pose, rng, depth=True), inverted(FLANGE_FROM_CAMERA @ pose))
        for pose in board_poses(Board(), rng, 10)
    ]
    monkeypatch.chdir(tmp_path)
    EXAMPLE["save_shots"](shots, Path("shots"))
    (app := typer.Typer()).command()(calibrate)
    status = app(["shots", "--poses", "shots/poses.txt", "--mount", "wrist"], standalone_mode=False)
    found = Config.load("calibration.toml").flange_from_camera
    assert (status, "not checked" in capsys.readouterr().out) == (None, False)
    assert np.abs(rigid(found, "mount") - FLANGE_FROM_CAMERA).max() < 0.001

    scene = Scene([apple(np.random.default_rng(0), (0, 0, 1), 75)])
    poses = [looking_at([0, 0, 1], turn, 0.5) for turn in ((0, -0.4, 0), (0, 0.4, 0.6), (-0.3, 0, -0.6))]
    shots = [(scene.render(CAMERA, pose).frame(), pose @ inverted(FLANGE_FROM_CAMERA)) for pose in poses]
    assert EXAMPLE["still_apple_spread_mm"](shots, found) < 5
    assert EXAMPLE["still_apple_spread_mm"](shots, inverted(FLANGE_FROM_CAMERA)) > 20
