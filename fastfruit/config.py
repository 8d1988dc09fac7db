"""The settings: defaults, then a TOML file, then flags or keywords."""

import numbers
import os
from pathlib import Path
from typing import Literal

import msgspec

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
    camera: str = ""  # a camera file, to use instead of a set's own

    def __post_init__(self) -> None:
        if not 0.01 <= self.min_score < 1:
            raise InputError(f"min_score must be at least 0.01 and below 1, not {self.min_score}")
        if not 1 <= self.threads <= MAX_THREADS:
            raise InputError(f"threads must be between 1 and {MAX_THREADS}, not {self.threads}")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Config":
        return read_document(Path(path), cls, "settings file", toml=True)

    def replace(self, **settings: object) -> "Config":
        """A copy with these settings changed. `None` leaves a setting as it is."""
        changes = {name: _plain(value) for name, value in settings.items() if value is not None}
        try:
            return msgspec.convert(msgspec.structs.asdict(self) | changes, Config)
        except msgspec.ValidationError as error:
            raise InputError(f"not a valid setting: {error}") from None


def _plain(value: object) -> object:
    """Paths and NumPy numbers as the built-in types that a settings file would give."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return int(value) if isinstance(value, numbers.Integral) else float(value)
    return value
