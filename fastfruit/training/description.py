"""Decides what a new model will know: its classes, and each crop's shape and sizes."""

from collections.abc import Callable

import cv2
import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.crops import BALL, CROPS, Crop, Shape
from fastfruit.errors import InputError
from fastfruit.formats.labels import Annotation, LabelledSet, Picture
from fastfruit.inference.layout import ModelInfo

HELD_OUT = 0.1  # of each set's photos
OBLONG, LONG = 1.22, 2.6  # median lengths in widths, from which a crop is a solid of revolution, and a tube
MOST_MASKS = 500
SIZE_MARGINS = (0.3, 2.0)  # on the smallest and the largest labelled diameter
_NAMES = {"revolution": "solid of revolution", "squat": "squat body", "squat-or-tube": "squat body or tube"}
_Labels = list[tuple[Picture, Annotation]]


def as_learnt(sets: list[LabelledSet], names: tuple[str, ...], report: Callable[[str], None]) -> list[LabelledSet]:
    """With each class under the name of the crop that `describe` will take it for."""
    crops = (*names, *CROPS, BALL) if names else (*sets[0].classes(), BALL)
    return [labelled.as_crops(crops, report) for labelled in sets]


def describe(
    sets: list[LabelledSet],
    names: tuple[str, ...],
    start: dict[str, Crop],
    keypoints: bool | None,
    report: Callable[[str], None],
) -> ModelInfo:
    """Without `names`, the crops are the first set's classes. With them, the sets' other known crops are learnt too."""
    labels: dict[str, _Labels] = {}
    for labelled in sets:
        for picture in labelled.pictures:
            for label in labelled.annotations[picture.id]:
                labels.setdefault(labelled.names[label.category_id], []).append((picture, label))
    if missing := [name for name in names if name not in labels]:
        raise InputError(f"no set has a label of {missing[0]!r}; choose from: {', '.join(labels)}")
    crops = {}
    for name in names or sets[0].classes():
        crop, why = (known, "a known crop") if (known := (CROPS | start).get(name)) else _measured(labels[name])
        crops[name] = crop = msgspec.structs.replace(crop, model="")
        if keypoints is not None:  # the accurate model has no mask network of its own
            crops[name] = crop = crop.seen_by(keypoints=keypoints)
        report(f"{name} is sized as a {_NAMES.get(crop.shape, crop.shape)}: {why}")
    others = [name for name in CROPS if names and name in labels] + [BALL]
    return ModelInfo(2, tuple(crops), bool(keypoints), crops, tuple(name for name in others if name not in crops))


def _measured(labels: _Labels) -> tuple[Crop, str]:
    """From the larger half of the fruit, since the smaller half holds most of the occluded ones."""
    chosen = labels[:: 1 + len(labels) // MOST_MASKS]
    patches = [patch for picture, label in chosen if (patch := label.patch(picture.width, picture.height))]
    if patches:
        areas, ratios = zip(*((patch.mask.sum(), _length_ratio(patch.mask)) for patch in patches), strict=True)
    else:
        sides = np.array([label.bbox[2:] for _, label in chosen]).clip(1)
        areas, ratios = tuple(sides.prod(axis=1)), tuple(sides.max(axis=1) / sides.min(axis=1))
    ratio = float(np.median(np.array(ratios)[np.array(areas) >= np.median(areas)]))
    shape: Shape = "sphere" if ratio < OBLONG else "revolution" if ratio < LONG else "tube"
    crop = Crop(shape=shape, min_length_ratio=round(1 + (ratio - 1) / 5, 2) if shape == "revolution" else 0)
    if sizes_mm := [label.diameter_mm for _, label in labels if label.diameter_mm and 1 < label.diameter_mm < 900]:
        low_mm, high_mm = np.multiply([min(sizes_mm), max(sizes_mm)], SIZE_MARGINS).round(1).tolist()
        crop = msgspec.structs.replace(crop, diameter_mm=(low_mm, high_mm))
    return crop, f"its {'masks' if patches else 'boxes'} are {ratio:.2f} times as long as wide"


def _length_ratio(mask: Array) -> float:
    moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]]) / moments["m00"]
    across, along = np.linalg.eigvalsh(spread) + 1 / 12  # a pixel's own variance
    return float(np.sqrt(along / across))
