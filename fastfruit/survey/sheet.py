"""Finds the columns and the lines of data in a reference sheet, and keeps account of what it leaves."""

import csv
import io
import math
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from fastfruit.crops import CROPS
from fastfruit.errors import InputError
from fastfruit.formats.documents import read_text
from fastfruit.formats.tables import is_number, number

HEADING_LINES = 20
UNITS_MM = {"": 1.0, "mm": 1.0, "cm": 10.0, "in": 25.4, "inch": 25.4, "inches": 25.4}
_FRUIT, _NUMBER = f"(?:fruit|{'|'.join(CROPS)})", "(?:#|no|nr|num|number)"
_TITLES = {
    "row": re.compile(f"(row|pass|source)(name|id|{_NUMBER})?"),
    "id": re.compile(f"({_FRUIT}|tag)?id{_NUMBER}?"),
    "number": re.compile(f"({_FRUIT}|tag)?{_NUMBER}|{_FRUIT}|tag"),  # an id, or only the line's number
    "class": re.compile("class|crop|species"),
    "diameter": re.compile(f"(?:{_FRUIT}|cal+iper)?(?:diameter|size|cal+iper)({'|'.join(UNITS_MM)})"),
    "count": re.compile(
        f"(hand|manual|total|{_FRUIT}e?s?)*count(ed)?(byhand)?|({_NUMBER}of|n|total){_FRUIT}e?s?|{_FRUIT}e?s?perrow"
    ),
}
_SUMMARY = re.compile(
    r"(?:(?P<min>min|minimum)|(?P<max>max|maximum)|(?P<sum>(?:grand |sub)?total|sum)|"
    r"(?P<mean>average|avg|mean|median|sd|stdev|std))\W*",
    re.IGNORECASE,
)
_NO_VALUE = ("", "na", "nan", "n/a", "-", "–")


class Line(NamedTuple):
    number: int
    cells: dict[str, str]  # by their meaning, without the empty ones
    others: dict[int, str]  # by their place

    @property
    def value(self) -> str:
        return self.cells.get("diameter") or self.cells.get("count", "")


class Sheet(NamedTuple):
    lines: list[Line]
    unit_mm: float
    account: str  # of the columns and the lines, in sentences


def read_sheet(path: Path, rows: list[str]) -> Sheet:
    titles, table = _table(path)
    columns = _columns(titles)
    meanings = _meanings(columns, table)
    if len({*meanings.values()}) < len(meanings):
        raise InputError(f"{path}: two columns have the same meaning, among: {', '.join(titles)}; keep one")
    lines = []
    for line, cells in table:
        if any(cell.strip() for cell in cells[len(titles) :]):
            raise InputError(
                f"{path}, line {line}: more cells than titles; with decimal commas, separate by semicolons"
            )
        filled = {
            place: cell.strip()
            for place, cell in enumerate(cells)
            if cell.strip() and (cell.strip().lower() not in _NO_VALUE or meanings.get(place) == "row")
        }
        known = {meanings[place]: cell for place, cell in filled.items() if place in meanings}
        lines.append(Line(line, known, {place: cell for place, cell in filled.items() if place not in meanings}))
    summaries = _summaries(lines, rows)
    left = {"a summary": sorted(summaries), "no size or count": [x.number for x in lines if not x.value]}
    used = [line for line in lines if line.value and line.number not in summaries]
    if "count" not in meanings.values():
        _refuse_unknown_counts(path, titles, lines, used)
    unit_mm = next((UNITS_MM[match[1]] for name, match in columns.values() if name == "diameter"), 1.0)
    return Sheet(used, unit_mm, _account(titles, meanings, len(used), left))


def _table(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    text = read_text(path, "reference file", max_bytes=20_000_000, errors="replace")  # Excel's spoils only accents
    try:
        tables = [_under_titles(text, delimiter) for delimiter in ";\t,"]
    except csv.Error as error:
        raise InputError(f"{path}: not a CSV file ({error}); save the sheet as CSV") from None
    titles, lines = max(tables, key=lambda table: len(_columns(table[0])))
    if not _columns(titles):
        raise InputError(f"{path}: no column is titled diameter_mm or count; the others may be row, id and class")
    return [title.strip() for title in titles], [(line, cells) for line, cells in lines if cells != titles]


def _under_titles(text: str, delimiter: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The titles are the line that names most columns, and the last such, so that a sheet's heading is passed over."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    lines = [(reader.line_num, cells) for cells in reader if any(cell.strip() for cell in cells)] or [(0, [])]
    _, titles = max(reversed(lines[:HEADING_LINES]), key=lambda line: len(_columns(line[1])))
    return titles, lines[[cells for _, cells in lines].index(titles) + 1 :]


def _columns(titles: list[str]) -> dict[int, tuple[str, re.Match[str]]]:
    """Empty unless one of them holds values."""
    plain = [re.sub("[^a-z#;,\t]", "", re.sub("№|n[°º]", "no", title.lower())) for title in titles]
    found = {
        place: (name, match)
        for place, title in enumerate(plain)
        for name, pattern in _TITLES.items()
        if (match := pattern.fullmatch(title))
    }
    return found if any(name in ("diameter", "count") for name, _ in found.values()) else {}


def _meanings(columns: dict[int, tuple[str, re.Match[str]]], table: list[tuple[int, list[str]]]) -> dict[int, str]:
    """A column of numbers can hold ids only beside sizes, and where no other column does."""
    meanings = {place: name for place, (name, _) in columns.items() if name != "number"}
    sizes = next((place for place, name in meanings.items() if name == "diameter"), None)
    if sizes is None or "id" in meanings.values():
        return meanings
    sized = [cells for _, cells in table if "".join(cells[sizes : sizes + 1]).strip()]
    numbers = [
        place
        for place in columns.keys() - meanings.keys()
        if any(is_number("".join(cells[place : place + 1]).strip(" #")) for cells in sized)
    ]
    # "Fruit no" says more than a plain "No." beside it.
    return meanings | dict.fromkeys(sorted(numbers, key=lambda place: len(columns[place][1][0]))[-1:], "number")


def _summaries(lines: list[Line], rows: list[str]) -> set[int]:
    """Max may be a person or a row, and "total" the note on a hand count. A summary repeats what other lines give."""
    names, lines = {row.casefold() for row in rows}, [line for line in lines if line.value]
    words = {line.number: _summary_word(line, names) for line in lines}
    repeated, found = _repeatable(lines, {key for key, word in words.items() if word}), set()
    for line in lines:
        if not (word := words[line.number]):
            continue
        is_hand_count = word["sum"] and "diameter" not in line.cells and line.cells.get("row", "").casefold() in names
        if (word.string in line.cells.values() or (len(rows) > 1 and "row" not in line.cells)) and not is_hand_count:
            found.add(line.number)
        elif line.cells.keys().isdisjoint(("id", "number")):
            given = [own.get(str(word.lastgroup), math.nan) for own in repeated[line.number]]
            if word["mean"] or (is_number(line.value) and any(abs(number(line.value) - one) < 0.051 for one in given)):
                found.add(line.number)
    return found


def _repeatable(lines: list[Line], worded: set[int]) -> dict[int, list[dict[str, float]]]:
    """For each line with a summary's word: what the plain lines give, in its row, just above it, and in all."""
    groups = defaultdict[tuple[bool, str | int | None], list[float]](list)
    scopes, block = {}, 0
    for before, line in zip([None, *lines], lines, strict=False):
        block += before is not None and before.number in worded and line.number not in worded
        own = {("diameter" in line.cells, scope) for scope in (line.cells.get("row"), block, None)}
        if line.number in worded:
            scopes[line.number] = own
        elif is_number(line.value):
            for scope in own:
                groups[scope].append(number(line.value))
    given = {key: {"min": min(own), "max": max(own), "sum": sum(own)} for key, own in groups.items() if len(own) > 1}
    return {line: [given[scope] for scope in own if scope in given] for line, own in scopes.items()}


def _summary_word(line: Line, row_names: set[str]) -> re.Match[str] | None:
    cells = [cell for name, cell in line.cells.items() if name != "row" or cell.casefold() not in row_names]
    return next(filter(None, map(_SUMMARY.fullmatch, [*cells, *line.others.values()])), None)


def _refuse_unknown_counts(path: Path, titles: list[str], lines: list[Line], used: list[Line]) -> None:
    """A number that is the only value of its line, in a column of its own, would be lost."""
    beside_values = {place for line in used for place in line.others}
    for line in lines:
        for place, cell in () if line.value else line.others.items():
            if place not in beside_values and re.fullmatch(r"[0-9][0-9\s.,']*", cell):
                raise InputError(
                    f"{path}, line {line.number}: {cell} stands under the unknown title {titles[place]!r}; title that "
                    "column count if it is a hand count, or remove it"
                )


def _account(titles: list[str], meanings: dict[int, str], used: int, left: dict[str, list[int]]) -> str:
    read = ", ".join(f"“{titles[place]}” as {name}" for place, name in sorted(meanings.items()))
    unread = ", ".join(f"“{title}”" for place, title in enumerate(titles) if title and place not in meanings)
    reasons = [
        f"line{'s' * (len(own) > 1)} {', '.join(map(str, own[:8]))}{', …' * (len(own) > 8)}: {reason}"
        for reason, own in left.items()
        if own
    ]
    why = f" ({'; '.join(reasons)})" if reasons else ""
    return (
        f"Columns used: {read}. Columns left: {unread or 'none'}. "
        f"Lines used: {used}. Lines left: {sum(map(len, left.values()))}{why}."
    )
