"""Reads a set's COCO labels, for scoring and for training."""

import math
import zlib
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from faster_coco_eval.core import mask as coco_mask

from fastfruit.arrays import Array
from fastfruit.documents import read_document
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.geometry.calibration import Calibration
from fastfruit.sources.pictures import PictureFolder

Completeness = Literal["complete", "foreground", "partial"]
_Positive = Annotated[int, msgspec.Meta(gt=0)]
_Length = Annotated[float, msgspec.Meta(ge=0)]


class _RunLengths(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[int]


class Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int
    bbox: tuple[float, float, _Length, _Length]  # x, y, width, height
    iscrowd: int | bool = 0
    segmentation: _RunLengths | list[list[float]] | None = None
    keypoints: list[float] | None = None  # x, y and 0 (absent), 1 (hidden) or 2 (seen), in the order of KEYPOINTS
    mask_score: float | None = None  # set only on model-labelled masks
    diameter_mm: float | None = None
    occluded: bool | int | None = None

    @property
    def box(self) -> tuple[float, float, float, float]:
        x, y, width, height = self.bbox
        return x, y, x + width, y + height

    def mask(self, width: int, height: int) -> Array | None:
        """Picture-sized uint8, or None where the label has no outline."""
        try:
            return self._decoded(width, height)
        except (ValueError, RuntimeError, TypeError):
            raise InputError(f"a mask of image {self.image_id} is malformed; export the labels again") from None

    def _decoded(self, width: int, height: int) -> Array | None:
        shape = self.segmentation
        if isinstance(shape, _RunLengths):
            runs = {"size": list(shape.size), "counts": shape.counts}
            encoded = runs if isinstance(shape.counts, str) else coco_mask.frPyObjects(runs, height, width)
        elif polygons := [polygon for polygon in shape or [] if len(polygon) >= 6]:
            encoded = coco_mask.merge(coco_mask.frPyObjects(polygons, height, width))
        else:
            return None
        mask = np.ascontiguousarray(coco_mask.decode(encoded))
        return mask if mask.any() else None


class Picture(msgspec.Struct):
    id: int | str
    file_name: str
    width: _Positive
    height: _Positive
    group: str | int | None = None  # the photo that a tile was cut from
    not_fruit: list[tuple[float, float, float, float]] = []  # x, y, width, height of reference balls

    @property
    def photo(self) -> str:
        """Roboflow exports several altered copies of a photo, each as NAME.rf.HASH."""
        return self.file_name.split(".rf.")[0] if self.group is None else str(self.group)


class _Category(msgspec.Struct):
    id: int
    name: str


class _Info(msgspec.Struct):
    labels: Completeness = "complete"


class _Coco(msgspec.Struct):
    images: list[Picture]
    categories: list[_Category]
    annotations: list[Annotation]
    info: _Info | None = None


@dataclass(frozen=True)
class LabelledSet:
    folder: Path
    completeness: Completeness
    names: dict[int, str]  # by category id
    pictures: list[Picture]
    annotations: dict[int | str, list[Annotation]]  # by picture id
    _folders: dict[tuple[Path, Calibration | None], PictureFolder] = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> "LabelledSet":
        """`path` is a set's folder, or its label file."""
        file = path if path.is_file() else path / "annotations.json"
        coco = read_document(file, _Coco, "COCO label file")
        names = {category.id: category.name.strip().lower() for category in coco.categories}
        sizes = {picture.id: (picture.height, picture.width) for picture in coco.images}
        if not sizes:
            raise InputError(f"{file}: the labels list no images")
        for picture in coco.images:
            picture.file_name = picture.file_name.replace("\\", "/")
        annotations = defaultdict(list)
        for label in coco.annotations:
            if label.image_id not in sizes or label.category_id not in names:
                raise InputError(
                    f"{file}: a label names image {label.image_id} and category {label.category_id}, "
                    "and one of them is not listed"
                )
            if isinstance(label.segmentation, _RunLengths) and label.segmentation.size != sizes[label.image_id]:
                raise InputError(f"{file}: a mask of image {label.image_id} is for another picture size")
            annotations[label.image_id].append(label)
        return cls(file.parent, (coco.info or _Info()).labels, names, coco.images, annotations)

    def classes(self) -> tuple[str, ...]:
        """The names that have labels, in the file's order."""
        used = {label.category_id for labels in self.annotations.values() for label in labels}
        if not used:
            raise InputError(f"{self.folder} has no labelled fruit; name a set with fruit first")
        return tuple(dict.fromkeys(name for key, name in self.names.items() if key in used))

    def split(self, share: float) -> tuple["LabelledSet", "LabelledSet"]:
        """The rest, and about `share` of the photos. A photo's tiles stay together, and the choice never changes."""
        photos = sorted({picture.photo for picture in self.pictures}, key=lambda name: zlib.crc32(name.encode()))
        held = set(photos[: min(math.ceil(share * len(photos)), len(photos) - 1)])
        rest, chosen = ([p for p in self.pictures if (p.photo in held) == side] for side in (False, True))
        return replace(self, pictures=rest), replace(self, pictures=chosen)

    def read(self, picture: Picture, camera: Calibration | None = None) -> Frame:
        """With its depth, if it lies in a set. Labelling tools often leave out the picture's folder."""
        places = [self.folder / inner / picture.file_name for inner in ("", "color", "images")]
        path = next((place for place in places if place.exists()), places[0])
        if (path.parent, camera) not in self._folders:
            self._folders[path.parent, camera] = PictureFolder(path.parent, camera)
        frame = self._folders[path.parent, camera].read(path, 0, self.folder.name)
        height, width = frame.color.shape[:2]
        if (width, height) != (picture.width, picture.height):
            raise InputError(
                f"{path}: the labels are for {picture.width}×{picture.height} but the image is {width}×{height}; "
                "export the labels for these images"
            )
        return frame
