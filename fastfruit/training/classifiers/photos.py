"""Real images of red apples, and of things that are none, each with the ids of its fruit."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.formats.labels import load_labels
from fastfruit.formats.patch import Patch
from fastfruit.methods import evidence
from fastfruit.methods.gray_patch.hue import HUES_DEG
from fastfruit.sources.labelled import LabelledFrames

BACKGROUNDS = (
    "cherry-foliage",
    "no-fruit-everyday",
    "no-fruit-flowers",
    "no-fruit-ground",
    "no-fruit-leaves",
    "not-fruit",
)
COLLAGE_PX = 400


def labelled(folder: Path, named: str = "") -> Iterator[tuple[Array, list[Patch]]]:
    """The images with `named` in their file's name."""
    labels = load_labels(folder)
    frames = LabelledFrames(labels)
    for picture in labels.pictures:
        if named in picture.file_name:
            patches = (label.patch(picture.width, picture.height) for label in labels.annotations[picture.id])
            yield frames.read(picture).color, [patch for patch in patches if patch and patch.mask.any()]


def with_ids(color: Array, patches: list[Patch]) -> tuple[Array, Array]:
    ids = np.zeros(color.shape[:2], np.uint8)
    for number, patch in enumerate(patches[:255], 1):
        ids[patch.place][patch.mask] = number
    return color, ids


def red_cutouts(pictures: list[tuple[Array, list[Patch]]]) -> list[Array]:
    """BGRA, of the fruit that is large, round and more red than yellow."""
    cutouts = []
    for color, patches in pictures:
        for patch in map(Patch.tight, patches):
            mean = evidence.saturations(color[patch.place][patch.mask], HUES_DEG["red"])[0].mean()
            if min(patch.mask.shape) >= 40 and patch.mask.mean() > 0.7 and mean.real > 1.2 * abs(mean.imag):
                cutouts.append(np.dstack([color[patch.place], patch.mask * np.uint8(255)]))
    return cutouts


def collage(rng: Generator, cutouts: list[Array], backgrounds: list[Array]) -> tuple[Array, Array]:
    """Some apples of one size, before a photo or a plain backdrop."""
    size = (COLLAGE_PX, COLLAGE_PX)
    color = cv2.resize(backgrounds[rng.integers(len(backgrounds))], size, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.4:
        paint = rng.choice([255, rng.uniform(20, 255)]) * np.exp(rng.normal(0, rng.choice([0.01, 0.3]), 3))
        grain = cv2.cvtColor(color, cv2.COLOR_BGR2GRAY)[..., None] / 128 - 1
        color = (paint * (1 + grain * rng.choice([0, 0.4]))).clip(0, 255).astype(np.uint8)
    casts_shadows = rng.random() < 0.4
    ids, typical_px = np.zeros(size, np.uint8), np.exp(rng.uniform(np.log(35), np.log(330)))
    for number in range(1, 2 + rng.poisson(200 / typical_px - 0.5)):
        side = int(typical_px * rng.uniform(0.85, 1.15))
        cutout = cv2.resize(cutouts[rng.integers(len(cutouts))], (side, side))
        alpha = (cv2.GaussianBlur(cutout[..., 3], (0, 0), side / 30)[..., None] / 255 - 0.6).clip(0, 0.1) * 10
        # A shop's warm lamps turn its apples orange.
        skin = cv2.transform(cutout[..., :3], np.diag(np.exp(rng.normal([0.15, 0, 0.05], 0.1))))
        if rng.random() < 0.1:  # blur or a saturated sensor leaves no shading
            skin = np.full_like(skin, cv2.mean(skin, cutout[..., 3])[:3])
        x, y = rng.integers(0, COLLAGE_PX - side + 1, 2)
        if casts_shadows:  # which the skin tints
            shadow = cv2.ellipse(
                np.zeros(size), ((x + side / 2, y + 0.9 * side), (0.9 * side, 0.25 * side), 0), (1,), -1
            )
            shadow = cv2.blur(shadow, (1 + side // 6,) * 2)[..., None] * (ids == 0)[..., None]
            color = (color * (1 - shadow * rng.uniform(0.2, 0.9) * [1, 1, rng.uniform(0.6, 1)])).astype(np.uint8)
        window = np.s_[y : y + side, x : x + side]
        color[window] = color[window] * (1 - alpha) + skin * alpha
        ids[window][alpha[..., 0] > 0.5] = number
    return color, ids
