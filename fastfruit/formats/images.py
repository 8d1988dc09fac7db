"""Decodes colour and depth images."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from fastfruit.arrays import Array
from fastfruit.errors import FrameError, InputError, import_extra
from fastfruit.formats.jpeg import decode_jpeg

_HEIC_SUFFIXES = frozenset({".heic", ".heif", ".hif"})
IMAGE_SUFFIXES = _HEIC_SUFFIXES | {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
MAX_PIXELS = 100_000_000
MAX_BYTES = 1_000_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "PPM", "TIFF")
_JPEG = ("JPEG", "MPO")
_DEEP_MODES = ("I;16", "I;16L", "I;16B", "I", "F")
_TURNED_BY_DECODER = ("TIFF", "HEIF")
_TRANSPOSED, _FLIPS = (5, 6, 7, 8), {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}  # by EXIF orientation

# Pillow warns below our own size limit, and about metadata that we do not use. A program's own filters come first.
warnings.filterwarnings("ignore", module=r"PIL\.", append=True)


class Header(NamedTuple):
    width: int  # as stored
    height: int
    deep: bool  # one channel of more than 8 bits
    radiometric: bool  # has FLIR's raw data
    turned: bool  # its EXIF rotation exchanges width and height
    focal_px: float | None = None

    @property
    def upright_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.turned else (self.width, self.height)


def read_color(path: Path, *, upright: bool = True) -> Array:
    """H×W×3 BGR. `upright` applies the EXIF rotation, which depth and intrinsics know nothing of."""
    with _opened(path) as image:
        if image.format in _TURNED_BY_DECODER and not upright and _orientation(image) not in (None, 1):
            raise InputError(f"{path}: its rotation tag does not apply to the depth and the intrinsics; remove the tag")
        if image.format in _JPEG:
            return _turned(decode_jpeg(path.read_bytes()), _orientation(image) if upright else None)
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode in _DEEP_MODES:
            image = Image.fromarray(to_eight_bits(np.asarray(image, np.float32)))
        rgb = image if image.mode == "RGB" else image.convert("RGB")
        return cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR)


def decode_color(data: bytes) -> Array:
    """H×W×3 BGR, as stored, from a JPEG or a PNG in memory. A damaged one is a `FrameError`."""
    try:
        with Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.format in _JPEG:
                return decode_jpeg(data)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise FrameError("a compressed image is over the limit of 100 megapixels") from None
    except UnidentifiedImageError:
        raise FrameError("a compressed image is damaged, or is no JPEG or PNG") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise FrameError(f"a compressed image is damaged ({error})") from None
    if (color := cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)) is None:
        raise FrameError("a compressed image is damaged")
    return color


def _orientation(image: Image.Image) -> int | None:
    if image.format == "PNG" and "exif" not in image.info:
        return None  # it would be decoded whole, in search of EXIF data that follows its pixels
    return image.info.get("original_orientation") or image.getexif().get(ExifTags.Base.Orientation)


def _turned(color: Array, orientation: int | None) -> Array:
    color = cv2.transpose(color) if orientation in _TRANSPOSED else color
    return cv2.flip(color, _FLIPS[orientation]) if orientation in _FLIPS else color


def read_header(path: Path) -> Header:
    with _opened(path) as image:
        radiometric = any(data.startswith(b"FLIR\0") for _, data in getattr(image, "applist", []))
        turned = image.format not in _TURNED_BY_DECODER and _orientation(image) in _TRANSPOSED
        return Header(*image.size, image.mode in _DEEP_MODES, radiometric, turned, _focal_px(image))


def _focal_px(image: Image.Image) -> float | None:
    """From the 35 mm equivalent, which phones state and a digital zoom is in; or else from the sensor's pitch."""
    tags = image.getexif().get_ifd(ExifTags.IFD.Exif) if "exif" in image.info else {}
    base, focal_px = ExifTags.Base, 0.0
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        focal_px = float(tags.get(base.FocalLengthIn35mmFilm, 0)) * math.hypot(*image.size) / math.hypot(36, 24)
        if not focal_px:
            unit_mm = {2: 25.4, 3: 10, 4: 1}[tags.get(base.FocalPlaneResolutionUnit, 2)]
            shrink = max(tags[base.ExifImageWidth], tags[base.ExifImageHeight]) / max(image.size)
            focal_px = float(tags[base.FocalLength]) * float(tags[base.FocalPlaneXResolution]) / unit_mm / shrink
    return focal_px if 0.1 < focal_px / max(image.size) < 100 else None


def read_depth(path: Path) -> Array:
    """The one deep channel, as stored."""
    if path.suffix.lower() == ".npy":
        return _read_array(path)
    with _opened(path) as image:
        if image.mode in _DEEP_MODES:
            return np.asarray(image)
    raise InputError(f"{path}: an 8-bit or colour image holds no metres; save depth as a 16-bit grey PNG")


def _read_array(path: Path) -> Array:
    try:
        stored = np.load(path, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError, TokenError, SyntaxError):
        raise InputError(f"{path}: not a NumPy array of numbers, or a truncated one; save it with numpy.save") from None
    if not isinstance(stored, np.ndarray) or stored.squeeze().ndim != 2 or stored.size > MAX_PIXELS:
        raise InputError(f"{path}: depth must be one H×W array of up to 100 megapixels")
    return np.array(stored.squeeze(), stored.dtype.newbyteorder("="))


def to_eight_bits(values: Array) -> Array:
    """A sensor's raw counts use a sliver of the 16-bit scale, and are stretched; a photo's are not."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
    values = np.nan_to_num(values, nan=low, posinf=high, neginf=low)
    offset, span = (0, 65535) if high - low > 65535 / 4 else (low, max(high - low, 1e-6))
    return cv2.convertScaleAbs(values, alpha=255 / span, beta=-255 * offset / span)


def _formats_for(path: Path) -> tuple[str, ...]:
    if path.suffix.lower() not in _HEIC_SUFFIXES:
        return _FORMATS
    try:
        import_extra("pillow_heif", "heic").register_heif_opener()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return (*_FORMATS, "HEIF")


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = f"{path}: the image is over the limit of 100 megapixels; scale it down"
    try:
        if (size := path.stat().st_size) == 0:
            raise InputError(f"{path}: the file is empty; copy it again")
        if size > MAX_BYTES:
            raise InputError(f"{path}: over 1 GB, the limit for an image; scale it down")
        with Image.open(path, formats=_formats_for(path)) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except InputError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError(too_large) from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: not an image; use JPEG, PNG, BMP, TIFF, WebP, or HEIC with that extension") from None
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: the image is truncated or damaged ({error}); copy it again") from None
