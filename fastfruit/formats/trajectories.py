"""Files of poses over time: TUM's, EuRoC's, and any table whose titles name its columns."""

import re
import statistics
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from fastfruit.errors import InputError
from fastfruit.formats import tables
from fastfruit.formats.documents import read_text

LAYOUT = "a line is: seconds x y z qx qy qz qw, unless a line of titles names the columns"
_COMMENT = re.compile(r"#(?!N/A|[A-Z]+(/0)?[!?]).*")  # but not a spreadsheet's error
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}([.,].*)?")
_POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
_NANOSECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 10**9),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 10**6),
    **dict.fromkeys(("us", "µs", "μs", "usec", "micros", "microseconds"), 10**3),
    **dict.fromkeys(("ns", "nsec", "nsecs", "nanos", "nanosec", "nanoseconds"), 1),
}
_METRES = {
    **dict.fromkeys(("in", "inch", "inches"), 0.0254),  # first, so that "x in mm" is millimetres
    **dict.fromkeys(("ft", "feet"), 0.3048),
    **dict.fromkeys(("m", "meter", "meters", "metre", "metres"), 1.0),
    **dict.fromkeys(("cm", "centimeters", "centimetres"), 0.01),
    **dict.fromkeys(("mm", "millimeter", "millimeters", "millimetre", "millimetres"), 0.001),
}
_TIME = {"t", "ts", "time", "stamp", "timestamp", "timestamps"}
_ROTATION = {"q", "quat", "quaternion", "orientation", "ori", "rot", "rotation"}
_OTHER_VECTORS = {"v", "vel", "velocity", "twist", "linear", "angular", "a", "acc", "b", "bias", "center", "std"}
_INDEX = {"index", "idx", "id", "frame", "seq", "n", "no", "nr", "i", "row", "unnamed"}


class PoseRow(NamedTuple):
    line: int
    stamp_ns: int
    pose: list[float]  # x, y, z in metres, then qx, qy, qz, qw; NaN where the tracking was lost
    cells: dict[str, str]  # the other columns, by their titles in lower case


class _Column(NamedTuple):
    place: int
    unit: float | None = None  # in nanoseconds or in metres, where the title names it


class _Titles(NamedTuple):
    names: list[str]
    columns: dict[str, _Column]  # by "time", "fraction", or a name in _POSE


def read_poses(path: Path) -> list[PoseRow]:
    titles, lines = _lines(path)
    if not lines:
        raise InputError(f"{path}: the trajectory is empty; {LAYOUT}")
    titles = _fitted(titles, [cells for _, cells in lines[:100]])
    if missing := [name for name in ("time", *_POSE) if name not in titles.columns]:
        raise InputError(f"{path}: no column is titled {', '.join(missing)}; title them: time x y z qx qy qz qw")
    taken = {column.place for column in titles.columns.values()}
    others = {name.lower(): place for place, name in enumerate(titles.names) if place not in taken}
    times, poses = [], []
    for line, cells in lines:
        try:
            time, pose = _parse(cells, titles)
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}; {LAYOUT}") from None
        times.append(time)
        poses.append(pose)
    if 2 * len(set(times)) < len(times):
        raise InputError(
            f"{path}: most lines share their time with another, as a spreadsheet rounds it; keep every digit"
        )
    unit_ns = int(titles.columns["time"].unit or _unit_ns(times))
    return [
        PoseRow(line, round(time * unit_ns), pose, {name: cells[at] for name, at in others.items() if at < len(cells)})
        for (line, cells), time, pose in zip(lines, times, poses, strict=True)
    ]


def _lines(path: Path) -> tuple[_Titles | None, list[tuple[int, list[str]]]]:
    """The titles, which may stand in a comment, and each line of numbers under them."""
    titles, lines = None, list[tuple[int, list[str]]]()
    # Excel's own encoding spoils only the accents of a comment.
    text = read_text(path, "trajectory file", max_bytes=200_000_000, errors="replace")
    for number, line in enumerate(text.split("\n"), 1):
        cells = tables.cells_of(_COMMENT.sub("", line))
        if sum(map(tables.is_number, cells)) > 3:
            lines.append((number, cells))
        elif not lines:
            titles = _titles(line) or titles
        elif cells and not (titles and _titles(line) == titles):
            raise InputError(f"{path}, line {number}: it is no pose; {LAYOUT}")
    return titles, lines


def _titles(line: str) -> _Titles | None:
    line = re.sub(r" +(?=[\[(])", "", re.sub(r"^\s*[#%]+([^:,;]*:)?", "", line[:5000]))
    found = [_Titles(names, _columns(names)) for names in tables.splittings(line)]
    best = max(found, key=lambda titles: (len(titles.columns), -len(titles.names)), default=None)
    if best is None or not {"x", "y", "z"} <= best.columns.keys():
        return None
    is_prose = line.count(",") + line.count(";") < len(best.names) - 1 and len(best.names) > 2 * len(best.columns)
    return None if is_prose or len(best.columns) < 4 else best


def _columns(names: list[str]) -> dict[str, _Column]:
    columns: dict[str, _Column] = {}
    has_rw, has_q0 = ({name.lower() for name in names} & marks for marks in ({"rw", "r_w"}, {"q0", "q_0"}))
    for place, name in enumerate(names):
        words = re.findall(r"[^\W\d_]+|[0-9]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        words = [part for word in words for part in (word if re.fullmatch("[qtprva][xyzw]", word) else [word])]
        axis = next((word for word in reversed(words) if word in ("x", "y", "z", "w")), "")
        unit_ns = next((_NANOSECONDS[word] for word in reversed(words) if word in _NANOSECONDS), None)
        if has_q0 and len(words) == 2 and words[0] == "q" and words[1] in "0123":
            columns["q" + "wxyz"[int(words[1])]] = _Column(place)
        elif axis and (_ROTATION & {*words} or (has_rw and words[0] == "r")):
            columns.setdefault("q" + axis, _Column(place))
        elif axis and axis != "w" and words[0] != "r" and not _OTHER_VECTORS & {*words}:
            unit_m = next((_METRES[word] for word in reversed(words) if word in _METRES), None)
            columns.setdefault(axis, _Column(place, unit_m))
        elif not axis and (_TIME & {*words} or (unit_ns and len(words) == 1)):
            follows_seconds = columns.get("time") == _Column(place - 1, 10**9)
            if follows_seconds and unit_ns == 1 and words[-1] != "ns":  # ROS's sec and nanosec
                columns["fraction"] = _Column(place)
            elif "time" not in columns or "header" in words:  # the pose's own stamp, and not that of its arrival
                columns["time"] = _Column(place, unit_ns)
    before = min((column.place for column in columns.values()), default=0) - 1
    if "time" not in columns and len(columns) > 6 and before >= 0:  # a time in another language
        words = re.findall(r"[a-z]+", names[before].lower())
        if words and not _INDEX & {*words}:
            columns["time"] = _Column(before, _NANOSECONDS.get(words[-1]))
    return columns


def _fitted(titles: _Titles | None, rows: list[list[str]]) -> _Titles:
    """TUM's columns where there are no titles. Where they do not match the cells one for one, their order counts."""
    width = len(rows[0])
    if titles is None:
        titles = _Titles([], {name: _Column(place) for place, name in enumerate(("time", *_POSE))})
    elif width <= len(titles.names) and max(column.place for column in titles.columns.values()) < width:
        return titles
    places = list(range(len(titles.columns)))
    if width == len(places) + 1:  # one of the first two columns may count the lines
        index = next((place for place in (0, 1) if _counts([row[place] for row in rows])), None)
        places = places if index is None else [place for place in range(width) if place != index]
    in_order = sorted(titles.columns.items(), key=lambda item: item[1].place)
    columns = {name: column._replace(place=place) for (name, column), place in zip(in_order, places, strict=True)}
    return _Titles([""] * (places[-1] + 1), columns)


def _counts(cells: list[str]) -> bool:
    are_whole = all(re.fullmatch("[0-9]{1,8}", cell) for cell in cells)
    return are_whole and all(0 < int(after) - int(before) < 10 for before, after in pairwise(cells))


def _parse(cells: list[str], titles: _Titles) -> tuple[Decimal, list[float]]:
    if not max(column.place for column in titles.columns.values()) < len(cells) <= len(titles.names):
        raise ValueError(f"it has {len(cells)} cells, and not {len(titles.names)}")
    own = {name: cells[column.place] for name, column in titles.columns.items()}
    if {",", "."} <= {*"".join(own.values())} and any(map(_THOUSANDS.fullmatch, own.values())):
        raise ValueError("its numbers have both commas and points; write them without thousands separators")
    if not (tables.is_number(own["time"]) and abs(tables.number(own["time"])) < 9e18):
        raise ValueError("the time is not a number of seconds")
    time = Decimal(own["time"].replace(",", ".")) + Decimal(tables.number(own.get("fraction", "0"))) / 10**9
    if not time.is_finite():
        raise ValueError("the time is not a number of seconds")
    units_m = {titles.columns[name].unit for name in _POSE[:3]} - {None}
    shared_m = units_m.pop() if len(units_m) == 1 else None  # as in "x, y, z (mm)"
    scales = [titles.columns[name].unit or shared_m or 1 for name in _POSE[:3]] + [1] * 4
    return time, [tables.number(own[name]) * scale for name, scale in zip(_POSE, scales, strict=True)]


def _unit_ns(times: list[Decimal]) -> int:
    """Of times whose title names none: seconds, unless they are a date in a smaller unit, or days apart."""
    step = statistics.median([abs(after - before) for before, after in pairwise(times)] or [Decimal(0)])
    if 10**15 < times[0] < 4 * 10**15 and step < 5 * 10**6:
        return 10**3
    if times[0] > 10**14 or step > 5 * 10**5:
        return 1
    return 10**6 if 10**12 < times[0] < 4 * 10**12 else 10**9
