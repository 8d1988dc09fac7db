"""The Kinect v2, against a fake that follows the source of pylibfreenect2 0.1.4 and of libfreenect2's default build."""

import itertools
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import detection, sphere

import fastfruit
from fastfruit import Camera, Config, InputError
from fastfruit.errors import warn_once
from fastfruit.measure.sizing import measure
from fastfruit.sources import kinect2

CENTER_M = np.array([0.2, 0.05, 0.9])
COLOR, IR = Camera(1920, 1080, 1060, 1060, 930, 530), Camera(512, 424, 365, 365, 243, 208, (0.09, -0.27, 0, 0, 0.1))
SHIFT_MM = 52
MS, PERIOD_NS, WALL_NS = 1_000_000, 33_375_000, 1_700_000_000 * 10**9
EXPOSURE_MS = 20


class Crash(BaseException):
    """The process would have ended, or hung."""


class NullDevice:
    """As the binding's object: a header and one pointer, which an empty slot leaves null."""

    __slots__ = ("pointer",)

    def __getattr__(self, name):
        raise Crash("segmentation fault")


class Listener:
    """Holds the newest frame of each of its types, in borrowed memory."""

    def __init__(self, kinect, types):
        self.kinect, self.held = kinect, False
        self.taken = {kind: -1 for kind, bit in (("color", 1), ("depth", 4)) if types & bit}

    def hasNewFrame(self):
        return all(self.kinect.newest(kind) > number for kind, number in self.taken.items())

    def waitForNewFrame(self, milliseconds=-1):
        assert not self.held
        while not self.hasNewFrame():
            self.kinect.sleep(0.001)
            if self.kinect.now_ns > 5000 * MS:
                raise Crash("the timeout is ignored")
        self.held, self.taken = True, {kind: self.kinect.newest(kind) for kind in self.taken}
        return {kind: self.kinect.frame(kind, number) for kind, number in self.taken.items()}

    def release(self, frames):
        self.held = False
        for frame in frames.values():
            frame.asarray().fill(0)


class FakeFreenect2:
    """Mirrored images, with NaN for no depth. Frame n's exposure ends at n periods, on a clock that sleep moves."""

    FrameType = SimpleNamespace(Color=1, Ir=2, Depth=4)

    def __init__(self, images):
        self.images, self.serials, self.busy, self.now_ns, self.pipeline = images, [b"007"], False, 0, None
        self.delays_ms = {"color": dict.fromkeys(range(99), 35), "depth": dict.fromkeys(range(99), 30)}
        self.Freenect2, self.SyncMultiFrameListener = lambda: self, lambda types: Listener(self, types)
        self.setGlobalLogger = self.setColorFrameListener = self.setIrAndDepthFrameListener = lambda *_: None
        self.start = self.stop = self.close = lambda: None
        self.enumerateDevices, self.getDeviceSerialNumber = lambda: len(self.serials), lambda n: self.serials[n]
        self.CpuPacketPipeline, self.OpenGLPacketPipeline = lambda: "cpu", lambda: "gl"

    def sleep(self, seconds):
        self.now_ns += round(seconds * 1e9)

    def newest(self, kind):
        return max((n for n, ms in self.delays_ms[kind].items() if n * PERIOD_NS + ms * MS <= self.now_ns), default=-1)

    def frame(self, kind, number):
        pixels, ticks = self.images[kind][:, ::-1].copy(), (267 * number - 1000) % 2**32  # the counter soon wraps
        exposure_ms = EXPOSURE_MS * (kind == "color")
        return SimpleNamespace(asarray=lambda: pixels, sequence=number, timestamp=ticks, exposure=exposure_ms)

    def openDevice(self, serial, pipeline=None):
        self.pipeline = pipeline or "gl"
        return NullDevice() if self.busy or serial not in self.serials else self

    def getIrCameraParams(self):
        return SimpleNamespace(fx=365, fy=365, cx=511 - IR.cx, cy=IR.cy, k1=0.09, k2=-0.27, k3=0.1, p1=0, p2=0)

    def getColorCameraParams(self):
        terms = {f"m{axis}_x{i}y{j}": 0.0 for axis in "xy" for i in range(4) for j in range(4 - i)}
        terms |= dict.fromkeys(("mx_x1y0", "my_x0y1"), 1060 / 365 * 0.002199 / 0.01)
        terms["mx_x0y0"] = SHIFT_MM / 863 * 1060 * 0.002199
        return SimpleNamespace(
            fx=1060, fy=1060, cx=1919 - COLOR.cx, cy=COLOR.cy, shift_d=863, shift_m=SHIFT_MM, **terms
        )


@pytest.fixture(scope="module")
def images():
    depth_m = sphere(CENTER_M + np.array([SHIFT_MM / 1000, 0, 0]), 80, IR, np.nan)[0]
    color = np.where(sphere(CENTER_M, 80, COLOR)[1][..., None], np.uint8([0, 0, 200, 0]), 0)
    return {"color": color, "depth": 1000 * depth_m}


@pytest.fixture
def kinect(monkeypatch, images):
    fake = FakeFreenect2(images)
    clock = SimpleNamespace(sleep=fake.sleep, monotonic=lambda: fake.now_ns / 1e9, monotonic_ns=lambda: fake.now_ns)
    clock.time_ns = lambda: WALL_NS + fake.now_ns
    monkeypatch.setitem(sys.modules, "pylibfreenect2", fake)
    monkeypatch.setattr(kinect2, "time", clock)
    for name in ("DISPLAY", "LIBFREENECT2_PIPELINE"):
        monkeypatch.delenv(name, raising=False)
    return fake


def opened():
    return kinect2.Kinect2("", Config(), None)


def test_a_kinect_is_not_mirrored(kinect):
    """The driver mirrors its images, which would exchange left and right."""
    with fastfruit.open("kinect2") as source:
        frame = list(itertools.islice(source, 3))[-1]
    _, mask, outline = sphere(CENTER_M, 80, COLOR)
    assert ((frame.color[..., 2] == 200) == mask).all()
    assert (frame.depth[mask] > 0).mean() > 0.93
    assert measure(frame, detection(mask, outline)).centers_m[0] == pytest.approx(CENTER_M, abs=0.002)


def test_no_kinect_is_never_opened(kinect):
    kinect.serials = []
    with pytest.raises(InputError, match="no Kinect v2 is connected"):
        fastfruit.open("kinect2")


def test_a_busy_kinect_is_named_and_never_called(kinect):
    kinect.busy = True
    with pytest.raises(InputError, match="007 is connected but cannot be opened; close other programs"):
        opened()


def test_without_a_display_depth_is_decoded_on_the_cpu_aloud(kinect, caplog):
    warn_once.cache_clear()
    opened()
    assert (kinect.pipeline, "decoded on the CPU" in caplog.text) == ("cpu", True)


@pytest.mark.parametrize(("start", "pipeline"), [("pass", "gl"), ("raise SystemExit(255)", "cpu")])
def test_opengl_is_taken_only_where_its_display_works(kinect, monkeypatch, tmp_path, start, pipeline):
    (tmp_path / "pylibfreenect2.py").write_text(f"def OpenGLPacketPipeline(): {start}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", ":0")
    opened()
    assert kinect.pipeline == pipeline


def test_cuda_is_taken_where_it_was_built_unless_the_user_chooses(kinect, monkeypatch):
    kinect.CudaPacketPipeline = lambda: "cuda"
    opened()
    assert kinect.pipeline == "cuda"
    monkeypatch.setenv("LIBFREENECT2_PIPELINE", "cpu")
    opened()
    assert kinect.pipeline == "cpu"
    for name, cause in (("cl", "has only cuda, gl, cpu"), ("gl", "no display")):
        monkeypatch.setenv("LIBFREENECT2_PIPELINE", name)
        with pytest.raises(InputError, match=cause):
            opened()


@pytest.mark.parametrize("silent", ["color", "depth"])
def test_a_silent_kinect_gives_up_its_wait(kinect, silent):
    kinect.delays_ms[silent] = {}
    assert opened().read() is None
    assert kinect.now_ns < 300 * MS


def test_stamps_are_of_the_exposure_however_late_a_frame_arrives(kinect):
    kinect.delays_ms["color"] = {n: 35 + 9 * (n % 4) for n in range(99)}
    camera = opened()
    for frame in [camera.read() for _ in range(8)]:
        middle_ns = frame.index * PERIOD_NS - EXPOSURE_MS * MS / 2
        assert (frame.captured_ns, frame.stamp_ns - WALL_NS) == pytest.approx((middle_ns, middle_ns), abs=4 * MS)


@pytest.mark.parametrize(
    ("late", "step"), [("depth", 3), ("color", 1), ("color", 2)], ids=["depth on the CPU", "slow JPEG", "dusk"]
)
def test_depth_gets_the_colour_of_its_own_moment(kinect, late, step):
    kinect.delays_ms[late] = dict.fromkeys(range(0, 99, step), 110)
    camera = opened()
    frames = [camera.read() for _ in range(4)]
    assert [(frame.index, frame.depth_lag_ns) for frame in frames] == [(step * n, 0) for n in range(4)]
