"""Diameter error against caliper sizes."""

import bisect
import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from fastfruit.result import Fruit

INTERVAL_90 = 1.645
RESAMPLES = 2000
_RANGES_M = ((0.75, 1.25, 1.75), ("under 0.75 m", "0.75–1.25 m", "1.25–1.75 m", "over 1.75 m"))
_VISIBILITIES = ((0.7, 0.9), ("under 70% visible", "70–90% visible", "over 90% visible"))


class _Size(NamedTuple):
    true_mm: float
    measured_mm: float
    sd_mm: float
    fruit: int  # the same for every reading of one fruit


class SizeScores:
    def __init__(self) -> None:
        self._labelled = self._found = 0
        self._sizes: list[_Size] = []
        self._fruits: dict[object, int] = {}
        self._by_range: dict[str, list[_Size]] = defaultdict(list)
        self._by_visibility: dict[str, list[_Size]] = defaultdict(list)

    def add(
        self, true_mm: float, fruit: Fruit | None, occluded: bool | None = None, fruit_id: int | str | None = None
    ) -> None:
        """Visibility is the label's where it has one, and otherwise the pipeline's own estimate."""
        self._labelled += 1
        self._found += fruit is not None
        if fruit is None or fruit.unmeasured or fruit.diameter_mm is None or fruit.diameter_sd_mm is None:
            return
        number = self._fruits.setdefault(object() if fruit_id is None else fruit_id, len(self._fruits))
        size = _Size(true_mm, fruit.diameter_mm, fruit.diameter_sd_mm, number)
        self._sizes.append(size)
        if fruit.center_m:
            self._by_range[_band(math.hypot(*fruit.center_m), *_RANGES_M)].append(size)
        visibility = {True: "occluded", False: "unoccluded", None: _band(fruit.visible, *_VISIBILITIES)}[occluded]
        self._by_visibility[visibility].append(size)

    def scores(self) -> dict[str, Any] | None:
        if not self._labelled:
            return None
        visibilities = (*_VISIBILITIES[1], "occluded", "unoccluded")
        return {
            "labelled": self._labelled,
            "found": self._found,
            **_errors(self._sizes),
            "distinct": len(self._fruits),
            "mae_95_mm": _mae_interval_mm(self._sizes),
            "by_range": {name: _errors(self._by_range[name]) for name in _RANGES_M[1] if name in self._by_range},
            "by_visibility": {
                name: _errors(self._by_visibility[name]) for name in visibilities if name in self._by_visibility
            },
        }


def _band(value: float, limits: tuple[float, ...], names: tuple[str, ...]) -> str:
    return names[bisect.bisect(limits, value)]


def _mae_interval_mm(sizes: list[_Size]) -> list[float] | None:
    """A percentile bootstrap. It draws whole fruit, since the readings of one fruit err together."""
    fruits = [size.fruit for size in sizes]
    if len(set(fruits)) < 2:
        return None
    counts = np.bincount(fruits)
    sums_mm = np.bincount(fruits, [abs(size.measured_mm - size.true_mm) for size in sizes])
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(counts), size=len(counts)) for _ in range(RESAMPLES))
    low, high = np.percentile([sums_mm[drawn].sum() / counts[drawn].sum() for drawn in draws], [2.5, 97.5])
    return [float(low), float(high)]


def _errors(sizes: list[_Size]) -> dict[str, float | None]:
    if not sizes:
        return {"sized": 0}
    true_mm, measured_mm, sd_mm, _ = np.array(sizes).T
    errors_mm = measured_mm - true_mm
    return {
        "sized": len(sizes),
        "mae_mm": float(np.abs(errors_mm).mean()),
        "bias_mm": float(errors_mm.mean()),
        "rmse_mm": float(np.sqrt(np.square(errors_mm).mean())),
        "mape": float(np.abs(errors_mm / true_mm).mean()),
        "slope": float(np.cov(true_mm, measured_mm)[0, 1] / true_mm.var(ddof=1)) if np.ptp(true_mm) else None,
        "coverage_90": float((np.abs(errors_mm) <= INTERVAL_90 * sd_mm).mean()),
    }
