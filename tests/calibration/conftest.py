from types import SimpleNamespace

import numpy as np
import pytest
import typer
from support import CAMERA

from fastfruit.calibration.board import Board
from fastfruit.calibration.rendered import board_poses, photograph
from fastfruit.calibration.sighting import sight
from fastfruit.cli.calibrate import calibrate as command


@pytest.fixture(scope="session")
def shots():
    """20 views of the board. They suit any rig, since only the robot's poses depend on it."""
    rng = np.random.default_rng(0)
    poses = board_poses(Board(), rng, 20)
    frames = [photograph(Board(), CAMERA, pose, rng, depth=True) for pose in poses]
    return SimpleNamespace(poses=poses, frames=frames, sightings=[sight(frame, Board()) for frame in frames])


@pytest.fixture
def calibrate(cli, monkeypatch):
    app = typer.Typer(pretty_exceptions_enable=False)
    app.command()(command)
    monkeypatch.setattr("fastfruit.cli.app", app)
    return cli
