"""RealSense Viewer's snapshots: NAME_Color.png and NAME_Depth.raw, each with a CSV file."""

from pathlib import Path

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.calibration import Calibration, load_calibration
from fastfruit.camera.files.realsense_viewer import lens_of, metadata_of
from fastfruit.errors import InputError, warn_once
from fastfruit.formats.images import MAX_PIXELS, read_header

SAME_PX = 0.5


def have_calibration(colors: list[Path]) -> bool:
    return all(metadata_of(color).is_file() for color in colors)


def calibration_of(color: Path) -> Calibration:
    return load_calibration(metadata_of(color))


def read_raw_depth(path: Path, calibration: Calibration | None) -> Array | None:
    """None, with a warning, where nothing says how it lies against the colour."""
    lens, preview = lens_of(path), path.with_suffix(".png")
    if lens is None and not preview.is_file():
        warn_once(f"{path.parent}: the .raw depth is not used, since nothing gives its size; save it as 16-bit PNG")
        return None
    width, height = (lens["width"], lens["height"]) if lens else read_header(preview)[:2]
    if not (width > 0 and width * height <= MAX_PIXELS and path.stat().st_size == 2 * width * height):
        raise InputError(f"{path}: it is not {width:.0f}×{height:.0f} values of 16 bits; copy it again")
    if calibration and calibration.depth is None and not _is_same(lens, calibration):
        warn_once(
            f"{path.parent}: the .raw depth is not used, since a snapshot does not say where the depth camera is; "
            "add depth_camera and color_from_depth to a camera file, or record a .bag in the Viewer"
        )
        return None
    return np.fromfile(path, "<u2").reshape(int(height), int(width))


def _is_same(lens: dict[str, float] | None, calibration: Calibration) -> bool:
    """Depth with the colour's intrinsics is aligned to it."""
    color = calibration.color.fields
    return lens is not None and all(abs(lens[key] - color.get(key, 0)) < SAME_PX for key in ("fx", "fy", "cx", "cy"))
