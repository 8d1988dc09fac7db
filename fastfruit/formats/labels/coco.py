"""COCO labels: one file, or one in each of a set's parts."""

import os
from collections import defaultdict
from pathlib import Path

import msgspec

from fastfruit.crops import KEYPOINTS
from fastfruit.errors import InputError
from fastfruit.formats.documents import read_document, write_whole
from fastfruit.formats.labels.model import (
    Annotation,
    Completeness,
    LabelledSet,
    Picture,
    RunLengths,
    check_count,
    first_file,
    in_our_order,
)

# Ours, Roboflow's, CVAT's and Label Studio's.
_PATTERNS = (
    "annotations.json",
    "_annotations.coco.json",
    "*/_annotations.coco.json",
    "annotations/*.json",
    "result.json",
)


class _Category(msgspec.Struct):
    id: int
    name: str
    keypoints: list[str] = []


class _Info(msgspec.Struct):
    labels: Completeness = "complete"


class _Coco(msgspec.Struct):
    images: list[Picture]
    categories: list[_Category]
    annotations: list[Annotation]
    info: _Info | None = None


def find_files(folder: Path) -> list[Path]:
    found = ([path for path in sorted(folder.glob(pattern)) if path.name[0] != "."] for pattern in _PATTERNS)
    return next(filter(None, found), [])


def load(files: list[Path], folder: Path) -> LabelledSet:
    ids: dict[str, int] = {}
    pictures: dict[str, Picture] = {}
    annotations: dict[int | str, list[Annotation]] = defaultdict(list)
    for file in files:
        coco = read_document(file, _Coco, "COCO label file")
        categories = {category.id: category for category in coco.categories}
        own_ids = {key: ids.setdefault(category.name.strip().lower(), len(ids)) for key, category in categories.items()}
        listed = {picture.id: picture for picture in coco.images}
        if not listed:
            raise InputError(f"{file}: the labels list no images")
        earlier = {key: list(labels) for key, labels in annotations.items()}
        given_names: dict[str, str] = {}
        for key, picture in listed.items():
            name = _locate(picture.file_name.replace("\\", "/"), file, folder)
            if given_names.setdefault(name, picture.file_name) != picture.file_name:
                raise InputError(f"{file}: {given_names[name]} and {picture.file_name} are missing; keep their folders")
            picture.id, picture.file_name = len(pictures), name
            listed[key] = pictures.setdefault(name, picture)  # several files may label one picture
        for label in coco.annotations:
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
                raise InputError(f"{file}: a mask of {picture.file_name} is for another picture size")
            label.keypoints = in_our_order(label.keypoints or [], categories[label.category_id].keypoints)
            label.image_id, label.category_id = picture.id, own_ids[label.category_id]
            label.bbox = label.bbox or _box_of_mask(label, picture, file)
            label.check_inside(picture, file)
            twin = next((other for other in earlier.get(picture.id, ()) if other.bbox == label.bbox), None)
            if twin is None:
                annotations[picture.id].append(label)
                check_count(len(annotations[picture.id]), file)
            else:
                twin.keypoints = twin.keypoints or label.keypoints
    names = {key: name for name, key in ids.items()}
    return LabelledSet(folder, (coco.info or _Info()).labels, names, list(pictures.values()), annotations)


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


def _box_of_mask(label: Annotation, picture: Picture, file: Path) -> tuple[float, ...]:
    """Some tools leave the box of an outlined object empty."""
    if (patch := label.patch(picture.width, picture.height)) is None:
        raise InputError(f"{file}: a label of {picture.file_name} has no box and no outline; delete it")
    return patch.x, patch.y, *patch.mask.shape[::-1]


def _locate(name: str, file: Path, folder: Path) -> str:
    """Labelling tools often leave out the picture's folder, or keep the path of another machine."""
    part, homes = (
        file.stem.rpartition("_")[2],
        (file.parent, file.parent.parent if file.parent.name == "annotations" else folder),
    )
    inner = ("", "color", "images", f"images/{part}", part)
    places = (home / under / tail for tail in (name, Path(name).name) for home in homes for under in inner)
    if (path := first_file(places)) is None:
        raise InputError(f"{file}: the labels name {name}, which is not there; put the pictures beside the labels")
    return os.path.relpath(path, folder)
