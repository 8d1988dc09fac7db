"""A ZED's factory file, SN<serial>.conf. It describes the raw image of each eye in each mode; the left one is read."""

import configparser

from fastfruit.camera.files.common import CameraFile, Fields, Saved, lens_fields
from fastfruit.errors import InputError
from fastfruit.formats.tables import number

NAME = "the ZED's SN….conf"
_MODES = {
    "2K": (2208, 1242),
    "FHD1200": (1920, 1200),
    "FHD": (1920, 1080),
    "HD": (1280, 720),
    "SVGA": (960, 600),
    "VGA": (672, 376),
}


def read(saved: Saved) -> CameraFile | None:
    if saved.document or "[LEFT_CAM_" not in saved.text.upper():
        return None
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string("\n".join(map(str.strip, saved.text.upper().splitlines())), saved.path.name)
        modes = {size: _lens(parser[name]) for mode, size in _MODES.items() if (name := f"LEFT_CAM_{mode}") in parser}
    except configparser.Error as error:
        raise InputError(" ".join(str(error).split())) from None
    return CameraFile(saved.path, {"modes": modes}, rectified_with_depth=True) if modes else None


def _lens(section: configparser.SectionProxy) -> Fields:
    if missing := [key for key in ("fx", "fy", "cx", "cy") if key not in section]:
        raise InputError(f"[{section.name}] has no {missing[0]}")
    keys = "fx", "fy", "cx", "cy", "k1", "k2", "p1", "p2", "k3"
    fx, fy, cx, cy, *distortion = (number(section.get(key, "0").strip("\"'")) for key in keys)
    return lens_fields(fx, fy, cx, cy, distortion)
