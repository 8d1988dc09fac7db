"""Every figure of a survey, as summary.json has it."""

from pathlib import Path

import msgspec

from fastfruit.formats.exif import day_in
from fastfruit.survey import cautions, figures
from fastfruit.survey.block import Block, Row
from fastfruit.survey.figures import Figures
from fastfruit.survey.records import VERSION
from fastfruit.survey.yields import hand_counts, yield_of

SUMMARY_VERSION = 1
_AS_STORED = ("frames", "tracked", "has_depth", "length_m", "left_out", "quality", "ground_seen", "position_frame")


def folder_of(row: Row) -> Path:
    """Within the survey's."""
    return Path(*row.job.folder.parts[-2:])


def summarise(block: Block) -> Figures:
    choices, job = block.choices, block.rows[0].job
    rows = [_row(row, block) for row in block.rows]
    counts = list(hand_counts([row for row in block.rows if not cautions.doubts_of(row.found)]).values())
    unsure = [f"{row['row']} is unsure" for row in rows if row["unsure"]] + [f"{x} is missing" for x in block.failed]
    weights = choices.weights
    return {
        "version": SUMMARY_VERSION,
        "fastfruit": VERSION,
        "block": choices.name,
        "method": job.config.method,
        "model": job.config.model or "shipped",
        "settings": msgspec.to_builtins(job.config.to_text())
        | {"max_range_m": job.max_range_m, "weight": next(iter(weights.values())) if len(weights) == 1 else None}
        | {key: value for key, value in msgspec.to_builtins(choices).items() if key != "name"},
        "rows": rows,
        "failed": [{"row": row, "cause": cause} for row, cause in block.failed.items()],
        "total": _counts(block.rows, block) | {"unsure": unsure} if choices.different_rows else None,
        "hidden": figures.hidden_factor(counts) if choices.different_rows and len(counts) > 1 else None,
        "reference": block.sheet_account or None,
        "warnings": block.notes,
    }


def _row(row: Row, block: Block) -> Figures:
    found = row.found
    return {
        "row": row.name,
        "folder": folder_of(row).as_posix(),
        "date": block.choices.day or found.day or day_in(row.job.source.name),
        **{key: getattr(found, key) for key in _AS_STORED},
        **_counts([row], block),
        "reference": row.reference and figures.compare(found.fruits, row.reference),
        "faults": [fault.message for fault in found.faults],
        "unsure": cautions.doubts_of(found),
        "warnings": cautions.warnings_of(found) + row.warnings,
    }


def _counts(rows: list[Row], block: Block) -> Figures:
    fruits, choices = [fruit for row in rows for fruit in row.found.fruits], block.choices
    lengths_m = [row.length_m for row in rows if row.length_m]
    return {
        "counted": len(fruits),
        "sized": sum(fruit.diameter_mm is not None for fruit in fruits),
        "fallen": sum(len(row.found.fallen) for row in rows) if any(row.found.ground_seen for row in rows) else None,
        "row_length_m": round(sum(lengths_m), 2) if len(lengths_m) == len(rows) else None,
        "classes": {
            label: figures.class_figures(own, choices.grades_mm, choices.weights.get(label))
            | {"yield": yield_of(rows, label, block)}
            for label, own in figures.by_class(fruits).items()
        },
    }
