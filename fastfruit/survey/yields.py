"""From counts to fruit for each metre and tree, kilograms, and tonnes a hectare."""

import math

import numpy as np

from fastfruit.arrays import Array
from fastfruit.evaluation.sizes import INTERVAL_90
from fastfruit.measure.sizing import SCALE_SD
from fastfruit.survey.block import Block, Row
from fastfruit.survey.cautions import doubts_of
from fastfruit.survey.figures import Figures, factor_margin, grade_sums, sizes_of
from fastfruit.survey.intervals import estimate, margin_of_mean, margin_of_ratio
from fastfruit.survey.weights import Weight

SECTION_M = 1.0  # the shortest piece of a row whose fruit is taken to vary by itself
SCALE_MARGIN = INTERVAL_90 * SCALE_SD  # an error that all sizes share, so that no number of fruit lessens it
DIGITS = {"fruit": 0, "per_m": 1, "per_tree": 1, "kg": 1, "t_per_ha": 1}


def yield_of(rows: list[Row], label: str, block: Block) -> Figures:
    """Of one class in these rows together: as `seen` by the camera, and `corrected` by the hand counts."""
    count, corrected = sum(len(row.fruits_of(label)) for row in rows), _corrected(rows, label, block)
    return {
        "seen": _scaled(count, 0, rows, label, block),
        "corrected": corrected and _scaled(*corrected, rows, label, block),
    }


def _scaled(count: float, margin: float, rows: list[Row], label: str, block: Block) -> Figures:
    """Margins are fractions."""
    choices, figures = block.choices, {"fruit": (count, margin)}
    sizes_mm = sizes_of([fruit for row in rows for fruit in row.fruits_of(label)])
    weight, grades_kg = choices.weights.get(label), None
    if weight and len(sizes_mm):
        grams, unsized = weight.grams(sizes_mm), math.sqrt(max(1 - len(sizes_mm) / count, 0))
        sampling = np.nan_to_num(margin_of_mean(grams) / grams.mean(), nan=1) * unsized
        figures["kg"] = count * grams.mean() / 1000, math.hypot(margin, sampling, weight.power * SCALE_MARGIN)
        grades_kg = _grades_kg(sizes_mm, weight, choices.grades_mm, count, margin, unsized)
    if all(row.length_m for row in rows):
        length_m, uneven = sum(row.length_m or 0 for row in rows), _unevenness(rows, label, choices.tree_spacing_m)
        figures["per_m"] = count / length_m, math.hypot(margin, uneven)
        if choices.tree_spacing_m:
            figures["per_tree"] = count / length_m * choices.tree_spacing_m, math.hypot(margin, uneven)
        if choices.row_spacing_m and "kg" in figures:
            kg, kg_margin = figures["kg"]
            figures["t_per_ha"] = 10 * kg / (length_m * choices.row_spacing_m), math.hypot(kg_margin, uneven)
    estimates = {
        name: estimate(value * np.array([1, max(1 - own, 0), 1 + own]), DIGITS[name])
        for name, (value, own) in figures.items()
    }
    return dict.fromkeys(DIGITS) | estimates | {"grades_kg": grades_kg}


def _grades_kg(
    sizes_mm: Array, weight: Weight, grades_mm: list[float], count: float, margin: float, unsized: float
) -> list[dict[str, float]]:
    """An error of scale moves fruit from grade to grade."""
    scaled_mm = np.outer([1, 1 - SCALE_MARGIN, 1 + SCALE_MARGIN], sizes_mm)
    kg = np.array([grade_sums(own, grades_mm, weight.grams(own)) for own in scaled_mm]) * count / len(sizes_mm) / 1000
    fractions = (grade_sums(sizes_mm, grades_mm) + 0.5) / (len(sizes_mm) + 1)  # an empty grade is not surely empty
    sampling_kg = INTERVAL_90 * np.sqrt(fractions * (1 - fractions) / len(sizes_mm)) * unsized * kg[0].sum()
    either_kg = np.hypot(sampling_kg, margin * kg[0])
    low_kg = (kg[0] - np.hypot(either_kg, kg[0] - kg.min(axis=0))).clip(0)
    high_kg = kg[0] + np.hypot(either_kg, kg.max(axis=0) - kg[0])
    return [estimate(own, DIGITS["kg"]) for own in np.column_stack([kg[0], low_kg, high_kg])]


def _unevenness(rows: list[Row], label: str, tree_spacing_m: float | None) -> float:
    """How well these metres stand for others like them: by chance, by their sections, or by the rows, at the worst."""
    counts, lengths_m = np.array([(len(row.fruits_of(label)), row.length_m) for row in rows], float).T
    sections = [_sections(row, label, max(tree_spacing_m or 0, SECTION_M)) for row in rows]
    section_lengths_m = [
        np.full(len(own), whole_m / len(own)) for own, whole_m in zip(sections, lengths_m, strict=True)
    ]
    return max(
        INTERVAL_90 / math.sqrt(counts.sum()),
        margin_of_ratio(np.concatenate(sections), np.concatenate(section_lengths_m)),
        margin_of_ratio(counts, lengths_m),
    )


def _sections(row: Row, label: str, section_m: float) -> Array:
    """The fruit in each photo, or in each of some equal parts of the row."""
    found, fruits = row.found, row.fruits_of(label)
    if not found.tracked and found.photos:
        ids = {fruit.id for fruit in fruits}
        return np.array([len(ids.intersection(photo.ids)) for photo in found.photos if photo.ids is not None])
    along_m = [fruit.along_m for fruit in fruits if fruit.along_m is not None]
    if not found.stretch_m or not along_m:
        return np.array([len(fruits)])
    parts = max(1, int(np.ptp(found.stretch_m) / section_m))
    return np.histogram(np.clip(along_m, *found.stretch_m), parts, found.stretch_m)[0]


def hand_counts(rows: list[Row], label: str = "") -> dict[str, tuple[int, int]]:
    """By row: the hand count and the camera's, of one class or of all fruit."""
    references = {
        row.name: row.reference.by_class.get(label) if label else row.reference for row in rows if row.reference
    }
    return {
        row.name: (own.hand_count, len(row.fruits_of(label) if label else row.found.fruits))
        for row in rows
        if (own := references.get(row.name)) and own.hand_count is not None
    }


def _corrected(rows: list[Row], label: str, block: Block) -> tuple[float, float] | None:
    """A row with a hand count takes that. The others take the factor of the hand-counted rows whose count is sure."""
    given = hand_counts(block.rows) | hand_counts(block.rows, label)
    factors = {name: hand / camera for name, (hand, camera) in given.items() if camera}
    known = sum(factors[row.name] * len(row.fruits_of(label)) for row in rows if row.name in factors)
    if not (rest := sum(len(row.fruits_of(label)) for row in rows if row.name not in factors)):
        return (known, 0) if known else None
    pooled = [given[row.name] for row in block.rows if row.name in given and not doubts_of(row.found)]
    hand, camera = np.sum([(0, 0), *pooled], axis=0).tolist()
    if not (hand and camera):
        return None
    guessed = rest * hand / camera
    # The factor is unsure, and these rows differ from it as the hand-counted ones do.
    return known + guessed, factor_margin(pooled) * math.sqrt(1 + camera / rest) * guessed / (known + guessed)
