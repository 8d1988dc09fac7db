"""The growth of one class's mean diameter, and its projection to the harvest. Every interval is a 90% one."""

import math
from collections.abc import Hashable
from datetime import date
from typing import NamedTuple

import numpy as np

from fastfruit.arrays import Array
from fastfruit.evaluation.sizes import INTERVAL_90
from fastfruit.survey.figures import Figures, grade_sums
from fastfruit.survey.intervals import estimate, student
from fastfruit.survey.weights import Weight

Samples = dict[Hashable, list[float]]  # one day's diameters, by their row or photo
DAY_SD = 0.01  # of the mean: what light and set-up add to all sizes of a day. It is assumed, and not measured.
FRUIT_SD = 0.1  # of the mean, between fruit, where a day has too few to tell
FEW = 5
RECENT_DAYS, RECENT_DATES = 42, 2  # growth slows, so a projection follows only the last weeks
FAR_DAYS = 42


class _Day(NamedTuple):
    day: date
    sizes_mm: Array
    variance_mm2: float  # of their mean

    @classmethod
    def of(cls, day: date, samples: Samples) -> "_Day":
        """The fruit of one photo or row is alike, so the scatter between those counts if it is larger."""
        sizes_mm = np.concatenate(list(samples.values()))
        mean_mm, count, groups = sizes_mm.mean(), len(sizes_mm), len(samples)
        sd_mm = max(sizes_mm.std(ddof=min(1, count - 1)), FRUIT_SD * mean_mm * (count < FEW))
        sums_mm = np.array([np.subtract(own, mean_mm).sum() for own in samples.values()])
        between_mm2 = np.square(sums_mm).sum() / count**2 * groups / max(groups - 1, 1)
        return cls(day, sizes_mm, float(max(sd_mm**2 / count, between_mm2) + (DAY_SD * mean_mm) ** 2))


class _Line:
    """Through the days' means. What they scatter beyond their own errors widens its intervals."""

    def __init__(self, days: list[_Day]) -> None:
        self._last = days[-1].day
        self._means_mm = np.array([own.sizes_mm.mean() for own in days])
        self._known_mm2 = np.array([own.variance_mm2 for own in days])
        design, self._freedom = np.array([(1, (own.day - self._last).days) for own in days], float), len(days) - 2
        squares_mm2 = np.square(self._means_mm - design @ np.linalg.pinv(design) @ self._means_mm).sum()
        self._extra_mm2 = max(squares_mm2 / self._freedom - self._known_mm2.mean(), 0) if self._freedom else 0
        roots = (self._known_mm2 + self._extra_mm2) ** -0.5
        self._solver = np.linalg.pinv(design * roots[:, None]) * roots

    def rate(self) -> Array:
        return self._combined(self._solver[1])

    def at(self, day: date) -> Array:
        return self._combined(self._solver[0] + (day - self._last).days * self._solver[1])

    def _combined(self, weights: Array) -> Array:
        """The value, and its interval's ends."""
        known = INTERVAL_90 * math.sqrt(np.square(weights) @ self._known_mm2)
        extra = student(self._freedom) * math.sqrt(weights @ weights * self._extra_mm2) if self._freedom else 0
        return np.asarray(weights @ self._means_mm + np.array([0, -1, 1]) * math.hypot(known, extra))


def growth_of(
    samples: dict[date, Samples], harvest: date | None, grades_mm: list[float], weight: Weight | None
) -> Figures:
    """Needs two days or more."""
    days = [_Day.of(day, samples[day]) for day in sorted(samples)]
    recent = days[-max(RECENT_DATES, sum((days[-1].day - own.day).days <= RECENT_DAYS for own in days)) :]
    figures = {
        "dates": [_measured(own, grades_mm, weight) for own in days],
        "mm_per_day": estimate(_Line(days).rate(), 3),
        "recent_mm_per_day": estimate(_Line(recent).rate(), 3),
        "recent_from": recent[0].day,
        "harvest": harvest and _projected(days[-1].sizes_mm, harvest, _Line(recent).at(harvest), grades_mm, weight),
    }
    return figures | {"warnings": _warnings(figures, days, harvest)}


def _measured(own: _Day, grades_mm: list[float], weight: Weight | None) -> Figures:
    sizes_mm = own.sizes_mm
    means_mm = sizes_mm.mean() + np.array([0, -1, 1]) * INTERVAL_90 * math.sqrt(own.variance_mm2)
    return _sizes(own.day, sizes_mm, means_mm, grades_mm, weight) | {"sized": len(sizes_mm)}


def _projected(
    sizes_mm: Array, day: date, means_mm: Array, grades_mm: list[float], weight: Weight | None
) -> Figures | None:
    """Every fruit grows by the same fraction. A line that falls to nothing projects nothing."""
    return _sizes(day, sizes_mm, means_mm.clip(0), grades_mm, weight) if means_mm[0] > 0 else None


def _sizes(day: date, sizes_mm: Array, means_mm: Array, grades_mm: list[float], weight: Weight | None) -> Figures:
    """These sizes, scaled to the mean, and to every mean within its interval."""
    scales = np.append(means_mm[0], np.linspace(max(means_mm[1], 0), means_mm[2], 21)) / sizes_mm.mean()
    scaled_mm = np.outer(scales, sizes_mm).round(6)
    percents = np.array([100 * grade_sums(own, grades_mm) / len(own) for own in scaled_mm])
    return {
        "date": day,
        "mean_mm": estimate(means_mm, 1),
        "mean_weight_g": weight and estimate(weight.grams(scaled_mm[[0, 1, -1]]).mean(axis=1), 1),
        "grades_percent": [estimate(np.array([own[0], own.min(), own.max()]), 0) for own in percents.T],
    }


def _warnings(figures: Figures, days: list[_Day], harvest: date | None) -> list[str]:
    ahead = (harvest - days[-1].day).days if harvest else 0
    few = ", ".join(str(own.day) for own in days if len(own.sizes_mm) < FEW)
    warnings = [
        (few, f"Under {FEW} fruit were sized on {few}."),
        (
            figures["recent_mm_per_day"]["high"] < 0,
            "The fruit seems to shrink. Check the dates, and whether large fruit was picked or other trees were seen.",
        ),
        (
            ahead > FAR_DAYS,
            f"The harvest is {ahead} days after the last survey. Growth slows, so the projection is likely too large.",
        ),
    ]
    return [text for applies, text in warnings if applies]
