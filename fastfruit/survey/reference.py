"""Reads caliper sizes and hand counts from a CSV file, as spreadsheets save it."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from fastfruit.crops import CROPS
from fastfruit.errors import InputError
from fastfruit.formats.images import IMAGE_SUFFIXES
from fastfruit.sources.video_depth import VIDEO_SUFFIXES
from fastfruit.survey.sheet import UNITS_MM, Line, read_sheet

PLAUSIBLE_MM = (10, 400)
_ENDINGS = {*IMAGE_SUFFIXES, *VIDEO_SUFFIXES, ".mcap", ".bag", ".db3", ".0"}  # a spreadsheet may write row 1 as 1.0


@dataclass
class Reference:
    """Of one row, or of one class in it."""

    sample_mm: list[float] = field(default_factory=list)  # sizes without an id
    by_id_mm: dict[int, float] = field(default_factory=dict)
    hand_count: int | None = None
    by_class: dict[str, "Reference"] = field(default_factory=dict)  # samples and hand counts that name their class
    numbered_mm: dict[int, float] = field(default_factory=dict, compare=False)  # the sample's, by running numbers

    def take_numbers_as_ids(self) -> None:
        samples = [own.sample_mm for own in (self, *self.by_class.values())]
        for size_mm in self.numbered_mm.values():
            next(sample for sample in samples if size_mm in sample).remove(size_mm)
        self.by_id_mm, self.numbered_mm = self.numbered_mm, {}


class References(dict[str, Reference]):
    """By row."""

    account = ""  # which columns and lines were used


def read_references(path: Path, rows: list[str], labels: Collection[str] | None = None) -> References:
    """`labels` are the classes that were counted, once they are known."""
    sheet, references = read_sheet(path, rows), References()
    references.account, running = sheet.account, _are_running(sheet.lines)
    for line in sheet.lines:
        try:
            reference = references.setdefault(_row(line.cells.get("row", ""), rows), Reference())
            _add(reference, line.cells, _label(line.cells.get("class", ""), labels), sheet.unit_mm, running)
        except InputError as error:
            raise InputError(f"{path}, line {line.number}: {error}") from None
    if not references:
        raise InputError(f"{path}: there is no size and no count under the titles")
    return references


def _are_running(lines: list[Line]) -> bool:
    """1, 2, 3 may be ids, or only the lines' numbers. They may start again, for each row or tree."""
    numbers = [re.match("#?([0-9]{0,9})", line.cells["number"]) for line in lines if "number" in line.cells]
    values = [int(found[1] or 0) for found in numbers if found]
    return all(value in (1, before + 1) for before, value in zip([0, *values], values, strict=False))


def _row(name: str, rows: list[str]) -> str:
    if not name and len(rows) == 1:
        return rows[0]
    stem, dot, ending = name.rpartition(".")
    for spelling in (name, name.removeprefix("'"), stem if dot + ending.lower() in _ENDINGS else name):
        alike = [row for row in rows if row.casefold() == spelling.casefold()]
        if alike:
            return spelling if spelling in alike else alike[0]
    cause = f"there is no row {name!r}" if name else "the row is not named"
    raise InputError(f"{cause}; the rows are: {', '.join(rows)}")


def _label(text: str, labels: Collection[str] | None) -> str:
    """Empty for what is no class, such as a cultivar or a grade."""
    if labels is None:
        return text.lower()
    known = (label for label in (*labels, *CROPS) if re.fullmatch(f"{re.escape(label)}(e?s)?", text, re.IGNORECASE))
    return next(known, "")


def _add(reference: Reference, cells: dict[str, str], label: str, unit_mm: float, running: bool) -> None:
    key = cells.get("id") or (None if running else cells.get("number"))
    own = reference.by_class.setdefault(label, Reference()) if label and ("count" in cells or not key) else reference
    if "count" in cells:
        count = _whole(cells["count"])
        # Beside sizes, a row's count may be filled down. By itself, a second one is of another tree or day.
        if own.hand_count not in ((None, count) if "diameter" in cells else (None,)):
            raise InputError(f"this row has two hand counts, {own.hand_count} and {count}; give their sum once")
        own.hand_count = count
    if "diameter" not in cells:
        return
    size_mm = _size_mm(cells["diameter"], unit_mm)
    if not key:
        own.sample_mm.append(size_mm)
        if "number" in cells:
            reference.numbered_mm[_whole(cells["number"].strip("#."))] = size_mm
    elif reference.by_id_mm.setdefault(_whole(key.strip("#.")), size_mm) != size_mm:
        raise InputError(f"fruit {key} has two sizes; give their mean once")


def _size_mm(text: str, unit_mm: float) -> float:
    parts = re.fullmatch(r"([0-9]+(?:[.,][0-9]+)?(?:e\+?[0-9]{1,2})?)\s*(mm|cm)?", text.lower())
    size_mm = float(parts[1].replace(",", ".")) * (UNITS_MM[parts[2]] if parts[2] else unit_mm) if parts else 0
    if not PLAUSIBLE_MM[0] <= size_mm <= PLAUSIBLE_MM[1]:
        raise InputError(f"{text!r} is not a diameter of 10 to 400 mm; for centimetres, title it diameter_cm")
    return size_mm


def _whole(text: str) -> int:
    if not (parts := re.fullmatch(r"([0-9]{1,9})(?:[.,]0{1,2})?", re.sub(r"(?<=[0-9])[\s'](?=[0-9]{3})", "", text))):
        raise InputError(f"{text!r} is not a whole number; write it without separators")
    return int(parts[1])
