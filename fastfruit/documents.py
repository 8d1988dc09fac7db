"""Reads JSON and TOML files into checked structures."""

from pathlib import Path
from typing import TypeVar

import msgspec

from fastfruit.errors import InputError

T = TypeVar("T")


def read_document(path: Path, kind: type[T], what: str, *, toml: bool = False) -> T:
    """`what` names the kind of file in the error, such as "camera file"."""
    decode = msgspec.toml.decode if toml else msgspec.json.decode
    try:
        return decode(path.read_text(encoding="utf-8-sig"), type=kind, strict=False)  # takes 640.0 for 640
    except OSError as error:
        raise InputError(f"{path}: cannot read the {what}: {error.strerror}; check the path") from None
    except UnicodeError:
        raise InputError(f"{path}: the {what} is not UTF-8 text; save it as UTF-8") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: not a valid {what}: {error}") from None
