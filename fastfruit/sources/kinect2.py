"""The Kinect v2, through pylibfreenect2."""

import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.calibration import Calibration
from fastfruit.camera.model import Camera
from fastfruit.camera.registration import Registration
from fastfruit.config import Config
from fastfruit.errors import CameraError, InputError, import_extra
from fastfruit.frame import Frame
from fastfruit.sources.live import READ_TIMEOUT_S

COLOR_SIZE, DEPTH_SIZE, FPS = (1920, 1080), (512, 424), 30
TICK_NS = 125_000
# The scales of the factory polynomial's input and output, as in libfreenect2's registration.
_DEPTH_SCALE, _COLOR_SCALE = 0.01, 0.002199


def sdk() -> Any:
    library = import_extra("pylibfreenect2", "kinect2")
    library.setGlobalLogger(None)  # it would write to standard output
    return library


def serial_numbers(driver: Any) -> list[str]:
    return [driver.getDeviceSerialNumber(index).decode() for index in range(driver.enumerateDevices())]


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
        self._device = self._driver.openDevice(self.serial.encode())
        self._listener = library.SyncMultiFrameListener(library.FrameType.Color | library.FrameType.Depth)
        self._device.setColorFrameListener(self._listener)
        self._device.setIrAndDepthFrameListener(self._listener)
        self._device.start()
        self._calibration, self._to_bgr = calibration, cv2.COLOR_RGBA2BGR if _decodes_to_rgb() else cv2.COLOR_BGRA2BGR
        try:
            self._factory = _factory_registration(self._device.getIrCameraParams(), self._device.getColorCameraParams())
        except (InputError, ZeroDivisionError):  # `start` hides its failure, and leaves the parameters zero
            self.close()
            raise InputError("the Kinect v2 is connected but does not start; use a USB 3 port of its own") from None

    def read(self) -> Frame | None:
        frames = self._listener.waitForNewFrame(milliseconds=round(1000 * READ_TIMEOUT_S))
        if frames is None:
            return None
        stamp_ns, captured_ns = time.time_ns(), time.monotonic_ns()
        try:  # the pixels are borrowed, and mirrored
            color = cv2.flip(cv2.cvtColor(frames["color"].asarray(), self._to_bgr), 1)
            mirrored_mm = frames["depth"].asarray()[:, ::-1]
            depth_mm = np.where((mirrored_mm > 0) & (mirrored_mm < 65535), mirrored_mm + 0.5, 0).astype(np.uint16)
            number, ticks = frames["color"].sequence, frames["depth"].timestamp - frames["color"].timestamp
        finally:
            self._listener.release(frames)
        try:
            given = self._calibration
            depth, camera = self._factory(depth_mm) if given is None else given.align(COLOR_SIZE, depth_mm)
        except InputError as error:
            raise CameraError(f"kinect2: {error}") from None
        lag_ns = ((ticks + 2**31) % 2**32 - 2**31) * TICK_NS  # the counter wraps
        return Frame(
            color, depth, camera, index=number, stamp_ns=stamp_ns, captured_ns=captured_ns, depth_lag_ns=lag_ns
        )

    def close(self) -> None:
        self._device.stop()
        self._device.close()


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
