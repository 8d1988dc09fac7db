"""90% intervals. A margin is half of one."""

import math

from fastfruit.arrays import Array
from fastfruit.evaluation.sizes import INTERVAL_90

_STUDENT_90 = (6.314, 2.92, 2.353, 2.132)


def estimate(values: Array, digits: int) -> dict[str, float]:
    """From a value and its interval's ends."""
    return dict(zip(("value", "low", "high"), (values.round(digits) + 0.0).tolist(), strict=True))  # no −0


def student(freedom: int) -> float:
    """The margin in standard errors, where those come from a sample with these degrees of freedom."""
    z = INTERVAL_90
    return _STUDENT_90[freedom - 1] if freedom <= len(_STUDENT_90) else z + (z**3 + z) / (4 * freedom - 3.4)


def margin_of_mean(values: Array) -> float:
    """NaN for a single value."""
    return (
        student(len(values) - 1) * float(values.std(ddof=1)) / math.sqrt(len(values)) if len(values) > 1 else math.nan
    )


def margin_of_ratio(amounts: Array, bases: Array) -> float:
    """Of the one's sum over the other's, as a fraction of it, by the scatter between them. 0 for under three."""
    if len(amounts) < 3 or not amounts.any():
        return 0
    return margin_of_mean(amounts - amounts.sum() / bases.sum() * bases) / float(amounts.mean())
