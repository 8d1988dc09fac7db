"""Stand-ins for hardware, and a RealSense that the real SDK drives."""

import time
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
from support import CAMERA

from fastfruit import Frame, Pipeline
from fastfruit.inference.providers import PROVIDERS, onnx_runtime

BLANK = Frame(np.zeros((480, 640, 3), np.uint8), np.full((480, 640), 900, np.uint16), CAMERA)


class FakeDevice:
    """Gives `frame` at a rate. `script` maps a frame's number to an exception to raise, or a call to make first."""

    def __init__(self, script=None, frame=BLANK, fps=100, on_close=lambda: None):
        self.script, self.frame, self.fps, self.number, self.on_close = script or {}, frame, fps, 0, on_close

    def read(self):
        time.sleep(1 / self.fps)
        self.number += 1
        if isinstance(step := self.script.get(self.number), Exception):
            raise step
        if step:
            step()
        f = self.frame
        return Frame(f.color, f.depth, f.camera, index=self.number, stamp_ns=time.time_ns())

    def close(self):
        self.on_close()


class SlowPipeline(Pipeline):
    """Calls `before` with each of a source's frames, and finds nothing."""

    def __init__(self, before=lambda frame: None, threads=1):
        super().__init__(method="gray-patch", threads=threads)
        self.before, self.nothing = before, self.method.find(BLANK)
        self.method.find = lambda frame, trace: self.nothing

    def process(self, frame):
        if frame.source:
            self.before(frame)
        return super().process(frame)


class FakeGpu:
    """The CPU's provider stands behind the GPU's, under ONNX Runtime's own Python code, with its fallback.

    `faults` maps a device to "absent", "broken", "wrong" or "lost". `cost_ms` is what a run takes on `now_s`'s clock.
    """

    def __init__(self, monkeypatch, cache):
        self.sessions, self.faults, self.cost_ms, self.now_s = [], {}, {"tensorrt": 1, "cuda": 2, "cpu": 9}, 0
        self.obeys_enable_fallback = True  # as from version 1.23
        gpu, runtime, devices = self, onnx_runtime(), {provider: name for name, provider in PROVIDERS.items()}

        class Session(runtime.InferenceSession):
            def __init__(self, graph, options, providers, **keywords):
                self.graph = graph
                super().__init__(graph, options, providers, **(keywords if gpu.obeys_enable_fallback else {}))

            def _create_inference_session(self, providers, *_):
                name, settings = (providers[0], {}) if isinstance(providers[0], str) else providers[0]
                device, self._fallback_providers = devices[name], [PROVIDERS["cpu"]]
                if gpu.faults.get(device) == "broken":
                    raise RuntimeError("libnvinfer.so.10: cannot open shared object file")
                super()._create_inference_session([PROVIDERS["cpu"]], None)
                self._providers = self._providers if gpu.faults.get(device) == "absent" else [name]
                self.seen = SimpleNamespace(device=device, graph=self.graph, settings=settings, shapes=[], bound=0)
                gpu.sessions.append(self.seen)

            def io_binding(self):
                binding = super().io_binding()
                bind = binding.bind_cpu_input
                binding.bind_cpu_input = lambda name, images: bind(name, self.spend(images))
                return binding

            def run_with_iobinding(self, binding):
                self.seen.bound += 1
                self._sess.run_with_iobinding(binding._iobinding, None)

            def run(self, names, feed):
                return super().run(names, feed | {name: self.spend(feed[name]) for name in list(feed)[:1]})

            def spend(self, images):
                self.seen.shapes.append(images.shape)
                gpu.now_s += gpu.cost_ms[self.seen.device] / 1000
                if (fault := gpu.faults.get(self.seen.device)) == "lost":
                    error, self._sess = runtime.capi._pybind_state.EPFail("CUDA failure 719"), Mock(wraps=self._sess)
                    self._sess.run.side_effect = self._sess.run_with_iobinding.side_effect = error
                return images // 2 if fault == "wrong" else images

        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        monkeypatch.setattr(runtime, "InferenceSession", Session)
        monkeypatch.setattr(runtime, "get_available_providers", lambda: list(PROVIDERS.values()))
        monkeypatch.setattr("fastfruit.inference.network.perf_counter", lambda: self.now_s)

    def calls(self, work):
        """The shapes that reach the GPU during `work`."""
        for session in self.sessions:
            session.shapes.clear()
        work()
        return [shape for session in self.sessions if session.device != "cpu" for shape in session.shapes]


def add_stream(sensor, uid, kind, camera, fps):
    import pyrealsense2 as rs

    lens, stream = rs.intrinsics(), rs.video_stream()
    lens.width, lens.height, lens.fx, lens.fy = camera.width, camera.height, camera.fx, camera.fy
    lens.ppx, lens.ppy, lens.model = camera.cx, camera.cy, rs.distortion.brown_conrady
    lens.coeffs = list(camera.distortion or [0] * 5)
    stream.type, stream.fmt, stream.bpp = kind
    stream.uid, stream.width, stream.height, stream.fps = uid, camera.width, camera.height, fps
    stream.intrinsics = lens
    return sensor.add_video_stream(stream, True).as_video_stream_profile()


class SoftwareRealSense:
    """librealsense's software device, with a depth camera 15 mm beside the colour camera."""

    def __init__(self, depth_camera, color_camera, unit_m=0.001, usb="3.2", fps=30):
        import pyrealsense2 as rs

        self.rs, self.unit_m, self.device = rs, unit_m, rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, "123")
        self.device.register_info(rs.camera_info.usb_type_descriptor, usb)
        self.sensors = self.device.add_sensor("Depth"), self.device.add_sensor("Color")
        kinds = (rs.stream.depth, rs.format.z16, 2), (rs.stream.color, rs.format.rgb8, 3)
        self.profiles = []
        for uid, (sensor, camera, kind) in enumerate(
            zip(self.sensors, (depth_camera, color_camera), kinds, strict=True)
        ):
            self.profiles.append(add_stream(sensor, uid, kind, camera, fps))
        self.sensors[0].add_read_only_option(rs.option.depth_units, unit_m)
        extrinsics = rs.extrinsics()
        extrinsics.rotation, extrinsics.translation = [1, 0, 0, 0, 1, 0, 0, 0, 1], [0.015, 0, 0]
        self.profiles[0].register_extrinsics_to(self.profiles[1], extrinsics)
        self.device.create_matcher(rs.matchers.default)

    def send(self, number, depth, bgr, stamp_ms):
        for sensor, profile, image in zip(self.sensors, self.profiles, (depth, bgr[..., ::-1]), strict=True):
            pixels, frame = np.ascontiguousarray(image).view(np.uint8).ravel(), self.rs.software_video_frame()
            frame.pixels, frame.stride, frame.bpp = (
                pixels,
                pixels.size // len(image),
                pixels.size // depth.size if image is depth else 3,
            )
            frame.frame_number, frame.timestamp, frame.profile = number, stamp_ms, profile
            frame.domain, frame.depth_units = self.rs.timestamp_domain.system_time, self.unit_m
            sensor.on_video_frame(frame)

    def start(self, receiver):
        for sensor, profile in zip(self.sensors, self.profiles, strict=True):
            sensor.open(profile)
            sensor.start(receiver)

    def record(self, path, pairs):
        """Frames are written faster than they are stamped, so the stamps start early enough to end in the past."""
        recorder, start_ms = self.rs.recorder(str(path), self.device), 1000 * (time.time() - len(pairs) / 30)
        self.start(self.rs.frame_queue(1))
        for number, (depth, bgr) in enumerate(pairs):
            self.send(number, depth, bgr, start_ms + number * 1000 / 30)
            time.sleep(0.01)
        for sensor in self.sensors:
            sensor.stop()
            sensor.close()
        del recorder
        return path
