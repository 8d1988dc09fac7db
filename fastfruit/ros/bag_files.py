"""Reads the messages of a ROS 1 or ROS 2 bag: one file, or a folder of its parts, each perhaps compressed.

The files say all that is needed, so metadata.yaml, which a power cut loses, only tells which parts should be there.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any, NamedTuple

from fastfruit.errors import InputError, import_extra
from fastfruit.formats.documents import read_document
from fastfruit.formats.images import IMAGE_SUFFIXES
from fastfruit.ros.storage import READERS
from fastfruit.ros.storage.stored import MAX_RECORD_BYTES, Storage, Stored
from fastfruit.ros.topics import COMPRESSED, IMAGE, TRANSFORMS
from fastfruit.ros.transports import ZSTD_MAGIC

METADATA = "metadata.yaml"
PEEK_MESSAGES = 30  # of any one topic, within which the others must have begun
_PART = re.compile(
    rf"(?P<name>.*?)(?:_(?P<number>[0-9]+))?(?P<kind>{'|'.join(map(re.escape, READERS))})(?P<packed>\.zstd?)?",
    re.IGNORECASE | re.DOTALL,
)


class Part(NamedTuple):
    number: int
    packed: bool  # compressed as a whole
    name: str  # of the recording
    kind: str
    path: Path


@cache
def typestore(*, ros1: bool = False) -> Any:
    typesys = import_extra("rosbags.typesys", "bags")
    store = typesys.get_typestore(typesys.Stores.ROS1_NOETIC if ros1 else typesys.Stores.ROS2_HUMBLE)
    if TRANSFORMS not in store.types:
        store.register(typesys.get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TRANSFORMS))
    return store


def is_bag(path: Path) -> bool:
    """A folder of images stays one, even with a recording in it."""
    if not path.is_dir():
        return path.name == METADATA or _part(path) is not None
    if _listed_parts(path):
        return True
    files = _visible(path)
    parts = list(filter(None, map(_part, files)))
    has_images = any(file.suffix.lower() in IMAGE_SUFFIXES or file.is_dir() for file in files) if parts else True
    return not has_images or any(part.name == path.resolve().name and part.number >= 0 for part in parts)


class Bag:
    """One part is open at a time. `lost` says which parts are missing or do not open."""

    def __init__(self, path: Path) -> None:
        self.types: dict[str, str] = {}  # by topic
        self.notes: dict[str, dict[str, str]] = {}  # each topic's metadata
        self._opened, self._current = ExitStack(), dict[Part, Storage]()
        parts, missing = _parts_in(path) if path.is_dir() else (list(filter(None, [_part(path)])), [])
        self.lost = [f"{name} is missing" for name in missing]
        self.parts: list[Part] = []
        counts, counted, cause = Counter[str](), True, "it has no files"
        for part in parts:
            has_begun = any(counts[t] > PEEK_MESSAGES for t, kind in self.types.items() if kind in (IMAGE, COMPRESSED))
            if part.packed and has_begun:  # unpacking it just for its counts would take as long as reading it
                counted = False
            else:
                try:
                    storage = self._open(part)
                except InputError:
                    raise
                except Exception as error:  # each parser has its own
                    cause = str(error)
                    self.lost.append(f"{part.path.name} is empty or damaged")
                    continue
                counts.update(storage.counts)
                counted &= bool(storage.counts or not storage.types)
            self.parts.append(part)
        if not self.parts:
            raise InputError(f"the recording is empty or damaged ({cause}); copy it again")
        self.counts = dict(counts) if counted else {}

    def messages(
        self, topics: Collection[str], *, by_time: bool = True, on_damage: Callable[[], None] = lambda: None
    ) -> Iterator[tuple[str, Any]]:
        """Topics with their messages. `on_damage` is called in the place of those that are cut off or damaged."""
        for part in self.parts:
            try:
                for stored in self._open(part).messages(topics, by_time=by_time):
                    if decoded := stored and self._decoded(stored):
                        yield decoded
                    else:
                        on_damage()
            except InputError:
                raise
            except Exception:  # each parser has its own
                on_damage()

    def peek(self, topics: Collection[str]) -> dict[str, Any]:
        first, heard = dict[str, Any](), Counter[str]()
        for topic, message in self.messages(topics):
            first.setdefault(topic, message)
            heard[topic] += 1
            if len(first) == len(topics) or heard[topic] > PEEK_MESSAGES:
                break
        return first

    def _decoded(self, stored: Stored) -> tuple[str, Any] | None:
        store, data, zstandard = typestore(ros1=stored.ros1), stored.data, import_extra("zstandard", "bags")
        try:
            if not stored.ros1 and data.startswith(ZSTD_MAGIC):  # `--compression-mode message`; CDR starts with a zero
                if zstandard.frame_content_size(data) > MAX_RECORD_BYTES:
                    return None
                data = zstandard.decompress(data, MAX_RECORD_BYTES)
            decode = store.deserialize_ros1 if stored.ros1 else store.deserialize_cdr
            return stored.topic, decode(data, self.types[stored.topic])
        except Exception:  # each parser has its own
            return None

    def _open(self, part: Part) -> Storage:
        if part not in self._current:
            self.close()
            with ExitStack() as stack:
                path = _unpack(part, Path(stack.enter_context(TemporaryDirectory()))) if part.packed else part.path
                self._current[part] = storage = stack.enter_context(closing(READERS[part.kind](path)))
                self._opened = stack.pop_all()
            self.types, self.notes = storage.types | self.types, storage.notes | self.notes
        return self._current[part]

    def close(self) -> None:
        self._current.clear()
        self._opened.close()


def _unpack(part: Part, folder: Path) -> Path:
    """A file that is cut off gives what it has, and the reader of that notices the end."""
    zstandard, path = import_extra("zstandard", "bags"), folder / f"part{part.kind}"
    with part.path.open("rb") as packed, suppress(zstandard.ZstdError):
        stream = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        try:
            with path.open("wb") as unpacked:
                while block := stream.read(1 << 17):
                    unpacked.write(block)
        except OSError as error:
            raise InputError(
                f"{part.path.name} cannot be unpacked into {gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with room for it"
            ) from None
    return path


def _parts_in(folder: Path) -> tuple[list[Part], list[str]]:
    """In order, and the names of those that are missing."""
    listed, found = _listed_parts(folder), sorted(filter(None, map(_part, _visible(folder))))
    found = [part for part in found if part.name in {known.name for known in listed}] or found
    recordings = {(part.name, part.kind.removesuffix(".active"), part.number < 0) for part in found}
    is_split = len(recordings) == 1 and (found[0].number <= 0 or found[0].name == folder.resolve().name)
    if len(found) > 1 and not (listed or is_split):
        raise several_recordings(found)
    # A part whose compression was interrupted is there twice, and the plain one is whole.
    parts = list({(part.number, part.name): part for part in reversed(found)}.values())[::-1]
    numbers = {part.number for part in parts}
    missing = [part.path.name for part in listed if part.number not in numbers]
    gaps = ((one, other) for one, other in itertools.pairwise(parts) if other.number - one.number > 1)
    return parts, missing or [f"a part between {one.path.name} and {other.path.name}" for one, other in gaps]


def several_recordings(parts: list[Part]) -> InputError:
    names = f"{parts[0].path.name} and {parts[-1].path.name}"
    return InputError(f"the folder holds several recordings, such as {names}; name the files themselves")


def _listed_parts(folder: Path) -> list[Part]:
    with suppress(InputError, KeyError, TypeError):
        metadata = read_document(folder / METADATA, dict[str, Any], "bag's metadata", max_bytes=10_000_000)
        names = metadata["rosbag2_bagfile_information"]["relative_file_paths"]
        return list(filter(None, (_part(folder / Path(name).name) for name in names)))
    return []


def _visible(folder: Path) -> list[Path]:
    return [file for file in folder.glob("*") if not file.name.startswith(".")]  # macOS adds a ._ file for each


def _part(path: Path) -> Part | None:
    if not (named := _PART.fullmatch(path.name)):
        return None
    return Part(int(named["number"] or -1), bool(named["packed"]), named["name"], named["kind"].lower(), path)
