"""Turns a real, round fruit into a tennis ball, or a plain one.

Beside real fruit, a rendered ball teaches a small network only that it is rendered. This one keeps a real fruit's
light and edge, so that its colour, seam and cord are all that tell it apart.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.inference.pyramid import Pyramid
from fastfruit.training.layers import IGNORED, PATCH, Instance, Layer
from fastfruit.training.rendered import MIN_BALL_PX

SIDE = 96  # of the painted felt
HUES_DEG, SATURATIONS = (62, 98), (0.2, 0.68)  # from sunlit and faded to new
MOST_IN_PHOTO = 8
PLAIN = 0.3  # of the balls
PLAIN_HUES_DEG = (170, 315)  # from cyan to magenta, which no crop has when it is bright


def felted(rng: Generator, cutout: Layer, label: int) -> Layer:
    bgra, _ = cutout.image.level_for(1)
    alpha = bgra[..., 3].astype(np.float32) / 255
    image = np.dstack([_surface(rng, bgra, alpha) * alpha[..., None], bgra[..., 3]]).astype(np.uint8)
    return replace(cutout, image=Pyramid(image), instances=[_as_ball(cutout.instances[0], label)])


def round_rows(photo: Layer) -> list[int]:
    """The fruit of a photo that could be a ball."""
    return [
        row
        for row, fruit in enumerate(photo.instances)
        if fruit.label != IGNORED
        and fruit.outlined
        and fruit.from_patch[0, 0] * PATCH > 1.3 * MIN_BALL_PX
        and 0.8 < fruit.from_patch[0, 0] / fruit.from_patch[1, 1] < 1.25
    ]


def with_balls(rng: Generator, photo: Layer, label: int) -> Layer:
    """Some of its fruit become balls where they hang, so that no pasted edge is a clue."""
    bgra, instances = photo.image.level_for(1)[0].copy(), list(photo.instances)
    rows = rng.permutation(round_rows(photo))
    for row in rows[: min(1 + len(rows) // 3, MOST_IN_PHOTO)]:
        from_patch = instances[row].from_patch
        left, top = np.rint(from_patch[:2, 2]).astype(int).clip(0)
        width, height = np.rint(PATCH * from_patch.diagonal()[:2]).astype(int)
        region = bgra[top : top + height, left : left + width]
        to_region = from_patch[:2] - [[0, 0, left], [0, 0, top]]
        alpha = cv2.warpAffine(instances[row].visible / np.float32(255), to_region, region.shape[1::-1])
        if (alpha > 0.5).any():
            surface = _surface(rng, region * alpha[..., None], alpha)
            cover = cv2.GaussianBlur(cv2.dilate(alpha, np.ones((2, 2))), (0, 0), 0.7)[..., None]
            region[..., :3] = region[..., :3] * (1 - cover) + surface * cover
            instances[row] = _as_ball(instances[row], label)
    return replace(photo, image=Pyramid(bgra), instances=instances)


def _as_ball(fruit: Instance, label: int) -> Instance:
    return replace(fruit, label=label, pose=None, min_side_px=MIN_BALL_PX)


def _surface(rng: Generator, premultiplied: Array, alpha: Array) -> Array:
    """A ball's colours, in the fruit's light."""
    blur_px = max(alpha.shape) * rng.uniform(0.015, 0.1)  # felt has no gloss
    brightness = premultiplied[..., :3].mean(axis=2).astype(np.float32) / 255
    light, cover = (cv2.GaussianBlur(part, (0, 0), blur_px) for part in (brightness, alpha))
    light = (light + 1e-3) / (cover + 2e-3)
    light = (light / np.median(light[alpha > 0.5])) ** rng.uniform(0.8, 1.7) * rng.uniform(0.55, 1)
    skin = _paint(rng) if rng.random() < PLAIN else _felt(rng)
    color = cv2.resize(skin, alpha.shape[::-1], interpolation=cv2.INTER_AREA) * light[..., None]
    color += 0.7 * (color.max(axis=2, keepdims=True) - 255).clip(0)  # a burnt part goes white
    color += rng.normal(0, [25, 15, 15]) * (1 - light.clip(0, 1))[..., None]  # shade has a colour of its own
    return np.asarray(cv2.GaussianBlur(color.clip(0, 255), (0, 0), max(alpha.shape) * rng.uniform(0.006, 0.022)))


def _paint(rng: Generator) -> Array:
    """White, or coloured."""
    hue_deg, saturation = (
        (rng.uniform(0, 360), rng.uniform(0, 0.07))
        if rng.random() < 0.6
        else (rng.uniform(*PLAIN_HUES_DEG), rng.uniform(0.3, 0.9))
    )
    return cv2.cvtColor(np.array([[[hue_deg, saturation, 235]]], np.float32), cv2.COLOR_HSV2BGR)


def _felt(rng: Generator) -> Array:
    hsv = np.array([[[rng.uniform(*HUES_DEG), rng.uniform(*SATURATIONS), 255]]], np.float32)
    felt = np.tile(cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR), (SIDE, SIDE, 1))
    marked, middle, turn = felt.copy(), np.full(2, SIDE / 2), rng.uniform(0, 2 * np.pi)
    seam = rng.uniform(215, 255, 3) if rng.random() < 0.7 else felt[0, 0] * rng.uniform(0.55, 0.8)
    for side in (1, -1)[: rng.integers(1, 3)]:
        center = middle + side * rng.uniform(25, 55) * np.array([np.cos(turn), np.sin(turn)])
        box = center.tolist(), rng.uniform(50, 90, 2).tolist(), np.degrees(turn)
        cv2.ellipse(marked, box, seam.tolist(), int(rng.integers(2, 6)))
    felt += rng.uniform(0.2, 0.8) * (marked - felt)
    if rng.random() < 0.4:
        letters, at = "".join(rng.choice(list("ABEGHLNORSTW"), 6)), rng.integers([5, 30], [45, 75]).tolist()
        cv2.putText(marks := np.zeros((SIDE, SIDE), np.uint8), letters, at, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (1,), 2)
        felt = np.where(marks[..., None] > 0, felt * rng.uniform(0.2, 0.6), felt)
    if rng.random() < 0.45:  # the cord that ties it to a branch
        at, axes = rng.integers(40, 56, 2).tolist(), (int(rng.integers(35)), SIDE // 2)
        angle = rng.normal(0, 20) + 180 * rng.integers(2)
        cv2.ellipse(
            felt,
            at,
            axes,
            angle,
            -90,
            90,
            (rng.uniform(0.6, 2) * np.array([55, 75, 45])).tolist(),
            int(rng.integers(2, 5)),
        )
    nap = np.exp(rng.normal(0, rng.uniform(0.01, 0.07), (SIDE, SIDE, 1))).astype(np.float32)
    return cv2.GaussianBlur(felt * nap, (0, 0), rng.uniform(0.5, 1.6))
