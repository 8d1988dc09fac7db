"""Keeps the model-labelled part of the training sets in `labels/`, since making it takes half an hour.

    python tools/training_sets.py unpack DATA/train OUT     # the sets, as the models' cards name them
    python tools/training_sets.py pack DATA/train SET...    # after `fastfruit label` and `sam_masks.py`

A file holds no image and none of the authors' labels. It refers to those by their place in an image's list.
"""

import lzma
import sys
from dataclasses import replace
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from fastfruit.formats.labels import Annotation, LabelledSet, coco, load_labels
from fastfruit.formats.labels.model import Completeness
from fastfruit.labelling.merging import joined

STORE = Path(__file__).with_name("labels")


class Changes(msgspec.Struct, omit_defaults=True):
    added: list[Annotation] = []
    outlined: dict[int, tuple[list[list[float]], float]] = {}  # polygons, and their score
    keypoints: dict[int, list[float]] = {}  # read off the images by a vision-language model
    joined: list[list[int]] = []  # the parts of one fruit


class Stored(msgspec.Struct):
    version: Literal[1]
    names: dict[int, str]
    completeness: Completeness
    images: dict[str, Changes]  # by stem


def changes(old: list[Annotation], new: list[Annotation]) -> Changes:
    places = {label.bbox: place for place, label in enumerate(old)}
    found, left = Changes(), set(places.values()) - {places.get(label.bbox) for label in new if label.score is None}
    for label in new:
        if label.score is not None:
            found.added.append(label)
        elif (place := places.get(label.bbox)) is None:
            within = [i for i in left if (np.subtract(old[i].box, label.box) * (1, 1, -1, -1) > -0.01).all()]
            found.joined.append(sorted(within))
            left -= {*within}
        else:
            if label.mask_score != old[place].mask_score:
                found.outlined[place] = label.segmentation, label.mask_score
            if label.keypoints != old[place].keypoints:
                found.keypoints[place] = label.keypoints
    return found


def pack(source: LabelledSet, labelled: LabelledSet) -> Stored:
    old = {Path(picture.file_name).stem: source.annotations[picture.id] for picture in source.pictures}
    new = {Path(picture.file_name).stem: labelled.annotations[picture.id] for picture in labelled.pictures}
    return Stored(1, labelled.names, labelled.completeness, {stem: changes(old[stem], new[stem]) for stem in new})


def unpack(source: LabelledSet, stored: Stored, folder: Path) -> LabelledSet:
    ids = {name: key for key, name in stored.names.items()}
    pictures = [picture for picture in source.pictures if Path(picture.file_name).stem in stored.images]
    annotations = {}
    for picture in pictures:
        own, labels = stored.images[Path(picture.file_name).stem], dict(enumerate(source.annotations[picture.id]))
        for place, label in labels.items():
            label.category_id = ids[source.names[label.category_id]]
            label.segmentation, label.mask_score = own.outlined.get(place, (label.segmentation, label.mask_score))
            label.keypoints = own.keypoints.get(place, label.keypoints)
        wholes = [joined(picture, [labels.pop(place) for place in parts]) for parts in own.joined]
        annotations[picture.id] = [*labels.values(), *wholes, *own.added]
    changed = {"names": stored.names, "pictures": pictures, "annotations": annotations}
    return replace(source, folder=folder, completeness=stored.completeness, **changed)


def main(verb: str, data: Path, *folders: Path) -> None:
    if verb == "pack":
        for folder in folders:
            stored = pack(load_labels(data / folder.name), load_labels(folder))
            (STORE / f"{folder.name}.json.xz").write_bytes(lzma.compress(msgspec.json.encode(stored)))
        return
    folders[0].mkdir(parents=True)
    for source in data.resolve().iterdir():
        folder, file = folders[0] / source.name, STORE / f"{source.name}.json.xz"
        if not file.exists():
            folder.symlink_to(source)
            continue
        folder.mkdir()
        (folder / "color").symlink_to(source / "color")
        stored = msgspec.json.decode(lzma.decompress(file.read_bytes()), type=Stored)
        coco.write(unpack(load_labels(source), stored, folder), "Scored labels, and keypoints, are model-labelled.")


if __name__ == "__main__":
    main(sys.argv[1], *map(Path, sys.argv[2:]))
