"""A labelled set in memory, whatever format it came in. The fields are COCO's."""

import math
import os
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.crops import KEYPOINTS
from fastfruit.errors import InputError, warn_once
from fastfruit.formats.images import MAX_PIXELS, read_header
from fastfruit.formats.labels.runs import from_polygons, from_runs
from fastfruit.formats.patch import Patch, union

Completeness = Literal["complete", "foreground", "partial"]
SURE_SCORE = 0.5  # training takes a model-labelled fruit with a lower score for neither fruit nor background
MAX_LABELS = 5000  # in one picture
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
        """A box may overhang, but one whose middle is well outside was drawn on a larger picture."""
        if len(self.bbox) != 4 or not min(self.bbox[2:]) >= 0:
            raise InputError(f"{file}: a box of {picture.file_name} is not x, y, width and height; export it again")
        x, y, width, height = self.bbox
        if not (-0.05 < (x + width / 2) / picture.width < 1.05 and -0.05 < (y + height / 2) / picture.height < 1.05):
            raise InputError(
                f"{file}: a box lies outside {picture.file_name}, which is {picture.width}×{picture.height}; "
                "the labels are for another picture size"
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
        """The same within its own box, in a picture of this size."""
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
    annotations: dict[int | str, list[Annotation]]  # by picture id

    @property
    def has_keypoints(self) -> bool:
        return any(label.keypoints for labels in self.annotations.values() for label in labels)

    def naming(self, classes: tuple[str, ...]) -> "LabelledSet":
        """Also lists these classes, so that a set without fruit can be scored for false finds."""
        return replace(self, names=self.names | {-1 - number: name for number, name in enumerate(classes)})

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
        """The pictures in folders of these names, or all if there are none."""
        chosen = [p for p in self.pictures if {*names} & {part.lower() for part in Path(p.file_name).parent.parts}]
        return replace(self, pictures=chosen or self.pictures)

    def split(self, share: float) -> tuple["LabelledSet", "LabelledSet"]:
        """The rest, and about `share` of the photos. A photo's tiles stay together, and the choice never changes."""
        photos = sorted({picture.photo for picture in self.pictures}, key=lambda name: zlib.crc32(name.encode()))
        held = set(photos[: min(math.ceil(share * len(photos)), len(photos) - 1)])
        rest, chosen = ([p for p in self.pictures if (p.photo in held) == side] for side in (False, True))
        return replace(self, pictures=rest), replace(self, pictures=chosen)


def first_file(places: Iterable[Path]) -> Path | None:
    """Unlike `Path.is_file`, this takes a name that is too long for one that is not there."""
    return next(filter(os.path.isfile, places), None)


def check_count(labels: int, file: Path) -> None:
    if labels > MAX_LABELS:
        raise InputError(f"{file}: a picture has over {MAX_LABELS} labels, the limit; cut it into tiles")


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
