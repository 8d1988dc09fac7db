"""YOLO labels: a text file for each picture, with boxes, polygons or keypoints as shares of its size."""

import math
import os
from pathlib import Path

import msgspec
import numpy as np

from fastfruit.errors import InputError
from fastfruit.formats.documents import read_document, read_text
from fastfruit.formats.images import IMAGE_SUFFIXES
from fastfruit.formats.labels.model import (
    Annotation,
    LabelledSet,
    Picture,
    check_count,
    files_under,
    in_our_order,
    picture_of,
)

_NAMES_FILES = ("data.yaml", "dataset.yaml", "data.yml", "classes.txt", "labels/classes.txt", "obj.names")
_NOT_LABELS = ("classes", "train", "val", "valid", "test", "credits", "license", "readme", "notes")


class _Description(msgspec.Struct):
    names: list[str | int] | dict[int, str | int]
    path: str | None = None
    kpt_shape: tuple[int, int] | None = None
    kpt_names: dict[int | str, list[str]] = {}


def find_names_file(folder: Path) -> Path | None:
    return next((folder / name for name in _NAMES_FILES if (folder / name).is_file()), None)


def load(file: Path) -> LabelledSet:
    """Takes every labelled part of the set."""
    if file.suffix.lower() in (".yaml", ".yml"):
        described = read_document(file, _Description, "YOLO data file", max_bytes=1_000_000)
    else:
        described = _Description([*read_text(file, "class list", max_bytes=1_000_000).strip().splitlines()])
    given = described.names if isinstance(described.names, dict) else dict(enumerate(described.names))
    names = {key: str(name).strip().lower() for key, name in given.items()}
    folder = file.parent.parent if file.parent.name == "labels" else file.parent
    if described.path and _holds_a_set(folder / described.path) and not (folder / "images").is_dir():
        folder = (folder / described.path).resolve()
    texts = {_pairing_name(path, folder): path for path in files_under(folder, {".txt"})}
    texts = {name: path for name, path in texts.items() if name[-1].partition(".")[0].lower() not in _NOT_LABELS}
    # A folder without any labels, such as a test part or a run's charts, was never looked at.
    labelled_folders = {name[:-1] for name in texts}
    images = [
        path for path in files_under(folder, IMAGE_SUFFIXES) if _pairing_name(path, folder)[:-1] in labelled_folders
    ]
    if orphans := sorted(texts.keys() - {_pairing_name(path, folder) for path in images}):
        raise InputError(f"{texts[orphans[0]]}: these labels have no picture; put it under images/, with the same name")
    if not images:
        raise InputError(f"{folder}: no picture here has labels; they go in labels/, beside images/")
    pictures, annotations = [], {}
    for number, path in enumerate(images):
        pictures.append(picture := picture_of(path, number, folder))
        text = texts.get(_pairing_name(path, folder))
        annotations[picture.id] = _read_labels(text, picture, names, described) if text else []
    return LabelledSet(folder, "complete", names, pictures, annotations)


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
        raise InputError("the numbers must be shares of the picture's size, from 0 to 1, and not pixels")
    if is_polygon:
        return Annotation.of_points(picture, int(class_id), values.reshape(-1, 2) * size, outlined=True)
    label = Annotation.of_points(picture, int(class_id), (values[:2] + [[-0.5], [0.5]] * values[2:4]) * size)
    if len(values) > 4:
        rows = values[4:].reshape(count, columns)
        states = rows[:, 2] if columns == 3 else 2 * (rows > 0).any(axis=1)
        keypoint_names = described.kpt_names.get(int(class_id)) or next(iter(described.kpt_names.values()), [])
        label.keypoints = in_our_order(np.column_stack([rows[:, :2] * size, states]).ravel().tolist(), keypoint_names)
    return label
