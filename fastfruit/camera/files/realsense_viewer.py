"""The CSV file that RealSense Viewer saves beside each image of a snapshot. It holds no distortion and no pose."""

from pathlib import Path

from fastfruit.camera.files.common import CameraFile, Fields, Saved, lens_fields
from fastfruit.errors import InputError
from fastfruit.formats import tables

NAME = "RealSense Viewer's NAME_Color_metadata.csv"
_KEYS = ("resolution x", "resolution y", "fx", "fy", "ppx", "ppy")


def read(saved: Saved) -> CameraFile | None:
    if "rectified.0.fx" in saved.document:
        raise InputError(f"RealSense Viewer's calibration table has no colour camera; save a snapshot, and give {NAME}")
    if (found := _stream(saved.text)) is None:
        return None
    if not found[0].startswith("col"):
        raise InputError(f"it describes the {found[0]} stream, and not the colour; give {NAME}")
    return CameraFile(saved.path, found[1])


def metadata_of(picture: Path) -> Path:
    return picture.with_name(f"{picture.stem}_metadata.csv")


def lens_of(picture: Path) -> Fields | None:
    """Of any stream's image that has its CSV file."""
    file = metadata_of(picture)
    return found[1] if file.is_file() and (found := _stream(Saved.load(file).text)) else None


def _stream(text: str) -> tuple[str, Fields] | None:
    rows = ([*tables.splittings(line[:200])] for line in text.lower().splitlines())
    values = {cells[0]: cells[1] for row in rows for cells in reversed(row) if len(cells) == 2}
    if not {"resolution x", "ppx"} & values.keys():
        return None
    if missing := [key for key in _KEYS if not tables.is_number(values.get(key, ""))]:
        raise InputError(
            f"RealSense Viewer's {missing[0]!r} is missing, or is no plain number; save the snapshot again"
        )
    width, height, fx, fy, cx, cy = (tables.number(values[key]) for key in _KEYS)
    return values.get("type", "color"), lens_fields(fx, fy, cx, cy) | {"width": width, "height": height}
