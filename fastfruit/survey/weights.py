"""A fruit's weight from its diameter, by the user's coefficients."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple, TypeVar, cast

from fastfruit.arrays import Array
from fastfruit.crops import CROPS
from fastfruit.errors import InputError
from fastfruit.survey.records import CountedFruit

# Times the weight of a ball of water with the same diameter. A pepper is hollow, and a cucumber long.
LIGHTEST, HEAVIEST_ROUND, HEAVIEST_LONG = 0.25, 3, 40
POWERS = 1, 5
ANY_SIZE_MM = 10, 200
_Size = TypeVar("_Size", float, Array)


class Weight(NamedTuple):
    factor: float
    power: float

    def grams(self, diameter_mm: _Size) -> _Size:
        return cast(_Size, self.factor * diameter_mm**self.power)

    def against_water(self, diameter_mm: float) -> float:
        return self.grams(diameter_mm) / (math.pi / 6000 * diameter_mm**3)


def parse_weights(texts: Sequence[str]) -> dict[str, Weight]:
    """By class, from A,B or CLASS=A,B. The first has the class ""."""
    weights = {}
    for text in texts:
        label, _, numbers = text.rpartition("=")
        try:
            weight = Weight(*map(float, numbers.split(",")))
        except (TypeError, ValueError):
            weight = Weight(0, 0)
        if not (0 < weight.factor < 1e6 and POWERS[0] <= weight.power <= POWERS[1]):
            raise InputError(f"--weight must be A,B for grams = A × mm^B, such as 0.00045,3, not {text!r}")
        ratios = [weight.against_water(size_mm) for size_mm in ANY_SIZE_MM]
        if max(ratios) < LIGHTEST or min(ratios) > HEAVIEST_LONG:
            raise _impossible(weight, "fruit", 70)
        weights[label.strip().lower()] = weight
    return weights


def weights_by_class(weights: dict[str, Weight], fruits: list[CountedFruit]) -> tuple[dict[str, Weight], list[str]]:
    """And warnings. Refuses a formula that gives the measured fruit an impossible weight."""
    labels = sorted({fruit.label for fruit in fruits})
    chosen = {
        label: own for label in labels if (own := weights.get(label.lower()) or (len(labels) == 1 and weights.get("")))
    }
    for label, weight in chosen.items():
        if sizes_mm := [fruit.diameter_mm for fruit in fruits if fruit.label == label and fruit.diameter_mm]:
            heaviest = HEAVIEST_ROUND if label in CROPS and "tube" not in CROPS[label].shape else HEAVIEST_LONG
            if not LIGHTEST <= weight.against_water(size_mm := statistics.median(sizes_mm)) <= heaviest:
                raise _impossible(weight, label, size_mm)
    if not (missing := [label for label in labels if weights and label not in chosen]):
        return chosen, []
    return chosen, [f"There is no weight for {', '.join(missing)}. Give each class its own: --weight {missing[0]}=A,B."]


def _impossible(weight: Weight, label: str, size_mm: float) -> InputError:
    return InputError(
        f"--weight {weight.factor:g},{weight.power:g} gives {weight.grams(size_mm):.4g} g for {label} of {size_mm:.0f} "
        "mm, which is impossible; give A and B for grams and millimetres, such as 0.00045,3"
    )
