"""A survey's tables, for a spreadsheet and for a map."""

from collections.abc import Iterator
from typing import Any

import msgspec

from fastfruit.evaluation.sizes import INTERVAL_90
from fastfruit.formats.spreadsheets import as_text, csv_bytes, fixed
from fastfruit.outputs.csv_rows import PHOTO_COLUMNS, size_cells, taken_cells
from fastfruit.survey.block import Block, Row
from fastfruit.survey.figures import Figures, by_class, grade_names
from fastfruit.survey.records import CountedFruit
from fastfruit.survey.summary import folder_of
from fastfruit.survey.yields import DIGITS

TOTAL, CORRECTED = "All rows", "corrected_"
FRUIT_COLUMNS = (
    *("row", "id", "class", "x_m", "y_m", "z_m", "along_m", "diameter_mm", "diameter_low_mm", "diameter_high_mm"),
    *("length_mm", "views", "visible", "weight_g", "picture"),
)
_LATER_COLUMNS = ("hue_deg", "blush", "file")  # a survey of fastfruit 0.1.0 has nothing to put in them
_NAMES = ("row", "class", "file", "unsure")  # the columns with the user's text
_PHOTO_TEXTS = ("row", "file", "date", "time", "picture")
Line = dict[str, Any]


def as_csv(lines: list[Line], columns: tuple[str, ...] = ()) -> bytes:
    """By default, with the columns that any line has."""
    columns = columns or tuple(dict.fromkeys(key for line in sorted(lines, key=len, reverse=True) for key in line))
    return csv_bytes(columns, (line | {key: as_text(line[key]) for key in _NAMES if key in line} for line in lines))


def fruits_csv(block: Block) -> bytes:
    is_old = all(row.found.counted_by == "0.1.0" for row in block.rows)
    lines = [_fruit_line(fruit, row, block) for row in block.rows for fruit in row.found.fruits]
    return as_csv(lines, FRUIT_COLUMNS + (() if is_old else _LATER_COLUMNS))


def _fruit_line(fruit: CountedFruit, row: Row, block: Block) -> Line:
    size_mm, margin_mm = fruit.diameter_mm, INTERVAL_90 * (fruit.diameter_sd_mm or 0)
    sizes_mm = (size_mm, size_mm and size_mm - margin_mm, size_mm and size_mm + margin_mm, fruit.length_mm)
    weight = block.choices.weights.get(fruit.label)
    cells = [
        *(row.name, fruit.id, fruit.label),
        *(fixed(value, 3) for value in (*(fruit.position_m or [None] * 3), fruit.along_m)),
        *(fixed(value, 1) for value in sizes_mm),
        *(fruit.views, fixed(fruit.visible, 2), fixed(weight.grams(size_mm) if weight and size_mm else None, 0)),
        fruit.picture and (folder_of(row) / fruit.picture).as_posix(),
        *(fixed(fruit.hue_deg, 1), fixed(fruit.blush, 2)),
        "" if fruit.photo is None else row.found.photos[fruit.photo].file,
    ]
    return dict(zip(FRUIT_COLUMNS + _LATER_COLUMNS, cells, strict=True))


def photo_lines(block: Block) -> list[Line]:
    """A photo that could not be read has no count, which is not a count of 0."""
    labels, lines = list(by_class(block.fruits)), []
    for row in block.rows:
        found, shown = row.found, {fruit.photo: fruit.picture for fruit in row.found.fruits + row.found.fallen}
        for index, photo in enumerate(found.photos):
            line = {"row": row.name, **dict.fromkeys(PHOTO_COLUMNS), "file": photo.file, **taken_cells(photo.taken)}
            line["date"] = block.choices.day or line["date"]
            line["picture"] = (folder_of(row) / shown[index]).as_posix() if index in shown else None
            if photo.ids is not None:
                fruits = [found.fruits[key - 1] for key in photo.ids if key <= len(found.fruits)]
                line |= size_cells([(fruit.label, fruit.diameter_mm) for fruit in fruits])
                for label in labels if len(labels) > 1 else ():
                    own = size_cells([(label, fruit.diameter_mm) for fruit in fruits if fruit.label == label])
                    line |= {f"{key}_{label}": value for key, value in own.items()}
            lines.append(line)
    return lines


def geojson(photos: list[Line]) -> bytes | None:
    """RFC 7946: a point for each photo with a position."""
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [float(line["longitude"]), float(line["latitude"])]},
            "properties": {key: _typed(key, cell) for key, cell in line.items()},
        }
        for line in photos
        if line["latitude"]
    ]
    return as_json({"type": "FeatureCollection", "features": features}) if features else None


def as_json(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def _typed(key: str, cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return None if not cell else cell if key in _PHOTO_TEXTS else float(cell)


def row_lines(summary: Figures) -> list[Line]:
    """One for each row and class, and for the total. The report and the terminal show these same cells."""
    grades = grade_keys(summary["settings"]["grades_mm"])
    total = [summary["total"] | {"row": TOTAL, "date": None}] if summary["total"] else []
    return [line for row in summary["rows"] + total for line in _row_lines(row, grades)]


def grade_keys(grades_mm: list[float]) -> dict[str, str]:
    """Each grade's name, by its part of a column's title."""
    return {name.replace("–", "_to_").replace(" ", "_"): name for name in grade_names(grades_mm)}


def _row_lines(row: Figures, grades: dict[str, str]) -> Iterator[Line]:
    for place, (label, own) in enumerate(row["classes"].items() or [("", {"counted": 0, "sized": 0})]):
        line = {"row": row["row"], "class": label, "date": row["date"], "unsure": "; ".join(row["unsure"])}
        line |= {"counted": own["counted"], "sized": own["sized"], "fallen": None if place else row["fallen"]}
        line |= {"frames": row.get("frames"), "length_m": fixed(row["row_length_m"], 1)}
        line |= {key: fixed(own.get(key), 1) for key in ("mean_mm", "mean_weight_g", "mean_hue_deg")}
        line["mean_blush"] = fixed(own.get("mean_blush"), 2)
        line |= {f"p{percent}_mm": fixed(size_mm, 1) for percent, size_mm in own.get("percentiles_mm", {}).items()}
        for key, grade in zip(grades, own.get("grades", ()), strict=False):
            line |= {f"fruit_{key}": grade["fruit"], f"percent_{key}": fixed(100 * grade["share"], 0)}
        for kind, prefix in (("seen", ""), ("corrected", CORRECTED)):
            if scaled := own.get("yield", {}).get(kind):
                estimates = [(name, scaled[name], DIGITS[name]) for name in DIGITS if prefix or name != "fruit"]
                by_grade = zip(grades, scaled["grades_kg"] or (), strict=False)
                for name, estimate, digits in estimates + [(f"kg_{key}", kg, DIGITS["kg"]) for key, kg in by_grade]:
                    line |= estimate_cells(prefix + name, estimate, digits)
        yield line


def estimate_cells(name: str, estimate: dict[str, float] | None, digits: int) -> Line:
    ends = {"value": name, "low": f"{name}_low", "high": f"{name}_high"}
    return {key: fixed(estimate[end], digits) for end, key in ends.items()} if estimate else {}
