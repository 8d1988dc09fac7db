"""A survey's statistics. Every interval is a 90% one."""

import math
from typing import Any

import numpy as np

from fastfruit.arrays import Array
from fastfruit.evaluation.sizes import INTERVAL_90
from fastfruit.survey.records import CountedFruit, Pass
from fastfruit.survey.reference import Reference

PERCENTILES = (5, 25, 50, 75, 95)
Figures = dict[str, Any]
Weight = tuple[float, float]  # grams are the first times the diameter in mm to the power of the second
_STUDENT_90 = (6.314, 2.92, 2.353, 2.132)


def weight_g(diameter_mm: float | None, weight: Weight | None) -> float | None:
    return weight[0] * diameter_mm ** weight[1] if weight and diameter_mm else None


def by_class(fruits: list[CountedFruit], grades_mm: list[float], weight: Weight | None) -> Figures:
    labels = sorted({fruit.label for fruit in fruits})
    return {label: _sizes([fruit for fruit in fruits if fruit.label == label], grades_mm, weight) for label in labels}


def _sizes(fruits: list[CountedFruit], grades_mm: list[float], weight: Weight | None) -> Figures:
    """From the sizes as the CSV file has them, so that a spreadsheet finds the same grades."""
    sizes_mm = np.array([round(fruit.diameter_mm, 1) for fruit in fruits if fruit.diameter_mm])
    figures: Figures = {"counted": len(fruits), "sized": len(sizes_mm), **_skin(fruits)}
    if not len(sizes_mm):
        return figures
    counts = np.bincount(np.searchsorted(grades_mm, sizes_mm, "right"), minlength=len(grades_mm) + 1).tolist()
    limits = zip([None, *grades_mm], [*grades_mm, None], counts, strict=True)
    return figures | {
        "mean_mm": round(float(sizes_mm.mean()), 2),
        "percentiles_mm": dict(
            zip(map(str, PERCENTILES), np.percentile(sizes_mm, PERCENTILES).round(1).tolist(), strict=True)
        ),
        "grades": [
            {"from_mm": a, "below_mm": b, "fruit": n, "share": round(n / len(sizes_mm), 4)} for a, b, n in limits
        ],
        "mean_weight_g": weight and round(float(np.mean([weight_g(size, weight) or 0 for size in sizes_mm])), 1),
    }


def _skin(fruits: list[CountedFruit]) -> Figures:
    """Hues are angles: the mean of 350° and 10° is 0°."""
    hues = np.radians([round(fruit.hue_deg, 1) for fruit in fruits if fruit.hue_deg is not None])
    blushes = [round(fruit.blush, 2) for fruit in fruits if fruit.blush is not None]
    return {
        "mean_hue_deg": round(float(np.angle(np.exp(1j * hues).sum(), deg=True)) % 360, 1) if len(hues) else None,
        "mean_blush": round(float(np.mean(blushes)), 2) if blushes else None,
    }


def compare(found: Pass, reference: Reference) -> Figures:
    """Bias is the camera's size minus the caliper's."""
    sizes_mm = {fruit.id: fruit.diameter_mm for fruit in found.fruits if fruit.diameter_mm}
    pairs = [(true_mm, round(sizes_mm[key], 1)) for key, true_mm in reference.by_id_mm.items() if key in sizes_mm]
    figures: Figures = {
        "sample": None,
        "paired": None,
        "hidden": None,
        "paired_but_unsized": len(reference.by_id_mm) - len(pairs),
    }
    if reference.sample_mm and sizes_mm:
        ours, theirs = np.array(list(sizes_mm.values())), np.array(reference.sample_mm)
        margin = math.hypot(_margin(ours), _margin(theirs))
        figures["sample"] = {"fruit": len(theirs), "caliper_mean_mm": round(float(theirs.mean()), 2)}
        figures["sample"] |= _bias(float(ours.mean() - theirs.mean()), margin)
    if pairs:
        errors_mm = np.diff(pairs)[:, 0]
        figures["paired"] = {"fruit": len(pairs), **_bias(float(errors_mm.mean()), _margin(errors_mm))} | {
            "scatter_mm": round(float(errors_mm.std(ddof=1)), 2) if len(pairs) > 1 else None,
            "mae_mm": round(float(np.abs(errors_mm).mean()), 2),
            "pairs_mm": pairs,
        }
    if reference.hand_count is not None:
        figures["hidden"] = hidden_factor([(reference.hand_count, len(found.fruits))])
    return figures


def hidden_factor(counts: list[tuple[int, int]]) -> Figures:
    """From each row's hand count and camera count. Each fruit is taken to be hidden by chance.

    Trees differ more than chance has them do, so with several rows the scatter between them is used if it is larger.
    """
    by_hand, by_camera = np.array(counts, float).T
    hand, camera = by_hand.sum(), by_camera.sum()
    figures: Figures = {"hand_count": int(hand), "camera_count": int(camera), "rows": len(counts), "factor": None}
    if not (hand and camera):
        return figures
    factor, margin = hand / camera, INTERVAL_90 * math.sqrt((abs(hand - camera) + 1) / (hand * camera))
    if len(counts) > 2:
        margin = max(margin, _margin(by_hand - factor * by_camera) / by_hand.mean())
    return figures | {
        "factor": round(float(factor), 3),
        "interval": (factor * np.exp([-margin, margin])).round(3).tolist(),
    }


def _margin(values: Array) -> float:
    """Of their mean, by Student's t."""
    freedom, z = len(values) - 1, INTERVAL_90
    if freedom < 1:
        return math.nan
    t = _STUDENT_90[freedom - 1] if freedom <= len(_STUDENT_90) else z + (z**3 + z) / (4 * freedom - 3.4)
    return t * float(values.std(ddof=1)) / math.sqrt(len(values))


def _bias(bias_mm: float, margin_mm: float) -> Figures:
    interval = None if math.isnan(margin_mm) else [round(bias_mm + side * margin_mm, 2) for side in (-1, 1)]
    return {"bias_mm": round(bias_mm, 2), "interval_mm": interval}
