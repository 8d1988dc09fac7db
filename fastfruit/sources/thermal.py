"""Temperatures from radiometric FLIR JPEGs and from 16-bit or float images."""

from pathlib import Path

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.errors import warn_once
from fastfruit.formats.images import Header, read_depth

KELVIN_AT_ZERO_C = 273.15
PLAUSIBLE_C = (-60, 150)


def read_temperatures_c(path: Path, header: Header) -> Array | None:
    """Float32, as wide as the image; None if the file holds none."""
    if header.radiometric:
        return _read_flir(path, header.width)
    return to_celsius(read_depth(path)) if header.deep else None


def to_celsius(counts: Array) -> Array | None:
    """None if they are no plausible temperatures."""
    values = counts.astype(np.float32)
    alive = np.isfinite(values)
    if not alive.any():
        return None
    values[~alive] = np.median(values[alive])  # dead pixels
    # Integers are hundredths of a kelvin, as radiometric cores give them. Other scales cannot be told from raw counts.
    readings = [values, values - KELVIN_AT_ZERO_C] if counts.dtype.kind == "f" else [values / 100 - KELVIN_AT_ZERO_C]
    for celsius in readings:
        low, high = np.percentile(celsius, [0.1, 99.9])
        if PLAUSIBLE_C[0] < low and high < PLAUSIBLE_C[1]:
            return np.asarray(celsius, np.float32)
    return None


def _read_flir(path: Path, width: int) -> Array | None:
    try:
        import flyr
    except ModuleNotFoundError:
        warn_once("radiometric FLIR files are read as plain images; for temperatures, run: pip install flyr")
        return None
    try:
        with np.errstate(all="ignore"):
            celsius = np.asarray(flyr.unpack(str(path)).celsius, np.float32)
    except Exception:  # flyr raises whatever its parser meets
        warn_once(f"{path}: its temperatures cannot be decoded, so it is read as a plain image")
        return None
    # Readings below the sensor's range, such as a clear sky's, have no logarithm.
    celsius = np.nan_to_num(celsius, nan=PLAUSIBLE_C[0])
    return cv2.resize(celsius, (width, round(width * len(celsius) / celsius.shape[1])), interpolation=cv2.INTER_CUBIC)
