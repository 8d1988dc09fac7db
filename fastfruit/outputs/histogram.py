"""Percentiles of an endless stream, in bounded memory."""

import bisect
import itertools
from collections import Counter


class Histogram:
    """Keeps values to three significant digits."""

    def __init__(self) -> None:
        self._counts: Counter[float] = Counter()

    def add(self, value: float) -> None:
        self._counts[float(f"{value:.3g}")] += 1

    def __len__(self) -> int:
        return self._counts.total()

    def percentile(self, percent: float) -> float:
        values = sorted(self._counts)
        reached = list(itertools.accumulate(self._counts[value] for value in values))
        return values[bisect.bisect_left(reached, percent / 100 * reached[-1])]
