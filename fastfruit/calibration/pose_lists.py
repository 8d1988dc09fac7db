"""A list of poses without times: a line for each photo."""

import tempfile
from pathlib import Path, PureWindowsPath

from fastfruit.arrays import Array
from fastfruit.camera.poses import pose_of
from fastfruit.errors import InputError
from fastfruit.formats import tables
from fastfruit.formats.documents import read_text
from fastfruit.formats.images import IMAGE_SUFFIXES
from fastfruit.formats.trajectories import LAYOUT, read_poses

_LAYOUT = "a line is: x y z qx qy qz qw, after the photo's name or number if you like"


def read_pose_list(path: Path) -> list[tuple[str, Array | None]]:
    """In the file's order: the stem of the photo that each line names, if any, and its pose unless that is NaN.

    It is read as a trajectory whose times are the lines' numbers, so that titles and units mean the same in both.
    """
    lines = read_text(path, "pose file", max_bytes=200_000_000, errors="replace").split("\n")
    rows = {
        number: cells
        for number, line in enumerate(lines, 1)
        if sum(map(tables.is_number, cells := tables.cells_of(line.partition("#")[0]))) > 3
    }
    with tempfile.TemporaryDirectory() as folder:
        (timed := Path(folder, "poses")).write_text("\n".join(_with_times(path, lines, rows)), encoding="utf-8")
        try:
            return [(_photo(rows.get(row.line, [])), pose_of(row, path)) for row in read_poses(timed)]
        except InputError as error:
            raise InputError(str(error).replace(str(timed), str(path)).replace(LAYOUT, _LAYOUT)) from None


def _with_times(path: Path, lines: list[str], rows: dict[int, list[str]]) -> list[str]:
    first_line, first = next(iter(rows.items()), (0, []))
    places = [place for place, cell in enumerate(first) if tables.is_number(cell)]
    if len(places) > 8 or not places:  # such a table has titles and times of its own, or its own error
        return lines
    for number, cells in rows.items():
        if len(cells) != len(first) or len(places) < 7:
            raise InputError(f"{path}, line {number}: it has {sum(map(tables.is_number, cells))} numbers; {_LAYOUT}")

    def timed(number: int, line: str) -> str:
        titles = [cells for cells in tables.splittings(line.lstrip("#% ")) if len(cells) == len(first)]
        if number in rows or (number < first_line and titles):
            time, cells = (str(number), rows[number]) if number in rows else ("time", titles[0])
            return ";".join([time, *(cells[place] for place in places[-7:])])
        return line

    return [timed(number, line) for number, line in enumerate(lines, 1)]


def _photo(cells: list[str]) -> str:
    names = map(PureWindowsPath, cells)  # which splits at either slash
    return next((name.stem for name in names if name.suffix.lower() in IMAGE_SUFFIXES), "")
