"""Everything that can be rendered as a labelled body, by name."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.crops import BALL
from fastfruit.scenes.balls import ball
from fastfruit.scenes.plants import DOWN, SceneFruit, apple
from fastfruit.scenes.tree_fruit import TREE_FRUIT, tree_fruit
from fastfruit.scenes.vegetables import VEGETABLES, vegetable


def _any_proportions(
    make: Callable[..., SceneFruit],
    label: str,
    lengths: tuple[float, float],
    rng: Generator,
    center_m: Array,
    size_mm: float,
    tilt: float,
) -> SceneFruit:
    length = float(np.exp(rng.uniform(*np.log(lengths))))
    diameter_mm = size_mm / max(length, 1) ** 0.65
    return make(rng, label, center_m, diameter_mm, length * diameter_mm, axis=DOWN + rng.normal(0, tilt, 3))


# Each makes a body about as bulky as a ball of the given millimetres, with its axis scattered by the given radians.
SPECIES: dict[str, Callable[[Generator, Array, float, float], SceneFruit]] = {
    "apple": lambda rng, center_m, size_mm, tilt: apple(
        rng, center_m, size_mm, redness=rng.uniform(-0.1, 1), tilt=tilt
    ),
    BALL: lambda rng, center_m, size_mm, _: ball(rng, center_m, size_mm),
    **{name: partial(_any_proportions, tree_fruit, name, kind.lengths) for name, kind in TREE_FRUIT.items()},
    **{name: partial(_any_proportions, vegetable, name, kind.lengths) for name, kind in VEGETABLES.items()},
}
