"""Joins the stored passes with the user's choices and reference sheet."""

from dataclasses import replace
from pathlib import Path

from fastfruit.survey.block import Block, Choices, Row
from fastfruit.survey.pairing import settle_ids
from fastfruit.survey.passes import Job
from fastfruit.survey.records import Pass
from fastfruit.survey.reference import Reference, References, read_references
from fastfruit.survey.weights import weights_by_class


def gather(
    passes: list[tuple[Job, Pass]],
    failed: dict[str, str],
    choices: Choices,
    lengths_m: dict[str, float],
    sheet: Path | None,
) -> Block:
    passes = [(job, found.with_fallen() if choices.count_fallen else found) for job, found in passes]
    fruits = [fruit for _, found in passes for fruit in found.fruits]
    labels, names = {fruit.label for fruit in fruits}, [*(job.name for job, _ in passes), *failed]
    references = read_references(sheet, names, labels) if sheet else References()
    rows = []
    for job, found in passes:
        reference, warnings = references.get(job.name), []
        if sheet and reference:
            warnings = settle_ids(sheet, reference, job, found) + _settle_classes(reference, found)
        length_m = lengths_m.get(job.name) or _length_m(found, choices)
        if length_m is None and (choices.tree_spacing_m or choices.row_spacing_m):
            remedy = "--length-m, or --trees-per-photo" if found.photos and not found.tracked else "--length-m"
            warnings.append(
                f"The row's length is not known, so there are no figures for a tree or a hectare; give {remedy}."
            )
        rows.append(Row(job=job, found=found, length_m=length_m, reference=reference, warnings=warnings))
    weights, notes = weights_by_class(choices.weights, fruits)
    if choices.row_spacing_m and not choices.weights:
        notes.append("Kilograms and tonnes need the fruit's weight; give --weight A,B.")
    choices = replace(choices, weights=weights)
    return Block(choices=choices, rows=rows, failed=failed, notes=notes, sheet_account=references.account)


def _length_m(found: Pass, choices: Choices) -> float | None:
    if not found.tracked and choices.trees_per_photo and choices.tree_spacing_m:
        return found.frames * choices.trees_per_photo * choices.tree_spacing_m
    return round(found.stretch_m[1] - found.stretch_m[0], 2) if found.stretch_m else found.length_m


def _settle_classes(reference: Reference, found: Pass) -> list[str]:
    """With one class in the pass, what the sheet says of that class is said of the pass."""
    labels = sorted({fruit.label for fruit in found.fruits})
    if len(labels) == 1 and (own := reference.by_class.pop(labels[0], None)):
        reference.sample_mm += own.sample_mm
        reference.hand_count = reference.hand_count if own.hand_count is None else own.hand_count
    if reference.sample_mm and len({fruit.label for fruit in found.fruits if fruit.diameter_mm}) > 1:
        return [f"The caliper sample is not compared, since it could be of {' or '.join(labels)}. Add a class column."]
    return []
