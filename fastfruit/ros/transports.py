"""Unpacks what image_transport's plugins put in a CompressedImage."""

import io
import struct
import zlib
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from fastfruit.arrays import Array
from fastfruit.errors import FrameError, InputError, import_extra
from fastfruit.formats import images
from fastfruit.formats.images import MAX_BYTES, MAX_PIXELS

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_DEPTH_HEADER, _RVL_HEADER, _ZSTD_HEADER = struct.Struct("<iff"), struct.Struct("<II"), struct.Struct("<IIBII")


class RawImage(NamedTuple):
    """The fields of a sensor_msgs Image."""

    height: int
    width: int
    is_bigendian: int
    step: int
    encoding: str
    data: bytes


def raw_image(message: Any) -> Any:
    """An Image as it is, or the one inside a message of the zstd transport. None for the other transports."""
    if not hasattr(message, "format"):
        return message
    if message.format != "zstd":
        return None
    data = bytes(message.data)
    height, width, is_bigendian, step, length = _unpack(_ZSTD_HEADER, data)
    name, packed = data[_ZSTD_HEADER.size :][:length], data[_ZSTD_HEADER.size + length :]
    if height * width > MAX_PIXELS or not 0 < height * step <= MAX_BYTES:
        raise FrameError("a zstd image is damaged, or has over 100 megapixels")
    limit = 3 * height * step + 1  # a planar image has up to three times its rows
    try:
        if packed.startswith(ZSTD_MAGIC):
            pixels = import_extra("zstandard", "bags").ZstdDecompressor().stream_reader(packed).read(limit)
        else:  # the plugin's first releases wrote gzip under this name
            pixels = zlib.decompressobj(zlib.MAX_WBITS + 32).decompress(packed, limit)
    except InputError:
        raise
    except Exception as error:  # each decompressor has its own
        raise FrameError(f"a zstd image is damaged ({error})") from None
    return RawImage(height, width, is_bigendian, step, name.decode("latin-1"), pixels)


def first_encoding(message: Any) -> str:
    """Of an image before any compression. Empty where a CompressedImage does not say."""
    if not hasattr(message, "format"):
        return str(message.encoding)
    encoding, named, _ = message.format.partition(";")
    return str(encoding).strip() if named else ""


def decompress(data: bytes) -> Array:
    """A JPEG as BGR, or a PNG or a TIFF with the channels and bits that it has."""
    if data.startswith(b"\xff\xd8"):
        return images.decode_color(data)
    try:
        with Image.open(io.BytesIO(data), formats=("PNG", "TIFF")) as header:
            fits = header.width * header.height <= MAX_PIXELS
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED) if fits else None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError, Image.DecompressionBombWarning, cv2.error):
        image = None
    if image is None:
        raise FrameError("a compressed image is damaged, is no JPEG, PNG or TIFF, or has over 100 megapixels")
    return image


def decompress_depth(message: Any) -> Array:
    """Millimetres as integers, or metres as floats."""
    data, is_float = bytes(message.data), message.format.startswith("32FC1")
    has_header = "compressedDepth" in message.format or message.format in ("16UC1", "32FC1")  # the oldest say no more
    body = data[_DEPTH_HEADER.size * has_header :]
    values = _decode_rvl(body) if message.format.endswith("rvl") else decompress(body)
    if values.itemsize == 1 or values.ndim != 2 or (is_float and not has_header and values.dtype.kind != "f"):
        raise FrameError("the compressed depth has lost its metres; use the compressedDepth topic")
    if not (has_header and is_float):
        return values
    _, scale, offset = _unpack(_DEPTH_HEADER, data)
    with np.errstate(all="ignore"):
        return np.where(values > 0, np.float32(scale) / (values - np.float32(offset)), np.float32(0))


def _decode_rvl(data: bytes) -> Array:
    from fastfruit.kernels import rvl_loops

    width, height = _unpack(_RVL_HEADER, data)
    if not 0 < width * height <= MAX_PIXELS:
        raise FrameError("an RVL depth image is damaged, or has over 100 megapixels")
    words = np.frombuffer(data, "<u4", (len(data) - _RVL_HEADER.size) // 4, _RVL_HEADER.size).astype(np.uint32)
    if not rvl_loops.decode(words, pixels := np.zeros(width * height, np.uint16)):
        raise FrameError("an RVL depth image is cut off or damaged")
    return pixels.reshape(height, width)


def _unpack(header: struct.Struct, data: bytes) -> tuple[Any, ...]:
    if len(data) < header.size:
        raise FrameError(f"a compressed image has only {len(data)} bytes")
    return header.unpack_from(data)
