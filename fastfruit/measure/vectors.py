"""Small vector algebra over any leading axes."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera


def rays_of(camera: Camera, pixels: Array) -> Array:
    """With a z of 1."""
    return np.concatenate([camera.rays(pixels), np.ones((*pixels.shape[:-1], 1))], axis=-1)


def dot(first: Array, second: Array) -> Array:
    return np.asarray((first * second).sum(axis=-1))


def length(vectors: Array) -> Array:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / (length(vectors)[..., None] + 1e-12))
