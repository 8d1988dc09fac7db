"""A season's figures, as JSON, as a table and as a page."""

from datetime import date
from pathlib import Path

from fastfruit.errors import InputError
from fastfruit.survey.figures import Figures
from fastfruit.survey.folder import replace_files
from fastfruit.survey.growth import growth_of
from fastfruit.survey.records import VERSION
from fastfruit.survey.report import render
from fastfruit.survey.season import Season
from fastfruit.survey.tables import Line, as_csv, as_json, estimate_cells, grade_keys

GROWTH_VERSION = 1
MOST_DAYS = 366  # in a season


def summarise_season(season: Season, harvest: date | None, grades_mm: list[float]) -> Figures:
    growing = {label: samples for label, samples in sorted(season.samples.items()) if len(samples) > 1}
    if not growing:
        known = sorted({day for samples in season.samples.values() for day in samples})
        cause = f"sized fruit is known only for {known[0]}" if known else "no fruit was sized"
        raise InputError(f"growth needs sizes from two days or more, but {cause}; add a survey, or give --dates")
    first, *_, last = sorted({day for samples in growing.values() for day in samples})
    if harvest and harvest < last:
        raise InputError(f"--harvest {harvest} is before the last survey, of {last}; give a later day")
    if ((harvest or last) - first).days > MOST_DAYS:
        raise InputError(f"{first} to {harvest or last} is more than one season; check the dates")
    once = [f"{label} was sized on one day only, and is left out." for label in season.samples if label not in growing]
    return {
        "version": GROWTH_VERSION,
        "fastfruit": VERSION,
        "block": season.block,
        "grades_mm": grades_mm,
        "classes": {x: growth_of(samples, harvest, grades_mm, season.weights.get(x)) for x, samples in growing.items()},
        "warnings": season.warnings + once,
    }


def growth_lines(summary: Figures) -> list[Line]:
    """One for each class and day, and for its harvest."""
    lines = []
    for label, own in summary["classes"].items():
        for day in own["dates"] + [own["harvest"]] * bool(own["harvest"]):
            kind = "measured" if "sized" in day else "projected"
            line = {"class": label, "date": day["date"], "kind": kind, "sized": day.get("sized")}
            line |= estimate_cells("mean_mm", day["mean_mm"], 1) | estimate_cells(
                "mean_weight_g", day["mean_weight_g"], 1
            )
            for key, percent in zip(grade_keys(summary["grades_mm"]), day["grades_percent"], strict=True):
                line |= estimate_cells(f"percent_{key}", percent, 0)
            lines.append(
                line
                | estimate_cells("mm_per_day", own["recent_mm_per_day" if kind == "projected" else "mm_per_day"], 3)
            )
    return lines


def write_growth(summary: Figures, out: Path) -> None:
    lines = growth_lines(summary)
    page = render("growth.html", summary=summary, lines=lines, grades=grade_keys(summary["grades_mm"]))
    out.mkdir(parents=True, exist_ok=True)
    replace_files(out, {"growth.csv": as_csv(lines), "growth.html": page, "growth.json": as_json(summary)}, scratch=out)
