"""When and where a photo was taken."""

import math
import re
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

_MOMENT = re.compile(r"([0-9]{4}[:/-][0-9]{2}[:/-][0-9]{2})[ T]?([0-9]{2}:[0-9]{2}:[0-9]{2})?")
_DAY_IN_NAME = re.compile(r"(?<![0-9])(20[0-9]{2})([-_.:/]?)([01][0-9])\2([0-3][0-9])(?:[0-9]{6})?(?![0-9])")


class Taken(NamedTuple):
    day: date | None = None
    time: str = ""  # by the camera's clock
    latitude_deg: float | None = None  # WGS 84
    longitude_deg: float | None = None
    altitude_m: float | None = None


def read_taken(path: Path) -> Taken:
    """From the EXIF data. Without a date there, one in the file's name counts. What is damaged is left empty."""
    taken = Taken(day_in(path.stem))
    unreadable = OSError, SyntaxError, ValueError, TypeError, ZeroDivisionError, Image.DecompressionBombError
    with suppress(*unreadable), Image.open(path) as image:
        if image.format == "PNG" and "exif" not in image.info:
            return taken  # it would be decoded whole
        exif = image.getexif()
        tags = {**exif, **exif.get_ifd(IFD.Exif)}
        for tag in (Base.DateTime, Base.DateTimeDigitized, Base.DateTimeOriginal):  # the best comes last
            if (moment := _MOMENT.match(_text(tags.get(tag)))) and (day := day_in(moment[1])):
                taken = Taken(day, moment[2] or "")
        taken = Taken(taken.day, taken.time, *_position(exif.get_ifd(IFD.GPSInfo)))
    return taken


def day_in(name: str) -> date | None:
    """Only with the year first, as in IMG_20260712 or 2026-07-12: other orders are ambiguous."""
    for year, _, month, day in _DAY_IN_NAME.findall(name):
        with suppress(ValueError):
            return date(int(year), int(month), int(day))
    return None


def _position(gps: dict[int, Any]) -> tuple[float | None, float | None, float | None]:
    """A camera without a fix writes zeros, or calls its reading void."""
    latitude = _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef), "NS")
    longitude = _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef), "EW")
    is_fix = abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude or longitude)
    if not is_fix or _text(gps.get(GPS.GPSStatus)) == "V":
        return None, None, None
    altitude_m = float(gps.get(GPS.GPSAltitude, math.nan)) * (-1 if gps.get(GPS.GPSAltitudeRef) in (1, b"\1") else 1)
    return latitude, longitude, altitude_m if math.isfinite(altitude_m) else None


def _degrees(parts: Any, side: object, sides: str) -> float:
    sign = {sides[0]: 1, sides[1]: -1}.get(_text(side)[:1].upper())
    if parts is None or sign is None:
        return math.nan
    parts = parts if isinstance(parts, tuple) else (parts,)
    return sign * sum(float(part) / unit for part, unit in zip(parts, (1, 60, 3600), strict=False))


def _text(value: object) -> str:
    return (value.decode(errors="replace") if isinstance(value, bytes) else str(value or "")).strip("\0 ")
