"""Decodes colour and depth pictures."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fastfruit.arrays import Array
from fastfruit.errors import InputError
from fastfruit.frame import MAX_PIXELS

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"})
_FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "PPM", "TIFF")
_DEEP_MODES = ("I;16", "I;16L", "I;16B", "I", "F")


def read_color(path: Path, *, upright: bool = True) -> Array:
    """H×W×3 BGR. `upright` applies the EXIF rotation, which depth and intrinsics know nothing of."""
    with _opened(path) as image:
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode in _DEEP_MODES:
            image = Image.fromarray(cv2.convertScaleAbs(np.asarray(image, np.float32), alpha=1 / 257))
        rgb = image if image.mode == "RGB" else image.convert("RGB")
        return cv2.cvtColor(np.asarray(rgb), cv2.COLOR_RGB2BGR)


def read_size(path: Path) -> tuple[int, int]:
    """Width and height as stored, from the header alone."""
    with _opened(path) as image:
        return image.size


def read_depth(path: Path) -> Array:
    with _opened(path) as image:
        if image.mode in _DEEP_MODES:
            return np.asarray(image)
    raise InputError(f"{path}: an 8-bit or colour picture holds no metres; save depth as a 16-bit grey PNG")


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = f"{path}: the image is over the limit of 100 megapixels; scale it down"
    try:
        if path.stat().st_size == 0:
            raise InputError(f"{path}: the file is empty; copy it again")
        # Pillow warns below our own size limit, and about metadata that we do not use.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(path, formats=_FORMATS) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise InputError(too_large)
                yield image
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(too_large) from None
    except UnidentifiedImageError:
        raise InputError(f"{path}: not an image; use JPEG, PNG, BMP, TIFF or WebP") from None
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}; check the path") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: the image is truncated or damaged ({error}); copy it again") from None
