"""Reads the options that `survey` and `growth` take as text."""

import math
from datetime import date

from fastfruit.errors import InputError
from fastfruit.formats.exif import day_in


def numbers_in(text: str) -> list[float]:
    """Empty unless all are positive."""
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        return []
    return numbers if all(0 < number < math.inf for number in numbers) else []


def grades_in(text: str) -> list[float]:
    if not (limits := numbers_in(text)) or limits != sorted(set(limits)):
        raise InputError(f"--grades must be rising millimetres, such as 60,65,70,75, not {text!r}")
    return limits


def date_in(text: str, flag: str) -> date:
    if len(text.strip()) > len("2026-07-12") or not (day := day_in(text)):
        raise InputError(f"{flag} must be a day with its year first, such as 2026-07-12, not {text!r}")
    return day


def in_range(value: float | None, flag: str, least: float, most: float, unit: str) -> float | None:
    if value is not None and not least <= value <= most:
        raise InputError(f"{flag} must be {least:g} to {most:g} {unit}, not {value:g}")
    return value
