"""Each model's sensors and modes as a software device, under the SDK's own pipeline."""

import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from fakes import add_stream

import fastfruit
from fastfruit import Camera, Config, InputError
from fastfruit.sources import live, realsense

rs = pytest.importorskip("pyrealsense2", minversion="2.56")
SMALL = ((848, 480), (640, 480), (640, 360), (424, 240))


def table(*groups):
    return [(*size, fps) for sizes, rates in groups for size in sizes for fps in rates]


D405 = table(([(1280, 720)], (5, 15, 30)), (SMALL, (5, 15, 30, 60, 90)))
D400_COLOR = table(([(1920, 1080), (1280, 720)], (6, 15, 30)), ([(960, 540), *SMALL], (6, 15, 30, 60)))
D400_DEPTH = table(([(1280, 720)], (6, 15, 30)), (SMALL, (6, 15, 30, 60, 90)), ([(256, 144)], (90,)))
D455_COLOR = table(([(1280, 800), (1280, 720)], (5, 15, 30)), (SMALL, (5, 15, 30, 60)))
L515_COLOR = table(([(1920, 1080)], (6, 15, 30)), ([(1280, 720), (960, 540), (640, 480)], (6, 15, 30, 60)))
# The colour modes, the depth modes, the depth unit, and the count of sensors that give them.
MODELS = {
    "D405": (D405, D405, 0.0001, 1),
    "D415": (D400_COLOR, D400_DEPTH, 0.001, 2),
    "D435": (D400_COLOR, D400_DEPTH, 0.001, 2),
    "D455": (D455_COLOR, D405, 0.001, 2),
    "L515": (L515_COLOR, table(([(1024, 768), (640, 480), (320, 240)], (30,))), 0.00025, 2),
}


class Model:
    """Shows a red wall at 0.5 m, in whichever modes are open."""

    def __init__(self, name):
        colors, depths, self.unit_m, count = MODELS[name]
        self.device, self.sending, self.number, self.profiles = rs.software_device(), {"depth", "color"}, 0, {}
        self.device.register_info(rs.camera_info.serial_number, "123")
        sensors = [self.device.add_sensor(f"Sensor {n}") for n in range(count)]
        self.sensors = {"depth": sensors[0], "color": sensors[-1]}
        sensors[0].add_read_only_option(rs.option.depth_units, self.unit_m)
        for option, most in (
            (rs.option.exposure, 165_000 if count == 1 else 10_000),
            (rs.option.enable_auto_exposure, 1),
        ):
            limits = rs.option_range()
            limits.min, limits.max, limits.step, limits.default = 0, most, 1, 1
            sensors[-1].add_option(option, limits, True)
        kinds = {"depth": (rs.stream.depth, rs.format.z16, 2), "color": (rs.stream.color, rs.format.rgb8, 3)}
        for uid, (stream, modes) in enumerate((("depth", depths), ("color", colors))):
            for width, height, fps in modes:
                camera = Camera(width, height, 0.7 * width, 0.7 * width, (width - 1) / 2, (height - 1) / 2)
                profile = add_stream(self.sensors[stream], uid, kinds[stream], camera, fps)
                self.profiles[stream, width, height, fps] = profile
        same_place, first = rs.extrinsics(), next(iter(self.profiles.values()))
        same_place.rotation, same_place.translation = [1, 0, 0, 0, 1, 0, 0, 0, 1], [0, 0, 0]
        for profile in list(self.profiles.values())[1:]:
            first.register_extrinsics_to(profile, same_place)
        self.device.create_matcher(rs.matchers.default)

    def open_modes(self):
        profiles = (p.as_video_stream_profile() for s in self.sensors.values() for p in s.get_active_streams())
        return {p.stream_type().name: (p.width(), p.height(), p.fps()) for p in profiles}

    def send(self):
        self.number, stamp_ms = self.number + 1, 1000 * time.time()
        for stream, (width, height, fps) in self.open_modes().items():
            if stream in self.sending:
                pixel = np.uint16([round(0.5 / self.unit_m)]) if stream == "depth" else np.uint8([200, 20, 10])
                pixels, frame = np.tile(pixel.view(np.uint8), width * height), rs.software_video_frame()
                frame.pixels, frame.bpp, frame.stride = pixels, pixel.nbytes, pixel.nbytes * width
                frame.frame_number, frame.timestamp, frame.depth_units = self.number, stamp_ms, self.unit_m
                frame.profile, frame.domain = self.profiles[stream, width, height, fps], rs.timestamp_domain.system_time
                self.sensors[stream].on_video_frame(frame)

    @property
    def exposure(self):
        return self.sensors["color"].get_option(rs.option.exposure)


@pytest.fixture
def plug(monkeypatch):
    """A context does not list a software device, so the pipeline is handed it. Each read makes the camera send."""
    real_pipeline, real_read = rs.pipeline, realsense.RealSense.read

    def plug(name):
        model = Model(name)

        def pipeline(context):
            (made := real_pipeline()).set_device(model.device)
            return made

        def read(self):
            time.sleep(1 / 30)
            model.send()
            return real_read(self)

        monkeypatch.setattr(realsense, "new_context", lambda: SimpleNamespace(query_devices=lambda: [model.device]))
        monkeypatch.setattr(realsense.RealSense, "read", read)
        monkeypatch.setattr(rs, "pipeline", pipeline)
        return model

    return plug


@pytest.mark.parametrize(
    ("name", "settings", "color", "depth"),
    [
        ("D405", {}, (848, 480, 30), (848, 480, 30)),
        ("D405", {"resolution": "1280x720"}, (1280, 720, 30), (1280, 720, 30)),
        ("D405", {"resolution": "640x360", "fps": 90}, (640, 360, 90), (640, 360, 90)),
        ("D415", {}, (1280, 720, 30), (848, 480, 30)),
        ("D435", {}, (1280, 720, 30), (848, 480, 30)),
        ("D435", {"fps": 60}, (960, 540, 60), (848, 480, 60)),
        ("D455", {}, (1280, 720, 30), (848, 480, 30)),
        ("D455", {"resolution": "1280x800", "fps": 15}, (1280, 800, 15), (848, 480, 15)),
        ("L515", {}, (1280, 720, 30), (640, 480, 30)),
        ("L515", {"fps": 15}, (1280, 720, 15), (640, 480, 30)),
    ],
)
def test_each_model_starts_and_measures_in_metres(plug, name, settings, color, depth):
    model = plug(name)
    with fastfruit.open("realsense", **settings) as source:
        frame = next(iter(source))
        assert model.open_modes() == {"color": color, "depth": depth}
    assert (frame.color.shape[1::-1], *frame.color[0, 0]) == (color[:2], 10, 20, 200)
    assert frame.depth[200, 300] * frame.depth_unit_m == pytest.approx(0.5, abs=0.001)


def test_a_refusal_lists_only_modes_that_have_depth(plug):
    plug("L515")
    with pytest.raises(InputError, match=r"at 60 Hz; .* 1280x720 at 6/15/30 Hz"):
        fastfruit.open("realsense", fps=60)


@pytest.mark.parametrize(("name", "steps"), [("D405", 4000), ("D435", 40), ("L515", 40)])
def test_exposure_is_set_in_the_sensors_own_steps(plug, name, steps):
    model = plug(name)
    realsense.RealSense("", Config(exposure_ms=4), None).close()
    assert model.exposure == steps


@pytest.fixture
def impatient(monkeypatch):
    for name, value in {"STALL_S": 0.3, "FIRST_FRAME_S": 0.5, "READ_TIMEOUT_S": 0.05, "BACK_OFF_S": (0.02, 1)}.items():
        for module in (live, realsense):
            monkeypatch.setattr(module, name, value, raising=False)


def frames_within(source, seconds):
    timer = threading.Timer(seconds, source.interrupt)
    timer.start()
    try:
        yield from source
    finally:
        timer.cancel()


@pytest.mark.parametrize("stuck", [{"color", "depth"}, {"depth"}], ids=["both", "depth alone"])
def test_a_wedged_camera_is_reset_and_gets_its_exposure_again(plug, impatient, monkeypatch, caplog, stuck):
    model, resets = plug("D435"), []

    def hardware_reset(device):
        model.sensors["color"].set_option(rs.option.exposure, 166)
        resets.append(time.time_ns())
        model.sending |= stuck

    monkeypatch.setattr(rs.device, "hardware_reset", hardware_reset)
    with fastfruit.open("realsense", exposure_ms=4, resolution="424x240") as source:
        frames = frames_within(source, 10)
        next(frames)
        model.sending -= stuck
        assert any(resets and frame.stamp_ns > resets[0] for frame in frames)
    assert (model.exposure, "was reset" in caplog.text) == (40, True)


def test_the_sdk_is_never_left_to_restart_a_camera_by_itself(plug, monkeypatch):
    """Its own waits do that after an unplugging, which loses the exposure and can block for 15 s."""
    for name in ("wait_for_frames", "try_wait_for_frames"):
        monkeypatch.delattr(rs.pipeline, name)
    plug("D435")
    camera = realsense.RealSense("", Config(), None)
    assert any(camera.read() for _ in range(5))
    camera.close()
