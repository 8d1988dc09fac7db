"""The loops of `glcm`."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.kernels.compiled import compiled

_U = np.uint32  # unsigned indices spare Numba its test for negative ones
_QUARTER = 2001  # pixels; four of them fit the cache beside the table


@compiled
def count_pairs(gray: Array, inside: Array, straight: int, diagonal: int, levels: int) -> Array:
    """4×levels×levels counts. `inside` may be one row for all. Pixels outside the mask or the image get one more
    level, which is then dropped.
    """
    height, width = gray.shape
    straight_x, straight_y, diagonal = min(straight, width), min(straight, height), min(diagonal, width, height)
    stride, bins = width + max(straight_x, diagonal), levels + 1
    level = np.empty((height + max(straight_y, diagonal) + 1) * stride, np.uint16)
    level[height * stride :] = levels
    for y in range(height):
        row, grays, flags = level[y * stride :], gray[y], inside[y % len(inside)]
        for x in range(width):
            row[x] = np.uint16(grays[x] * np.uint16(levels)) >> np.uint16(8) if flags[x] else np.uint16(levels)
        row[width:stride] = levels

    steps = (straight_x, straight_y * stride, diagonal * (stride + 1), diagonal * (stride - 1))
    counts = np.zeros((4, bins, bins), np.int64)
    size = height * stride
    if levels <= 32 and size > bins**3:
        # Counting two angles in one table halves the scattered writes, which are the whole cost.
        for angle in (0, 2):
            triples = _count_triples(level[:size], level[steps[angle] :], level[steps[angle + 1] :], bins)
            for own in range(levels):
                for first in range(bins):
                    for second in range(bins):
                        counts[angle, own, first] += triples[own, first, second]
                        counts[angle + 1, own, second] += triples[own, first, second]
    else:
        for angle in range(4):
            table, other = counts[angle], level[steps[angle] :]
            for i in range(size):
                table[level[i], other[i]] += 1
    return counts[:, :levels, :levels]


@compiled
def _count_triples(own: Array, first: Array, second: Array, bins: int) -> Array:
    table, index = np.zeros(bins**3, np.uint32), np.empty(4 * _QUARTER, np.uint16)
    a, b, c, d = index[:_QUARTER], index[_QUARTER:], index[2 * _QUARTER :], index[3 * _QUARTER :]
    for start in range(0, len(own), len(index)):
        count = min(len(index), len(own) - start)
        owns, firsts, seconds = own[start:], first[start:], second[start:]
        for i in range(count):
            index[i] = (owns[i] * np.uint16(bins) + firsts[i]) * np.uint16(bins) + seconds[i]
        if count < len(index):
            for last in index[:count]:
                table[last] += _U(1)
            break
        # Smooth images repeat a bin, so distant quarters are counted in turn: no write then waits for the last.
        for i in range(_QUARTER):
            table[a[i]] += _U(1)
            table[b[i]] += _U(1)
            table[c[i]] += _U(1)
            table[d[i]] += _U(1)
    return table.reshape(bins, bins, bins)


@compiled
def features(counts: Array) -> tuple[float, float, float]:
    contrast = entropy = correlation = 0.0
    angles = 0
    for table in counts:
        total = 2 * table.sum()
        if total == 0:
            continue
        mean = square = spread = 0.0
        for i in range(len(table)):
            for j in range(len(table)):
                share = (table[i, j] + table[j, i]) / total
                if share > 0:
                    mean += share * i
                    square += share * i * i
                    spread += share * (i - j) ** 2
                    entropy -= share * np.log(share)
        variance = square - mean * mean
        contrast += spread
        correlation += 1 - spread / (2 * variance) if spread > 0 else 1.0
        angles += 1
    return (contrast / angles, entropy / angles, correlation / angles) if angles else (0.0, 0.0, 1.0)
