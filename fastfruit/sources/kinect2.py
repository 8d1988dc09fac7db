"""The Kinect v2, through pylibfreenect2."""

import ctypes
import os
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.calibration import Calibration
from fastfruit.camera.model import Camera
from fastfruit.camera.registration import Registration
from fastfruit.config import Config
from fastfruit.errors import CameraError, InputError, import_extra, warn_once
from fastfruit.frame import Frame
from fastfruit.sources.live import READ_TIMEOUT_S

COLOR_SIZE, DEPTH_SIZE, FPS = (1920, 1080), (512, 424), 30
TICK_NS, PERIOD_NS = 125_000, 1_000_000_000 // FPS
TRANSFER_NS = PERIOD_NS  # from the end of an exposure to the earliest arrival: an estimate, never measured
CLOCK_FRAMES = 10 * FPS  # enough to hold one that met no delay, and too few for the clocks to drift
KEPT_IMAGES = 6  # of one stream, that wait for the other
POLL_S = 0.002
# By the names of libfreenect2's own setting, fastest first.
_PIPELINES = {
    "cuda": "CudaPacketPipeline",
    "gl": "OpenGLPacketPipeline",
    "cl": "OpenCLPacketPipeline",
    "cpu": "CpuPacketPipeline",
}
# The scales of the factory polynomial's input and output, as in libfreenect2's registration.
_DEPTH_SCALE, _COLOR_SCALE = 0.01, 0.002199


def sdk() -> Any:
    library = import_extra("pylibfreenect2", "kinect2")
    library.setGlobalLogger(None)  # it would write to standard output
    return library


def serial_numbers(driver: Any) -> list[str]:
    return [driver.getDeviceSerialNumber(index).decode() for index in range(driver.enumerateDevices())]


class _Image(NamedTuple):
    pixels: Array
    number: int
    device_ns: int
    exposure_ns: int


class _Clock:
    """Carries the camera's stamps over to the host's monotonic clock, without the delays that vary between frames."""

    def __init__(self) -> None:
        self._ticks: int | None = None
        self._offsets_ns = deque[int](maxlen=CLOCK_FRAMES)

    def device_ns(self, ticks: int) -> int:
        last = ticks if self._ticks is None else self._ticks
        self._ticks = last + (ticks - last + 2**31) % 2**32 - 2**31  # the counter wraps
        return self._ticks * TICK_NS

    def note_arrival(self, device_ns: int, arrival_ns: int) -> None:
        self._offsets_ns.append(arrival_ns - device_ns)

    def earliest_arrival_ns(self, device_ns: int) -> int:
        return device_ns + min(self._offsets_ns)


class Kinect2:
    """One opening of a camera. An empty serial number takes the first."""

    def __init__(self, serial: str, config: Config, calibration: Calibration | None) -> None:
        if config.size not in (None, COLOR_SIZE) or config.fps != FPS or config.exposure_ms:
            raise InputError("a Kinect v2 has one mode, and sets its own exposure; leave those options out")
        if calibration is not None and calibration.depth is None:
            raise InputError("a Kinect v2's --camera must describe its depth camera too, as iai_kinect2's folder does")
        library = sdk()
        self._driver = library.Freenect2()
        serials = serial_numbers(self._driver)  # opening a camera that is not there ends in a segmentation fault
        if not serials or serial not in ("", *serials):
            found = f"connected: {', '.join(serials)}" if serials else "check its power supply and USB 3 cable"
            raise InputError(f"no Kinect v2 {serial + ' ' if serial else ''}is connected; {found}")
        self.serial = serial or serials[0]
        self._device = self._driver.openDevice(self.serial.encode(), _depth_pipeline(library))
        if _is_null(self._device):
            raise InputError(
                f"the Kinect v2 {self.serial} is connected but cannot be opened; close other programs that use it, "
                "and use a USB 3 port"
            )
        # One listener for both would pair the newest of each, although depth from the CPU is two frames late.
        self._color_listener = library.SyncMultiFrameListener(library.FrameType.Color)
        self._depth_listener = library.SyncMultiFrameListener(library.FrameType.Depth)
        self._device.setColorFrameListener(self._color_listener)
        self._device.setIrAndDepthFrameListener(self._depth_listener)
        self._colors, self._depths = deque[_Image](maxlen=KEPT_IMAGES), deque[_Image](maxlen=KEPT_IMAGES)
        self._clock, self._last_captured_ns = _Clock(), -(2**63)
        self._device.start()
        self._calibration, self._to_bgr = calibration, cv2.COLOR_RGBA2BGR if _decodes_to_rgb() else cv2.COLOR_BGRA2BGR
        try:
            self._factory = _factory_registration(self._device.getIrCameraParams(), self._device.getColorCameraParams())
        except (InputError, ZeroDivisionError):  # `start` hides its failure, and leaves the parameters zero
            self.close()
            raise InputError("the Kinect v2 is connected but does not start; use a USB 3 port of its own") from None

    def read(self) -> Frame | None:
        deadline = time.monotonic() + READ_TIMEOUT_S
        while (pair := self._newest_pair()) is None:
            if time.monotonic() > deadline:
                return None
            time.sleep(POLL_S)  # the default build's own wait ignores its timeout
        color, depth_mm = pair
        try:
            given = self._calibration
            depth, camera = (
                self._factory(depth_mm.pixels) if given is None else given.align(COLOR_SIZE, depth_mm.pixels)
            )
        except InputError as error:
            raise CameraError(f"kinect2: {error}") from None
        captured_ns = self._clock.earliest_arrival_ns(color.device_ns) - TRANSFER_NS - color.exposure_ns // 2
        # The first frames may move the clocks' offset by more than a period, and a stamp must never go back.
        self._last_captured_ns = captured_ns = max(captured_ns, self._last_captured_ns + TICK_NS)
        return Frame(
            color.pixels,
            depth,
            camera,
            index=color.number,
            stamp_ns=time.time_ns() - (time.monotonic_ns() - captured_ns),
            captured_ns=captured_ns,
            depth_lag_ns=depth_mm.device_ns - color.device_ns,
        )

    def _newest_pair(self) -> tuple[_Image, _Image] | None:
        """The newest depth whose colour has come, with the colour that is nearest to it in time."""
        colors, depths = self._colors, self._depths
        if self._color_listener.hasNewFrame():
            arrival_ns = time.monotonic_ns()
            colors.append(self._take(self._color_listener, "color", self._to_color))
            self._clock.note_arrival(colors[-1].device_ns, arrival_ns)
        if self._depth_listener.hasNewFrame():
            depths.append(self._take(self._depth_listener, "depth", _to_millimetres))
        ready = [depth for depth in depths if colors and depth.device_ns <= colors[-1].device_ns + PERIOD_NS // 2]
        if not ready:
            return None
        pair = min(colors, key=lambda color: abs(color.device_ns - ready[-1].device_ns)), ready[-1]
        for images, used in zip((colors, depths), pair, strict=True):
            while images.popleft() is not used:
                pass
        return pair

    def _take(self, listener: Any, kind: str, convert: Callable[[Array], Array]) -> _Image:
        frames = listener.waitForNewFrame()
        try:  # the pixels are borrowed, and mirrored
            frame = frames[kind]
            exposure_ns = round(1e6 * frame.exposure)
            return _Image(convert(frame.asarray()), frame.sequence, self._clock.device_ns(frame.timestamp), exposure_ns)
        finally:
            listener.release(frames)

    def _to_color(self, mirrored: Array) -> Array:
        return cv2.flip(cv2.cvtColor(mirrored, self._to_bgr), 1)

    def close(self) -> None:
        self._device.stop()
        self._device.close()


def _to_millimetres(mirrored: Array) -> Array:
    depth_mm = mirrored[:, ::-1]
    return np.where((depth_mm > 0) & (depth_mm < 65535), depth_mm + 0.5, 0).astype(np.uint16)


def _depth_pipeline(library: Any) -> Any:
    """The binding has a class for each that was built. Left to itself, it takes OpenGL even without a display."""
    built = [name for name, kind in _PIPELINES.items() if hasattr(library, kind)]
    if (wanted := os.environ.get("LIBFREENECT2_PIPELINE")) and wanted not in built:
        raise InputError(f"LIBFREENECT2_PIPELINE is {wanted}, but this libfreenect2 has only {', '.join(built)}")
    name = next(filter(_can_start, [wanted] if wanted else built), None)
    if name is None:
        raise InputError(f"LIBFREENECT2_PIPELINE is {wanted}, which has no display or device here; unset it")
    if name == "cpu" and not wanted:
        warn_once("the Kinect's depth is decoded on the CPU, at under 30 Hz; build libfreenect2 with CUDA or OpenCL")
    return getattr(library, _PIPELINES[name])()


def _can_start(pipeline: str) -> bool:
    if pipeline != "gl":
        return pipeline != "cl" or any(Path("/etc/OpenCL/vendors").glob("*.icd"))
    # Where a display is named but does not work, as often over SSH, OpenGL ends the process. So another one tries it.
    trial = [sys.executable, "-c", f"import pylibfreenect2; pylibfreenect2.{_PIPELINES['gl']}()"]
    with suppress(subprocess.TimeoutExpired):
        return "DISPLAY" in os.environ and subprocess.run(trial, capture_output=True, timeout=10).returncode == 0
    return False


def _is_null(device: Any) -> bool:
    """For a camera that does not open, the binding wraps a null pointer, and every method of it crashes.

    Nothing tells but the pointer itself, which is the object's only field.
    """
    kind, header_bytes = type(device), object.__basicsize__
    if kind.__basicsize__ != header_bytes + ctypes.sizeof(ctypes.c_void_p) or kind.__weakrefoffset__:
        return False
    return ctypes.c_void_p.from_address(id(device) + header_bytes).value is None


def _decodes_to_rgb() -> bool:
    """libfreenect2's Tegra decoder gives RGBX where the others give BGRX, and the binding does not say which."""
    return Path("/etc/nv_tegra_release").exists() and "libnvjpeg" in Path("/proc/self/maps").read_text()


def _factory_registration(ir: Any, color: Any) -> Registration:
    """For images that have been flipped back. The factory maps mirrored pixels by a cubic, and shifts them by 1/z."""
    mirrored = Camera(*DEPTH_SIZE, ir.fx, ir.fy, ir.cx, ir.cy, (ir.k1, ir.k2, ir.p1, ir.p2, ir.k3))
    pixels = np.stack(np.meshgrid(np.arange(DEPTH_SIZE[0]), np.arange(DEPTH_SIZE[1])), axis=-1)
    x, y = np.moveaxis(mirrored.rays(pixels) * [ir.fx, ir.fy] * _DEPTH_SCALE, 2, 0)

    def cubic(axis: str) -> Array:
        terms = (getattr(color, f"m{axis}_x{i}y{j}") * x**i * y**j for i in range(4) for j in range(4 - i))
        return np.asarray(sum(terms) / _COLOR_SCALE)

    rays = np.stack([color.shift_m / color.shift_d - cubic("x") / color.fx, cubic("y") / color.fy], axis=-1)[:, ::-1]
    color_from_depth = np.eye(4)
    color_from_depth[0, 3] = -color.shift_m / 1000
    color_camera = Camera(*COLOR_SIZE, color.fx, color.fy, COLOR_SIZE[0] - 1 - color.cx, color.cy)
    return Registration(mirrored, color_camera, color_from_depth, rays=rays)
