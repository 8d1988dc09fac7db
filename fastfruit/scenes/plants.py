"""Apples, leaves and wood."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.scenes import textures
from fastfruit.scenes.mesh import Material, Mesh, frames, lathe, sized, surface, tubes

DOWN = np.array([0.0, 1.0, 0.0])
LEAF_GREEN = textures.linear(78, 118, 48)


@dataclass(frozen=True)
class SceneFruit:
    label: str
    center_m: Array  # in the scene's frame
    diameter_mm: float  # the mean caliper width around the equator
    body: Mesh
    stem: Mesh
    stalk_end_m: Array
    length_mm: float | None = None  # along the middle of a vegetable
    keypoints_m: Array | None = None  # a vegetable's peduncle, top and bottom


def _apple_grid(rng: Generator, rows: int) -> Array:
    """An apple of unit diameter about the origin, stem towards −y."""
    columns = rows * 5 // 4
    polar = np.linspace(0.02, np.pi - 0.02, rows)[:, None]
    around = np.linspace(0, 2 * np.pi, columns)
    phase = rng.uniform(0, 2 * np.pi, 3)
    radii = np.sin(polar) ** rng.uniform(0.85, 1) * (1 + rng.uniform(0.02, 0.18) * np.cos(polar))
    lobes = rng.uniform(0, 0.03) * np.cos(5 * around + phase[0]) * (polar / np.pi) ** 2
    radii = radii * (1 + rng.uniform(0, 0.025) * np.cos(2 * around + phase[1]) + lobes)
    heights = -np.cos(polar) * (1 + rng.uniform(0, 0.05) * np.sin(polar) * np.cos(around + phase[2]))
    heights += rng.uniform(0.25, 0.4) * np.exp(-((polar / 0.38) ** 2))
    heights -= rng.uniform(0.12, 0.28) * np.exp(-(((np.pi - polar) / 0.32) ** 2))
    height = float(np.clip(rng.normal(0.9, 0.045), 0.78, 1.02))  # the usual range of cultivars
    return sized(lathe(radii, heights, columns), height)


def apple(
    rng: Generator,
    center_m: Array | tuple[float, float, float],
    diameter_mm: float,
    *,
    redness: float = 0.8,
    tilt: float = 0.45,
    rows: int = 32,
) -> SceneFruit:
    """A hanging apple. `tilt` is the scatter of its axis about the vertical, roughly in radians."""
    center_m = np.asarray(center_m, float)
    to_scene = frames(DOWN + tilt * rng.standard_normal(3), rng.standard_normal(3)) * diameter_mm / 1000
    skin = Material(
        textures.apple_skin(rng, redness), gloss=rng.uniform(0.05, 0.55), shininess=rng.uniform(8, 70), warmth_c=6.5
    )
    along = np.linspace(0, 1, 5)[:, None]
    stalk = [0, -0.3, 0] + along * [0, -rng.uniform(0.2, 0.5), 0] + along**2 * rng.normal(0, 0.07, 3)
    wood = Material(textures.mottled(rng, textures.linear(95, 75, 40), 0.1, (2, 2)))
    stem = surface(tubes(stalk[None] @ to_scene + center_m, diameter_mm * 2e-5, sides=5), wood)
    return SceneFruit(
        label="apple",
        center_m=center_m,
        diameter_mm=diameter_mm,
        body=surface(_apple_grid(rng, rows) @ to_scene + center_m, skin),
        stem=stem,
        stalk_end_m=stem.points_m[-1],
    )


def leaves(
    rng: Generator,
    bases_m: Array,
    along: Array,
    facing: Array,
    lengths_m: Array,
    *,
    color: Array = LEAF_GREEN,
    rows: int = 9,
) -> Mesh:
    """N folded, curling leaves that start at `bases_m`, point `along`, and turn their faces to `facing`."""
    count = len(bases_m)

    def each(low: float, high: float) -> Array:
        return rng.uniform(low, high, (count, 1, 1)).astype(np.float32)

    t = (0.5 - 0.5 * np.cos(np.linspace(0.05, np.pi - 0.05, rows, dtype=np.float32)))[:, None]
    side = np.linspace(-1, 1, 5 if rows > 6 else 3, dtype=np.float32)
    half_width = each(0.2, 0.34) * np.sin(np.pi * t ** each(0.7, 1.1)) ** each(0.65, 1.0)
    ripple = each(0, 0.3) * np.sin(each(6, 16) * t + each(0, 6) + side) * side**2
    lift = half_width * (each(-0.1, 0.9) * np.abs(side) ** each(1, 2) + ripple) - each(-0.2, 0.9) * (t - 0.3) ** 2
    blades = np.stack(np.broadcast_arrays(half_width * side + each(-0.15, 0.15) * t**2, t, lift), axis=-1)
    to_scene = (frames(along, facing) * lengths_m[:, None, None]).astype(np.float32)
    grids = (blades.reshape(count, rows * len(side), 3) @ to_scene + bases_m[:, None]).reshape(blades.shape)

    tints = color * np.exp(rng.normal(0, 0.22, (count, 1)) + rng.normal(0, 0.1, (count, 3)))
    tints = textures.mix(tints, textures.linear(150, 170, 130), rng.uniform(-3, 0.8, count))  # undersides
    tints = textures.mix(tints, textures.linear(175, 150, 55), rng.uniform(-60, 1, count))  # yellowing
    blade = Material(
        textures.leaf_blade(rng), rng.uniform(0.05, 0.4), rng.uniform(4, 25), translucency=0.45, warmth_c=0.6
    )
    return surface(grids, blade, tints[:, None, None])


def wood(rng: Generator, paths_m: Array, radii_m: Array, *, green: bool = False) -> Mesh:
    color = textures.mix(textures.linear(92, 68, 50), textures.linear(140, 130, 115), rng.random())
    if green:
        color = textures.mix(LEAF_GREEN, textures.linear(160, 185, 110), rng.random())
    bark = Material(textures.mottled(rng, color, 0.22, (6, 10)), gloss=0.04, warmth_c=2)
    return surface(tubes(paths_m, radii_m), bark, repeats=(1, 4))
