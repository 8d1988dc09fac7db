"""Boxes are x0, y0, x1, y1, along pixel edges."""

import numpy as np

from fastfruit.arrays import Array


def areas(boxes: Array) -> Array:
    return np.asarray((boxes[..., 2:] - boxes[..., :2]).clip(0).prod(axis=-1))


def shared_areas(first: Array, second: Array) -> Array:
    """The arrays broadcast."""
    low, high = np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    return np.asarray((high - low).clip(0).prod(axis=-1))


def paired_ious(first: Array, second: Array) -> Array:
    shared = shared_areas(first, second)
    return np.asarray(shared / np.maximum(areas(first) + areas(second) - shared, 1e-9))


def box_ious(first: Array, second: Array) -> Array:
    """N×M intersections over unions."""
    return paired_ious(np.reshape(first, (-1, 1, 4)), np.reshape(second, (1, -1, 4)))


def inside_image(boxes: Array, size: tuple[int, int]) -> Array:
    """As float32, and at least a pixel wide."""
    low = boxes[:, :2].clip(0, np.subtract(size, 1))
    return np.hstack([low, boxes[:, 2:].clip(low + 1, size)], dtype=np.float32)
