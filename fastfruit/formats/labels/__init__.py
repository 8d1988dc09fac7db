"""Labelled sets, for scoring and for training: COCO, YOLO and LabelMe."""

from pathlib import Path

from fastfruit.errors import InputError
from fastfruit.formats.labels import coco, labelme, yolo
from fastfruit.formats.labels.model import Annotation, LabelledSet, Picture

__all__ = ["Annotation", "LabelledSet", "Picture", "has_labels", "load_labels"]


def has_labels(path: Path) -> bool:
    if not path.is_dir():
        return path.suffix.lower() in (".json", ".yaml", ".yml")
    return bool(coco.find_files(path) or yolo.find_names_file(path) or labelme.find_files(path))


def load_labels(path: Path) -> LabelledSet:
    """`path` is a set's folder, its COCO file, or its YOLO data.yaml."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check the path")
    if path.is_file():
        return yolo.load(path) if path.suffix.lower() in (".yaml", ".yml") else coco.load([path], path.parent)
    if files := coco.find_files(path):
        return coco.load(files, path)
    if file := yolo.find_names_file(path):
        return yolo.load(file)
    if files := labelme.find_files(path):
        return labelme.load(files, path)
    raise InputError(
        f"{path}: no labels were found; it needs COCO's annotations.json, YOLO's data.yaml or classes.txt, "
        "or a LabelMe file beside each picture"
    )
