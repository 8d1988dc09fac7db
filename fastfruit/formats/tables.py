"""Lines of numbers, as programs and spreadsheets write them."""

import csv
import re
from collections.abc import Iterator

_NUMBER = re.compile(r"[+-]?(([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]+)?|nan)", re.IGNORECASE)


def splittings(line: str) -> Iterator[list[str]]:
    """The line's cells by each separator that it has: semicolons, tabs, spaces, then commas, which may be decimal."""
    line = line.replace("−", "-").replace("\N{NO-BREAK SPACE}", " ")
    for separator in (mark for mark in ";|\t ," if mark in line):
        spaced = " ".join(line.split()) if separator == " " else line
        try:
            cells = next(csv.reader([spaced], delimiter=separator, skipinitialspace=separator != "\t"), [])
        except csv.Error:
            continue
        cells = [cell.strip(" \t,'") for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def cells_of(line: str) -> list[str]:
    """By the separator that gives the most numbers. Of two that give none, the first counts."""
    best: list[str] = []
    for cells in splittings(line):
        if len(cells) > 1 and all(map(is_number, cells)):
            return cells
        if (sum(map(is_number, cells)), len(cells) > 1) > (sum(map(is_number, best)), len(best) > 1):
            best = cells
    return best or line.strip(' \t,;|"').split()


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def number(cell: str) -> float:
    """With a decimal point or a decimal comma."""
    if not is_number(cell):
        raise ValueError(f"{cell[:40]!r} is not a plain number")
    return float(cell.replace(",", "."))
