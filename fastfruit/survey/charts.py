"""The geometry of the pages' charts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MOST_BARS = 24
EARTH_M = 6_371_000


class Axis(NamedTuple):
    """It begins and ends on a multiple of its round step."""

    start: float
    step: float
    steps: int

    @classmethod
    def over(cls, values: Sequence[float], least_step: float, most_steps: int = MOST_BARS) -> "Axis":
        step = round_above(max(least_step, float(np.ptp(values)) / most_steps))
        first, last = (math.floor(end / step + 1e-9) for end in (min(values), max(values)))
        return cls(first * step, step, last - first + 1)

    def counts(self, values: Sequence[float]) -> list[int]:
        places = np.floor((np.array(values, float) - self.start) / self.step + 1e-9).astype(int)
        return list(np.bincount(places.clip(0, self.steps - 1), minlength=self.steps).tolist())

    def fraction(self, value: float) -> float:
        return (value - self.start) / (self.step * self.steps)

    def ticks(self, most: int = 7) -> list[float]:
        every = round_above(max(self.step * self.steps / most, self.step))
        first, end = math.ceil(self.start / every - 1e-9), self.start + self.step * self.steps
        return [round(place * every, 6) for place in range(first, math.floor(end / every + 1e-9) + 1)]


def round_above(value: float) -> float:
    return next(step for power in range(-2, 12) for digit in (1, 2, 5) if (step := digit * 10.0**power) >= value)


class Plan(NamedTuple):
    """Points in a unit square, with north up."""

    points: list[tuple[float, float]]
    bar_m: float
    bar: float  # the same length in the square

    @classmethod
    def of(cls, latitudes_deg: Sequence[float], longitudes_deg: Sequence[float]) -> "Plan":
        east_deg = (np.subtract(longitudes_deg, longitudes_deg[0]) + 180) % 360 - 180
        east_deg *= math.cos(math.radians(latitudes_deg[0]))
        points_m = EARTH_M * np.radians(np.column_stack([east_deg, np.negative(latitudes_deg)]))
        side_m = max(float(np.ptp(points_m, axis=0).max()), 10)
        points = (points_m - (points_m.min(axis=0) + points_m.max(axis=0)) / 2) / side_m + 0.5
        bar_m = round_above(side_m / 6)
        return cls([(x, y) for x, y in points.tolist()], bar_m, bar_m / side_m)
