"""COCO labels: one file, or one in each of a set's parts."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from fastfruit.crops import KEYPOINTS
from fastfruit.errors import InputError
from fastfruit.formats.class_names import class_name
from fastfruit.formats.documents import parsing, read_document, write_whole
from fastfruit.formats.images import read_header
from fastfruit.formats.labels import label_studio, labelme
from fastfruit.formats.labels.model import (
    Annotation,
    Completeness,
    LabelledSet,
    Picture,
    RunLengths,
    check_count,
    in_our_order,
    picture_named,
)
from fastfruit.formats.labels.shapes import rectangle

NAME = "COCO's annotations.json"
# Ours, Roboflow's, CVAT's and Label Studio's.
_PATTERNS = (
    "annotations.json",
    "_annotations.coco.json",
    "*/_annotations.coco.json",
    "annotations/*.json",
    "result.json",
    "instances_*.json",
)
_OTHER_TASKS = ("captions_", "image_info_", "labels_", "panoptic_", "stuff_")  # that lie beside instances_….json


class _Category(msgspec.Struct):
    id: int
    name: str
    keypoints: list[str] = []


class _Info(msgspec.Struct):
    labels: Completeness = "complete"
    contributor: Any = None
    date_created: Any = None


class _Annotation(Annotation, omit_defaults=True):
    attributes: Any = None  # CVAT's


class _Coco(msgspec.Struct):
    images: list[dict[str, Any]]
    categories: list[_Category]
    annotations: list[_Annotation]
    info: _Info | None = None


def is_own(path: Path) -> bool:
    return True


def find(folder: Path) -> list[Path]:
    found = ([path for path in sorted(folder.glob(pattern)) if path.name[0] != "."] for pattern in _PATTERNS)
    files = [path for path in next(filter(None, found), []) if not (labelme.is_own(path) or label_studio.is_own(path))]
    return [path for path in files if not path.name.startswith(_OTHER_TASKS)] or files


def load(files: list[Path], folder: Path) -> LabelledSet:
    ids: dict[str, int] = {}
    pictures: dict[str, Picture] = {}
    annotations: dict[int | str, list[Annotation]] = defaultdict(list)
    subsets: dict[int | str, str] = {}
    left_out: Counter[str] = Counter()
    for file in files:
        coco = read_document(file, _Coco, "COCO label file")
        categories = {category.id: category for category in coco.categories}
        own_ids = {key: ids.setdefault(class_name(category.name), len(ids)) for key, category in categories.items()}
        subset = re.sub("^(instances|person_keypoints|[a-z]+)_", "", file.stem)
        homes = file.parent, file.parent.parent if file.parent.name == "annotations" else folder
        located = [_picture(image, file, homes, subset) for image in coco.images]
        listed = {picture.id: picture for picture, _ in located}
        if not listed:
            raise InputError(f"{file}: the labels list no images")
        earlier = {key: list(labels) for key, labels in annotations.items()}
        given_names: dict[str, str] = {}
        for picture, path in located:
            key, name = picture.id, os.path.relpath(path, folder)
            if given_names.setdefault(name, picture.file_name) != picture.file_name:
                raise InputError(f"{file}: {given_names[name]} and {picture.file_name} are missing; keep their folders")
            picture.id, picture.file_name = len(pictures), name
            listed[key] = pictures.setdefault(name, picture)  # several files may label one image
            subsets[listed[key].id] = subset
        masks_are_fruit = _calls_masks_crowds(coco)
        for saved in coco.annotations:
            label = _label(saved, masks_are_fruit, file)
            if label.image_id not in listed or label.category_id not in categories:
                raise InputError(
                    f"{file}: a label names image {label.image_id} and category {label.category_id}, "
                    "and one of them is not listed"
                )
            picture = listed[label.image_id]
            if isinstance(label.segmentation, RunLengths) and label.segmentation.size != (
                picture.height,
                picture.width,
            ):
                raise InputError(f"{file}: a mask of {picture.file_name} is for another image size")
            label.keypoints = in_our_order(label.keypoints or [], categories[label.category_id].keypoints)
            label.image_id, label.category_id = picture.id, own_ids[label.category_id]
            if not (box := label.bbox or _box_of_mask(label, picture)):
                left_out["labels without a box or an outline"] += 1
                continue
            label.bbox = box
            label.check_inside(picture, file)
            twin = next((other for other in earlier.get(picture.id, ()) if other.bbox == label.bbox), None)
            if twin is None:
                annotations[picture.id].append(label)
                check_count(len(annotations[picture.id]), file)
            else:
                twin.keypoints = twin.keypoints or label.keypoints
    names = {key: name for name, key in ids.items()}
    completeness = (coco.info or _Info()).labels
    return LabelledSet(folder, completeness, names, list(pictures.values()), annotations, subsets, left_out)


def _picture(image: dict[str, Any], file: Path, homes: tuple[Path, Path], subset: str) -> tuple[Picture, Path]:
    """Label Studio states no size for an image that it could not open."""
    path = picture_named(str(image.get("file_name")), file, homes, subset)
    if not (image.get("width") and image.get("height")):
        image["width"], image["height"] = read_header(path).upright_size
    with parsing(file, "COCO label file"):
        return msgspec.convert(image, Picture, strict=False), path


def _calls_masks_crowds(coco: _Coco) -> bool:
    """CVAT does so for every mask. Its files have attributes, or its library's blank credits."""
    return (
        any(label.attributes is not None for label in coco.annotations)
        or (coco.info is not None and coco.info.contributor == coco.info.date_created == "")
        or all(label.iscrowd and isinstance(label.segmentation, RunLengths) for label in coco.annotations)
    )


def _label(saved: _Annotation, masks_are_fruit: bool, file: Path) -> Annotation:
    """CVAT keeps a box's rotation among its attributes."""
    label = Annotation(*msgspec.structs.astuple(saved)[:-1])
    attributes = saved.attributes if isinstance(saved.attributes, dict) else {}
    if label.iscrowd and isinstance(label.segmentation, RunLengths) and masks_are_fruit:
        label.iscrowd = int(attributes.get("is_crowd") is True or attributes.get("iscrowd") is True)
    if (
        isinstance(degrees := attributes.get("rotation"), int | float)
        and not label.segmentation
        and len(label.bbox) == 4
    ):
        with parsing(file, "COCO label file"):
            corners = rectangle(*label.box, degrees)
        label.bbox = (*corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist()) if degrees else label.bbox
    return label


def write(labelled: LabelledSet, description: str) -> None:
    """As annotations.json in the set's folder. CVAT wants every id to count from 1."""
    images, annotations = [], list[dict[str, object]]()
    for number, picture in enumerate(labelled.pictures, 1):
        images.append(msgspec.structs.replace(picture, id=number))
        for label in labelled.annotations[picture.id]:
            patch = label.patch(picture.width, picture.height)
            fields = {"id": len(annotations) + 1, "image_id": number, "category_id": label.category_id + 1}
            area = int(patch.mask.sum()) if patch else label.bbox[2] * label.bbox[3]
            required = {"iscrowd": int(label.iscrowd), "segmentation": label.segmentation or [], "area": area}
            annotations.append(msgspec.to_builtins(label) | fields | required)
    keypoints = {"keypoints": KEYPOINTS} if labelled.has_keypoints else {}
    categories = [
        {"id": key + 1, "name": name, "supercategory": ""} | keypoints for key, name in labelled.names.items()
    ]
    info = {"description": description, "version": "1", "labels": labelled.completeness}
    document = {"info": info, "licenses": [], "categories": categories, "images": images, "annotations": annotations}
    write_whole(labelled.folder / _PATTERNS[0], msgspec.json.encode(document))


def _box_of_mask(label: Annotation, picture: Picture) -> tuple[float, ...]:
    """Some tools leave the box of an outlined object empty."""
    patch = label.patch(picture.width, picture.height)
    return (patch.x, patch.y, *patch.mask.shape[::-1]) if patch else ()
