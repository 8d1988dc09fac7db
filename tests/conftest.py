import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import fastfruit
from fastfruit.cli import main
from fastfruit.scenes import orchard

os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"  # read once, and a test may write a video before fastfruit opens one
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def pipeline():
    return fastfruit.Pipeline()


@pytest.fixture(scope="session")
def view():
    return orchard(3, distance_m=0.8, length_m=1.2).render(fastfruit.Camera(640, 480, 610, 610, 319.5, 239.5))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("FASTFRUIT_DATA"):
        pytest.skip("FASTFRUIT_DATA is not set")
    return Path(os.environ["FASTFRUIT_DATA"])


@pytest.fixture
def cli(monkeypatch, capfd, tmp_path):
    """Runs the command line, and gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fastfruit", *map(str, arguments)])
        return main(), *capfd.readouterr()

    return run
