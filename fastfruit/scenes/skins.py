"""The vegetables' skins. The stem is at v = 0."""

import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.scenes.textures import U, V, between, linear, mix, mottled, noise

_STALKS = [(70, 105, 45), (110, 145, 60), (140, 170, 90), (60, 80, 45), (125, 140, 85)]
_UNRIPE_TOMATOES = [(150, 175, 85), (175, 195, 120), (120, 155, 65), (190, 200, 140), (165, 170, 70), (105, 130, 60)]
_RIPE_TOMATOES = [(215, 45, 30), (230, 80, 35), (225, 115, 50), (190, 35, 30), (220, 100, 85), (150, 60, 45)]
_PEPPERS = [
    [(200, 25, 25), (165, 20, 25), (220, 45, 35)],
    [(45, 100, 35), (70, 135, 45), (30, 70, 30), (105, 160, 70)],
    [(240, 195, 30), (240, 140, 25), (235, 175, 30)],
]
_CUCUMBERS = [(35, 75, 35), (55, 105, 45), (85, 135, 60), (30, 55, 35), (75, 115, 80)]
_EGGPLANTS = [(35, 22, 40), (25, 20, 28), (60, 28, 62), (45, 22, 38), (105, 40, 115), (150, 95, 155)]


def stalk_green(rng: Generator) -> Array:
    return between(rng, _STALKS)


def tomato(rng: Generator) -> Array:
    ripeness = rng.uniform(-1.2, 2.4) + 0.7 * (V - 0.5) + 0.08 * noise(rng, 4, 6)
    skin = mix(between(rng, _UNRIPE_TOMATOES), between(rng, _RIPE_TOMATOES), ripeness)
    shoulders = (rng.uniform(0, 0.5) - V + 0.05 * noise(rng, 3, 30)) * 2 * (ripeness < 0.5)
    return mottled(rng, mix(skin, linear(70, 110, 45), shoulders), 0.03, (5, 7))


def pepper(rng: Generator) -> Array:
    skin = between(rng, _PEPPERS[rng.choice(3, p=[0.38, 0.38, 0.24])])
    return mottled(rng, mix(skin, stalk_green(rng), (0.075 - V) * 60), 0.05, (3, 9))


def cucumber(rng: Generator) -> Array:
    pale = linear(165, 195, 125)
    stripes = (
        (np.cos(2 * np.pi * 9 * U) + 0.4 * noise(rng, 20, 30)) * (V + rng.uniform(-0.7, 0.2)) * rng.uniform(0, 0.7)
    )
    skin = mix(between(rng, _CUCUMBERS), pale, stripes)
    skin = mix(skin, pale, (noise(rng, 90, 45) - 1.3) * rng.uniform(-0.3, 0.9))
    return mottled(rng, mix(skin, linear(190, 180, 80), (V - 0.95) * 20), rng.uniform(0.04, 0.2), (10, 16))


def eggplant(rng: Generator, length: float) -> Array:
    """The calyx lies flat on the fruit, and is painted on. `length` is in diameters."""
    skin = mix(between(rng, _EGGPLANTS), linear(215, 195, 210), noise(rng, 14, 60) * (rng.random() < 0.1) * 0.6)
    points = np.abs((5 * U + 0.1 * noise(rng, 2, 5)) % 1 - 0.5)
    hem = rng.uniform(0.26, 0.42) / np.sqrt(length) * (0.9 + 1.3 * points)
    calyx = mottled(rng, mix(stalk_green(rng), linear(170, 185, 130), rng.uniform(-0.5, 1)), 0.15, (4, 20))
    return mix(mottled(rng, skin, 0.06, (4, 6)), calyx, (hem - V) * 80)
