"""Lays out trees, rows and the ground."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.scenes import plants, textures
from fastfruit.scenes.mesh import Material, Mesh, surface, tubes
from fastfruit.scenes.plants import SceneFruit
from fastfruit.scenes.scene import Scene
from fastfruit.scenes.species import SPECIES
from fastfruit.scenes.vegetables import VEGETABLES

GROUND_Y_M = 1.0
_TO_CAMERA = np.array([0.0, 0.0, -1.0])


@dataclass(frozen=True)
class Canopy:
    """A fruiting wall that faces the camera, between two corners."""

    low_m: tuple[float, float, float]
    high_m: tuple[float, float, float]
    fruit_per_m2: float = 9.0
    leaves_per_m2: float = 520.0
    leaf_length_m: float = 0.078
    leaf_color: tuple[float, float, float] = (78, 118, 48)  # sRGB
    diameter_mm: float = 74.0
    redness: float = 0.62
    exposure: float = 0.8  # 1 hangs every fruit on the canopy's face, 0 anywhere inside it
    detailed: bool = True
    species: str = "apple"

    @property
    def area_m2(self) -> float:
        return (self.high_m[0] - self.low_m[0]) * (self.high_m[1] - self.low_m[1])

    def grow(self, rng: Generator) -> tuple[list[SceneFruit], list[Mesh]]:
        limbs_m = self._branches(rng)
        fruits = self._fruits(rng)
        branches_m = np.concatenate([limbs_m, *(_spur(limbs_m, fruit) for fruit in fruits)])
        radii_m = np.append(rng.uniform(0.004, 0.01, len(limbs_m)), np.full(len(fruits), 0.004))
        taper = np.linspace(1, 0.35, branches_m.shape[1]) * radii_m[:, None]
        wood = plants.wood(rng, branches_m, taper, green=self.species in VEGETABLES)
        return fruits, [wood, self._leaves(rng, branches_m, fruits)]

    def _branches(self, rng: Generator) -> Array:
        count = 2 + int(self.area_m2 * 22)
        starts = rng.uniform(self.low_m, self.high_m, (count, 1, 3))
        heading = rng.normal(0, [1, 0.55, 0.2], (count, 1, 3))
        steps = heading / np.linalg.norm(heading, axis=2, keepdims=True) + rng.normal(0, 0.25, (count, 9, 3))
        paths = np.cumsum(steps * 0.055, axis=1)
        return np.asarray(starts + paths - paths[:, 4:5])

    def _fruits(self, rng: Generator) -> list[SceneFruit]:
        fruits: list[SceneFruit] = []
        for _ in range(rng.poisson(self.fruit_per_m2 * self.area_m2)):
            diameter_mm = self.diameter_mm * float(np.exp(rng.normal(0, 0.09)))
            center_m = rng.uniform(self.low_m, self.high_m)
            center_m[2] = self.low_m[2] + (center_m[2] - self.low_m[2]) * (1 - self.exposure)
            if fruits and rng.random() < 0.3:  # apples set in clusters
                offset = rng.normal(0, [1, 0.7, 0.6])
                gap_m = 0.00051 * (diameter_mm + fruits[-1].diameter_mm)
                center_m = fruits[-1].center_m + offset / np.linalg.norm(offset) * gap_m
            if all(np.linalg.norm(center_m - f.center_m) * 2000 > diameter_mm + f.diameter_mm for f in fruits):
                fruits.append(self._fruit(rng, center_m, diameter_mm))
        return fruits

    def _fruit(self, rng: Generator, center_m: Array, diameter_mm: float) -> SceneFruit:
        if self.species != "apple":
            return SPECIES[self.species](rng, center_m, diameter_mm, 0.35)
        redness = self.redness + rng.normal(0, 0.12)
        return plants.apple(rng, center_m, diameter_mm, redness=redness, rows=32 if self.detailed else 14)

    def _leaves(self, rng: Generator, branches_m: Array, fruits: list[SceneFruit]) -> Mesh:
        count = 1 + int(self.leaves_per_m2 * self.area_m2)
        bases = rng.choice(branches_m.reshape(-1, 3), count) + rng.normal(0, 0.3 * self.leaf_length_m, (count, 3))
        along = rng.normal([0, 0.25, 0], [1, 1, 0.55], (count, 3))
        lengths = self.leaf_length_m * rng.uniform(0.55, 1.25, count)
        middles = bases + along / np.linalg.norm(along, axis=1, keepdims=True) * lengths[:, None] / 2
        clear = np.ones(count, bool)
        for fruit in fruits:  # no leaf grows through a fruit
            clear &= np.linalg.norm(middles - fruit.center_m, axis=1) > fruit.diameter_mm / 1800
        facing = rng.normal(_TO_CAMERA - 0.5 * plants.DOWN, 0.65, (count, 3))
        color, rows = textures.linear(*self.leaf_color), 9 if self.detailed else 5
        return plants.leaves(rng, bases[clear], along[clear], facing[clear], lengths[clear], color=color, rows=rows)


def _spur(limbs_m: Array, fruit: SceneFruit) -> Array:
    """An arching shoot from the nearest limb to the fruit's stem."""
    tip_m, points_m = fruit.stalk_end_m, limbs_m.reshape(-1, 3)
    base_m = points_m[np.linalg.norm(points_m - tip_m - [0, -0.05, 0.1], axis=1).argmin()]
    along = np.linspace(0, 1, limbs_m.shape[1])[None, :, None]
    return np.asarray(base_m + along * (tip_m - base_m) - 0.1 * along * (1 - along) * plants.DOWN)


def orchard(
    seed: int = 0, *, distance_m: float = 1.0, length_m: float = 2.2, fruit_per_m2: float = 11.0, redness: float = 0.62
) -> Scene:
    """A trellised row `distance_m` in front of the origin, with grass and further rows behind it."""
    rng = np.random.default_rng(seed)
    half = length_m / 2
    row = Canopy(
        (-half, -0.75, distance_m), (half, 0.42, distance_m + 0.4), fruit_per_m2, leaves_per_m2=950, redness=redness
    )
    fruits, meshes = row.grow(rng)
    meshes += _trellis(rng, half, distance_m + 0.25)
    for z_m in (distance_m + 5, distance_m + 10):
        reach = half + z_m
        far = Canopy((-reach, -1.1, z_m), (reach, 0.55, z_m + 0.6), 0, 2200 / z_m, 0.022 * z_m, detailed=False)
        meshes += far.grow(rng)[1] + _trellis(rng, reach, z_m + 0.3)
    return Scene(fruits, [*meshes, _ground(rng)], seed=seed)


def _trellis(rng: Generator, half_m: float, z_m: float) -> list[Mesh]:
    xs = np.arange(-half_m + 0.3, half_m, 0.8)
    trunks = np.stack(np.broadcast_arrays(xs[:, None], np.linspace(GROUND_Y_M, -1.1, 16), z_m), axis=-1)
    trunks += np.cumsum(rng.normal(0, [0.01, 0, 0.006], trunks.shape), axis=1)
    wires = np.stack(np.broadcast_arrays(np.linspace(-half_m, half_m, 24), [[-0.4], [0.3]], z_m + 0.04), axis=-1)
    steel = Material(textures.mottled(rng, textures.linear(150, 150, 155), 0.05), gloss=0.5)
    return [plants.wood(rng, trunks, np.linspace(0.032, 0.012, 16)), surface(tubes(wires, 0.0015, sides=5), steel)]


def _ground(rng: Generator) -> Mesh:
    steps = np.sinh(np.linspace(-4.6, 4.6, 90)) * 0.9  # fine near the camera, and reaching the horizon
    grid = np.stack(np.broadcast_arrays(steps, GROUND_Y_M, steps[:, None]), axis=-1)
    grass = Material(textures.mottled(rng, textures.linear(112, 140, 66), 0.25, (20, 20)), warmth_c=5, is_soil=True)
    tints = np.exp(rng.normal(0, 0.12, (90, 90, 1)) + rng.normal(0, 0.05, (90, 90, 3)))
    return surface(grid, grass, tints, repeats=(30, 30))
