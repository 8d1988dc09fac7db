"""Reference balls, which growers hang in a tree as a scale."""

import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.crops import BALL
from fastfruit.scenes.mesh import Material, frames, lathe, surface, tubes
from fastfruit.scenes.plants import DOWN, SceneFruit
from fastfruit.scenes.textures import U, V, between, linear, mix, mottled, noise

_FELTS = [(222, 255, 80), (205, 240, 70), (215, 235, 110), (190, 215, 85), (225, 235, 75), (200, 235, 130)]
_FADED_FELTS = [(165, 205, 105), (195, 225, 145), (150, 200, 70), (180, 200, 110)]
_SEAMS = [(240, 240, 230), (215, 220, 185), (150, 165, 95), (120, 125, 90)]
# No plain ball has a fruit's colour: nothing in a small image would tell the two apart.
_PAINTS = [
    (245, 245, 245),
    (250, 240, 235),
    (235, 235, 240),
    (225, 222, 215),
    (160, 160, 165),
    (35, 80, 190),
    (70, 175, 175),
]
_POLAR = np.linspace(0.02, np.pi - 0.02, 28)
_TEXELS = np.stack(
    [np.sin(np.pi * V) * np.cos(2 * np.pi * U), np.cos(np.pi * V), np.sin(np.pi * V) * np.sin(2 * np.pi * U)], axis=-1
)


def _from_seam_rad() -> Array:
    """Each texel's angle from the closed curve where a tennis ball's two pieces of felt meet."""
    t, a, b = np.linspace(0, 2 * np.pi, 360), 0.72, 0.28
    x, y = a * np.cos(t) + b * np.cos(3 * t), a * np.sin(t) - b * np.sin(3 * t)
    return np.asarray(np.arccos((_TEXELS @ [x, 2 * np.sqrt(a * b) * np.sin(2 * t), y]).max(axis=-1).clip(max=1)))


_FROM_SEAM_RAD = _from_seam_rad()


def _felt(rng: Generator) -> Material:
    fibres = np.exp(rng.uniform(0.02, 0.12) * noise(rng, 96, 95))[..., None]
    felt = mottled(rng, between(rng, _FELTS + _FADED_FELTS), rng.uniform(0.01, 0.06), (5, 8)) * fibres
    felt = felt * (1 - rng.uniform(0, 0.3) * np.exp(-((_FROM_SEAM_RAD / 0.12) ** 2)))[..., None]
    seam = (rng.uniform(0.04, 0.085) - _FROM_SEAM_RAD) * 35
    felt = mix(felt, between(rng, _SEAMS), seam.clip(0, rng.uniform(0.15, 1)))
    lettering = (np.abs(U % 0.5 - 0.125) < 0.1) & (np.abs(V - 0.5) < 0.08) & (noise(rng, 12, 70) > -0.1)
    felt = mix(felt, linear(30, 35, 30), lettering * rng.uniform(-0.5, 1.3))
    cord = (0.012 - np.abs(U % 0.5 - 0.3)) * 150 * (rng.random() < 0.25)  # that ties it to a branch
    felt = mix(felt, linear(25, 40, 30), cord)
    return Material(felt, translucency=rng.uniform(0, 0.35))  # the nap carries light past the shadow's edge


def ball(rng: Generator, center_m: Array, diameter_mm: float) -> SceneFruit:
    """Mostly a tennis ball, on a thread."""
    plain = Material(mottled(rng, between(rng, _PAINTS), 0.02, (2, 2)), rng.uniform(0, 0.3))
    grid = lathe(np.sin(_POLAR), np.cos(_POLAR)) @ frames(*rng.standard_normal((2, 3))) * diameter_mm / 2000
    path_m = center_m - np.linspace(0.45, rng.uniform(0.5, 1.2), 3)[:, None] * DOWN * diameter_mm / 1000
    thread = surface(tubes(path_m[None], diameter_mm * 6e-6, sides=4), plain)
    body = surface(grid + center_m, _felt(rng) if rng.random() < 0.7 else plain)
    return SceneFruit(BALL, center_m, diameter_mm, body, thread, path_m[-1])
