"""The Kinect v2 and V4L2, against fakes of their drivers."""

import itertools
import sys
import time
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support import detection, sphere

import fastfruit
from fastfruit import Camera, InputError
from fastfruit.measure.sizing import measure
from fastfruit.sources import v4l2

CENTER_M = np.array([0.2, 0.05, 0.9])
COLOR, IR = Camera(1920, 1080, 1060, 1060, 930, 530), Camera(512, 424, 365, 365, 243, 208, (0.09, -0.27, 0, 0, 0.1))
SHIFT_MM = 52


class FakeFreenect2:
    """Mirrored images in borrowed memory, NaN for no depth, and a crash for a camera that is not there."""

    FrameType = SimpleNamespace(Color=1, Ir=2, Depth=4)

    def __init__(self, serials=(b"007",)):
        self.serials, self.held, self.sequence = serials, False, 0
        _, mask, _ = sphere(CENTER_M, 80, COLOR)
        depth_m = sphere(CENTER_M + np.array([SHIFT_MM / 1000, 0, 0]), 80, IR, np.nan)[0]
        self.images = {"color": np.where(mask[..., None], np.uint8([0, 0, 200, 0]), 0), "depth": 1000 * depth_m}
        self.Freenect2 = self.SyncMultiFrameListener = lambda *_: self
        self.setGlobalLogger = self.setColorFrameListener = self.setIrAndDepthFrameListener = lambda *_: None
        self.start = self.stop = self.close = lambda: None
        self.enumerateDevices, self.getDeviceSerialNumber = lambda: len(serials), lambda index: serials[index]

    def openDevice(self, serial):
        assert serial in self.serials, "segmentation fault"
        return self

    def getIrCameraParams(self):
        return SimpleNamespace(fx=365, fy=365, cx=511 - IR.cx, cy=IR.cy, k1=0.09, k2=-0.27, k3=0.1, p1=0, p2=0)

    def getColorCameraParams(self):
        terms = {f"m{axis}_x{i}y{j}": 0.0 for axis in "xy" for i in range(4) for j in range(4 - i)}
        terms |= dict.fromkeys(("mx_x1y0", "my_x0y1"), 1060 / 365 * 0.002199 / 0.01)
        terms["mx_x0y0"] = SHIFT_MM / 863 * 1060 * 0.002199
        return SimpleNamespace(
            fx=1060, fy=1060, cx=1919 - COLOR.cx, cy=COLOR.cy, shift_d=863, shift_m=SHIFT_MM, **terms
        )

    def waitForNewFrame(self, milliseconds):
        assert not self.held
        time.sleep(0.01)
        self.held, self.sequence = True, self.sequence + 1
        buffers = {name: image[:, ::-1].copy() for name, image in self.images.items()}
        return {
            name: SimpleNamespace(asarray=lambda b=b: b, sequence=self.sequence, timestamp=266 * self.sequence)
            for name, b in buffers.items()
        }

    def release(self, frames):
        self.held = False
        for frame in frames.values():
            frame.asarray().fill(0)


def test_a_kinect_is_not_mirrored(monkeypatch):
    """The driver mirrors its images, which would exchange left and right."""
    monkeypatch.setitem(sys.modules, "pylibfreenect2", FakeFreenect2())
    with fastfruit.open("kinect2") as source:
        frame = list(itertools.islice(source, 3))[-1]
    _, mask, outline = sphere(CENTER_M, 80, COLOR)
    assert ((frame.color[..., 2] == 200) == mask).all()
    assert (frame.depth[mask] > 0).mean() > 0.93
    assert measure(frame, detection(mask, outline)).centers_m[0] == pytest.approx(CENTER_M, abs=0.002)


def test_no_kinect_is_never_opened(monkeypatch):
    monkeypatch.setitem(sys.modules, "pylibfreenect2", FakeFreenect2(serials=()))
    with pytest.raises(InputError, match="no Kinect v2 is connected"):
        fastfruit.open("kinect2")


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


def test_a_thermal_core_gives_temperatures_without_its_telemetry(plug):
    counts = np.full((122, 160), 29315, np.uint16)
    counts[40:60, 40:60], counts[120:] = 30015, 3
    plug(counts, "UYVY", "Y16 ")
    with fastfruit.open("/dev/video9") as source:
        frame = next(iter(source))
    assert frame.temperatures_c.shape == (120, 160)
    assert (frame.temperatures_c.min(), frame.temperatures_c.max()) == pytest.approx((20, 27), abs=0.01)
    assert time.monotonic_ns() - frame.captured_ns >= 40e6


def test_a_webcam_takes_an_exposure_and_refuses_a_mode_that_it_lacks(plug):
    capture = plug(np.zeros((480, 640, 3), np.uint8), "YUYV", "MJPG")
    with fastfruit.open("/dev/video9", exposure_ms=2.5) as source:
        assert next(iter(source)).depth_valid is None
    assert capture.values[cv2.CAP_PROP_EXPOSURE] == 25
    with pytest.raises(InputError, match="nearest is 640x480"):
        fastfruit.open("/dev/video9", resolution="1280x720")
    with pytest.raises(InputError, match="nearest is 9 Hz"):
        fastfruit.open("/dev/video9", fps=60)
