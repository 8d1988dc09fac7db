"""Random 3×3 colour matrices, for BGR."""

import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.training.rendered import log_uniform

_GREY = np.full((3, 3), 1 / 3)
_HUE_TURN = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)


def tint(rng: Generator, gain: float, hue: float = 0.04, fade: float = 0.15) -> Array:
    # Shade is lit by the blue sky, or by green leaves.
    cast = 1 + max(1 - gain, 0) * rng.uniform([-0.15, 0, -0.15], [0.45, 0.15, 0.05])
    return np.asarray(gain * cast[:, None] * _turned(rng.normal(0, hue), rng.uniform(1 - fade, 1.15 + fade / 2)))


def repainting(rng: Generator) -> Array:
    """For a photo without fruit, which has none in any colours. Unchanged, a few hundred are soon learnt by heart."""
    angle = rng.uniform(-np.pi, np.pi) if rng.random() < 0.35 else rng.normal(0, 0.3)
    return log_uniform(rng, 0.45, 1.35) * _turned(angle, log_uniform(rng, 0.7, 1.7))


def _turned(hue_rad: float, saturation: float) -> Array:
    return np.asarray(_GREY + saturation * (np.cos(hue_rad) * (np.eye(3) - _GREY) + np.sin(hue_rad) * _HUE_TURN))
