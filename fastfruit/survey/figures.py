"""A survey's sizes, and their comparison with the reference. Every interval is a 90% one."""

import itertools
import math
from typing import Any

import numpy as np

from fastfruit.arrays import Array
from fastfruit.evaluation.sizes import INTERVAL_90
from fastfruit.survey.intervals import margin_of_mean, margin_of_ratio
from fastfruit.survey.records import CountedFruit
from fastfruit.survey.reference import Reference
from fastfruit.survey.weights import Weight

PERCENTILES = (5, 25, 50, 75, 95)
Figures = dict[str, Any]


def by_class(fruits: list[CountedFruit]) -> dict[str, list[CountedFruit]]:
    return {label: [f for f in fruits if f.label == label] for label in sorted({fruit.label for fruit in fruits})}


def sizes_of(fruits: list[CountedFruit]) -> Array:
    """As the CSV file has them, so that a spreadsheet finds the same grades."""
    return np.array([round(fruit.diameter_mm, 1) for fruit in fruits if fruit.diameter_mm])


def grade_sums(sizes_mm: Array, grades_mm: list[float], amounts: Array | None = None) -> Array:
    """The fruit in each grade, or the sum of its `amounts`. A grade includes its lower limit."""
    return np.bincount(np.searchsorted(grades_mm, sizes_mm, "right"), amounts, len(grades_mm) + 1)


def grade_names(grades_mm: list[float]) -> list[str]:
    between = (f"{low:g}–{high:g}" for low, high in itertools.pairwise(grades_mm))
    return [f"under {grades_mm[0]:g}", *between, f"from {grades_mm[-1]:g}"]


def class_figures(fruits: list[CountedFruit], grades_mm: list[float], weight: Weight | None) -> Figures:
    sizes_mm = sizes_of(fruits)
    figures: Figures = {"counted": len(fruits), "sized": len(sizes_mm), **_skin(fruits)}
    if not len(sizes_mm):
        return figures
    limits = zip([None, *grades_mm], [*grades_mm, None], grade_sums(sizes_mm, grades_mm).tolist(), strict=True)
    percentiles_mm = np.percentile(sizes_mm, PERCENTILES).round(1).tolist()
    return figures | {
        "mean_mm": round(float(sizes_mm.mean()), 2),
        "percentiles_mm": dict(zip(map(str, PERCENTILES), percentiles_mm, strict=True)),
        "grades": [
            {"from_mm": a, "below_mm": b, "fruit": n, "share": round(n / len(sizes_mm), 4)} for a, b, n in limits
        ],
        "mean_weight_g": weight and round(float(weight.grams(sizes_mm).mean()), 1),
    }


def _skin(fruits: list[CountedFruit]) -> Figures:
    """Hues are angles: the mean of 350° and 10° is 0°."""
    hues = np.radians([round(fruit.hue_deg, 1) for fruit in fruits if fruit.hue_deg is not None])
    blushes = [round(fruit.blush, 2) for fruit in fruits if fruit.blush is not None]
    return {
        "mean_hue_deg": round(float(np.angle(np.exp(1j * hues).sum(), deg=True)) % 360, 1) if len(hues) else None,
        "mean_blush": round(float(np.mean(blushes)), 2) if blushes else None,
    }


def compare(fruits: list[CountedFruit], reference: Reference) -> Figures:
    """Bias is the camera's size minus the caliper's. A sample is compared with its own class alone."""
    sizes_mm = {fruit.id: fruit.diameter_mm for fruit in fruits if fruit.diameter_mm}
    pairs = [(true_mm, round(sizes_mm[key], 1)) for key, true_mm in reference.by_id_mm.items() if key in sizes_mm]
    figures: Figures = {
        "sample": None,
        "paired": None,
        "hidden": None,
        "paired_but_unsized": len(reference.by_id_mm) - len(pairs),
        "classes": {
            label: compare([fruit for fruit in fruits if fruit.label == label], own)
            for label, own in reference.by_class.items()
        },
    }
    if reference.sample_mm and len({fruit.label for fruit in fruits if fruit.diameter_mm}) == 1:
        ours, theirs = sizes_of(fruits), np.array(reference.sample_mm)
        margin = math.hypot(margin_of_mean(ours), margin_of_mean(theirs))
        figures["sample"] = {"fruit": len(theirs), "caliper_mean_mm": round(float(theirs.mean()), 2)}
        figures["sample"] |= _bias(float(ours.mean() - theirs.mean()), margin)
    if pairs:
        errors_mm = np.diff(pairs)[:, 0]
        figures["paired"] = {"fruit": len(pairs), **_bias(float(errors_mm.mean()), margin_of_mean(errors_mm))} | {
            "scatter_mm": round(float(errors_mm.std(ddof=1)), 2) if len(pairs) > 1 else None,
            "mae_mm": round(float(np.abs(errors_mm).mean()), 2),
            "pairs_mm": pairs,
        }
    if reference.hand_count is not None:
        figures["hidden"] = hidden_factor([(reference.hand_count, len(fruits))])
    return figures


def hidden_factor(counts: list[tuple[int, int]]) -> Figures:
    """From each row's hand count and camera count."""
    hand, camera = np.sum(counts, axis=0).tolist()
    figures: Figures = {"hand_count": hand, "camera_count": camera, "rows": len(counts), "factor": None}
    if not (hand and camera):
        return figures
    interval = hand / camera * np.exp(np.array([-1, 1]) * factor_margin(counts))
    return figures | {"factor": round(hand / camera, 3), "interval": interval.round(3).tolist()}


def factor_margin(counts: list[tuple[int, int]]) -> float:
    """As a fraction. Each fruit is taken to be hidden by chance, unless the rows differ by more than that."""
    by_hand, by_camera = np.array(counts, float).T
    hand, camera = by_hand.sum(), by_camera.sum()
    return max(INTERVAL_90 * math.sqrt((abs(hand - camera) + 1) / (hand * camera)), margin_of_ratio(by_hand, by_camera))


def _bias(bias_mm: float, margin_mm: float) -> Figures:
    interval = None if math.isnan(margin_mm) else [round(bias_mm + side * margin_mm, 2) for side in (-1, 1)]
    return {"bias_mm": round(bias_mm, 2), "interval_mm": interval}
