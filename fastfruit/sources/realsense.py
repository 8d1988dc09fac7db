"""RealSense cameras and their recordings, through pyrealsense2."""

import itertools
import math
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fastfruit.camera.calibration import Calibration, Lens
from fastfruit.camera.files import pinhole_fields
from fastfruit.config import Config
from fastfruit.errors import CameraError, FrameError, InputError, import_extra
from fastfruit.formats.documents import text_name
from fastfruit.frame import Frame
from fastfruit.sources.live import READ_TIMEOUT_S, STALL_S, capture_time_ns
from fastfruit.sources.source import Source

PREFERRED_COLOR = (1280, 720)
PREFERRED_DEPTH = (848, 480)  # a D400's least noisy mode, and its shortest range of the wide ones
_TO_BGR = {
    "bgr8": None,
    "rgb8": cv2.COLOR_RGB2BGR,
    "bgra8": cv2.COLOR_BGRA2BGR,
    "rgba8": cv2.COLOR_RGBA2BGR,
    "yuyv": cv2.COLOR_YUV2BGR_YUYV,
    "uyvy": cv2.COLOR_YUV2BGR_UYVY,
}

Mode = tuple[int, int, int]  # width, height and rate


def sdk() -> Any:
    return import_extra("pyrealsense2", "realsense", system_package="libusb-1.0-0")


def new_context() -> Any:
    return sdk().context()


def is_recording(path: Path) -> bool:
    """librealsense writes ROS bags, with topics of its own."""
    with path.open("rb") as file:
        return b"/file_version" in file.read(1 << 18)


def describe(device: Any, field: str) -> str:
    info = getattr(sdk().camera_info, field)
    return str(device.get_info(info)) if device.supports(info) else ""


def cameras(context: Any) -> list[Any]:
    """The SDK lists webcams too."""
    return [device for device in context.query_devices() if describe(device, "name") != "Platform Camera"]


def modes(device: Any, stream: str) -> dict[Mode, Any]:
    """The best pixel format for each mode of "color" or "depth"."""
    usable = ["z16"] if stream == "depth" else list(_TO_BGR)
    profiles = [
        profile.as_video_stream_profile()
        for sensor in device.query_sensors()
        for profile in sensor.get_stream_profiles()
        if profile.stream_type().name == stream and profile.format().name in usable
    ]
    profiles.sort(key=lambda profile: -usable.index(profile.format().name))
    return {(profile.width(), profile.height(), profile.fps()): profile.format() for profile in profiles}


def list_modes(offered: Iterable[Mode]) -> str:
    rates: dict[tuple[int, int], list[int]] = {}
    for width, height, fps in sorted(set(offered)):
        rates.setdefault((width, height), []).append(fps)
    return ", ".join(f"{w}x{h} at {'/'.join(map(str, fps))} Hz" for (w, h), fps in reversed(rates.items())) or "none"


class _Framesets:
    """Turns the SDK's framesets into frames that own their pixels: it stops once 15 of its own are held."""

    def __init__(self, calibration: Calibration | None) -> None:
        self._given = calibration
        self._calibration: Calibration | None = None
        self._profiles: tuple[object, ...] = ()
        self._last_ms: float | None = None

    def is_new(self, frameset: Any) -> bool:
        """A frameset may repeat the colour frame of the one before."""
        color = frameset.get_color_frame()
        if not color or color.get_timestamp() == self._last_ms:
            return False
        self._last_ms = color.get_timestamp()
        return True

    def frame(self, frameset: Any) -> Frame:
        color, depth = frameset.get_color_frame(), frameset.get_depth_frame()
        if (pixel_format := color.profile.format().name) not in _TO_BGR:
            raise InputError(f"the colour stream is {pixel_format}; record it as rgb8 or bgr8")
        pixels = np.asarray(color.get_data()).view(np.uint8).reshape(color.get_height(), color.get_width(), -1)
        bgr = pixels.copy() if (code := _TO_BGR[pixel_format]) is None else cv2.cvtColor(pixels, code)
        raw = np.asarray(depth.get_data()) if depth else None
        aligned, camera = self._calibrated(color, depth).align((color.get_width(), color.get_height()), raw)
        lag_ns = round(1e6 * (depth.get_timestamp() - color.get_timestamp())) if depth else 0
        same_clock = depth and depth.get_frame_timestamp_domain() == color.get_frame_timestamp_domain()
        return Frame(
            bgr,
            aligned.copy() if aligned is not None and aligned is raw else aligned,
            camera,
            index=color.get_frame_number(),
            stamp_ns=_stamp_ns(color),
            depth_lag_ns=lag_ns if same_clock else 0,
        )

    def _calibrated(self, color: Any, depth: Any) -> Calibration:
        frames = [color, depth] if depth else [color]
        profiles = (*((frame.get_width(), frame.get_height()) for frame in frames), depth and depth.get_units())
        if self._calibration is None or profiles != self._profiles:
            self._calibration, self._profiles = self._read_calibration(color, depth), profiles
        return self._calibration

    def _read_calibration(self, color: Any, depth: Any) -> Calibration:
        if self._given is not None and self._given.depth is not None:
            unit = {"depth_unit_m": _unit_m(depth)} if depth else {}
            return replace(self._given, depth=Lens(self._given.depth.fields | unit))
        color_lens = Lens(_intrinsics(color)) if self._given is None else self._given.color
        if not depth:
            return Calibration(color_lens)
        extrinsics = depth.profile.get_extrinsics_to(color.profile)
        color_from_depth = np.eye(4)
        color_from_depth[:3, :3] = np.reshape(extrinsics.rotation, (3, 3)).T  # it is stored by columns
        color_from_depth[:3, 3] = extrinsics.translation
        unit = {"depth_unit_m": _unit_m(depth)}
        if _intrinsics(depth) == _intrinsics(color) and np.allclose(color_from_depth, np.eye(4), atol=1e-6):
            return Calibration(Lens(color_lens.fields | unit))
        return Calibration(color_lens, Lens(_intrinsics(depth) | unit), color_from_depth)


def _unit_m(depth: Any) -> float:
    return float(f"{depth.get_units():.6g}")  # the SDK's float32 gives 0.0010000000475


def _stamp_ns(frame: Any) -> int:
    return 1000 * round(1000 * float(frame.get_timestamp()))


def _intrinsics(frame: Any) -> dict[str, Any]:
    lens = frame.profile.as_video_stream_profile().get_intrinsics()
    matrix = [lens.fx, 0, lens.ppx, 0, lens.fy, lens.ppy, 0, 0, 1]
    return pinhole_fields(matrix, lens.coeffs, lens.model.name) | {"width": lens.width, "height": lens.height}


class RealSense:
    """One opening of a camera. An empty serial number takes the first."""

    def __init__(self, serial: str, config: Config, calibration: Calibration | None) -> None:
        rs, context = sdk(), new_context()
        device = _find(context, serial)
        self.serial = describe(device, "serial_number")
        self.reset = partial(_reset, self.serial)
        request = rs.config()
        request.enable_device(self.serial)
        for stream, ((width, height, fps), pixel_format) in _choose_modes(device, config).items():
            request.enable_stream(getattr(rs.stream, stream), width, height, pixel_format, fps)
        self._pipeline, self._framesets = rs.pipeline(context), _Framesets(calibration)
        # Waiting on the pipeline itself would restart an unplugged camera unseen, and without its exposure.
        self._queue = rs.frame_queue(1)
        self._depth_number, self._repeats, self._max_repeats = -1, 0, STALL_S * config.fps
        try:
            started = self._pipeline.start(request, self._queue)
        except RuntimeError as error:
            raise InputError(
                f"{describe(device, 'name')} {self.serial} is connected{_link(device)} but does not start ({error}), "
                f"with pyrealsense2 from {rs.__file__}; close other programs that use it, or use the binding that was "
                "built with your librealsense"
            ) from None
        try:
            _set_exposure(started.get_device(), config.exposure_ms)
        except (InputError, RuntimeError) as error:
            self.close()
            raise InputError(f"realsense: {error}") from None

    def read(self) -> Frame | None:
        arrived, frames = self._queue.try_wait_for_frame(round(1000 * READ_TIMEOUT_S))
        if not (arrived and frames.is_frameset() and self._framesets.is_new(frameset := frames.as_frameset())):
            return None
        self._check_depth_goes_on(frameset.get_depth_frame().get_frame_number())
        arrival_ns = time.time_ns()
        try:
            frame = self._framesets.frame(frameset)
        except InputError as error:
            raise CameraError(f"realsense: {error}") from None
        except ValueError as error:
            raise FrameError(str(error)) from None
        on_host = frameset.get_color_frame().get_frame_timestamp_domain().name != "hardware_clock"
        stamp_ns = frame.stamp_ns if on_host and frame.stamp_ns else arrival_ns
        return replace(frame, stamp_ns=stamp_ns, captured_ns=capture_time_ns(stamp_ns))

    def _check_depth_goes_on(self, number: int) -> None:
        """When depth alone stops, the SDK pairs every new colour frame with the last of it."""
        self._depth_number, self._repeats = number, self._repeats + 1 if number == self._depth_number else 0
        if self._repeats > self._max_repeats:
            raise TimeoutError("the camera's depth stalled")

    def close(self) -> None:
        self._pipeline.stop()


def _find(context: Any, serial: str) -> Any:
    """Starting a pipeline without a camera would block for 15 s."""
    try:
        devices = cameras(context)
    except RuntimeError as error:
        raise InputError(f"a RealSense cannot be opened ({error}); install librealsense's udev rules") from None
    for device in devices:
        if serial in ("", describe(device, "serial_number")):
            return device
    if devices:
        serials = ", ".join(describe(device, "serial_number") for device in devices)
        raise InputError(f"no RealSense has the serial number {serial}; connected: {serials}")
    raise InputError("no RealSense is connected; check the cable, and run: fastfruit doctor")


def _link(device: Any) -> str:
    usb = describe(device, "usb_type_descriptor")
    return f" by USB {usb}" if usb else ""


def _reset(serial: str) -> None:
    """As replugging does. The camera is gone for a few seconds."""
    _find(new_context(), serial).hardware_reset()


def _color_sensor(device: Any) -> Any:
    return next(s for s in device.query_sensors() if any(p.stream_type().name == "color" for p in s.profiles))


def _choose_modes(device: Any, config: Config) -> dict[str, tuple[Mode, Any]]:
    """Each stream's mode and pixel format."""
    try:
        colors, depths = modes(device, "color"), modes(device, "depth")
        one_sensor = bool(colors) and _color_sensor(device).is_depth_sensor()
    except RuntimeError as error:
        raise InputError(f"the RealSense does not answer ({error}); install librealsense's udev rules") from None
    # A D405's colour comes from its stereo module, which has one mode for both. An L515's depth has only 30 Hz.
    pairs = [
        (color, depth)
        for color, depth in itertools.product(colors, depths)
        if (color == depth if one_sensor else color[2] <= depth[2])
    ]
    fitting = [pair for pair in pairs if pair[0][2] == round(config.fps) and config.size in (None, pair[0][:2])]
    if not fitting:
        wanted = "{}x{} ".format(*config.size) if config.size else ""
        remedy = "use a USB 3 cable and port, or " if _link(device).startswith(" by USB 2") else ""
        raise InputError(
            f"{describe(device, 'name')}, connected{_link(device)}, has no colour with depth {wanted}at "
            f"{config.fps:g} Hz; {remedy}set --resolution and --fps to one of: {list_modes(c for c, _ in pairs)}"
        )

    def distances(pair: tuple[Mode, Mode]) -> tuple[float, ...]:
        color, depth = pair
        return depth[2], math.dist(depth[:2], PREFERRED_DEPTH), math.dist(color[:2], PREFERRED_COLOR)

    color, depth = min(fitting, key=distances)
    return {"color": (color, colors[color]), "depth": (depth, depths[depth])}


def _set_exposure(device: Any, exposure_ms: float) -> None:
    """The camera keeps its last exposure, so automatic is set too."""
    option, sensor = sdk().option, _color_sensor(device)
    if not exposure_ms:
        for name, value in ((option.enable_auto_exposure, 1), (option.auto_exposure_priority, 0)):  # hold the rate
            if sensor.supports(name):
                with suppress(RuntimeError):
                    sensor.set_option(name, value)
        return
    steps_per_ms = 1000 if sensor.is_depth_sensor() else 10  # a stereo module counts microseconds
    if not sensor.supports(option.exposure):
        raise InputError("this camera's exposure cannot be set; leave --exposure-ms out")
    limits = sensor.get_option_range(option.exposure)
    if not limits.min <= round(exposure_ms * steps_per_ms) <= limits.max:
        raise InputError(f"--exposure-ms must be {limits.min / steps_per_ms:g} to {limits.max / steps_per_ms:g} here")
    sensor.set_option(option.exposure, round(exposure_ms * steps_per_ms))


class RealSenseRecording(Source):
    def __init__(self, path: Path, calibration: Calibration | None) -> None:
        super().__init__(text_name(path.name), None)
        rs = sdk()
        self._path, self._calibration, self._pipeline = path, calibration, rs.pipeline()
        self._request = rs.config()
        try:
            self._request.enable_device_from_file(str(path), False)
            profile = self._request.resolve(rs.pipeline_wrapper(self._pipeline))
        except RuntimeError as error:
            raise InputError(f"{path}: the recording is truncated or damaged ({error}); copy it again") from None
        if not any(stream.stream_type().name == "color" for stream in profile.get_streams()):
            raise InputError(f"{path}: the recording has no colour stream; record with the RGB camera on")
        self._playback = profile.get_device().as_playback()
        self._playback.set_real_time(False)  # after the start, it would lose the first frames
        self._started = False

    def __iter__(self) -> Iterator[Frame]:
        try:
            self._pipeline.start(self._request)
        except RuntimeError as error:
            raise InputError(f"{self._path}: the recording cannot be played ({error}); copy it again") from None
        self._started = True
        framesets, index, silent_s = _Framesets(self._calibration), 0, 0.0
        while silent_s < 10:
            arrived, frameset = self._pipeline.try_wait_for_frames(100)
            if not arrived and self._playback.current_status().name == "stopped":
                break
            silent_s = 0 if arrived else silent_s + 0.1
            if arrived and framesets.is_new(frameset):
                if self.wanted(index, _stamp_ns(frameset.get_color_frame())):
                    name = f"{text_name(self._path.stem)}-{index:06d}"
                    yield replace(framesets.frame(frameset), index=index, name=name, source=self.name)
                index += 1
        else:
            self.skip(f"{self._path}: the recording stalls after frame {index}")
        if index == 0:
            raise InputError(f"{self._path}: the recording holds no pair of colour and depth frames")

    def close(self) -> None:
        if self._started:
            self._started = False
            self._pipeline.stop()
