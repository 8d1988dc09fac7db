"""Turns labelled photos into layers: the photos themselves, whole fruit cut out of them, and foliage."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.crops import CROPS, KEYPOINTS, Crop
from fastfruit.detections.boxes import box_ious
from fastfruit.formats.labels import Annotation, LabelledSet, Picture
from fastfruit.inference.layout import LEARNED_KEYPOINTS, ModelInfo
from fastfruit.inference.pyramid import Pyramid
from fastfruit.sources.labelled import LabelledFrames
from fastfruit.training.keypoints import Pose, derive_pose
from fastfruit.training.layers import IGNORED, Instance, Layer

LONGEST_SIDE_PX = 1280  # every photo is held in memory
MIN_MASK_SCORE = 0.78  # model-labelled masks below this often follow a leaf
BOX_TIGHTNESS = 0.88  # of a hand-drawn box, where no mask gives a tight one
MIN_OUTLINED_PX = 16

Outline = Callable[[Array, Array], Array | None]  # from an image and a box to an image-sized mask


class Spot(NamedTuple):
    photo: Layer
    middle: Array
    side_px: float
    colors: Array  # the 3×3 matrix under which it was taken for fruit


@dataclass
class Photos:
    with_fruit: list[Layer] = field(default_factory=list)
    without_fruit: list[Layer] = field(default_factory=list)
    cutouts: list[list[Layer]] = field(default_factory=list)  # by set and class, so that small sets count
    confusing: list[Spot] = field(default_factory=list)  # where the detector has seen fruit that is not there


def load_photos(sets: list[LabelledSet], info: ModelInfo, outline: Outline | None = None) -> Photos:
    """`outline` gives masks to fruit that has only a box, so that a model keeps its skill at outlines."""
    photos, classes = Photos(), info.all_classes
    # One set's labels say which row its grower wants found. Among several, another may label what this one leaves out.
    alone = sum(any(name in classes for name in labelled.names.values()) for labelled in sets) == 1
    every = (label for labelled in sets for group in labelled.annotations.values() for label in group)
    has_better_masks = any(label.segmentation and not _is_our_own(label) for label in every)
    for labelled in sets:
        labels = {key: classes.index(name) if name in classes else IGNORED for key, name in labelled.names.items()}
        sizes_px = [
            max(a.bbox[2:]) for group in labelled.annotations.values() for a in group if labels[a.category_id] >= 0
        ]
        smallest_px = float(np.percentile(sizes_px, 5)) if sizes_px and not alone else 0.0
        labelled_from_px = {"complete": 0.0, "foreground": smallest_px, "partial": math.inf}[labelled.completeness]
        load = partial(
            _load, labelled, LabelledFrames(labelled), labels, labelled_from_px, info, outline, has_better_masks
        )
        with ThreadPoolExecutor(4) as pool:
            loaded = list(pool.map(load, labelled.pictures))
        for layer, _ in loaded:
            has_fruit = any(instance.label != IGNORED for instance in layer.instances)
            (photos.with_fruit if has_fruit else photos.without_fruit).append(layer)
        cutouts = [cutout for _, group in loaded for cutout in group]
        by_class = ([c for c in cutouts if c.instances[0].label == label] for label in range(len(classes)))
        photos.cutouts += filter(None, by_class)
    return photos


def _load(
    labelled: LabelledSet,
    frames: LabelledFrames,
    labels: dict[int, int],
    labelled_from_px: float,
    info: ModelInfo,
    outline: Outline | None,
    has_better_masks: bool,
    picture: Picture,
) -> tuple[Layer, list[Layer]]:
    color = frames.read(picture).color
    bgra = cv2.cvtColor(color, cv2.COLOR_BGR2BGRA)
    instances, cutouts, sizes_px = [], [], []
    # A model adds mostly far fruit to a person's labels. The photo's scale stays that of the near ones.
    all_scored = all(annotation.score is not None for annotation in labelled.annotations[picture.id])
    for annotation in labelled.annotations[picture.id]:
        label = labels[annotation.category_id] if annotation.is_sure else IGNORED
        mask = _trusted_mask(annotation, color, outline) if label != IGNORED else None
        pose = _labelled_pose(annotation)
        if label != IGNORED and (annotation.score is None or all_scored):
            sizes_px.append(max(*annotation.bbox[2:], 1) * BOX_TIGHTNESS)
        if mask is None:
            instances.append(_ellipse_in_box(label, annotation, pose))
            continue
        x, y, width, height = cv2.boundingRect(mask)
        visible = mask[y : y + height, x : x + width]
        if _is_our_own(annotation) and has_better_masks:
            instances.append(Instance.from_masks(label, (x, y), visible, None, outlined=False))
            continue
        any_shape = (CROPS | info.crops).get(info.all_classes[label], Crop()).shape != "sphere"
        inside = x > 0 and y > 0 and x + width < picture.width and y + height < picture.height
        whole = _whole_if_unhidden(visible, any_shape=any_shape) if inside else None
        if info.keypoints and pose is None and whole is not None:
            pose = derive_pose(color, mask)
        instances.append(Instance.from_masks(label, (x, y), visible, whole, pose=pose))
        if whole is not None and label != IGNORED:
            local = pose and pose.moved(np.array([[1, 0, -x], [0, 1, -y]]))
            cutouts.append(_cutout(label, bgra[y : y + height, x : x + width], whole if any_shape else visible, local))
    image, shrink = Pyramid(bgra).level_for(max(color.shape) * 1.6 / LONGEST_SIDE_PX)
    from_photo = np.array([[1, 0, 0.5 - shrink / 2], [0, 1, 0.5 - shrink / 2], [0, 0, shrink]]) / shrink
    instances = [replace(instance, from_patch=from_photo @ instance.from_patch) for instance in instances]
    fruit_px = float(np.median(sizes_px)) if sizes_px else max(color.shape) / 10
    return Layer(Pyramid(image), instances, fruit_px / shrink, labelled_from_px / shrink), cutouts


def _is_our_own(annotation: Annotation) -> bool:
    """A mask that `fastfruit label` drew. The mask network would only learn its own errors from it."""
    return annotation.score is not None and annotation.mask_score is None


def _labelled_pose(annotation: Annotation) -> Pose | None:
    if not annotation.keypoints:
        return None
    rows = np.reshape(annotation.keypoints, (-1, 3))[[KEYPOINTS.index(name) for name in LEARNED_KEYPOINTS]]
    return (
        Pose(np.where(rows[:, 2:] > 0, rows[:, :2] - 0.5, np.nan), (rows[:3, 2] == 2).astype(float))
        if rows[:, 2].any()
        else None
    )


def _trusted_mask(annotation: Annotation, color: Array, outline: Outline | None) -> Array | None:
    if annotation.mask_score is not None and annotation.mask_score < MIN_MASK_SCORE:
        return None
    # A model's mask that fills little of its box is one part of a fruit that a twig divides.
    mask, least_iou = annotation.mask(color.shape[1], color.shape[0]), 0.3 if annotation.mask_score is None else 0.58
    if mask is None and outline is not None and min(annotation.bbox[2:]) >= MIN_OUTLINED_PX:
        mask, least_iou = outline(color, np.array(annotation.box)), 0.62
    if mask is None:
        return None
    x, y, width, height = cv2.boundingRect(mask)
    return mask if box_ious(np.array([x, y, x + width, y + height]), np.array(annotation.box)) > least_iou else None


def _ellipse_in_box(label: int, annotation: Annotation, pose: Pose | None) -> Instance:
    x, y, width, height = annotation.bbox
    tightness = BOX_TIGHTNESS if annotation.score is None else 1
    size = max(1, round(width * tightness)), max(1, round(height * tightness))
    corner = round(x + (width - size[0]) / 2), round(y + (height - size[1]) / 2)
    return Instance.from_masks(
        label, corner, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, size), None, outlined=False, pose=pose
    )


def _whole_if_unhidden(visible: Array, *, any_shape: bool) -> Array | None:
    """A mask that is nearly a round ellipse shows all of its fruit. For `any_shape`, a smooth outline is enough."""
    contour = max(cv2.findContours(np.pad(visible, 1), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len) - 1
    if min(visible.shape) < 20 or len(contour) < 20:
        return None
    hull = cv2.fillConvexPoly(np.zeros_like(visible), cv2.convexHull(contour), (1,))
    if any_shape:
        filled = cv2.fillPoly(np.zeros_like(visible), [contour], (1,))
        _, sides, _ = cv2.minAreaRect(contour)
        solidity = 0.86 if max(sides) > 2.2 * min(sides) else 0.945  # a long fruit may be bent
        smooth = cv2.arcLength(contour, True) < 1.13 * cv2.arcLength(cv2.convexHull(contour), True)
        return (
            filled if smooth and filled.sum() > solidity * hull.sum() and visible.sum() > 0.85 * filled.sum() else None
        )
    center, axes, angle = cv2.fitEllipse(contour)
    ellipse = cv2.ellipse(np.zeros_like(visible), (center, axes, angle), (1,), -1)
    overlap = (ellipse & visible).sum() / (ellipse | visible).sum()
    unhidden = visible.sum() > 0.965 * hull.sum() and overlap > 0.93 and min(axes) > 0.84 * max(axes)
    return hull if unhidden else None


def _cutout(label: int, bgra: Array, mask: Array, pose: Pose | None) -> Layer:
    pad = 3
    smooth = cv2.GaussianBlur(np.pad(mask, pad).astype(np.float32), (0, 0), 1.2)
    # The edge is drawn a little inside the mask, where no background is mixed into the colour.
    alpha = np.clip((smooth - 0.62) * 3 + 0.5, 0, 1)
    image = (np.pad(bgra, ((pad, pad), (pad, pad), (0, 0)), "edge") * alpha[..., None]).astype(np.uint8)
    padded_pose = pose and _without_stalk(pose).moved(np.array([[1, 0, pad], [0, 1, pad]]))
    instance = Instance.from_masks(label, (0, 0), alpha > 0.5, alpha > 0.5, pose=padded_pose)
    bulk_px = np.clip(1.3 * np.sqrt(mask.sum()), 0.6 * max(mask.shape), max(mask.shape))
    return Layer(Pyramid(image), [instance], float(bulk_px))


def _without_stalk(pose: Pose) -> Pose:
    """A cut-out may have lost it."""
    return replace(pose, points=np.vstack([[np.nan] * 2, pose.points[1:]]), seen=np.append(np.nan, pose.seen[1:]))


def is_leafy(photo: Layer) -> bool:
    blue, green, red, _ = photo.image.level_for(8)[0].reshape(-1, 4).T
    return bool(np.mean((green > red) & (green > blue)) > 0.6)


def foliage_screen(rng: Generator, photo: Layer) -> Layer:
    """The brighter patches of a fruit-free photo, to hide fruit behind real edges."""
    bgra, _ = photo.image.level_for(1)
    brightness = cv2.GaussianBlur(bgra[..., 1].astype(np.float32), (0, 0), rng.uniform(1.5, 4))
    brightness = cv2.subtract(brightness, cv2.blur(brightness, (61, 61)))
    threshold = np.quantile(brightness[::4, ::4], rng.uniform(0.5, 0.8))
    alpha = np.clip((brightness - threshold) * 0.8, 0, 1)
    return replace(photo, image=Pyramid(cv2.convertScaleAbs(bgra * alpha[..., None])))
