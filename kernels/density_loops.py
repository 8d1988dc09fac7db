"""The loops of `density_peaks`. Coordinates are D×N float32, so that the inner loops run in vectors."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.kernels.compiled import compiled

_F = np.float32
_MOST = 2**63 - 1


@compiled
def _distances2(coordinates: Array, index: int, count: int, out: Array) -> None:
    """From one point to the first `count`."""
    for axis in range(len(coordinates)):
        own = coordinates[axis, index]
        for other in range(count):
            step = coordinates[axis, other] - own
            out[other] = step * step + out[other] if axis else step * step


@compiled
def densities(coordinates: Array) -> Array:
    """Each pair is visited once, and adds to both its points."""
    count = coordinates.shape[1]
    density, distances2 = np.ones(count, np.float32), np.empty(count, np.float32)
    for index in range(count):
        _distances2(coordinates, index, index, distances2)
        total = _F(0)
        for other in range(index):
            # exp(−x) as the 32nd power of a short series, which vectorises where the library's exp does not.
            t = min(distances2[other], _F(24)) * _F(-1 / 32)
            e = _F(1) + t * (_F(1) + t * (_F(1 / 2) + t * (_F(1 / 6) + t * (_F(1 / 24) + t * _F(1 / 120)))))
            e *= e
            e *= e
            e *= e
            e *= e
            e *= e
            total += e
            density[other] += e
        density[index] += total
    return density.astype(np.float64)


@compiled
def nearest_denser(coordinates: Array, order: Array) -> tuple[Array, Array]:
    count = len(order)
    ranked = np.ascontiguousarray(coordinates[:, order])
    distance, parent = np.empty(count), np.full(count, -1)
    distances2 = np.empty(count, np.float32)
    bits = distances2.view(np.int32)  # distances order as their bits do, and integer minima vectorise
    _distances2(ranked, 0, count, distances2)
    distance[order[0]] = np.sqrt(distances2.max())
    for rank in range(1, count):
        _distances2(ranked, rank, rank, distances2)
        least = _MOST
        for other in range(rank):
            least = min(least, int(bits[other]) * 2**32 + other)
        nearest = least & 0xFFFFFFFF
        distance[order[rank]], parent[order[rank]] = np.sqrt(distances2[nearest]), order[nearest]
    return distance, parent
