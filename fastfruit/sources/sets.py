"""Finds a folder's colour images, and the depth image that belongs to each."""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from natsort import natsort_keygen, ns

from fastfruit.errors import InputError
from fastfruit.formats.images import IMAGE_SUFFIXES, read_header

COLOR_FOLDERS = ("color", "colour", "rgb")
DEPTH_SUFFIXES = IMAGE_SUFFIXES | {".npy", ".raw"}
UNREAD_DEPTH_SUFFIXES = frozenset({".exr", ".pfm", ".npz", ".bin", ".mat", ".h5", ".dat", ".mkv", ".avi", ".mp4"})
_COLOR = {*COLOR_FOLDERS, "colors", "bgr"}
_DEPTH = {"depth", "depths", "depthmap", "depthmaps", "depthimage", "depthimg"}
_ALIGNED = {"aligned", "align", "registered", "transformed", "to"}
_PREVIEW = {"vis", "viz", "visual", "preview", "colormap", "colorized", "colored", "colourised", "coloured", "jet"}
_PICTURE = {"image", "images", "img", "imgs", "frame", "frames", "photo", "photos", "left", "raw", "rect"}
_FILLERS = _COLOR | _DEPTH | _ALIGNED | _PREVIEW | _PICTURE | {"c", "d", "map", "maps", "mm", "camera", "cam"}
_STORAGE = {"png", "npy", "data", "files", "16", "bit"}
_COMPANIONS = {"conf", "confidence", "ir", "infrared", "infra", "mask", "masks", "right", "normal", "normals"}
_ROLE = re.compile(r"(?<![a-z])(colou?r|rgb|depth)(?![a-z])", re.IGNORECASE)
_EPOCH_SECONDS = re.compile(r"[0-9]{9,10}\.[0-9]+")
_EPOCH = re.compile(r"(?<![0-9])1[0-9]{9}(\.[0-9]+|([0-9]{3}){1,3}(\.[0-9]+)?)(?![0-9])")  # in s, ms, µs or ns


def list_images(folder: Path, suffixes: frozenset[str] = IMAGE_SUFFIXES) -> list[Path]:
    """In natural order, without hidden files such as macOS's `._` companions."""
    files = [path for path in _entries(folder) if path.suffix.lower() in suffixes]
    natural = natsort_keygen(alg=ns.IGNORECASE)
    return sorted(files, key=lambda path: (stamp_in_name(path) or 0, natural(path.stem), path.name))


def words(name: str) -> list[str]:
    """In lower case, with numbers as words of their own, and without their leading zeros."""
    parts = re.findall(r"[0-9]+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return [part.lstrip("0") or "0" for part in parts]


def color_folder(root: Path) -> Path | None:
    """Beside depth, any plain name will do, such as images/ or left/."""
    folders = [path for path in _entries(root) if is_color_folder(path) and path.is_dir()]
    named = [path for path in folders if path.name.lower() in COLOR_FOLDERS]
    others = folders if depth_folder(root) and not list_images(root) else []
    return next(iter(named or sorted(others, key=lambda path: not _COLOR & {*words(path.name)})), None)


def is_color_folder(folder: Path) -> bool:
    own = {*words(folder.name)}
    return bool(own & (_COLOR | _PICTURE)) and own <= _FILLERS - _PREVIEW and not names_depth(folder.name)


def depth_folder(root: Path, owner: str = "") -> Path | None:
    """The aligned one, where there are several."""
    folders = [path for path in _entries(root) if is_depth_folder(path, owner) and path.is_dir()]
    return min(folders, key=lambda path: (not is_aligned(path.name), len(path.name)), default=None)


def is_depth_folder(folder: Path, owner: str = "") -> bool:
    """Its name may also hold that of its `owner`, a video."""
    return names_depth(folder.name) and {*words(folder.name)} - {*words(owner)} <= _FILLERS - _PREVIEW | _STORAGE


def names_depth(name: str) -> bool:
    """Colour that was moved into the depth camera's view is colour."""
    own = words(name) if "depth" in name.lower() else []
    return bool(_DEPTH & {*own}) and not re.search(r"\b(colou?r|rgb) to depth\b", " ".join(own))


def is_aligned(name: str) -> bool:
    return bool(_ALIGNED & {*words(name)})


def is_companion(path: Path) -> bool:
    """A further image of the same moment, which is no photo."""
    return bool(_COMPANIONS & {*words(path.stem)})


def stamp_in_name(path: Path) -> int | None:
    """TUM's sets name each image by its time."""
    return int(Decimal(path.stem) * 10**9) if _EPOCH_SECONDS.fullmatch(path.stem) else None


def stamp_within_name(path: Path) -> int | None:
    """Also among other words, and in smaller units."""
    if (stamp_ns := stamp_in_name(path)) or not (found := _EPOCH.search(path.stem)):
        return stamp_ns
    return int(Decimal(found[0]).scaleb(19 - len(found[0].partition(".")[0])))


def holds_numbers(path: Path) -> bool:
    """True for one channel of more than 8 bits, which is no photo."""
    if path.suffix.lower() in (".npy", ".raw", ".jpg", ".jpeg"):
        return path.suffix.lower() in (".npy", ".raw")
    with suppress(InputError):
        return read_header(path).deep
    return False


def depths_among(files: list[Path], looks_like_depth: Callable[[Path], bool]) -> list[Path]:
    """Those that are named so; or else those of numbers that have a photo's name, as 7.png beside 7.jpg."""
    if named := [path for path in files if names_depth(path.stem)]:
        return named
    alike = defaultdict(list)
    for path in files:
        alike[_plain_name(path)].append(path)
    groups = [[path for path in group if holds_numbers(path)] for group in alike.values() if len(group) > 1]
    found = [path for group in groups for path in group if len(group) < len(alike[_plain_name(path)])]
    return found if found and looks_like_depth(found[0]) else []


class DepthFiles:
    """Pairs by name, ever more loosely; or else by the nearest stamp."""

    def __init__(self, depths: list[Path], colors: list[Path]) -> None:
        self._by_name = defaultdict(list)
        for path in depths:
            for key in _pairing_names(path):
                self._by_name[key].append(path)
        self._sharing = Counter(key for path in colors for key in _pairing_names(path))
        stamped = sorted((path for path in depths if stamp_within_name(path)), key=_preference, reverse=True)
        self._by_stamp = {stamp_within_name(path) or 0: path for path in stamped}
        self._stamps = sorted(self._by_stamp)

    def named_as(self, color: Path) -> list[Path]:
        exact, plain, _ = _pairing_names(color)
        return self._by_name.get(exact, []) + self._by_name.get(plain, []) * (self._sharing[plain] <= 1)

    def of(self, color: Path) -> Path | None:
        found, numbers = self.named_as(color), _pairing_names(color)[2]
        if not found and self._sharing[numbers] == 1:
            found = [path for path in self._by_name.get(numbers, []) if holds_numbers(path)]
            found *= len({_plain_name(path) for path in found}) == 1
        if found := sorted(set(found), key=_preference):
            return next((path for path in found if len(found) == 1 or holds_numbers(path)), found[0])
        if not (stamp := stamp_within_name(color)):
            return None
        after = bisect.bisect(self._stamps, stamp)
        near = self._stamps[max(after - 1, 0) : after + 1]
        return self._by_stamp[min(near, key=lambda other: abs(other - stamp))] if near else None


def _preference(path: Path) -> tuple[bool, bool, bool, int, str]:
    """A preview comes last, and aligned depth first. Beside RealSense Viewer's .raw file, the PNG is a preview."""
    is_preview = path.suffix.lower() in (".jpg", ".jpeg") or bool(_PREVIEW & {*words(path.stem)})
    return is_preview, not is_aligned(path.stem), path.suffix.lower() != ".raw", len(path.stem), path.name


def _pairing_names(path: Path) -> tuple[Hashable, Hashable, Hashable]:
    """With "color", "rgb" and "depth" as one word; without any word for a kind of image; and its numbers alone."""
    plain = _plain_name(path)
    return _ROLE.sub("*", path.stem), plain, ("#", *filter(str.isdigit, plain))


def _plain_name(path: Path) -> tuple[str, ...]:
    return tuple(word for word in words(path.stem) if word not in _FILLERS)


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.name[0] != ".")
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; check the path") from None
