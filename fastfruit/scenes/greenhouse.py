"""Vegetables that hang before a wall of leaves, as in the keypoints paper's laboratory."""

from collections.abc import Sequence

import numpy as np

from fastfruit.scenes.orchard import Canopy
from fastfruit.scenes.scene import Scene
from fastfruit.scenes.tree_fruit import TREE_FRUIT, tree_fruit
from fastfruit.scenes.vegetables import vegetable

USUAL_SIZES_MM = (("cucumber", 30, 240), ("eggplant", 55, 180), ("tomato", 80, 62), ("pepper", 76, 82))


def greenhouse(
    seed: int = 0,
    *,
    distance_m: float = 0.6,
    sizes_mm: Sequence[tuple[str, float, float]] = USUAL_SIZES_MM,
    tilt_deg: float = 30,
) -> Scene:
    """`sizes_mm` holds each fruit's label, diameter and length. Each leans up to `tilt_deg` both ways."""
    rng, fruits = np.random.default_rng(seed), []
    spacing_m, slack_m = min(0.3 * distance_m, 0.2), 0.04 * distance_m
    for place, (label, diameter_mm, length_mm) in enumerate(sizes_mm):
        center_m = np.array([(place - (len(sizes_mm) - 1) / 2) * spacing_m, 0.01, distance_m])
        center_m[:2] += rng.uniform(-slack_m, slack_m, 2) * (1, 0.3)
        sideways, forward = np.tan(np.radians(rng.uniform(-tilt_deg, tilt_deg, 2)))
        make = tree_fruit if label in TREE_FRUIT else vegetable
        fruits.append(make(rng, label, center_m, diameter_mm, length_mm, axis=np.array([sideways, 1, forward])))
    near_m = distance_m + 0.2
    half_m = 0.6 * near_m + 0.1
    low_m, high_m = (-half_m, -0.8 * half_m, near_m), (half_m, 0.8 * half_m, near_m + 0.15)
    wall = Canopy(low_m, high_m, 0, 900, leaf_length_m=0.11, species=sizes_mm[0][0], detailed=distance_m < 0.9)
    return Scene(fruits, wall.grow(rng)[1], seed=seed)
