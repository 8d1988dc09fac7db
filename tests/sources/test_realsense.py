import itertools
import json
import time

import msgspec
import numpy as np
import pytest
from fakes import SoftwareRealSense
from support import CAMERA, detection, sphere

import fastfruit
from fastfruit import Camera, InputError
from fastfruit.measure.sizing import measure
from fastfruit.sources import realsense

rs = pytest.importorskip("pyrealsense2")
DEPTH_CAMERA = Camera(424, 240, 300, 300, 213, 118)
COLOR_CAMERA = msgspec.structs.replace(CAMERA, distortion=(0.1, -0.2, 0.001, 0.001, 0.05))
CENTER_M = np.array([0.15, -0.05, 0.6])
RED = np.full((480, 640, 3), (10, 20, 200), np.uint8)


def ball_depth(unit_m=0.001):
    return np.rint(sphere(CENTER_M - [0.015, 0, 0], 80, DEPTH_CAMERA, 1.5)[0] / unit_m).astype(np.uint16)


def measured(frame):
    _, mask, outline = sphere(CENTER_M, 80, COLOR_CAMERA)
    return measure(frame, detection(mask, outline))


@pytest.fixture
def plugged(monkeypatch, tmp_path):
    """The SDK lists a recording that is loaded into a context as a camera, and plays it at its own rate."""
    devices = []

    def plug(**options):
        camera = SoftwareRealSense(DEPTH_CAMERA, COLOR_CAMERA, **options)
        context = rs.context()
        devices.append(context.load_device(str(camera.record(tmp_path / "live.db3", [(ball_depth(), RED)] * 30))))
        monkeypatch.setattr(realsense, "new_context", lambda: context)

    return plug


def test_forty_held_frames_all_arrive_unchanged(tmp_path):
    """The SDK stops after 15 held framesets."""
    pairs = [(np.full((240, 424), 500 + n, np.uint16), RED + n) for n in range(40)]
    path = SoftwareRealSense(DEPTH_CAMERA, COLOR_CAMERA).record(tmp_path / "row.db3", pairs)
    with fastfruit.open(path) as source:
        time.sleep(0.3)
        frames = list(source)
    assert [(f.index, f.depth[240, 320], *f.color[0, 0]) for f in frames] == [
        (n, 500 + n, 10 + n, 20 + n, 200 + n) for n in range(40)
    ]


@pytest.mark.parametrize("unit_m", [0.001, 0.0001, 0.00025])
def test_units_lens_and_baseline_come_from_the_recording(tmp_path, unit_m):
    camera = SoftwareRealSense(DEPTH_CAMERA, COLOR_CAMERA, unit_m)
    with fastfruit.open(camera.record(tmp_path / "ball.db3", [(ball_depth(unit_m), RED)] * 3)) as source:
        found = measured(next(iter(source)))
    assert found.centers_m[0] == pytest.approx(CENTER_M, abs=0.0015)
    assert found.diameters_mm[0] == pytest.approx(80, abs=0.3)


def test_a_live_camera_gives_registered_frames_with_capture_stamps(plugged):
    plugged()
    with fastfruit.open("realsense:123") as source:
        frames = list(itertools.islice(source, 20))
    assert measured(frames[-1]).centers_m[0] == pytest.approx(CENTER_M, abs=0.0015)
    assert (frames[-1].color == RED).all()
    assert 0 < time.time_ns() - frames[-1].stamp_ns < 30e9


def test_a_mode_that_usb_2_lacks_names_the_link_and_the_modes(plugged):
    plugged(usb="2.1", fps=15)
    with pytest.raises(InputError, match=r"USB 2\.1.*USB 3 cable.*640x480 at 15 Hz"):
        fastfruit.open("realsense", resolution="1280x720")


def test_a_camera_that_does_not_start_differs_from_none(plugged, monkeypatch, cli):

    class Refusing:
        def __init__(self, context):
            pass

        def start(self, *_):
            raise RuntimeError("No device connected")

    plugged()
    with pytest.raises(InputError, match="connected: 123"):
        fastfruit.open("realsense:9")
    monkeypatch.setattr(rs, "pipeline", Refusing)
    status, out, _ = cli("doctor", "--json")
    (fault,) = [finding["fault"] for finding in json.loads(out)["findings"] if finding["fault"]]
    assert (status, "is connected by USB 3.2 but does not start" in fault, rs.__file__ in fault) == (1, True, True)


def test_doctor_reports_a_working_camera(plugged, cli):
    plugged()
    status, out, _ = cli("doctor")
    assert status == 0
    assert all(text in out for text in ("USB 3.2", "640x480 at 30 Hz", "steps of 1 mm", "% valid", "run on cpu"))


def test_a_real_d435_recording(data, tmp_path):
    with fastfruit.open(data / "formats/realsense/office-d435.bag") as source:
        (frame,) = source
    assert frame.depth_valid > 0.5
    assert abs(frame.depth_lag_ns) == pytest.approx(268e6, rel=0.15)
    (tmp_path / "half.bag").write_bytes((data / "formats/realsense/office-d435.bag").read_bytes()[:500_000])
    with pytest.raises(InputError, match="truncated"):
        fastfruit.open(tmp_path / "half.bag")
