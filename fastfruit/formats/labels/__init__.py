"""Labelled sets, for scoring and for training.

Each format has a module with `NAME`; `find`, which gives its files in a folder; `is_own`, for a file that the user
names; and `load`.
"""

from collections.abc import Mapping
from pathlib import Path

from fastfruit.errors import InputError, warn
from fastfruit.formats.labels import coco, cvat, label_studio, labelme, voc, yolo
from fastfruit.formats.labels.model import TAGS, UNLABELLED, Annotation, LabelledSet, Picture, counted

__all__ = ["Annotation", "LabelledSet", "Picture", "has_labels", "load_labels", "with_class_map"]

_FORMATS = (coco, yolo, cvat, labelme, voc, label_studio)


def has_labels(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in (".json", ".yaml", ".yml", ".xml")
    return any(module.find(path) for module in _FORMATS)


def load_labels(path: Path) -> LabelledSet:
    """`path` is a set's folder, or the one file that holds or describes its labels. A line counts what is left out."""
    labelled = _load(path)
    if labelled.left_out and not any(labelled.annotations.values()) and labelled.left_out.keys() - {UNLABELLED, TAGS}:
        raise InputError(f"{path}: no label is a box or an outline ({counted(labelled.left_out)}); draw one per fruit")
    if labelled.left_out:
        warn(f"{path}: left out: {counted(labelled.left_out)}")
    return labelled


def with_class_map(sets: list[LabelledSet], class_map: Mapping[str, str]) -> list[LabelledSet]:
    names = dict.fromkeys(name for labelled in sets for name in labelled.names.values())
    if unknown := [name for name in class_map if name not in names]:
        raise InputError(f"--class-map names {unknown[0]!r}, which is no class; choose from: {', '.join(names)}")
    return [labelled.renamed(class_map) for labelled in sets]


def _load(path: Path) -> LabelledSet:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    for module in _FORMATS if path.is_dir() else reversed(_FORMATS):  # COCO takes any file that is left
        if files := module.find(path) if path.is_dir() else [path] * module.is_own(path):
            labelled: LabelledSet = module.load(files, path if path.is_dir() else path.parent)
            return labelled
    raise InputError(f"{path}: no labels were found; it needs one of: {'; '.join(module.NAME for module in _FORMATS)}")
