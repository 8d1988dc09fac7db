"""Adds a model's detections to the labels that an image has already."""

import cv2
import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.detections.boxes import areas, box_ious, shared_areas
from fastfruit.evaluation.matching import MATCH_IOU
from fastfruit.formats.labels import Annotation, Picture
from fastfruit.formats.labels.model import SURE_SCORE
from fastfruit.formats.patch import Patch, union
from fastfruit.result import Fruit

INSIDE = 0.75  # of a box, within another
JOINED_IOU = 0.6  # of a detection and the box around its labelled parts
POLYGON_ERROR_PX = 0.75  # just over a pixel staircase's own


def merged(picture: Picture, labels: list[Annotation], fruits: list[Fruit], ids: dict[str, int]) -> list[Annotation]:
    """Every old label stays, but the parts of one fruit that a twig divides become one label."""
    old = np.array([label.box for label in labels]).reshape(-1, 4)
    new = np.array([fruit.box for fruit in fruits], float).reshape(-1, 4)
    shared, ious = shared_areas(new[:, None], old), box_ious(new, old)
    sure = np.array([fruit.score >= SURE_SCORE for fruit in fruits], bool)
    is_part = (shared > INSIDE * areas(old)) & ~(ious[sure] > 0.5).any(axis=0)
    known: Array = np.any((ious >= MATCH_IOU) | (shared > INSIDE * np.minimum(areas(new)[:, None], areas(old))), axis=1)
    kept, added = dict(enumerate(labels)), []
    for row, fruit in enumerate(fruits):
        parts = [
            i for i in np.flatnonzero(is_part[row]).tolist() if i in kept and _may_join(labels[i], ids[fruit.label])
        ]
        if sure[row] and len(parts) > 1 and box_ious(new[row], _around(old[parts]))[0, 0] > JOINED_IOU:
            added.append(joined(picture, [kept.pop(index) for index in parts]))
        elif not known[row]:
            x0, y0, x1, y1 = fruit.box
            label = Annotation(picture.id, ids[fruit.label], (x0, y0, x1 - x0, y1 - y0), score=round(fruit.score, 3))
            label.segmentation = polygons(Patch(x0, y0, np.array(fruit.mask)))
            added.append(label)
    return [*kept.values(), *added]


def polygons(patch: Patch) -> list[list[float]]:
    """Along pixel edges, as COCO has them. A contour runs through pixel centres, so it is traced four times finer."""
    finer = Patch(0, 0, patch.mask.repeat(4, axis=0).repeat(4, axis=1))
    rings = [
        cv2.approxPolyDP(ring.astype(np.int32), 4 * POLYGON_ERROR_PX, closed=True)[:, 0] for ring in finer.contours()
    ]
    return [((ring + 0.5) / 4 + (patch.x, patch.y)).round(1).ravel().tolist() for ring in rings if len(ring) > 2]


def _may_join(label: Annotation, class_id: int) -> bool:
    """A label with a measurement or keypoints is a fruit of its own."""
    is_plain = not (label.iscrowd or label.diameter_mm or label.keypoints or label.fruit_id is not None)
    return is_plain and label.category_id == class_id


def _around(boxes: Array) -> Array:
    return np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))


def joined(picture: Picture, parts: list[Annotation]) -> Annotation:
    box = _around(np.array([part.box for part in parts]))
    patches = [patch for part in parts if (patch := part.patch(picture.width, picture.height))]
    whole = Patch(0, 0, union(patches, (picture.height, picture.width))).tight() if len(patches) == len(parts) else None
    bbox = *box[:2].tolist(), *(box[2:] - box[:2]).tolist()
    return msgspec.structs.replace(parts[0], bbox=bbox, segmentation=whole and polygons(whole))
