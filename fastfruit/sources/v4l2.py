"""Video4Linux cameras, through OpenCV: webcams, and thermal cores with 16-bit output."""

import os
import time

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.calibration import Calibration
from fastfruit.config import Config
from fastfruit.errors import CameraError, FrameError, InputError
from fastfruit.formats.images import to_eight_bits
from fastfruit.formats.palettes import colorize
from fastfruit.frame import Frame
from fastfruit.sources.thermal import to_celsius

_MANUAL_EXPOSURE, _AUTO_EXPOSURE = 1, 3  # V4L2's menu
_STEPS_PER_MS = 10
_TELEMETRY_ROWS = {(160, 122): 2, (80, 63): 3, (640, 514): 2, (320, 258): 2}  # of Lepton and Boson cores


class V4l2:
    """One opening of a device. 16-bit grey is taken where it is offered, since only that holds temperatures."""

    def __init__(self, path: str, config: Config, calibration: Calibration | None) -> None:
        if not os.access(path, os.R_OK | os.W_OK):
            remedy = "join the group `video`" if os.access(path, os.F_OK) else "check the cable"
            raise InputError(f"{path}: the camera is missing or not permitted; {remedy}")
        self._calibration, self._number, self._last_ns = calibration, 0, 0
        self._capture = capture = cv2.VideoCapture(path, cv2.CAP_V4L2)
        if not capture.isOpened():
            raise InputError(f"{path}: not a camera, or in use; a camera's second /dev/video node holds only metadata")
        try:
            self._configure(path, config)
        except InputError:
            capture.release()
            raise

    def _configure(self, path: str, config: Config) -> None:
        capture, deep = self._capture, cv2.VideoWriter.fourcc(*"Y16 ")
        capture.set(cv2.CAP_PROP_FOURCC, deep)
        self._is_deep = int(capture.get(cv2.CAP_PROP_FOURCC)) == deep
        if self._is_deep:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        else:
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # USB 2 has no room for raw 720p at 30 Hz
        if config.size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, config.size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, config.size[1])
        self._size = width, height = tuple(
            int(capture.get(side)) for side in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        )
        if config.size not in (None, self._size):
            raise InputError(f"{path} has no mode {config.resolution}; its nearest is {width}x{height}")
        capture.set(cv2.CAP_PROP_FPS, config.fps)
        self._period_ms = 1000 / (capture.get(cv2.CAP_PROP_FPS) or config.fps)
        if config.fps != Config().fps and abs(1000 / self._period_ms - config.fps) > 0.05 * config.fps:
            raise InputError(f"{path} has no mode at {config.fps:g} Hz; its nearest is {1000 / self._period_ms:.3g} Hz")
        capture.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL_EXPOSURE if config.exposure_ms else _AUTO_EXPOSURE)
        if config.exposure_ms and not capture.set(cv2.CAP_PROP_EXPOSURE, round(config.exposure_ms * _STEPS_PER_MS)):
            raise InputError(f"{path}: this camera's exposure cannot be set; leave --exposure-ms out")

    def read(self) -> Frame | None:
        arrived, image = self._capture.read()
        if not arrived:
            raise OSError("the camera gave no frame")
        # The driver stamps its buffers on the monotonic clock.
        now_ns, exposed_ns = time.monotonic_ns(), round(1e6 * self._capture.get(cv2.CAP_PROP_POS_MSEC))
        captured_ns = exposed_ns if 0 <= now_ns - exposed_ns < 10_000_000_000 else now_ns
        color, celsius = _from_deep(image, *self._size) if self._is_deep else (image, None)
        try:
            camera = self._calibration.camera_for(color) if self._calibration else None
        except InputError as error:
            raise CameraError(f"{error}, or set --resolution") from None
        self._number += max(1, round((captured_ns - (self._last_ns or captured_ns)) / 1e6 / self._period_ms - 0.25))
        self._last_ns = captured_ns
        stamp_ns = time.time_ns() - (time.monotonic_ns() - captured_ns)
        return Frame(
            color, None, camera, temperatures_c=celsius, index=self._number, stamp_ns=stamp_ns, captured_ns=captured_ns
        )

    def close(self) -> None:
        self._capture.release()


def _from_deep(image: Array, width: int, height: int) -> tuple[Array, Array | None]:
    """OpenCV 4.11 gives the buffer as one row of bytes, and other versions as 16-bit pixels."""
    if image.nbytes != 2 * width * height:
        raise FrameError(
            f"it has {image.nbytes} bytes, and a 16-bit image of {width}x{height} has {2 * width * height}"
        )
    counts = image.view(np.uint16).reshape(height, width)[: height - _TELEMETRY_ROWS.get((width, height), 0)]
    celsius = to_celsius(counts)
    if celsius is None:  # raw counts still rise with heat
        return cv2.cvtColor(to_eight_bits(counts.astype(np.float32)), cv2.COLOR_GRAY2BGR), None
    return colorize(celsius, "iron"), celsius
