"""Writes a survey's three files."""

import base64
import csv
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import msgspec
import numpy as np

from fastfruit.evaluation.sizes import INTERVAL_90
from fastfruit.survey import cautions, figures
from fastfruit.survey.folder import replace_files
from fastfruit.survey.passes import Job
from fastfruit.survey.records import VERSION, CountedFruit, Pass
from fastfruit.survey.reference import Reference

SUMMARY_VERSION = 1
COLUMNS = (
    *("row", "id", "class", "x_m", "y_m", "z_m", "along_m", "diameter_mm", "diameter_low_mm", "diameter_high_mm"),
    *("length_mm", "views", "visible", "weight_g", "picture"),
)


@dataclass(frozen=True)
class Survey:
    jobs: list[Job]
    passes: dict[str, Pass]  # by row, without those that failed
    faults: dict[str, str]
    references: dict[str, Reference]
    grades_mm: list[float]
    weight: figures.Weight | None
    different_rows: bool


def write_survey(survey: Survey, out: Path) -> dict[str, Any]:
    """Returns the summary."""
    summary = _summary(survey, out)
    contents = {
        "fruits.csv": _table(survey, out).encode(),
        "report.html": _report(survey, summary).encode(),
        "summary.json": msgspec.json.format(msgspec.json.encode(summary)) + b"\n",
    }
    replace_files(out, contents, scratch=out / "passes")
    return summary


def _summary(survey: Survey, out: Path) -> dict[str, Any]:
    rows: list[dict[str, Any]] = []
    config = survey.jobs[0].config
    for job in survey.jobs:
        if (found := survey.passes.get(job.name)) is not None:
            reference = survey.references.get(job.name)
            kept = {
                key: getattr(found, key)
                for key in ("frames", "tracked", "has_depth", "length_m", "left_out", "quality")
            }
            rows.append(
                {"row": job.name, "folder": os.path.relpath(job.folder, out), **kept, **_counts(found.fruits, survey)}
                | {
                    "reference": reference and figures.compare(found, reference),
                    "warnings": cautions.warnings_of(found),
                }
                | {"faults": [fault.message for fault in found.faults], "unsure": cautions.doubts_of(found)}
            )
    every = [fruit for found in survey.passes.values() for fruit in found.fruits]
    counts = [
        (hidden["hand_count"], hidden["camera_count"])
        for row in rows
        if (hidden := (row["reference"] or {}).get("hidden"))
    ]
    return {
        "version": SUMMARY_VERSION,
        "fastfruit": VERSION,
        "method": config.method,
        "model": config.model or "shipped",
        "settings": msgspec.to_builtins(config.to_dict())
        | {"max_range_m": survey.jobs[0].max_range_m, "grades_mm": survey.grades_mm, "weight": survey.weight},
        "rows": rows,
        "failed": [{"row": row, "cause": cause} for row, cause in survey.faults.items()],
        "total": _counts(every, survey) | {"unsure": [row["row"] for row in rows if row["unsure"]]}
        if survey.different_rows
        else None,
        "hidden": figures.hidden_factor(counts) if survey.different_rows and len(counts) > 1 else None,
    }


def _counts(fruits: list[CountedFruit], survey: Survey) -> dict[str, Any]:
    sized = sum(fruit.diameter_mm is not None for fruit in fruits)
    return {
        "counted": len(fruits),
        "sized": sized,
        "classes": figures.by_class(fruits, survey.grades_mm, survey.weight),
    }


def _table(survey: Survey, out: Path) -> str:
    writer = csv.writer(text := io.StringIO())
    has_skins = any(found.counted_by != "0.1.0" for found in survey.passes.values())
    writer.writerow(COLUMNS + ("hue_deg", "blush") * has_skins)
    for job in survey.jobs:
        for fruit in survey.passes[job.name].fruits if job.name in survey.passes else ():
            size_mm, margin_mm = fruit.diameter_mm, INTERVAL_90 * (fruit.diameter_sd_mm or 0)
            sizes_mm = (size_mm, size_mm and size_mm - margin_mm, size_mm and size_mm + margin_mm, fruit.length_mm)
            writer.writerow(
                [
                    *(_as_text(job.name), fruit.id, _as_text(fruit.label)),
                    *(_fixed(value, 3) for value in (*(fruit.position_m or [None] * 3), fruit.along_m)),
                    *(_fixed(value, 1) for value in sizes_mm),
                    *(fruit.views, _fixed(fruit.visible, 2), _fixed(figures.weight_g(size_mm, survey.weight), 0)),
                    fruit.picture and os.path.relpath(job.folder / fruit.picture, out),
                    *(_fixed(fruit.hue_deg, 1), _fixed(fruit.blush, 2)) * has_skins,
                ]
            )
    return text.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


def _fixed(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def _report(survey: Survey, summary: dict[str, Any]) -> str:
    loader = jinja2.PackageLoader("fastfruit.survey", ".")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    pages.filters |= {"bins": _bins, "base64": lambda data: base64.b64encode(data).decode()}
    every = [fruit for found in survey.passes.values() for fruit in found.fruits]
    return pages.get_template("report.html").render(summary=summary, passes=survey.passes, every=every)


def _bins(values: list[float], least_step: float) -> dict[str, Any]:
    """A histogram with up to about 24 bars, on round limits."""
    steps = (digit * 10.0**power for power in range(-2, 9) for digit in (1, 2, 5))
    step = next(step for step in steps if step >= max(least_step, float(np.ptp(values)) / 24))
    places = np.floor(np.divide(values, step) + 1e-9).astype(int)
    return {"start": places.min() * step, "step": step, "counts": np.bincount(places - places.min()).tolist()}
