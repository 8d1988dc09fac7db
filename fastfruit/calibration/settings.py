"""Writes a calibration into a settings file."""

from pathlib import Path

import numpy as np

from fastfruit.arrays import Array
from fastfruit.calibration.solver import Mount
from fastfruit.camera.transforms import quaternions_of
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.formats.documents import read_text, write_whole


def pose_numbers(pose: Array) -> list[float]:
    """x, y, z, qx, qy, qz, qw."""
    quaternion = quaternions_of(pose[None, :3, :3])[0]
    return [round(float(number), 6) for number in (*pose[:3, 3], *quaternion * np.copysign(1, quaternion[3]))]


def check_destination(path: Path, mount: Mount, base_frame: str, *, update: bool) -> Config:
    """The settings that are there now. Refuses a file that must not, or cannot, take this calibration."""
    if not path.exists():
        return Config()
    if not update:
        raise InputError(f"{path} exists; add --update to change only its calibration, or choose another --out")
    present = Config.load(path)
    for name in (mount.other.setting, *["trajectory"] * (mount is Mount.FIXED)):
        if getattr(present, name):
            raise InputError(f"{path}: {name} is not for a {mount.value} camera; remove it, or choose another --out")
    if base_frame and present.base_frame not in ("", base_frame):
        raise InputError(f"{path} is for the frame {present.base_frame}, and not {base_frame}; choose another --out")
    return present


def write_settings(path: Path, mount: Mount, pose: Array, base_frame: str) -> None:
    """A file that exists keeps its other settings, its comments and its permissions."""
    import tomlkit  # no other command needs it

    path = path.resolve()
    exists = path.exists()
    document = tomlkit.parse(read_text(path, "settings file") if exists else "version = 1\n")
    if base_frame:
        document["base_frame"] = base_frame
    document[mount.setting] = pose_numbers(pose)
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = path.stat().st_mode if exists else None
    write_whole(path, tomlkit.dumps(document).encode())
    if mode is not None:
        path.chmod(mode)
