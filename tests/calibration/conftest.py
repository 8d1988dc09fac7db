import logging
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import typer
from support import CAMERA

from fastfruit.calibration.board import Board
from fastfruit.calibration.rendered import board_poses, photograph
from fastfruit.calibration.sighting import sight
from fastfruit.cli.calibrate import calibrate as command
from fastfruit.errors import InputError, warn


@pytest.fixture(scope="session")
def shots():
    """20 views of the board. They suit any rig, since only the robot's poses depend on it."""
    rng = np.random.default_rng(0)
    poses = board_poses(Board(), rng, 20)
    frames = [photograph(Board(), CAMERA, pose, rng, depth=True) for pose in poses]
    return SimpleNamespace(poses=poses, frames=frames, sightings=[sight(frame, Board()) for frame in frames])


@pytest.fixture
def calibrate(tmp_path, monkeypatch, capfd):
    """Runs the command, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(logging.getLogger("fastfruit"), "handlers", [handler := logging.Handler()])
    handler.emit = lambda record: print(f"fastfruit: {record.getMessage()}", file=sys.stderr)
    app = typer.Typer()
    app.command()(command)

    def run(*arguments):
        try:
            status = app([*map(str, arguments)], standalone_mode=False) or 0
        except InputError as error:
            status = 2
            warn(str(error))
        return status, *capfd.readouterr()

    return run
