"""Turns labelled photos into layers: the photos themselves, whole fruit cut out of them, and foliage."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.boxes import box_ious
from fastfruit.inference.pyramid import Pyramid
from fastfruit.labels import Annotation, LabelledSet, Picture
from fastfruit.training.layers import IGNORED, Instance, Layer

LONGEST_SIDE_PX = 1280  # every photo is held in memory
MIN_MASK_SCORE = 0.78  # model-labelled masks below this often follow a leaf
BOX_TIGHTNESS = 0.88  # of a hand-drawn box, where no mask gives a tight one


@dataclass
class Photos:
    with_fruit: list[Layer] = field(default_factory=list)
    without_fruit: list[Layer] = field(default_factory=list)
    cutouts: list[list[Layer]] = field(default_factory=list)  # one list for each set, so that small sets count


def load_photos(sets: list[LabelledSet], classes: tuple[str, ...]) -> Photos:
    photos = Photos()
    for labelled in sets:
        labels = {key: classes.index(name) if name in classes else IGNORED for key, name in labelled.names.items()}
        sizes_px = [
            max(a.bbox[2:]) for group in labelled.annotations.values() for a in group if labels[a.category_id] >= 0
        ]
        smallest_px = float(np.percentile(sizes_px, 5)) if sizes_px else 0.0
        labelled_from_px = {"complete": 0.0, "foreground": smallest_px, "partial": math.inf}[labelled.completeness]
        with ThreadPoolExecutor() as pool:
            loaded = list(pool.map(partial(_load, labelled, labels, labelled_from_px), labelled.pictures))
        for layer, _ in loaded:
            has_fruit = any(instance.label != IGNORED for instance in layer.instances)
            (photos.with_fruit if has_fruit else photos.without_fruit).append(layer)
        if cutouts := [cutout for _, group in loaded for cutout in group]:
            photos.cutouts.append(cutouts)
    return photos


def _load(
    labelled: LabelledSet, labels: dict[int, int], labelled_from_px: float, picture: Picture
) -> tuple[Layer, list[Layer]]:
    color = labelled.read(picture).color
    bgra = cv2.cvtColor(color, cv2.COLOR_BGR2BGRA)
    instances, cutouts, sizes_px = [], [], []
    for annotation in labelled.annotations[picture.id]:
        label = IGNORED if annotation.iscrowd else labels[annotation.category_id]
        mask = _trusted_mask(annotation, picture)
        if label != IGNORED:
            sizes_px.append(max(*annotation.bbox[2:], 1) * BOX_TIGHTNESS)
        if mask is None:
            instances.append(_ellipse_in_box(label, annotation))
            continue
        x, y, width, height = cv2.boundingRect(mask)
        visible = mask[y : y + height, x : x + width]
        inside = x > 0 and y > 0 and x + width < picture.width and y + height < picture.height
        whole = _whole_if_unhidden(visible) if inside else None
        instances.append(Instance.from_masks(label, (x, y), visible, whole))
        if whole is not None and label != IGNORED:
            cutouts.append(_cutout(label, bgra[y : y + height, x : x + width], visible))
    image, shrink = Pyramid(bgra).level_for(max(color.shape) * 1.6 / LONGEST_SIDE_PX)
    from_photo = np.array([[1, 0, 0.5 - shrink / 2], [0, 1, 0.5 - shrink / 2], [0, 0, shrink]]) / shrink
    instances = [replace(instance, from_patch=from_photo @ instance.from_patch) for instance in instances]
    fruit_px = float(np.median(sizes_px)) if sizes_px else max(color.shape) / 10
    return Layer(Pyramid(image), instances, fruit_px / shrink, labelled_from_px / shrink), cutouts


def _trusted_mask(annotation: Annotation, picture: Picture) -> Array | None:
    if annotation.mask_score is not None and annotation.mask_score < MIN_MASK_SCORE:
        return None
    mask = annotation.mask(picture.width, picture.height)
    if mask is None:
        return None
    x, y, width, height = cv2.boundingRect(mask)
    return mask if box_ious(np.array([x, y, x + width, y + height]), np.array(annotation.box)) > 0.3 else None


def _ellipse_in_box(label: int, annotation: Annotation) -> Instance:
    x, y, width, height = annotation.bbox
    size = max(1, round(width * BOX_TIGHTNESS)), max(1, round(height * BOX_TIGHTNESS))
    corner = round(x + (width - size[0]) / 2), round(y + (height - size[1]) / 2)
    return Instance.from_masks(label, corner, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, size), None, outlined=False)


def _whole_if_unhidden(visible: Array) -> Array | None:
    """A mask that is nearly a round ellipse shows all of its fruit."""
    contour = max(cv2.findContours(np.pad(visible, 1), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len) - 1
    if min(visible.shape) < 20 or len(contour) < 20:
        return None
    hull = cv2.fillConvexPoly(np.zeros_like(visible), cv2.convexHull(contour), (1,))
    center, axes, angle = cv2.fitEllipse(contour)
    ellipse = cv2.ellipse(np.zeros_like(visible), (center, axes, angle), (1,), -1)
    overlap = (ellipse & visible).sum() / (ellipse | visible).sum()
    unhidden = visible.sum() > 0.965 * hull.sum() and overlap > 0.93 and min(axes) > 0.84 * max(axes)
    return hull if unhidden else None


def _cutout(label: int, bgra: Array, mask: Array) -> Layer:
    pad = 3
    smooth = cv2.GaussianBlur(np.pad(mask, pad).astype(np.float32), (0, 0), 1.2)
    # The edge is drawn a little inside the mask, where no background is mixed into the colour.
    alpha = np.clip((smooth - 0.62) * 3 + 0.5, 0, 1)
    image = (np.pad(bgra, ((pad, pad), (pad, pad), (0, 0)), "edge") * alpha[..., None]).astype(np.uint8)
    return Layer(Pyramid(image), [Instance.from_masks(label, (0, 0), alpha > 0.5, alpha > 0.5)], max(mask.shape))


def foliage_screen(rng: Generator, photo: Layer) -> Layer:
    """The brighter patches of a fruit-free photo, to hide fruit behind real edges."""
    bgra, _ = photo.image.level_for(1)
    brightness = cv2.GaussianBlur(bgra[..., 1].astype(np.float32), (0, 0), rng.uniform(1.5, 4))
    brightness = cv2.subtract(brightness, cv2.blur(brightness, (61, 61)))
    threshold = np.quantile(brightness[::4, ::4], rng.uniform(0.5, 0.8))
    alpha = np.clip((brightness - threshold) * 0.8, 0, 1)
    return replace(photo, image=Pyramid(cv2.convertScaleAbs(bgra * alpha[..., None])))
