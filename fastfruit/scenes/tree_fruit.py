"""Pears, mangoes, lemons, oranges and peaches, with exact sizes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.scenes.mesh import Material, frames, lathe, sized, surface, tubes
from fastfruit.scenes.plants import DOWN, SceneFruit
from fastfruit.scenes.textures import U, V, between, linear, mix, mottled, noise

_POLAR = np.linspace(0.02, np.pi - 0.02, 40)[:, None]
_AROUND = np.linspace(0, 2 * np.pi, 33)
_DOWNWARD = -np.cos(_POLAR)
Palette = list[tuple[int, int, int]]  # sRGB


def _pear(rng: Generator) -> Array:
    belly = 1 / (1 + np.exp(-(_DOWNWARD - rng.uniform(-0.3, 0)) / rng.uniform(0.17, 0.3)))
    neck = rng.uniform(0.35, 0.6)
    return lathe(np.sin(_POLAR) ** 0.75 * (neck + (1 - neck) * belly), _DOWNWARD, len(_AROUND))


def _mango(rng: Generator) -> Array:
    """A little flattened, with a beak to one side."""
    radii = np.sin(_POLAR) ** rng.uniform(0.8, 1) * (1 - rng.uniform(0, 0.22) * _DOWNWARD)
    grid = lathe(radii * (1 + rng.uniform(0.02, 0.09) * np.cos(2 * _AROUND)), _DOWNWARD, len(_AROUND))
    grid[..., 0] += rng.uniform(0, 0.2) * _DOWNWARD.clip(0) ** 3
    return grid


def _lemon(rng: Generator) -> Array:
    nipple = rng.uniform(0.05, 0.2) * np.exp(-(((np.pi - _POLAR) / 0.25) ** 2))
    return lathe(np.sin(_POLAR) ** rng.uniform(0.9, 1.2), _DOWNWARD + nipple, len(_AROUND))


def _orange(rng: Generator) -> Array:
    return lathe(np.sin(_POLAR) ** rng.uniform(0.88, 1), _DOWNWARD, len(_AROUND))


def _peach(rng: Generator) -> Array:
    suture = rng.uniform(0, 0.07) * np.exp(-(((_AROUND - np.pi) / 0.2) ** 2))
    hollow = rng.uniform(0.1, 0.25) * np.exp(-((_POLAR / 0.35) ** 2))
    return lathe(np.sin(_POLAR) * (1 - suture), _DOWNWARD + hollow, len(_AROUND))


class Species(NamedTuple):
    body: Callable[[Generator], Array]
    lengths: tuple[float, float]  # in diameters
    grounds: Palette
    blushes: Palette
    most_blush: float
    gloss: float


_GREENS = [(95, 135, 60), (140, 170, 80), (120, 150, 100)]
TREE_FRUIT = {
    "pear": Species(_pear, (1.15, 1.75), [*_GREENS, (190, 185, 85), (160, 135, 75)], [(175, 95, 75)], 0.5, 0.3),
    "mango": Species(_mango, (1.2, 1.8), [*_GREENS, (225, 180, 60)], [(200, 70, 70), (175, 125, 150)], 0.8, 0.3),
    "lemon": Species(_lemon, (1.15, 1.5), [(240, 215, 50), (235, 220, 90), (175, 190, 60)], _GREENS, 0.25, 0.45),
    "orange": Species(_orange, (0.85, 1.03), [(245, 140, 25), (235, 115, 25), (240, 170, 40)], _GREENS, 0.3, 0.45),
    "peach": Species(_peach, (0.88, 1.02), [(240, 190, 90), (215, 205, 125)], [(205, 70, 55), (150, 45, 50)], 1, 0.15),
}


def tree_fruit(
    rng: Generator,
    label: str,
    center_m: Array | tuple[float, float, float],
    diameter_mm: float,
    length_mm: float,
    *,
    axis: Array = DOWN,
) -> SceneFruit:
    """`axis` points from the stem to the blossom end."""
    species = TREE_FRUIT[label]
    grid = sized(species.body(rng), length_mm / diameter_mm)
    to_scene = frames(axis, rng.standard_normal(3)) * diameter_mm / 1000
    along = np.linspace(0, 1, 5)[:, None]
    stalk = grid[0].mean(axis=0) - along * DOWN * rng.uniform(0.15, 0.5) + along**2 * rng.normal(0, 0.07, 3)
    wood = Material(mottled(rng, mix(linear(95, 75, 40), linear(110, 135, 60), rng.random()), 0.1, (2, 2)))
    stem = surface(tubes(stalk[None] @ to_scene + center_m, diameter_mm * 2.5e-5, sides=5), wood)
    skin = Material(_skin(rng, species), species.gloss * rng.uniform(0.2, 1), rng.uniform(6, 40), warmth_c=6)
    body = surface(grid @ to_scene + center_m, skin)
    return SceneFruit(label, np.asarray(center_m, float), diameter_mm, body, stem, stem.points_m[-1], length_mm)


def _skin(rng: Generator, species: Species) -> Array:
    sunny_side = np.cos(2 * np.pi * (U - rng.random())) * np.sin(np.pi * V) + 0.8 * (0.5 - V)
    blush = 2.4 * rng.uniform(0, species.most_blush) - 1 + 0.55 * sunny_side + 0.15 * noise(rng, 4, 6)
    skin = mix(between(rng, species.grounds), between(rng, species.blushes), blush)
    return mottled(rng, skin * np.exp(rng.uniform(0, 0.07) * noise(rng, 70, 70))[..., None], 0.04, (6, 8))
