"""A labelled set in memory, whatever format it came in. The fields are COCO's."""

import math
import os
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.crops import KEYPOINTS
from fastfruit.errors import InputError, warn_once
from fastfruit.formats.class_names import crop_in
from fastfruit.formats.documents import as_text
from fastfruit.formats.images import IMAGE_SUFFIXES, MAX_PIXELS, read_header
from fastfruit.formats.labels.runs import from_polygons, from_runs
from fastfruit.formats.patch import Patch, union

Completeness = Literal["complete", "foreground", "partial"]
SURE_SCORE = 0.5  # training takes a model-labelled fruit with a lower score for neither fruit nor background
MAX_LABELS = 5000  # in one image
UNLABELLED, TAGS = "images without labels", "tags of whole images"
_LABEL_FOLDERS, _PICTURE_FOLDERS = ("annotations", "labels", "xml", "xmls"), ("JPEGImages", "images", "Images", "img")
_Side = Annotated[int, msgspec.Meta(gt=0)]
_SYNONYMS = {"stem": "peduncle", "stalk": "peduncle", "centre": "center", "tip": "bottom"}


class RunLengths(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[int]


class Annotation(msgspec.Struct, omit_defaults=True):
    image_id: int | str
    category_id: int
    bbox: tuple[float, ...] = ()  # x, y, width, height
    iscrowd: int | bool = 0
    segmentation: RunLengths | list[list[float]] | None = None
    keypoints: list[float] | None = None  # x, y and 0 (absent), 1 (hidden) or 2 (seen), in the order of KEYPOINTS
    mask_score: float | None = None  # set only on model-labelled masks
    diameter_mm: float | None = None
    fruit_id: int | str | None = None  # the same for every reading of one fruit
    occluded: bool | int | None = None
    score: float | None = None  # set only on model-labelled fruit

    @classmethod
    def of_points(cls, picture: "Picture", class_id: int, points: Array, *, outlined: bool = False) -> "Annotation":
        (x, y), (width, height) = points.min(axis=0).tolist(), np.ptp(points, axis=0).tolist()
        return cls(picture.id, class_id, (x, y, width, height), segmentation=[points.ravel().tolist()] * outlined)

    def check_inside(self, picture: "Picture", file: Path) -> None:
        """A box may overhang, but one whose middle is well outside was drawn on a larger image."""
        if len(self.bbox) != 4 or not min(self.bbox[2:]) >= 0:
            raise InputError(f"{file}: a box of {picture.file_name} is not x, y, width and height; export it again")
        x, y, width, height = self.bbox
        if not (-0.05 < (x + width / 2) / picture.width < 1.05 and -0.05 < (y + height / 2) / picture.height < 1.05):
            raise InputError(
                f"{file}: a box lies outside {picture.file_name}, which is {picture.width}×{picture.height}; "
                "the labels are for another image size"
            )

    @property
    def is_sure(self) -> bool:
        return not self.iscrowd and (self.score is None or self.score >= SURE_SCORE)

    @property
    def box(self) -> tuple[float, float, float, float]:
        x, y, width, height = self.bbox
        return x, y, x + width, y + height

    def mask(self, width: int, height: int) -> Array | None:
        """Picture-sized uint8, or None where the label has no outline."""
        patch = self.patch(width, height)
        return patch and union([patch], (height, width)).view(np.uint8)

    def patch(self, width: int, height: int) -> Patch | None:
        """The same within its own box, in an image of this size."""
        try:
            if isinstance(self.segmentation, RunLengths):
                return from_runs(self.segmentation.counts, width, height)
            return from_polygons(self.segmentation or [], width, height)
        except (ValueError, RuntimeError, TypeError, OverflowError):
            raise InputError(f"a mask of image {self.image_id} is malformed; export the labels again") from None


class Picture(msgspec.Struct, omit_defaults=True):
    id: int | str
    file_name: str
    width: _Side
    height: _Side
    group: str | int | None = None  # the photo that a tile was cut from
    not_fruit: list[tuple[float, float, float, float]] = []  # x, y, width, height of reference balls
    image_class: object = msgspec.field(default=None, name="class")

    def __post_init__(self) -> None:
        if self.width * self.height > MAX_PIXELS:
            raise InputError(f"{self.file_name} is over the limit of 100 megapixels; scale it down")

    def check_size(self, path: Path, width: int, height: int) -> None:
        if (width, height) != (self.width, self.height):
            raise InputError(
                f"{path}: the labels are for {self.width}×{self.height} but the image is {width}×{height}; "
                "export the labels for these images"
            )

    @property
    def shows(self) -> str:
        """The crop, where the file names one for the whole image."""
        return self.image_class.strip().lower() if isinstance(self.image_class, str) else ""

    @property
    def photo(self) -> str:
        """Roboflow exports several altered copies of a photo, each as NAME.rf.HASH."""
        return self.file_name.split(".rf.")[0] if self.group is None else str(self.group)


@dataclass(frozen=True)
class LabelledSet:
    folder: Path
    completeness: Completeness
    names: dict[int, str]  # by category id
    pictures: list[Picture]
    annotations: dict[int | str, list[Annotation]]  # by image id
    subsets: dict[int | str, str] = field(default_factory=dict)  # likewise, where the labels name one
    left_out: Counter[str] = field(default_factory=Counter)  # what its files hold, and this does not

    @property
    def has_keypoints(self) -> bool:
        return any(label.keypoints for labels in self.annotations.values() for label in labels)

    def naming(self, classes: tuple[str, ...]) -> "LabelledSet":
        """Also lists these classes, so that a set without fruit can be scored for false finds."""
        return replace(self, names=self.names | {-1 - number: name for number, name in enumerate(classes)})

    def renamed(self, class_map: Mapping[str, str]) -> "LabelledSet":
        return replace(self, names={key: class_map.get(name, name) for key, name in self.names.items()})

    def as_crops(self, crops: Collection[str], report: Callable[[str], None]) -> "LabelledSet":
        """A class that has a crop's name as a word becomes that crop. A line names each such class, and all others."""
        counts = self.counts()
        class_map = {name: crop for name in self.names.values() if (crop := crop_in(name, crops))}
        if taken := [f"{name} as {crop}" for name, crop in class_map.items() if name != crop and counts[name]]:
            report(f"{self.folder}: counting {', '.join(taken)}; --class-map changes that")
        if others := Counter({f"of {name}": count for name, count in counts.items() if name not in class_map}):
            report(f"{self.folder}: labels left out: {counted(others)}; --class-map NAME=CROP counts them")
        return self.renamed(class_map)

    def counts(self) -> Counter[str]:
        """Of the labels, by their class."""
        return Counter(self.names[label.category_id] for p in self.pictures for label in self.annotations[p.id])

    def counting_unlabelled(self) -> "LabelledSet":
        """Also counts the images that lie beside its own."""
        own = {self.folder / picture.file_name for picture in self.pictures}
        beside = {path for folder in {path.parent for path in own} for path in folder.iterdir() if path.name[0] != "."}
        self.left_out.update(UNLABELLED for path in beside - own if path.suffix.lower() in IMAGE_SUFFIXES)
        return self

    def check_pictures(self) -> None:
        """From their headers alone."""
        for picture in self.pictures:
            header = read_header(path := self.folder / picture.file_name)
            if (picture.width, picture.height) not in (header.upright_size, (header.width, header.height)):
                picture.check_size(path, *header.upright_size)

    def check_masks(self, picture: Picture) -> None:
        for label in self.annotations[picture.id]:
            label.patch(picture.width, picture.height)

    def classes(self) -> tuple[str, ...]:
        """The names that have labels, in the file's order."""
        used = {label.category_id for labels in self.annotations.values() for label in labels}
        if not used:
            raise InputError(f"{self.folder} has no labelled fruit; name a set with fruit first")
        return tuple(dict.fromkeys(name for key, name in self.names.items() if key in used))

    def parts(self, *names: str) -> "LabelledSet":
        """The images in subsets or folders of these names, as in val2017 or obj_Test_data; or else all."""
        named = re.compile(
            rf"(obj_|images_)?({'|'.join(names)})[ _-]?([0-9]*|set|data|images)", re.IGNORECASE
        ).fullmatch
        chosen = [
            p for p in self.pictures if any(map(named, [self.subsets.get(p.id, ""), *Path(p.file_name).parts[:-1]]))
        ]
        return replace(self, pictures=chosen or self.pictures)

    def split(self, share: float) -> tuple["LabelledSet", "LabelledSet"]:
        """The rest, and about `share` of the photos. A photo's tiles stay together, and the choice never changes."""
        photos = sorted({picture.photo for picture in self.pictures}, key=lambda name: zlib.crc32(os.fsencode(name)))
        held = set(photos[: min(math.ceil(share * len(photos)), len(photos) - 1)])
        rest, chosen = ([p for p in self.pictures if (p.photo in held) == side] for side in (False, True))
        return replace(self, pictures=rest), replace(self, pictures=chosen)


def first_file(places: Iterable[Path]) -> Path | None:
    """Unlike `Path.is_file`, this takes a name that is too long for one that is not there."""
    return next(filter(os.path.isfile, places), None)


def picture_named(name: str, file: Path, homes: Iterable[Path], subset: str) -> Path:
    """Labelling tools often leave out the image's folder, or keep the path of another machine."""
    name, inner = name.replace("\\", "/"), ("", "color", "images", f"images/{subset}", subset)
    places = (home / under / tail for tail in (name, Path(name).name) for home in homes for under in inner)
    if (path := first_file(places)) is None:
        raise InputError(f"{file}: the labels name {name}, which is not there; put the images beside the labels")
    return path


def picture_beside(file: Path, name: str, *, own_name_first: bool = False) -> Path:
    """Of a file that labels one image: in its folder, or in the images folder beside its own."""
    homes, named = [file.parent], PureWindowsPath(name)
    for parent in (parent for parent in file.parents if parent.name.lower() in _LABEL_FOLDERS):
        homes += [parent.parent / other / file.parent.relative_to(parent) for other in (*_PICTURE_FOLDERS, "")]
    stated = [home / tail for home in homes for tail in (named.as_posix(), named.name)]
    suffixes = [named.suffix, *(case(suffix) for suffix in sorted(IMAGE_SUFFIXES) for case in (str.lower, str.upper))]
    alike = (home / f"{file.stem}{suffix}" for home in homes for suffix in suffixes)
    if place := first_file(chain(alike, stated) if own_name_first else chain(stated, alike)):
        return place
    raise InputError(f"{file}: the labels name {name}, which is not there; put the image beside its labels")


def head_of(path: Path) -> str:
    """Enough of a text file to tell its format."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return as_text(file.read(4096), "replace").lstrip()


def counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {what}" for what, count in counts.most_common())


def check_count(labels: int, file: Path) -> None:
    if labels > MAX_LABELS:
        raise InputError(f"{file}: an image has over {MAX_LABELS} labels, the limit; cut it into tiles")


def picture_of(path: Path, number: int, folder: Path) -> Picture:
    return Picture(number, os.path.relpath(path, folder), *read_header(path).upright_size)


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """At any depth, without hidden files and folders."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        again = Path(parent).resolve() in visited
        visited.add(Path(parent).resolve())
        folders[:] = [] if again else [name for name in folders if name[0] != "."]
        found += [
            Path(parent, name)
            for name in names
            if not again and name[0] != "." and Path(name).suffix.lower() in suffixes
        ]
    return sorted(found)


def keypoint_index(name: str) -> int | None:
    name = name.strip().lower()
    name = _SYNONYMS.get(name, name)
    return KEYPOINTS.index(name) if name in KEYPOINTS else None


def in_our_order(values: list[float], names: list[str]) -> list[float] | None:
    """Rows of x, y and state. Six without names are taken to be in our order; keypoints of other names are left out."""
    if not any(values):
        return None
    names = names if names and not "".join(names).isdigit() else list(KEYPOINTS)
    indices = [keypoint_index(name) for name in names]
    if len(values) != 3 * len(names) or all(index is None for index in indices):
        warn_once(f"keypoints are left out unless they are named from, or are the six of: {', '.join(KEYPOINTS)}")
        return None
    ordered = [0.0] * 3 * len(KEYPOINTS)
    for place, index in enumerate(indices):
        if index is not None:
            ordered[3 * index : 3 * index + 3] = values[3 * place : 3 * place + 3]
    return ordered
