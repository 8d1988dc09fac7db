"""Reads caliper sizes and hand counts from a CSV file, as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from fastfruit.errors import InputError
from fastfruit.formats.documents import read_text

PLAUSIBLE_MM = (10, 400)
HEADING_LINES = 20
_UNITS_MM = {"": 1.0, "mm": 1.0, "cm": 10.0, "in": 25.4, "inch": 25.4, "inches": 25.4}
_TITLES = {
    "row": re.compile("(row|pass|source)(name|id)?"),
    "id": re.compile("(fruit)?id"),
    "diameter": re.compile(f"(?:cal+iper)?(?:diameter|size|cal+iper)({'|'.join(_UNITS_MM)})"),
    "count": re.compile("(hand|fruit|manual)?count"),
}
_SUMMARY = re.compile(r"(average|avg|mean|median|total|sum|min|max|minimum|maximum|sd|stdev|std)\W*", re.IGNORECASE)
_NO_VALUE = ("", "na", "nan", "n/a", "-", "–")


@dataclass
class Reference:
    """Of one row."""

    sample_mm: list[float] = field(default_factory=list)  # sizes without an id
    by_id_mm: dict[int, float] = field(default_factory=dict)
    hand_count: int | None = None


def read_references(path: Path, rows: list[str]) -> dict[str, Reference]:
    references: dict[str, Reference] = {}
    for line, cells, unit_mm in _records(path):
        try:
            _add(references.setdefault(_row(cells.get("row", ""), rows), Reference()), cells, unit_mm)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not references:
        raise InputError(f"{path}: there is no size and no count under the titles")
    return references


def _records(path: Path) -> Iterator[tuple[int, dict[str, str], float]]:
    """Each line with a value: its number, its cells by column, and the sizes' unit."""
    text = read_text(
        path, "reference file", max_bytes=20_000_000, errors="replace"
    )  # Excel's own encoding spoils only accents
    try:
        tables = [_under_titles(text, delimiter) for delimiter in ";\t,"]
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file ({error}); save the sheet as CSV") from None
    titles, lines = max(tables, key=lambda table: len(_columns(table[0])))
    columns = _columns(titles)
    if not columns:
        raise InputError(f"{path}: no column is titled diameter_mm or count; the others may be row and id")
    if len({name for name, _ in columns.values()}) < len(columns):
        raise InputError(f"{path}: two columns have the same meaning, among: {', '.join(titles)}; keep one")
    unit_mm = next((_UNITS_MM[match[1]] for name, match in columns.values() if name == "diameter"), 1.0)
    for line, cells in lines:
        if any(cell.strip() for cell in cells[len(titles) :]):
            raise InputError(
                f"{path}, line {line}: more cells than titles; with decimal commas, separate by semicolons"
            )
        named = {columns[place][0]: cell.strip() for place, cell in enumerate(cells) if place in columns}
        named = {name: cell for name, cell in named.items() if cell.lower() not in _NO_VALUE or name == "row"}
        if (
            cells != titles
            and not any(_SUMMARY.fullmatch(cell.strip()) for cell in cells)
            and ("diameter" in named or "count" in named)
        ):
            yield line, named, unit_mm


def _under_titles(text: str, delimiter: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The titles are the line that names most columns, and the last such, so that a sheet's heading is passed over."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines = [(reader.line_num, cells) for cells in reader if any(cell.strip() for cell in cells)] or [(0, [])]
    _, titles = max(reversed(lines[:HEADING_LINES]), key=lambda line: len(_columns(line[1])))
    return titles, lines[[cells for _, cells in lines].index(titles) + 1 :]


def _columns(titles: list[str]) -> dict[int, tuple[str, re.Match[str]]]:
    """Empty unless one of them holds values."""
    plain = [re.sub("[^a-z;,\t]", "", title.lower()) for title in titles]
    found = {
        place: (name, match)
        for place, title in enumerate(plain)
        for name, pattern in _TITLES.items()
        if (match := pattern.fullmatch(title))
    }
    return found if any(name in ("diameter", "count") for name, _ in found.values()) else {}


def _row(name: str, rows: list[str]) -> str:
    if not name and len(rows) == 1:
        return rows[0]
    for spelling in (name, name.removeprefix("'"), name.rpartition(".")[0]):
        if matches := [row for row in rows if row == spelling] or [
            r for r in rows if r.casefold() == spelling.casefold()
        ]:
            return matches[0]
    raise InputError(
        f"{f'there is no row {name!r}' if name else 'the row is not named'}; the rows are: {', '.join(rows)}"
    )


def _add(reference: Reference, cells: dict[str, str], unit_mm: float) -> None:
    if "count" in cells:
        count = _whole(cells["count"])
        # Beside sizes, a row's count may be filled down. By itself, a second one is of another tree or day.
        if reference.hand_count not in ((None, count) if "diameter" in cells else (None,)):
            raise InputError(f"this row has two hand counts, {reference.hand_count} and {count}; give their sum once")
        reference.hand_count = count
    if "diameter" not in cells:
        return
    parts = re.fullmatch(r"([0-9]+(?:[.,][0-9]+)?(?:e\+?[0-9]{1,2})?)\s*(mm|cm)?", cells["diameter"].lower())
    size_mm = float(parts[1].replace(",", ".")) * (_UNITS_MM[parts[2]] if parts[2] else unit_mm) if parts else 0
    if not PLAUSIBLE_MM[0] <= size_mm <= PLAUSIBLE_MM[1]:
        raise InputError(
            f"{cells['diameter']!r} is not a diameter of 10 to 400 mm; for centimetres, title it diameter_cm"
        )
    if "id" not in cells:
        reference.sample_mm.append(size_mm)
    elif reference.by_id_mm.setdefault(_whole(cells["id"].removeprefix("#")), size_mm) != size_mm:
        raise InputError(f"fruit {cells['id']} has two sizes; give their mean once")


def _whole(text: str) -> int:
    if not (parts := re.fullmatch(r"([0-9]{1,9})(?:[.,]0{1,2})?", re.sub(r"(?<=[0-9])[\s'](?=[0-9]{3})", "", text))):
        raise InputError(f"{text!r} is not a whole number; write it without separators")
    return int(parts[1])
