"""Things that a robot meets and must not pick: cups, tools, marker tape and tags."""

import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.scenes import textures
from fastfruit.scenes.mesh import Material, Mesh, frames, lathe, surface, tubes
from fastfruit.scenes.textures import U, V, linear

_PAINTS = [
    *[(205, 30, 35), (225, 60, 45), (235, 105, 30), (235, 200, 40), (60, 165, 70), (150, 205, 90)],
    *[(70, 175, 165), (35, 80, 190), (240, 240, 240), (25, 25, 28), (215, 165, 125), (235, 150, 170)],
]
_TAPE_REDS = [(205, 30, 35), (225, 60, 45), (190, 45, 70), (140, 35, 55), (230, 90, 105)]


def _paint(rng: Generator, palette: list[tuple[int, int, int]] = _PAINTS) -> Array:
    return textures.mottled(rng, linear(*rng.choice(palette)) * np.exp(rng.normal(0, 0.1, 3)), 0.02, (2, 2))


def _plastic(rng: Generator) -> Material:
    """Plain, banded or printed."""
    pattern = [0 * U, np.sin(rng.uniform(3, 14) * V + rng.uniform(0, 6)), textures.noise(rng, 7, 9)][rng.integers(3)]
    texture = textures.mix(_paint(rng), _paint(rng), (pattern - 0.5) * 20)
    return Material(texture, rng.uniform(0, 0.6), rng.uniform(5, 80))


def _vessel(rng: Generator) -> tuple[Array, Material]:
    """A bowl, a cup, a can or a bottle."""
    base, rim, height = rng.uniform(0.2, 0.5), rng.uniform(0.4, 0.7), rng.uniform(0.45, 1.6)
    wall = np.linspace(0, 1, 9)
    radii = base + (rim - base) * wall ** rng.uniform(0.4, 1)
    inside = [
        (0.93 * radii[::-1], wall[::-1] * 0.95 + 0.05),
        (np.array([0.95 * rim, 0.18, 0.17]), np.array([1.05, 1.3, 1.55])),
    ]
    top_radii, top_heights = inside[int(rng.random() < 0.35)]
    radii = np.concatenate([[0.01, 0.95 * base], radii, top_radii, [0.01]])
    heights = np.concatenate([[0, 0], wall, top_heights, top_heights[-1:]])
    return lathe(radii, (0.5 - heights) * height), _plastic(rng)


def _block(rng: Generator) -> tuple[Array, Material]:
    """A carton, a tag or a lath."""
    radii = np.array([0.01, 0.97, 1, 1, 1, 1, 0.97, 0.01])
    grid = lathe(radii, np.array([-1, -1, -0.97, -0.9, 0.9, 0.97, 1, 1]), 33)
    grid[..., ::2] = np.clip(grid[..., ::2], -0.7, 0.7)
    return grid * np.exp(rng.normal([-0.7, -0.4, -1.3], 0.5)), _plastic(rng)


def _tool(rng: Generator) -> tuple[Array, Material]:
    """Stubby tubes, as in a drill or a hand."""
    count = rng.integers(2, 5)
    paths = rng.normal(0, 0.15, (count, 1, 3)) + np.linspace(-0.2, 0.9, 8)[:, None] * rng.normal(0, 0.7, (count, 1, 3))
    radii = rng.uniform(0.1, 0.3, (count, 1)) * [0.05, 0.85, 1, 1, 0.9, 0.9, 0.8, 0.05]
    return tubes(paths, radii, sides=12), _plastic(rng)


def _tape(rng: Generator) -> tuple[Array, Material]:
    """A twisting ribbon, often in red and white."""
    along = np.linspace(-1, 1, 40)[:, None] * rng.uniform(1, 7)
    twist = np.cumsum(rng.normal(0, 0.3, (40, 1)), axis=0)
    across = np.linspace(-1, 1, 3) * rng.uniform(0.1, 0.42) * (1 + 0.25 * np.sin(2 * twist))
    sway = np.cumsum(rng.normal(0, 0.03, (40, 1)), axis=0)
    grid = np.stack(np.broadcast_arrays(across * np.cos(twist) + sway, along, across * np.sin(twist)), axis=-1)
    stripes = np.sin(2 * np.pi * (V * along.max() * rng.uniform(0.4, 1.1) + 0.3 * U)) * 8
    color = _paint(rng, _TAPE_REDS if rng.random() < 0.7 else _PAINTS)
    texture = textures.mix(color, linear(240, 240, 240), stripes * (rng.random() < 0.7))
    return grid, Material(texture, rng.uniform(0, 0.5), translucency=0.6)


_MAKERS = [_vessel, _vessel, _block, _tool, _tape, _tape, _tape]


def random_prop(rng: Generator, center_m: Array, size_m: float) -> Mesh:
    grid, material = _MAKERS[rng.integers(len(_MAKERS))](rng)
    rotation = frames(rng.normal([0, 0.8, 0.2], 0.7), rng.standard_normal(3))
    return surface(grid @ rotation * size_m + center_m, material)
