import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def _neighbourhoods(mask, size):
    return sliding_window_view(np.pad(mask != 0, size // 2, "edge"), (size, size))


def lower_approximation(mask, size):
    return _neighbourhoods(mask, size).all(axis=(2, 3))


def upper_approximation(mask, size):
    return _neighbourhoods(mask, size).any(axis=(2, 3))


def rough_edge(mask, size):
    return upper_approximation(mask, size) & ~lower_approximation(mask, size)
