"""Writes frames to an MCAP file, as standard ROS 2 messages."""

import os
import queue
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.camera.transforms import quaternions_of
from fastfruit.errors import InputError, import_extra
from fastfruit.frame import Frame, time_ns
from fastfruit.ros.bag_files import typestore

RECORDING_VERSION = "1"
VERSION_NOTE, UNIT_NOTE = "fastfruit_recording_version", "fastfruit_depth_unit_m"
OPTICAL_FRAME = "camera_color_optical_frame"
BACKLOG = 45  # frames that may wait for a slow disk
SYNC_S = 0.5
_JPEG = [cv2.IMWRITE_JPEG_QUALITY, 97, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]


class Recorder:
    """The caller's thread encodes, and another compresses and writes. The file is made with the first frame.

    Without `lossless`, colour is JPEG, which moves some replayed sizes by millimetres.
    """

    def __init__(self, path: Path, *, lossless: bool = True, fps: float = 30, base_frame: str = "") -> None:
        if path.suffix.lower() != ".mcap":
            raise InputError(f"{path}: a recording is an MCAP file; name it {path.stem}.mcap")
        if path.exists():
            raise InputError(f"{path} exists, and a recording is never overwritten; choose another --out")
        self._path, self._lossless, self._fps, self._base_frame = path, lossless, fps, base_frame
        self._mcap, self._store = import_extra("mcap.writer", "bags"), typestore(ros1=False)
        self._waiting: queue.Queue[tuple[int, list[tuple[str, Any, str]]] | None] = queue.Queue(BACKLOG)
        self._thread = threading.Thread(target=self._keep_writing, name="fastfruit-recorder", daemon=True)
        self._error: Exception | None = None
        self._channels: dict[str, int] = {}
        self._depth_form: tuple[float, object] | None = None
        self.written = 0

    def write(self, frame: Frame) -> None:
        self._raise_error()
        stamp_ns = time_ns(frame.index, frame.stamp_ns, self._fps)
        messages = self._messages(frame, stamp_ns)
        if self._thread.ident is None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("xb")
            self._thread.start()
        self._waiting.put((stamp_ns, messages))

    def close(self) -> None:
        if self._thread.is_alive():
            self._waiting.put(None)
            self._thread.join()
        self._raise_error()

    def _raise_error(self) -> None:
        if error := self._error:
            self._error = None
            cause = error.strerror if isinstance(error, OSError) else error
            raise InputError(f"{self._path}: {cause}; the recording stopped, with {self.written} frames saved")

    def _keep_writing(self) -> None:
        item, synced = self._waiting.get(), time.monotonic()
        try:
            # Zstandard would take most of a frame's time on raw colour. Each frame is a chunk, ended by `flush`.
            compression = self._mcap.CompressionType["LZ4" if self._lossless else "ZSTD"]
            writer = self._mcap.Writer(self._file, chunk_size=1 << 30, compression=compression)
            writer.start("ros2", "fastfruit")
            while item is not None:
                for topic, message, unit in item[1]:
                    data = self._store.serialize_cdr(message, message.__msgtype__)
                    writer.add_message(self._channel(writer, topic, message, unit), item[0], data, item[0])
                writer.flush()
                self.written += 1
                if time.monotonic() - synced > SYNC_S:  # against a power cut
                    os.fsync(self._file.fileno())
                    synced = time.monotonic()
                item = self._waiting.get()
            writer.finish()
            self._file.flush()
            os.fsync(self._file.fileno())
        except Exception as error:
            self._error = error
            while item is not None:  # so that the caller never waits for room
                item = self._waiting.get()
        finally:
            with suppress(OSError):
                self._file.close()

    def _channel(self, writer: Any, topic: str, message: Any, unit: str) -> int:
        if topic not in self._channels:
            definition, _ = self._store.generate_msgdef(message.__msgtype__, ros_version=2)
            schema = writer.register_schema(message.__msgtype__, "ros2msg", definition.encode())
            notes = {"offered_qos_profiles": "", VERSION_NOTE: RECORDING_VERSION} | ({UNIT_NOTE: unit} if unit else {})
            self._channels[topic] = writer.register_channel(topic, "cdr", schema, notes)
        return self._channels[topic]

    def _messages(self, frame: Frame, stamp_ns: int) -> list[tuple[str, Any, str]]:
        """Topic, message and a note of its unit. Colour comes last, so that a reader has the rest by then."""
        optical_frame = frame.optical_frame or OPTICAL_FRAME
        header, messages = self._header(stamp_ns, optical_frame), []
        if frame.camera is not None:
            messages.append(("/camera/color/camera_info", self._info(header, frame.camera), ""))
        if frame.camera is not None and frame.depth is not None:
            depth_header = self._header(max(stamp_ns + frame.depth_lag_ns, 0), optical_frame)
            messages.append(("/camera/aligned_depth_to_color/camera_info", self._info(depth_header, frame.camera), ""))
            messages.append(
                ("/camera/aligned_depth_to_color/image_raw", *self._depth(depth_header, frame.depth, frame))
            )
        if frame.temperatures_c is not None:
            celsius = self._image(header, frame.temperatures_c.astype(np.float32), "32FC1")
            messages.append(("/camera/temperature/image_raw", celsius, ""))
        if frame.base_from_camera is not None and self._base_frame:
            messages.append(("/tf", self._transform(stamp_ns, optical_frame, frame.base_from_camera), ""))
        if self._lossless:
            return [*messages, ("/camera/color/image_raw", self._image(header, frame.color, "bgr8"), "")]
        jpeg = cv2.imencode(".jpg", frame.color, _JPEG)[1].ravel()
        compressed = self._new("sensor_msgs/CompressedImage", header, "bgr8; jpeg compressed bgr8", jpeg)
        return [*messages, ("/camera/color/image_raw/compressed", compressed, "")]

    def _depth(self, header: Any, depth: Array, frame: Frame) -> tuple[Any, str]:
        """ROS knows only millimetres and metres. Other steps go as metres, with a note that restores them exactly."""
        unit_m, in_steps = frame.depth_unit_m, depth.dtype == np.uint16
        if self._depth_form not in (None, (unit_m, in_steps)):
            raise InputError(f"{frame.name}: the depth's unit changes here; record each part by itself")
        self._depth_form = unit_m, in_steps
        if in_steps and abs(unit_m - 0.001) < 1e-9:
            return self._image(header, depth, "16UC1"), ""
        metres = depth.astype(np.float32) * np.float32(unit_m)
        return self._image(header, metres, "32FC1"), repr(unit_m) if in_steps else ""

    def _new(self, kind: str, *fields: Any) -> Any:
        return self._store.types[kind.replace("/", "/msg/")](*fields)

    def _header(self, stamp_ns: int, frame_id: str) -> Any:
        return self._new("std_msgs/Header", self._new("builtin_interfaces/Time", *divmod(stamp_ns, 10**9)), frame_id)

    def _image(self, header: Any, pixels: Array, encoding: str) -> Any:
        data = np.ascontiguousarray(pixels).view(np.uint8).ravel()
        height, width = pixels.shape[:2]
        return self._new("sensor_msgs/Image", header, height, width, encoding, 0, data.size // height, data)

    def _info(self, header: Any, camera: Camera) -> Any:
        model, count = ("rational_polynomial", 8) if len(camera.distortion) > 5 else ("plumb_bob", 5)
        model, count = ("equidistant", 4) if camera.fisheye else (model, count)
        distortion = np.array([*camera.distortion, 0, 0, 0, 0, 0][:count], np.float64)
        matrix, size, window = camera.matrix, [camera.width, camera.height], [0, 0, 0, 0]
        if camera.cropped:  # ROS says so by a window in a larger image, here a centred one
            margins = np.rint(np.array(size) - 1 - 2 * matrix[:2, 2]).astype(int)
            matrix[:2, 2] += margins.clip(0)
            size, window = (size + np.abs(margins)).tolist(), [*margins.clip(0).tolist(), camera.height, camera.width]
        matrices = matrix.ravel(), np.eye(3).ravel(), (matrix @ np.eye(3, 4)).ravel()
        roi = self._new("sensor_msgs/RegionOfInterest", *window, False)
        return self._new("sensor_msgs/CameraInfo", header, *size[::-1], model, distortion, *matrices, 0, 0, roi)

    def _transform(self, stamp_ns: int, child: str, pose: Array) -> Any:
        place = self._new("geometry_msgs/Vector3", *pose[:3, 3].tolist())
        turn = self._new("geometry_msgs/Quaternion", *quaternions_of(pose[None, :3, :3])[0].tolist())
        transform = self._new("geometry_msgs/Transform", place, turn)
        link = self._new("geometry_msgs/TransformStamped", self._header(stamp_ns, self._base_frame), child, transform)
        return self._new("tf2_msgs/TFMessage", [link])
