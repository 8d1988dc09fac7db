"""V4L2, against a fake of OpenCV's capture, and with the real one over a mock of the kernel's calls."""

import os
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

import fastfruit
from fastfruit import InputError
from fastfruit.errors import FrameError
from fastfruit.sources import v4l2


class FakeCapture:
    """As OpenCV's V4L2 backend: it keeps the nearest mode, and gives 16 bits only if asked not to convert."""

    def __init__(self, image, formats):
        self.image, self.formats = image, [cv2.VideoWriter.fourcc(*name) for name in formats]
        self.values = {cv2.CAP_PROP_FOURCC: self.formats[0], cv2.CAP_PROP_CONVERT_RGB: 1}
        self.fixed = {
            cv2.CAP_PROP_FRAME_WIDTH: image.shape[1],
            cv2.CAP_PROP_FRAME_HEIGHT: len(image),
            cv2.CAP_PROP_FPS: 9,
        }
        self.isOpened, self.release = lambda: True, lambda: None

    def set(self, key, value):
        if accepted := key != cv2.CAP_PROP_FOURCC or value in self.formats:
            self.values[key] = value
        return accepted

    def get(self, key):
        return 1000 * time.monotonic() - 40 if key == cv2.CAP_PROP_POS_MSEC else (self.values | self.fixed)[key]

    def read(self):
        time.sleep(0.01)
        converts = self.values[cv2.CAP_PROP_CONVERT_RGB] and self.image.ndim == 2
        return True, cv2.cvtColor((self.image >> 8).astype(np.uint8), cv2.COLOR_GRAY2BGR) if converts else self.image


@pytest.fixture
def plug(monkeypatch):
    def plug(image, *formats):
        capture = FakeCapture(image, formats)
        monkeypatch.setattr(v4l2.os, "access", lambda *_: True)
        monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
        return capture

    return plug


def lepton_counts():
    counts = np.full((122, 160), 29315, np.uint16)
    counts[40:60, 40:60], counts[120:] = 30015, 3
    return counts


@pytest.mark.parametrize("as_bytes", [False, True], ids=["OpenCV 5", "OpenCV 4.11"])
def test_a_thermal_core_gives_temperatures_without_its_telemetry(plug, as_bytes):
    capture = plug(lepton_counts(), "UYVY", "Y16 ")
    if as_bytes:
        capture.image = capture.image.view(np.uint8).reshape(1, -1)
    with fastfruit.open("/dev/video9") as source:
        frame = next(iter(source))
    assert frame.temperatures_c.shape == (120, 160)
    assert (frame.temperatures_c.min(), frame.temperatures_c.max()) == pytest.approx((20, 27), abs=0.01)
    assert time.monotonic_ns() - frame.captured_ns >= 40e6


def test_a_torn_thermal_frame_is_one_bad_frame(plug):
    plug(lepton_counts(), "Y16 ").image = np.zeros((1, 999), np.uint8)
    with pytest.raises(FrameError, match="999 bytes"):
        v4l2.V4l2("/dev/video9", fastfruit.Config(), None).read()


@pytest.mark.skipif(sys.platform != "linux", reason="V4L2 is Linux's")
def test_the_installed_opencv_gives_a_thermal_cores_temperatures(tmp_path):
    lepton_counts().tofile(tmp_path / "lepton")
    mock = Path(__file__).with_name("lepton_ioctl.cpp")
    subprocess.run(["g++", "-shared", "-fPIC", mock, "-o", tmp_path / "mock.so", "-ldl"], check=True)
    code = (
        "import sys, fastfruit; from fastfruit.sources.v4l2 import V4l2;"
        "celsius = V4l2(sys.argv[1], fastfruit.Config(), None).read().temperatures_c;"
        "print(*celsius.shape, celsius[0, 0], celsius[50, 50])"
    )
    environment = os.environ | {"LD_PRELOAD": str(tmp_path / "mock.so")}
    out = subprocess.check_output([sys.executable, "-c", code, tmp_path / "lepton"], env=environment, timeout=50)
    assert [float(word) for word in out.split()] == pytest.approx([120, 160, 20, 27], abs=0.01)


def test_a_webcam_takes_an_exposure_and_refuses_a_mode_that_it_lacks(plug):
    capture = plug(np.zeros((480, 640, 3), np.uint8), "YUYV", "MJPG")
    with fastfruit.open("/dev/video9", exposure_ms=2.5) as source:
        assert next(iter(source)).depth_valid is None
    assert capture.values[cv2.CAP_PROP_EXPOSURE] == 25
    with pytest.raises(InputError, match="nearest is 640x480"):
        fastfruit.open("/dev/video9", resolution="1280x720")
    with pytest.raises(InputError, match="nearest is 9 Hz"):
        fastfruit.open("/dev/video9", fps=60)
