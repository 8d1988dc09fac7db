"""Cucumbers, eggplants, tomatoes and peppers, with exact sizes, stems and keypoints."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.scenes import skins, textures
from fastfruit.scenes.mesh import Material, frames, lathe, sized, surface, tubes
from fastfruit.scenes.plants import DOWN, SceneFruit

ROWS, COLUMNS = 36, 33
CUT_AT = 4  # of a stalk's seven rings
_AROUND = np.linspace(0, 2 * np.pi, COLUMNS)
_POLAR = np.linspace(0.02, np.pi - 0.02, ROWS)[:, None]


class _Body(NamedTuple):
    """Of unit diameter, about the origin, with its stem towards −y."""

    grid: Array
    skin: Array
    stalk: tuple[float, float]  # its length and radius
    sepal_length: float


def _rounded(radii: Array, heights: Array, length: float) -> Array:
    return sized(lathe(radii, heights, COLUMNS), length)


def _superellipse(exponent: float) -> tuple[Array, Array]:
    across, down = np.sin(_POLAR), -np.cos(_POLAR)
    reach = (across**exponent + np.abs(down) ** exponent) ** (-1 / exponent)
    return reach * across, reach * down


def _tomato(rng: Generator, length: float) -> _Body:
    radii, heights = _superellipse(rng.uniform(2, 2.45))
    ribs = np.cos(rng.integers(5, 9) * _AROUND) * rng.uniform(0, 0.035) * (1 - _POLAR / np.pi) ** 2
    radii = radii * (1 + ribs + rng.uniform(0, 0.1) * np.cos(_POLAR) + rng.uniform(0, 0.02) * np.cos(2 * _AROUND))
    heights = heights + rng.uniform(0.03, 0.25) * np.exp(-((_POLAR / 0.4) ** 2))
    stalk = rng.uniform(0.25, 0.5), rng.uniform(0.022, 0.045)
    return _Body(_rounded(radii, heights, length), skins.tomato(rng), stalk, rng.uniform(0.2, 0.45))


def _pepper(rng: Generator, length: float) -> _Body:
    radii, heights = _superellipse(rng.uniform(2.7, 3.8))
    lobes = np.abs(np.cos(rng.integers(3, 6) * (_AROUND + 0.2 * np.sin(_AROUND + rng.uniform(0, 6))) / 2)) ** 0.7 - 0.7
    radii = radii * (1 + rng.uniform(0.02, 0.24) * np.cos(_POLAR)) * (1 + rng.uniform(0.06, 0.2) * lobes)
    heights = heights * (1 + rng.uniform(0.05, 0.22) * lobes * np.minimum(radii * 2, 1))
    heights += rng.uniform(0.15, 0.35) * np.exp(-((_POLAR / 0.36) ** 2))
    heights -= rng.uniform(0.03, 0.25) * np.exp(-(((np.pi - _POLAR) / 0.25) ** 2))
    stalk = rng.uniform(0.4, 0.7), rng.uniform(0.05, 0.08)
    return _Body(_rounded(radii, heights, length), skins.pepper(rng), stalk, rng.uniform(0.12, 0.2))


def _long(rng: Generator, length: float, neck: float, neck_share: float) -> Array:
    """A bent tube with round ends, which narrows to `neck` over `neck_share` of its length."""
    along = (0.5 - 0.5 * np.cos(_POLAR[:, 0])) * length
    along = (along - along[0]) * length / np.ptp(along)
    girth = 1 - (1 - neck) * np.cos(np.minimum(along / (neck_share * length), 1) * np.pi / 2) ** 2
    caps = np.minimum(along / (neck * rng.uniform(0.45, 0.7)), (length - along) / rng.uniform(0.48, 0.75)).clip(2e-3, 1)
    radii = girth * np.sqrt(1 - (1 - caps) ** 2)
    x, y, z = np.moveaxis(lathe(radii / (2 * radii.max()), along - length / 2, COLUMNS), 2, 0)
    arc = length / (1e-3 + abs(rng.normal(0, min(0.5, 0.09 * length))))  # the radius of the bend
    return np.stack([arc - (arc - x) * np.cos(y / arc), (arc - x) * np.sin(y / arc), z], axis=-1)


def _cucumber(rng: Generator, length: float) -> _Body:
    grid = _long(rng, length, rng.uniform(0.55, 1), rng.uniform(0.15, 0.5))
    return _Body(grid, skins.cucumber(rng), (rng.uniform(0.6, 1.2), rng.uniform(0.06, 0.1)), 0.1)


def _eggplant(rng: Generator, length: float) -> _Body:
    grid = _long(rng, length, rng.uniform(0.45, 0.8), rng.uniform(0.55, 0.8))
    return _Body(grid, skins.eggplant(rng, length), (rng.uniform(0.5, 0.9), rng.uniform(0.07, 0.12)), 0.15)


class Species(NamedTuple):
    body: Callable[[Generator, float], _Body]
    lengths: tuple[float, float]  # in diameters


VEGETABLES = {
    "cucumber": Species(_cucumber, (3.5, 9.5)),
    "eggplant": Species(_eggplant, (1.6, 6)),
    "tomato": Species(_tomato, (0.66, 1.05)),
    "pepper": Species(_pepper, (0.95, 1.45)),
}


def vegetable(
    rng: Generator,
    label: str,
    center_m: Array | tuple[float, float, float],
    diameter_mm: float,
    length_mm: float,
    *,
    axis: Array = DOWN,
) -> SceneFruit:
    """`axis` points from the stem to the blossom end."""
    body = VEGETABLES[label].body(rng, length_mm / diameter_mm)
    to_scene = frames(axis, rng.standard_normal(3)) * diameter_mm / 1000
    top, bottom = body.grid[0].mean(axis=0), body.grid[-1].mean(axis=0)
    paths, radii = _stalk_and_sepals(rng, body, top)
    green = textures.mottled(rng, skins.stalk_green(rng), 0.12, (3, 3))
    skin = Material(body.skin, rng.uniform(0.05, 0.3 if label == "cucumber" else 0.9), rng.uniform(12, 110), warmth_c=5)
    return SceneFruit(
        label=label,
        center_m=np.asarray(center_m, float),
        diameter_mm=diameter_mm,
        body=surface(body.grid @ to_scene + center_m, skin),
        stem=surface(tubes(paths, radii) @ to_scene + center_m, Material(green, gloss=0.1)),
        stalk_end_m=paths[0, -1] @ to_scene + center_m,
        length_mm=length_mm,
        keypoints_m=np.stack([paths[0, CUT_AT], top, bottom]) @ to_scene + center_m,
    )


def _stalk_and_sepals(rng: Generator, body: _Body, top: Array) -> tuple[Array, Array]:
    """Paths and their radii, the stalk first."""
    along = np.linspace(0, 1, 7)[:, None]
    length, radius = body.stalk
    stalk = top + length * (along * [0, -1, 0] + along**2 * rng.normal(0, [0.35, 0.1, 0.35]))
    turns = np.linspace(0, 2 * np.pi, rng.integers(5, 8), endpoint=False)
    turns += rng.normal(0, 0.15, len(turns))
    outward = np.column_stack([np.cos(turns), 0 * turns, np.sin(turns)])[:, None]
    reach = along * body.sepal_length * rng.uniform(0.7, 1.1, (len(turns), 1, 1))
    shoulder = top[1] - body.grid[..., 1].min() + 0.01
    lift = np.minimum(reach * 6, 1) * shoulder + rng.normal(0.1, 0.9, (len(turns), 1, 1)) * reach**2
    sepals = top + reach * outward - lift * DOWN
    stalk_radii = radius * np.array([1.8, 1.25, 1, 0.95, 1, 1.1, 1.1])
    sepal_radii = np.tile(0.9 * radius * np.array([1.2, 1.2, 1, 0.8, 0.6, 0.4, 0.1]), (len(turns), 1))
    return np.concatenate([stalk[None], sepals]), np.vstack([stalk_radii, sepal_radii])
