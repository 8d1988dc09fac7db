"""The pages for the grower. Each is one file that can be mailed: it has no links, and none of the sender's paths."""

import base64
import re
from datetime import date
from pathlib import PureWindowsPath
from typing import Any

import jinja2

from fastfruit.survey.block import Block, Row
from fastfruit.survey.charts import Axis, Plan
from fastfruit.survey.figures import Figures, by_class, sizes_of
from fastfruit.survey.records import BEYOND, DOUBTFUL, UNRANGED
from fastfruit.survey.tables import CORRECTED, Line, grade_keys

_LEFT_OUT = {
    BEYOND: "behind the row",
    UNRANGED: "at an unknown distance",
    DOUBTFUL: "that may not be fruit",
}
_FOLDERS = re.compile(r"(?<![\w./\\])(?:[A-Za-z]:)?[/\\](?:[^/\\:;\n]+[/\\])+")


def render(page: str, **values: object) -> bytes:
    loader = jinja2.PackageLoader("fastfruit.survey", "pages")
    pages = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    pages.filters["day"] = lambda day: f"{day.day} {day:%B %Y}"
    return pages.get_template(page).render(today=date.today(), Axis=Axis, **values).encode(errors="replace")


def survey_report(block: Block, summary: Figures, lines: list[Line], photos: list[Line]) -> bytes:
    placed = [line for line in photos if line["latitude"] and line["count"] is not None]
    places = [[float(line[key]) for line in placed] for key in ("latitude", "longitude")]
    days = {row["date"] for row in summary["rows"]} | {line["date"] for line in photos}
    labels = list(by_class(block.fruits))
    lines = [
        line | {"title": line["row"] + f", {line['class']}" * (len(labels) > 1 and line["counted"] > 0)}
        for line in lines
    ]
    return render(
        "survey.html",
        summary=summary,
        block=block,
        labels=labels,
        lines=lines,
        yields=_yields(lines),
        days=sorted(filter(None, days)),
        model=PureWindowsPath(summary["model"]).name,
        grades=grade_keys(block.choices.grades_mm),
        histograms=_histograms(block),
        along=_along,
        left_out=_LEFT_OUT,
        placed=placed,
        plan=Plan.of(*places) if placed else None,
        without_paths=without_paths,
    )


def without_paths(text: str) -> str:
    """Leaves each file's own name."""
    return _FOLDERS.sub("", text)


def _yields(lines: list[Line]) -> list[Line]:
    """Each line that has such figures, and under it the same as the hand counts correct them."""
    shown = []
    for line in lines:
        if "per_m" in line or "kg" in line:
            shown.append(line)
            corrected = {key.removeprefix(CORRECTED): cell for key, cell in line.items() if key.startswith(CORRECTED)}
            shown += (
                [corrected | {"title": "corrected", "prefix": CORRECTED, "unsure": line["unsure"]}] if corrected else []
            )
    return shown


def _histograms(block: Block) -> dict[str, Any]:
    """By class: one axis, one highest bar, and the percentages of each row and of all rows (None)."""
    charts = {}
    for label, fruits in by_class(block.fruits).items():
        if every_mm := sizes_of(fruits).tolist():
            axis = Axis.over(every_mm, 2)
            sizes_mm = {None: every_mm} | {row.name: sizes_of(row.fruits_of(label)).tolist() for row in block.rows}
            bars = {name: [100 * n / len(own) for n in axis.counts(own)] for name, own in sizes_mm.items() if own}
            charts[label] = {"axis": axis, "bars": bars, "top": -(-max(map(max, bars.values())) // 5) * 5}
    return charts


def _along(row: Row) -> dict[str, Any] | None:
    """Over the whole way, so that a bare stretch shows."""
    found = row.found
    if along_m := [fruit.along_m for fruit in found.fruits if fruit.along_m is not None]:
        axis = Axis.over([*along_m, *(found.stretch_m or (0, found.length_m or 0))], 0.2)
        return {"axis": axis, "counts": axis.counts(along_m), "unit": "metres from the start"}
    if not found.fruits or found.frames < 2:
        return None
    unit = "image in which it was first seen" if found.tracked else "photo"
    numbers = [fruit.first_frame + 1 for fruit in found.fruits]
    axis = Axis.over([1, *numbers, len(found.photos) or found.frames], 1)
    return {"axis": axis, "counts": axis.counts(numbers), "unit": unit}
