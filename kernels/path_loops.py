"""The loop that finds a fruit's rim among the places along its rays."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.kernels.compiled import compiled

_LONGEST_STEP = 6


@compiled
def closed_path(gains: Array, stiffness: float) -> Array:
    """A column for each row, with the greatest sum of gains, less `stiffness` times each step's square.

    The last row is followed by the first: the search runs on for a quarter of a turn at each end.
    """
    rows, columns = gains.shape
    lead = rows // 4
    came_from, totals = np.zeros((rows + 2 * lead, columns), np.int32), np.zeros(columns, np.float32)
    for turn in range(len(came_from)):
        before = totals.copy()
        for column in range(columns):
            best, origin = before[column], column
            for other in range(max(column - _LONGEST_STEP, 0), min(column + _LONGEST_STEP + 1, columns)):
                total = before[other] - stiffness * (other - column) ** 2
                if total > best:
                    best, origin = total, other
            totals[column], came_from[turn, column] = best + gains[turn % rows, column], origin
    path, column = np.zeros(rows, np.int32), int(totals.argmax())
    for turn in range(len(came_from) - 1, lead - 1, -1):
        path[turn % rows] = column
        column = came_from[turn, column]
    return path
