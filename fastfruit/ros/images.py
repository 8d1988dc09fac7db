"""Decodes sensor_msgs images and camera_info."""

import io
import struct
from typing import Any

import cv2
import numpy as np
from PIL import Image

from fastfruit.arrays import Array
from fastfruit.camera.calibration import Lens
from fastfruit.camera.files import pinhole_fields
from fastfruit.errors import FrameError, InputError
from fastfruit.formats.images import MAX_PIXELS

_COLORS = {  # channels, and the conversion; OpenCV names a Bayer pattern from its second row
    "bgr8": (3, None),
    "8UC3": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUYV),
    "yuyv": (2, cv2.COLOR_YUV2BGR_YUYV),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2BGR),
}
_DEPTHS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_DEPTH_HEADER = struct.Struct("<iff")


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec) * 1_000_000_000 + int(message.header.stamp.nanosec)


def decode_color(message: Any) -> Array:
    if hasattr(message, "format"):
        return _decompress(message.data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    if message.encoding not in _COLORS:
        raise FrameError(f"the colour encoding {message.encoding!r} is not supported; publish bgr8 or rgb8")
    channels, code = _COLORS[message.encoding]
    if channels == 2 and message.width % 2:
        raise FrameError(f"a {message.encoding} image cannot be {message.width} wide: its pixels come in pairs")
    pixels = _raw(message, np.dtype(np.uint8), channels)
    return pixels if code is None else cv2.cvtColor(pixels, code)


def decode_depth(message: Any) -> Array:
    """Millimetres as integers, or metres as floats."""
    if not hasattr(message, "format"):
        if message.encoding not in _DEPTHS:
            raise FrameError(f"the depth encoding {message.encoding!r} holds no metres; publish 16UC1 or 32FC1")
        kind = np.dtype(_DEPTHS[message.encoding])
        return _raw(message, kind.newbyteorder(">" if message.is_bigendian else "<"), 1)[..., 0].astype(
            kind, copy=False
        )
    if "rvl" in message.format:
        raise FrameError("RVL depth is not supported; set the compressedDepth format to png")
    data, has_header = memoryview(message.data), "compressedDepth" in message.format
    values = _decompress(data[_DEPTH_HEADER.size * has_header :], cv2.IMREAD_UNCHANGED)
    if values.dtype != np.uint16 or values.ndim != 2:
        raise FrameError("the compressed depth has lost its metres; use the compressedDepth topic")
    if not (has_header and message.format.startswith("32FC1")):
        return values
    _, scale, offset = _DEPTH_HEADER.unpack_from(data)
    return np.asarray(np.divide(scale, values - np.float32(offset), out=np.zeros(values.shape, "f4"), where=values > 0))


def lens_of(info: Any, *, rectified: bool) -> Lens | None:
    """None for a camera that is not calibrated. K and D describe raw images, and P rectified ones."""
    matrix, distortion, projection = (getattr(info, name if hasattr(info, name) else name.upper()) for name in "kdp")
    if not matrix[0]:
        return None
    if rectified and projection[0]:
        fields = pinhole_fields(np.reshape(projection, (3, 4))[:, :3].ravel().tolist(), (), "")
    else:
        fields = pinhole_fields(matrix, distortion, info.distortion_model)
    roi, across, down = info.roi, info.binning_x or 1, info.binning_y or 1
    if not (info.width and info.height):
        raise InputError("camera_info names no image size; give --camera FILE")
    fields |= {
        "width": (roi.width or info.width) // across,
        "height": (roi.height or info.height) // down,
        "fx": fields["fx"] / across,
        "fy": fields["fy"] / down,
        "cx": (fields["cx"] - roi.x_offset + 0.5) / across - 0.5 if across > 1 else fields["cx"] - roi.x_offset,
        "cy": (fields["cy"] - roi.y_offset + 0.5) / down - 0.5 if down > 1 else fields["cy"] - roi.y_offset,
    }
    return Lens(fields)


def _raw(message: Any, kind: np.dtype[Any], channels: int) -> Array:
    height, width, step, data = message.height, message.width, message.step, np.frombuffer(message.data, np.uint8)
    row_bytes = width * channels * kind.itemsize
    if not (height and 0 < row_bytes <= step and data.size >= height * step):
        raise FrameError(f"a {width}×{height} {message.encoding} image has only {data.size} bytes")
    rows = data[: height * step].reshape(height, step)[:, :row_bytes]
    rows = np.require(rows, requirements="C") if rows.ctypes.data % kind.itemsize == 0 else rows.copy()
    return rows.view(kind).reshape(height, width, channels)


def _decompress(data: Any, flags: int) -> Array:
    encoded = np.frombuffer(data, np.uint8)
    try:
        with Image.open(io.BytesIO(encoded[: 1 << 17].tobytes()), formats=("JPEG", "PNG")) as header:
            fits = header.width * header.height <= MAX_PIXELS
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        fits = False
    image = cv2.imdecode(encoded, flags) if fits else None
    if image is None:
        raise FrameError("a compressed image is damaged, is no JPEG or PNG, or has over 100 megapixels")
    return image
