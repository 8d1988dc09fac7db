"""Reads the sizes of several surveys, by class and day."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal

import msgspec

from fastfruit.errors import InputError
from fastfruit.formats.documents import read_document, text_name
from fastfruit.formats.exif import day_in
from fastfruit.survey.cautions import failed_checks
from fastfruit.survey.growth import Samples
from fastfruit.survey.passes import stored_in
from fastfruit.survey.weights import Weight


class _Row(msgspec.Struct):
    row: str
    folder: str
    day: date | None = msgspec.field(default=None, name="date")


class _Settings(msgspec.Struct):
    grades_mm: list[float]
    day: date | None = None
    weights: dict[str, Weight] = {}
    count_fallen: bool = False


class _Summary(msgspec.Struct):
    version: Literal[1]
    settings: _Settings
    rows: list[_Row]
    block: str = ""


@dataclass
class Season:
    samples: dict[str, dict[date, Samples]] = field(default_factory=lambda: defaultdict(lambda: defaultdict(dict)))
    warnings: list[str] = field(default_factory=list)
    # As the latest survey has them.
    block: str = ""
    grades_mm: list[float] = field(default_factory=list)
    weights: dict[str, Weight] = field(default_factory=dict)


def read_season(surveys: list[Path], days: list[date] | None) -> Season:
    """`days` replace the surveys' own."""
    folders = [(path.parent if path.is_file() else path) for path in surveys]
    resolved = [folder.resolve() for folder in folders]
    if twice := next((folder for folder in resolved if resolved.count(folder) > 1), None):
        raise InputError(f"{twice} is named twice; name each survey once")
    season, latest = Season(), date.min
    for folder, given in itertools.zip_longest(folders, days or ()):
        if not (folder / "summary.json").is_file():
            raise InputError(f"{folder} is no finished survey; give the --out folder of fastfruit survey")
        summary = read_document(folder / "summary.json", _Summary, "survey summary")
        last = max((_add_row(season, folder, row, summary.settings, given) for row in summary.rows), default=date.min)
        if last >= latest:
            latest, season.block = last, summary.block or text_name(folder.resolve().name)
            season.grades_mm, season.weights = summary.settings.grades_mm, summary.settings.weights
    return season


def _add_row(season: Season, folder: Path, row: _Row, settings: _Settings, given: date | None) -> date:
    """Returns its last day."""
    if not (found := stored_in(folder / row.folder)):
        raise InputError(f"{folder / row.folder} is missing or damaged; copy the whole survey, or run it again")
    name, last = f"{row.row} of {text_name(folder.resolve().name)}", date.min
    fruits = [fruit for fruit in (found.with_fallen() if settings.count_fallen else found).fruits if fruit.diameter_mm]
    if failed := failed_checks(found):
        season.warnings.append(f"{name} is left out: the check of the {failed[0].check} failed.")
    elif not fruits:
        season.warnings.append(f"{name} is left out: it has no sized fruit.")
    for fruit in () if failed else fruits:
        own = None if fruit.photo is None else found.photos[fruit.photo].taken.day
        if not (day := given or settings.day or own or row.day or day_in(folder.resolve().name)):
            raise InputError(f"{folder}: the day of {row.row} is not known; give each survey's with --dates")
        group = folder / row.folder, None if found.tracked else fruit.photo
        season.samples[fruit.label][day].setdefault(group, []).append(round(fruit.diameter_mm or 0, 1))
        last = max(last, day)
    return last
