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
from fastfruit.training.layers import Layer
from fastfruit.training.rendered import MIN_BALL_PX

SIDE = 96  # of the painted felt
HUES_DEG, SATURATIONS = (62, 92), (0.3, 0.85)  # from sunlit and faded to new
PLAIN = 0.3  # of the balls
PLAIN_HUES_DEG = (170, 315)  # from cyan to magenta, which no crop has when it is bright


def felted(rng: Generator, cutout: Layer, label: int) -> Layer:
    bgra, _ = cutout.image.level_for(1)
    size, alpha = bgra.shape[1::-1], bgra[..., 3].astype(np.float32) / 255
    blur_px = max(size) * rng.uniform(0.04, 0.12)  # felt has no gloss
    light, cover = (cv2.GaussianBlur(part, (0, 0), blur_px) for part in (bgra[..., :3].max(axis=2) / 255, alpha))
    light = light / np.maximum(cover, 0.05)
    light = (light / np.median(light[alpha > 0.5])) ** rng.uniform(0.5, 1.3) * rng.uniform(0.6, 1.15)
    color = (
        cv2.resize(_paint(rng) if rng.random() < PLAIN else _felt(rng), size, interpolation=cv2.INTER_AREA)
        * light[..., None]
    )
    color += 0.7 * (color.max(axis=2, keepdims=True) - 255).clip(0)  # a burnt part goes white
    image = np.dstack([color.clip(0, 255) * alpha[..., None], bgra[..., 3]]).astype(np.uint8)
    ball = replace(cutout.instances[0], label=label, pose=None, min_side_px=MIN_BALL_PX)
    return replace(cutout, image=Pyramid(image), instances=[ball])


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
    felt += rng.uniform(0.25, 1) * (marked - felt)
    if rng.random() < 0.4:
        letters, at = "".join(rng.choice(list("ABEGHLNORSTW"), 6)), rng.integers([5, 30], [45, 75]).tolist()
        cv2.putText(marks := np.zeros((SIDE, SIDE), np.uint8), letters, at, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (1,), 2)
        felt = np.where(marks[..., None] > 0, felt * rng.uniform(0.2, 0.6), felt)
    if rng.random() < 0.45:  # the cord that ties it to a branch
        at, axes = rng.integers(40, 56, 2).tolist(), (int(rng.integers(35)), SIDE // 2)
        angle = rng.normal(0, 20) + 180 * rng.integers(2)
        cv2.ellipse(felt, at, axes, angle, -90, 90, (45, 70, 45), int(rng.integers(2, 5)))
    nap = np.exp(rng.normal(0, rng.uniform(0.01, 0.1), (SIDE, SIDE, 1))).astype(np.float32)
    return cv2.GaussianBlur(felt * nap, (0, 0), rng.uniform(0.5, 1.6))
