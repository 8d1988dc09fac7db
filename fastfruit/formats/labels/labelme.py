"""LabelMe labels: a JSON file beside each picture."""

from pathlib import Path, PureWindowsPath

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.crops import KEYPOINTS
from fastfruit.errors import InputError
from fastfruit.formats.documents import read_document
from fastfruit.formats.images import IMAGE_SUFFIXES
from fastfruit.formats.labels.model import (
    Annotation,
    LabelledSet,
    Picture,
    check_count,
    files_under,
    first_file,
    keypoint_index,
    picture_of,
)


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = "polygon"
    group_id: int | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str
    image_width: int
    image_height: int


def find_files(folder: Path) -> list[Path]:
    def is_labelme(path: Path) -> bool:
        with path.open("rb") as file:
            return b'"shapes"' in file.read(4096)

    return [path for path in files_under(folder, {".json"}) if is_labelme(path)]


def load(files: list[Path], folder: Path) -> LabelledSet:
    """A picture without a file has not been looked at, and is left out."""
    ids: dict[str, int] = {}
    pictures, annotations = [], {}
    for number, file in enumerate(files):
        saved = read_document(file, _File, "LabelMe file", max_bytes=200_000_000)
        picture = picture_of(_locate(saved.image_path, file), number, folder)
        if (picture.width, picture.height) != (saved.image_width, saved.image_height):
            raise InputError(
                f"{file}: the labels are for {saved.image_width}×{saved.image_height} but the image is "
                f"{picture.width}×{picture.height}; label these images again"
            )
        pictures.append(picture)
        annotations[picture.id] = _labels(saved.shapes, picture, ids, file)
    return LabelledSet(folder, "complete", {key: name for name, key in ids.items()}, pictures, annotations)


def _locate(saved_path: str, file: Path) -> Path:
    named = PureWindowsPath(saved_path)
    alike = (file.with_suffix(case(suffix)) for suffix in sorted(IMAGE_SUFFIXES) for case in (str.lower, str.upper))
    if place := first_file([file.parent / named.as_posix(), file.parent / named.name, *alike]):
        return place
    raise InputError(f"{file}: the labels name {saved_path}, which is not there; put the picture beside its labels")


def _labels(shapes: list[_Shape], picture: Picture, ids: dict[str, int], file: Path) -> list[Annotation]:
    """Shapes of one name and group are the parts of one fruit. A point belongs to its group's fruit, or the nearest."""
    check_count(sum(shape.shape_type != "point" for shape in shapes), file)
    parts: dict[tuple[str, int | None, int], list[_Shape]] = {}
    for place, shape in enumerate(shapes):
        if shape.shape_type not in ("point", "polygon", "rectangle", "circle", None) or not shape.points:
            raise InputError(f"{file}: a {shape.shape_type} cannot label a fruit; use polygons, rectangles or circles")
        if shape.shape_type != "point":
            parts.setdefault(
                (shape.label.strip().lower(), shape.group_id, place * (shape.group_id is None)), []
            ).append(shape)
    labels = []
    for (name, _, _), own in parts.items():
        label = Annotation.of_points(picture, ids.setdefault(name, len(ids)), np.vstack([_corners(s) for s in own]))
        label.segmentation = [_corners(s).ravel().tolist() for s in own if s.shape_type != "rectangle"]
        label.check_inside(picture, file)
        labels.append(label)
    groups = [group for _, group, _ in parts]
    for shape in (shape for shape in shapes if shape.shape_type == "point"):
        if (index := keypoint_index(shape.label)) is None or not labels:
            raise InputError(
                f"{file}: the point {shape.label!r} must be on a fruit, and one of: {', '.join(KEYPOINTS)}"
            )
        gaps = [_gap(label, np.array(shape.points[0])) for label in labels]
        label = labels[groups.index(shape.group_id) if shape.group_id in {*groups} - {None} else int(np.argmin(gaps))]
        label.keypoints = label.keypoints or [0.0] * 3 * len(KEYPOINTS)
        label.keypoints[3 * index : 3 * index + 3] = *shape.points[0], 2
    return labels


def _gap(label: Annotation, point: Array) -> float:
    """To its box. The way to its middle only decides between boxes that both hold the point."""
    low, high = np.reshape(label.box, (2, 2))
    return float(np.linalg.norm(point - point.clip(low, high)) + 1e-3 * np.linalg.norm(point - (low + high) / 2))


def _corners(shape: _Shape) -> Array:
    points = np.array(shape.points)
    if shape.shape_type != "circle":
        return points
    turns = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return np.asarray(
        points[0] + np.linalg.norm(points[-1] - points[0]) * np.column_stack([np.cos(turns), np.sin(turns)])
    )
