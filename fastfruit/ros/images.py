"""Decodes sensor_msgs images."""

from typing import Any

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.errors import FrameError
from fastfruit.ros.transports import decompress, decompress_depth, first_encoding, raw_image

_LAYOUTS = {  # channels, and the conversion; OpenCV names a Bayer pattern from its second row
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, cv2.COLOR_GRAY2BGR),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_PLAIN = {1: "mono", 3: "bgr", 4: "bgra"}  # what OpenCV means by so many channels
_COLORS = {  # a value's type, then the same two
    **{f"{name}{bits}": (f"u{bits // 8}", *layout) for name, layout in _LAYOUTS.items() for bits in (8, 16)},
    **{f"{bits}UC{count}": (f"u{bits // 8}", *_LAYOUTS[name]) for count, name in _PLAIN.items() for bits in (8, 16)},
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2BGR_YUYV)),
}
_PLANAR = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21, "nv24": None}
# BT.601 with video levels, as OpenCV reads the other YUV layouts.
_BGR_FROM_YUV = np.array([[1.164, 2.018, 0, -276.93], [1.164, -0.391, -0.813, 135.49], [1.164, 0, 1.596, -222.91]])
DEPTH_TYPES = {"16UC1": "u2", "mono16": "u2", "16SC1": "i2", "32SC1": "i4", "32FC1": "f4", "64FC1": "f8"}


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec) * 1_000_000_000 + int(message.header.stamp.nanosec)


def frame_of(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")


def decode_color(message: Any) -> Array:
    if (image := raw_image(message)) is None:
        return _compressed_color(message)
    if image.encoding in _PLANAR:
        return _planar_color(image)
    if image.encoding not in _COLORS:
        raise FrameError(f"the encoding {image.encoding!r} holds no colours; publish bgr8 or rgb8")
    kind, channels, code = _COLORS[image.encoding]
    if channels == 2 and image.width % 2:
        raise FrameError(f"a {image.encoding} image cannot be {image.width} wide: its pixels come in pairs")
    return _to_bgr(_pixels(image, kind, channels), code)


def decode_depth(message: Any) -> Array:
    """Millimetres as integers, or metres as floats."""
    if (image := raw_image(message)) is None:
        return decompress_depth(message)
    if image.encoding not in DEPTH_TYPES:
        raise FrameError(f"the depth encoding {image.encoding!r} holds no metres; publish 16UC1 or 32FC1")
    return _pixels(image, DEPTH_TYPES[image.encoding], 1)[..., 0]


def _compressed_color(message: Any) -> Array:
    pixels, encoding = np.atleast_3d(decompress(bytes(message.data))), first_encoding(message)
    if pixels.dtype.kind != "u" or pixels.shape[2] not in _PLAIN:
        raise FrameError(f"the format {message.format!r} holds no colours; publish bgr8 or rgb8")
    if encoding.startswith("bayer") and encoding in _COLORS and "compressed bgr" not in message.format:
        return _to_bgr(pixels[..., 0], _COLORS[encoding][2])  # the mosaic was compressed as a grey image
    layout = _PLAIN[pixels.shape[2]]
    return _to_bgr(pixels, _LAYOUTS[layout.replace("bgr", "rgb") if "compressed rgb" in message.format else layout][1])


def _to_bgr(pixels: Array, code: int | None) -> Array:
    if pixels.itemsize == 2:  # a sensor of 10 or 12 bits may leave the high ones empty
        eight = cv2.convertScaleAbs(pixels, alpha=255 / (4095 if pixels.max() < 4096 else 65535))
        pixels = eight.reshape(pixels.shape)
    return pixels if code is None else cv2.cvtColor(pixels, code)


def _planar_color(image: Any) -> Array:
    """Rows of brightness, then rows of the two colour differences in turn."""
    height, width, code = image.height, image.width, _PLANAR[image.encoding]
    if code is not None and (height % 2 or width % 2):
        raise FrameError(f"a {image.encoding} image cannot be {width}×{height}: its pixels come in pairs")
    count = 3 * height if code is None else 3 * height // 2
    step = width if len(image.data) == count * width else image.step  # some drivers count all planes in `step`
    rows = _rows(image, count, step, width)
    if code is not None:
        return cv2.cvtColor(np.ascontiguousarray(rows[:, :width]), code)
    differences = rows[height:].reshape(height, 2 * step)[:, : 2 * width].reshape(height, width, 2)
    return cv2.transform(np.dstack([rows[:height, :width], differences]), _BGR_FROM_YUV)


def _pixels(image: Any, type_code: str, channels: int) -> Array:
    kind = np.dtype(type_code)
    row_bytes = image.width * channels * kind.itemsize
    rows = _rows(image, image.height, image.step, row_bytes)[:, :row_bytes]
    rows = np.require(rows, requirements="C") if rows.ctypes.data % kind.itemsize == 0 else rows.copy()
    values = rows.view(kind.newbyteorder(">" if image.is_bigendian else "<"))
    return values.astype(kind, copy=False).reshape(image.height, image.width, channels)


def _rows(image: Any, count: int, step: int, row_bytes: int) -> Array:
    data = np.frombuffer(image.data, np.uint8)
    if not (count and 0 < row_bytes <= step and data.size >= count * step):
        raise FrameError(f"a {image.width}×{image.height} {image.encoding} image has only {data.size} bytes")
    return data[: count * step].reshape(count, step)
