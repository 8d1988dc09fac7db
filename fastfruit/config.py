"""The settings: defaults, then a TOML file, then flags or keywords."""

import math
import numbers
import os
import re
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from fastfruit.documents import read_document
from fastfruit.errors import InputError

MAX_THREADS = 64


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    version: Literal[1] = 1
    method: str = "fused"
    model: str = ""  # a model folder, to use instead of the method's shipped one
    min_score: float = 0.4  # lower finds more hidden fruit and more false ones, and takes longer
    threads: int = 2
    precision: Literal["int8", "fp32"] = "int8"  # fp32 is the reference, at about half the speed
    hue: str | float = "red"  # for gray-patch: a colour's name, an angle in degrees, or a picture of the fruit
    stages: bool = False  # keep pictures of the method's steps
    camera: str = ""  # a camera file, to use instead of the source's own
    device: Literal["auto", "cpu", "gpu", "cuda", "tensorrt"] = "auto"

    fps: float = 30.0  # of a camera, and of frames without stamps
    resolution: str = ""  # of a camera's colour image, such as "1280x720"
    exposure_ms: float = 0.0  # of a camera's colour image; 0 is automatic
    realtime: bool = False  # play a file at its own rate, and drop frames as a camera would
    topics: str = ""  # the prefix of one camera's topics, in a bag that has several
    rate_hz: tuple[float, ...] = ()  # one for all, or one for each source and method; 0 is every frame
    priority: tuple[int, ...] = ()  # likewise; higher goes first

    base_frame: str = ""  # the robot's frame; there is no default, since a wrong one moves an arm

    def __post_init__(self) -> None:
        if not 0.01 <= self.min_score < 1:
            raise InputError(f"min_score must be at least 0.01 and below 1, not {self.min_score}")
        if not 1 <= self.threads <= MAX_THREADS:
            raise InputError(f"threads must be between 1 and {MAX_THREADS}, not {self.threads}")
        if not 0.01 <= self.fps <= 1000:
            raise InputError(f"fps must be between 0.01 and 1000, not {self.fps}")
        if not all(0 <= value < math.inf for value in (self.exposure_ms, *self.rate_hz)):
            raise InputError("exposure_ms and rate_hz must not be negative")
        if self.resolution and self.size is None:
            raise InputError(f"resolution must be like 1280x720, not {self.resolution!r}")

    @property
    def size(self) -> tuple[int, int] | None:
        parts = re.fullmatch(r"\s*([0-9]{2,5})\s*[xX×]\s*([0-9]{2,5})\s*", self.resolution)
        return (int(parts[1]), int(parts[2])) if parts else None

    @property
    def tf_frame(self) -> str:
        """The frame to look up in a source's tf, if any."""
        return self.base_frame

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Config":
        return read_document(Path(path), cls, "settings file", toml=True, max_bytes=1_000_000)

    def replace(self, **settings: object) -> "Config":
        """A copy with these settings changed. `None` leaves a setting as it is."""
        changes = {name: _plain(value) for name, value in settings.items() if value is not None}
        try:
            return msgspec.convert(msgspec.structs.asdict(self) | changes, Config, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"not a valid setting: {error}") from None


def _plain(value: object) -> object:
    """Paths and NumPy numbers as the built-in types that a settings file would give."""
    if isinstance(value, (list, tuple, np.ndarray)):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return value
