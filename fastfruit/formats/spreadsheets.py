"""CSV files for spreadsheets."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence


def csv_bytes(columns: Sequence[str], lines: Iterable[Mapping[str, object]], *, titles: bool = True) -> bytes:
    """What a line lacks, or has as None, stays empty."""
    writer = csv.DictWriter(text := io.StringIO(), columns, extrasaction="ignore")
    if titles:
        writer.writerow({column: as_text(column) for column in columns})
    writer.writerows(lines)
    return text.getvalue().encode()


def as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) or name.startswith(("\t", "\r")) else name


def fixed(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"
