"""Finds a folder's colour pictures, and the depth picture that belongs to each."""

import bisect
import re
from decimal import Decimal
from pathlib import Path

from natsort import natsort_keygen, ns

from fastfruit.errors import InputError
from fastfruit.formats.images import IMAGE_SUFFIXES

COLOR_FOLDERS = ("color", "colour", "rgb")
DEPTH_SUFFIXES = IMAGE_SUFFIXES | {".npy"}
_ROLE = re.compile(r"(?<![a-z])(colou?r|rgb|depth)(?![a-z])", re.IGNORECASE)
_EPOCH_SECONDS = re.compile(r"[0-9]{9,10}\.[0-9]+")


def list_images(folder: Path, suffixes: frozenset[str] = IMAGE_SUFFIXES) -> list[Path]:
    """In natural order, without hidden files such as macOS's `._` companions."""
    try:
        files = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != "."]
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; check the path") from None
    natural = natsort_keygen(alg=ns.IGNORECASE)
    return sorted(files, key=lambda path: (stamp_in_name(path) or 0, natural(path.stem), path.name))


def subfolder(folder: Path, *names: str) -> Path | None:
    """In any letter case."""
    spellings = (folder / spelling for name in names for spelling in (name, name.upper(), name.title()))
    return next((path for path in spellings if path.is_dir()), None)


def stamp_in_name(path: Path) -> int | None:
    """TUM's sets name each picture by its time."""
    return int(Decimal(path.stem) * 10**9) if _EPOCH_SECONDS.fullmatch(path.stem) else None


def is_depth_name(path: Path) -> bool:
    return any(role.lower() == "depth" for role in _ROLE.findall(path.stem))


class DepthFiles:
    """Pairs by name, in which "color", "rgb" and "depth" count as the same word; or else by the nearest stamp."""

    def __init__(self, files: list[Path]) -> None:
        # Where a depth picture has a JPEG preview beside it, the lossless one is the depth.
        files = sorted(files, key=lambda path: path.suffix.lower() not in (".jpg", ".jpeg"))
        self._by_name = {_pairing_name(path): path for path in files}
        self._by_stamp = {stamp: path for path in files if (stamp := stamp_in_name(path))}
        self._stamps = sorted(self._by_stamp)

    def of(self, color: Path) -> Path | None:
        if (path := self._by_name.get(_pairing_name(color))) or not (stamp := stamp_in_name(color)):
            return path
        after = bisect.bisect(self._stamps, stamp)
        near = self._stamps[max(after - 1, 0) : after + 1]
        return self._by_stamp[min(near, key=lambda other: abs(other - stamp))] if near else None


def _pairing_name(path: Path) -> str:
    return _ROLE.sub("*", path.stem)
