"""Finds the views that agree with each other."""

from dataclasses import dataclass

import numpy as np

from fastfruit.arrays import Array
from fastfruit.calibration.solver import Fit, Problem

TRIALS, SAMPLE = 40, 5
MAX_BAD_FRACTION = 0.2
BAD_TIMES_MEDIAN, BAD_MM = 5.0, 4.0  # a bad view is beyond both
SCALES = (0.2, 5.0)  # beyond these, the poses' unit is wrong, and not the board's size
MAX_REACH_M = 2.0  # from the flange to what is fixed on it


@dataclass(frozen=True, eq=False)
class Consensus:
    fit: Fit
    good: Array  # a boolean for each view
    residual_mm: float  # the root mean square over the good views
    possible: bool  # False for a fit that no real arm and board can have

    def holds(self, max_error_mm: float) -> bool:
        return self.possible and self.residual_mm <= max_error_mm


def find_consensus(problem: Problem) -> Consensus:
    """By the least median of the residuals, since a fit to all views spreads one view's error over the rest."""
    count, rng = len(problem), np.random.default_rng(0)
    most_bad = int(MAX_BAD_FRACTION * count)
    trials = (problem[rng.choice(count, SAMPLE, replace=False)].closed_form() for _ in range(TRIALS))
    residuals_mm = min(map(problem.residuals_mm, trials), key=lambda residuals_mm: float(np.median(residuals_mm)))
    good = residuals_mm.argsort().argsort() < count - most_bad
    for _ in range(3):
        residuals_mm = problem.residuals_mm(problem[good].closed_form())
        good = residuals_mm <= max(BAD_TIMES_MEDIAN * np.median(residuals_mm), BAD_MM)
        good |= residuals_mm.argsort().argsort() < count - most_bad
    fit = problem[good].closed_form()
    reach_m = np.linalg.norm(problem.on_flange(fit)[:3, 3])
    possible = SCALES[0] < fit.scale < SCALES[1] and bool(reach_m < MAX_REACH_M)
    return Consensus(fit, good, problem[good].residual_mm(fit), possible)
