import os
import shutil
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


@pytest.fixture(scope="session")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        sandboxed = os.geteuid() != 0  # Chromium's sandbox does not start as root
        yield (opened := playwright.chromium.launch(executable_path=chromium, chromium_sandbox=sandboxed))
        opened.close()


@pytest.fixture
def page(browser):
    """Fails the test on any script error, or anything that the page's policy blocks."""
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
    yield page
    page.close()
    assert not errors
