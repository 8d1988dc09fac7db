"""YOLO labels: a text file for each image, with boxes, polygons or keypoints as shares of its size."""

import math
import os
import re
from collections import Counter
from pathlib import Path

import msgspec
import numpy as np

from fastfruit.errors import InputError
from fastfruit.formats.class_names import class_name
from fastfruit.formats.documents import YAML_SUFFIXES, read_document, read_text
from fastfruit.formats.images import IMAGE_SUFFIXES
from fastfruit.formats.labels.model import (
    UNLABELLED,
    Annotation,
    LabelledSet,
    Picture,
    check_count,
    files_under,
    head_of,
    in_our_order,
    picture_of,
)

NAME = "YOLO's data.yaml or classes.txt"
_NAMES_FILES = (
    *("data.yaml", "dataset.yaml", "data.yml", "classes.txt", "labels/classes.txt", "obj.names"),
    *("_darknet.labels", "*/_darknet.labels"),
)
_LABEL_LINE = re.compile(r"[0-9.]+([ \t,]+-?[0-9.][^\s,]*){4}")


class _Description(msgspec.Struct):
    names: list[str | int] | dict[int, str | int]
    path: str | None = None
    kpt_shape: tuple[int, int] | None = None
    kpt_names: dict[int | str, list[str]] = {}


def is_own(path: Path) -> bool:
    return path.suffix.lower() in YAML_SUFFIXES


def find(folder: Path) -> list[Path]:
    """LabelImg leaves its classes.txt beside Pascal VOC files too."""
    files = [path for name in _NAMES_FILES for path in sorted(folder.glob(name)) if path.is_file()][:1]
    is_alone = files and not is_own(files[0]) and {*files_under(folder, {".txt"})} <= {*files}
    return [] if is_alone else files


def load(files: list[Path], folder: Path) -> LabelledSet:
    """Takes every labelled part of the set."""
    (file,) = files
    if is_own(file):
        described = read_document(file, _Description, "YOLO data file", max_bytes=1_000_000)
    else:
        described = _Description([*read_text(file, "class list", max_bytes=1_000_000).strip().splitlines()])
    given = described.names if isinstance(described.names, dict) else dict(enumerate(described.names))
    names = {key: class_name(str(name)) for key, name in given.items()}
    folder = folder.parent if file.parent == folder and folder.name == "labels" else folder
    if described.path and _holds_a_set(folder / described.path) and not (folder / "images").is_dir():
        folder = (folder / described.path).resolve()
    every_image = {path: _pairing_name(path, folder) for path in files_under(folder, IMAGE_SUFFIXES)}
    paired = {*every_image.values()}
    texts = {_pairing_name(path, folder): path for path in files_under(folder, {".txt"}) if path != file}
    # Other text files are notes, and the lists of subsets, whose names are free.
    texts = {name: path for name, path in texts.items() if name in paired or _LABEL_LINE.match(head_of(path))}
    # A folder without any labels, such as a test part or a run's charts, was never looked at.
    labelled_folders = {name[:-1] for name in texts}
    images = [path for path, name in every_image.items() if name[:-1] in labelled_folders]
    if orphans := sorted(texts.keys() - paired):
        raise InputError(f"{texts[orphans[0]]}: these labels have no image; put it under images/, with the same name")
    if not images:
        raise InputError(f"{folder}: no image here has labels; they go in labels/, beside images/")
    pictures, annotations = [], {}
    for number, path in enumerate(images):
        pictures.append(picture := picture_of(path, number, folder))
        text = texts.get(_pairing_name(path, folder))
        annotations[picture.id] = _read_labels(text, picture, names, described) if text else []
    _drop_oriented_boxes([label for labels in annotations.values() for label in labels])
    others = [name for name in every_image.values() if name[:-1] not in labelled_folders and "depth" not in name[:-1]]
    return LabelledSet(folder, "complete", names, pictures, annotations, {}, Counter(UNLABELLED for _ in others))


def _drop_oriented_boxes(labels: list[Annotation]) -> None:
    """They are written as polygons are, but are no outlines. A set of them has only rectangles, and some are turned."""
    rings = [label.segmentation[0] for label in labels if isinstance(label.segmentation, list) and label.segmentation]
    if not rings or any(len(ring) != 8 for ring in rings):
        return
    first, second, third, fourth = np.reshape(rings, (-1, 4, 2)).transpose(1, 0, 2)
    if np.abs(first + third - second - fourth).max() < 1 < np.abs(second - first).min(axis=1).max():
        for label in labels:
            label.segmentation = []


def _holds_a_set(folder: Path) -> bool:
    """A `path` such as / or .. may lead to far more than the set."""
    return any(map(os.path.isdir, (folder / name for name in ("images", "train", "val", "valid", "test"))))


def _pairing_name(path: Path, folder: Path) -> tuple[str, ...]:
    return (
        *(part for part in path.parent.relative_to(folder).parts if part not in ("images", "labels", "color")),
        path.stem,
    )


def _read_labels(file: Path, picture: Picture, names: dict[int, str], described: _Description) -> list[Annotation]:
    labels, lines = [], read_text(file, "YOLO label file", max_bytes=20_000_000).splitlines()
    check_count(sum(bool(line.strip()) for line in lines), file)
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                labels.append(_parse([float(field) for field in line.split()], picture, names, described))
        except ValueError as error:
            cause = error if isinstance(error, InputError) else "it is not a class number followed by numbers"
            raise InputError(f"{file}, line {number}: {cause}") from None
    return labels


def _parse(fields: list[float], picture: Picture, names: dict[int, str], described: _Description) -> Annotation:
    class_id, values, size = fields[0], np.array(fields[1:]), np.array([picture.width, picture.height])
    if class_id not in names or not all(map(math.isfinite, fields)):
        raise InputError(f"class {class_id:g} is not among the set's {len(names)} names, or a number is not finite")
    count, columns = described.kpt_shape or (0, 0)
    values = values[:4] if len(values) == 5 and not count else values  # the last is a track's number, or a score
    is_polygon = not count and len(values) >= 6 and len(values) % 2 == 0
    if not is_polygon and len(values) not in (4, 4 + count * columns):
        raise InputError(f"{len(values)} numbers are no box and no polygon; for keypoints, set kpt_shape in data.yaml")
    places = values if is_polygon else values[:4]
    if (
        np.abs(values).max() > 100
        or places.min() < -0.5
        or places.max() > 1.5
        or (not is_polygon and places[2:].min() < 0)
    ):
        raise InputError("the numbers must be fractions of the image's size, from 0 to 1, and not pixels")
    if is_polygon:
        return Annotation.of_points(picture, int(class_id), values.reshape(-1, 2) * size, outlined=True)
    label = Annotation.of_points(picture, int(class_id), (values[:2] + [[-0.5], [0.5]] * values[2:4]) * size)
    if len(values) > 4:
        rows = values[4:].reshape(count, columns)
        states = rows[:, 2] if columns == 3 else 2 * (rows > 0).any(axis=1)
        keypoint_names = described.kpt_names.get(int(class_id)) or next(iter(described.kpt_names.values()), [])
        label.keypoints = in_our_order(np.column_stack([rows[:, :2] * size, states]).ravel().tolist(), keypoint_names)
    return label
