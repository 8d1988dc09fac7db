"""Procedural textures, as linear BGR reflectance."""

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array

TEXTURE_SIZE = 96
U, V = np.meshgrid(*[np.linspace(0, 1, TEXTURE_SIZE, dtype=np.float32)] * 2)

# Ground colours from unripe grey-green to golden, and blushes from pink to near black; sRGB.
_GROUNDS = [
    (125, 150, 125),
    (150, 145, 90),
    (150, 175, 125),
    (135, 170, 70),
    (165, 195, 70),
    (190, 205, 125),
    (220, 210, 85),
    (215, 205, 140),
]
_BLUSHES = [
    (225, 160, 160),
    (175, 125, 110),
    (215, 125, 130),
    (205, 95, 60),
    (200, 40, 40),
    (190, 45, 75),
    (165, 90, 95),
    (120, 20, 35),
    (225, 25, 70),
]


def linear(red: float, green: float, blue: float) -> Array:
    return np.asarray((np.array([blue, green, red], np.float32) / 255) ** 2.2)


def mix(under: Array, over: Array, share: Array | float) -> Array:
    weight = np.clip(np.asarray(share, np.float32), 0, 1)[..., None]
    return np.asarray(under + (over - under) * weight, np.float32)


def noise(rng: Generator, rows: int, columns: int) -> Array:
    """Smooth noise of about unit variance, which joins up from right to left."""
    cells = rng.standard_normal((rows, columns + 1), np.float32)
    cells[:, -1] = cells[:, 0]
    return cv2.resize(cells, (TEXTURE_SIZE, TEXTURE_SIZE), interpolation=cv2.INTER_CUBIC)


def mottled(rng: Generator, color: Array, contrast: float, cells: tuple[int, int] = (12, 12)) -> Array:
    grain = noise(rng, *cells) + 0.6 * noise(rng, 4 * cells[0], 4 * cells[1])
    return np.asarray(color * np.exp(contrast * grain)[..., None], np.float32)


def between(rng: Generator, palette: list[tuple[int, int, int]]) -> Array:
    first, second = rng.choice(palette, 2)
    return mix(linear(*first), linear(*second), rng.uniform(0, 0.5))


def apple_skin(rng: Generator, redness: float) -> Array:
    """`redness` runs from 0, a green or yellow cultivar, to 1, a fully red one. The stem is at v = 0."""
    sunny_side = np.cos(2 * np.pi * (U - rng.random())) * np.sin(np.pi * V) + 0.8 * (0.5 - V)
    streaks = noise(rng, 5, 44) * rng.uniform(0.02, 0.14)
    blush = 3.2 * redness - 1.0 + 0.55 * sunny_side + 0.18 * noise(rng, 4, 6) + streaks
    skin = mix(between(rng, _GROUNDS), between(rng, _BLUSHES), blush)
    skin = mix(skin, linear(205, 195, 150), (noise(rng, 80, 80) - 2.0) * rng.uniform(0, 0.9))
    skin = mix(skin, linear(175, 175, 185), rng.uniform(-0.15, 0.18))  # waxy bloom
    skin = mix(skin, linear(120, 115, 55), (rng.uniform(0.08, 0.2) - V) * 7 + streaks)
    skin = mix(skin, linear(45, 35, 25), (V - rng.uniform(0.93, 0.96)) * 50)
    return mottled(rng, skin, 0.04, (6, 8))


def leaf_blade(rng: Generator) -> Array:
    """Veins on white, to be tinted leaf by leaf. The midrib is at u = 0.5."""
    across = np.abs(U - 0.5)
    side_veins = np.cos(2 * np.pi * rng.uniform(5, 8) * (V - 0.7 * across))
    veins = np.maximum(1 - across * 35, (side_veins - 0.85) * 3)
    blade = mottled(rng, np.ones(3, np.float32), 0.1, (6, 5)) * (1 - 0.1 * side_veins[..., None])
    return mix(blade, np.array([2.0, 1.8, 2.1], np.float32), veins * rng.uniform(0.3, 1))
