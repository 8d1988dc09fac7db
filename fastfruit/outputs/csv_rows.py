"""A run's results for a spreadsheet: a line for each fruit, and a line for each photo or frame."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from fastfruit.formats.documents import text_name
from fastfruit.formats.exif import Taken, read_taken
from fastfruit.formats.spreadsheets import as_text, csv_bytes, fixed
from fastfruit.frame import Frame
from fastfruit.result import Fruit, Result
from fastfruit.sources import Source
from fastfruit.sources.photos import photo_files

PHOTO_COLUMNS = ("file", "date", "time", "latitude", "longitude", "altitude_m", "count", "sized", "mean_mm")
_FRAME_COLUMNS = ("source", "method", "frame")
_COLUMNS = {
    "photos.csv": (*_FRAME_COLUMNS, *PHOTO_COLUMNS, "faults"),
    "fruits.csv": (
        *(*_FRAME_COLUMNS, "file", "track_id", "class", "score", "left_px", "top_px", "right_px", "bottom_px"),
        *("visible", "x_m", "y_m", "z_m", "base_x_m", "base_y_m", "base_z_m", "diameter_mm", "diameter_sd_mm"),
        *("length_mm", "hue_deg", "blush", "temperature_c", "unmeasured", "rank", "no_pick"),
    ),
}


class CsvRows:
    """Begins its files on the first result, and adds each frame's lines as they are ready."""

    def __init__(self, folder: Path, sources: Sequence[Source]) -> None:
        self._folder, self._files = folder, {source.name: photo_files(source) for source in sources}
        self._begun = False

    def write(self, frame: Frame, result: Result) -> None:
        path = files[frame.index] if (files := self._files.get(result.source)) else None
        name = text_name(path.name) if path else result.name
        own = {"source": as_text(result.source), "method": result.method, "frame": result.frame, "file": as_text(name)}
        seen = [fruit for fruit in result.fruits if fruit.visible > 0]
        photo = taken_cells(read_taken(path) if path else Taken()) | size_cells(
            [(f.label, f.diameter_mm) for f in seen]
        )
        lines = {
            "photos.csv": [own | photo | {"faults": ". ".join(result.faults)}],
            "fruits.csv": [own | _fruit_cells(fruit) for fruit in result.fruits],
        }
        self._folder.mkdir(parents=True, exist_ok=True)
        for table, columns in _COLUMNS.items():
            with (self._folder / table).open("ab" if self._begun else "xb") as file:
                file.write(csv_bytes(columns, lines[table], titles=not self._begun))
        self._begun = True

    def close(self) -> None:
        pass


def taken_cells(taken: Taken) -> dict[str, object]:
    place = {"latitude": fixed(taken.latitude_deg, 7), "longitude": fixed(taken.longitude_deg, 7)}
    return {"date": taken.day, "time": taken.time, **place, "altitude_m": fixed(taken.altitude_m, 1)}


def size_cells(fruits: list[tuple[str, float | None]]) -> dict[str, object]:
    """From each fruit's class and diameter. Several classes have no common mean."""
    sized = [(label, round(size_mm, 1)) for label, size_mm in fruits if size_mm]
    mean_mm = statistics.fmean(size_mm for _, size_mm in sized) if len(dict(sized)) == 1 else None
    return {"count": len(fruits), "sized": len(sized), "mean_mm": fixed(mean_mm, 1)}


def _fruit_cells(fruit: Fruit) -> dict[str, object]:
    digits = {"score": 3, "visible": 2, "blush": 2}
    digits |= dict.fromkeys(("diameter_mm", "diameter_sd_mm", "length_mm", "hue_deg", "temperature_c"), 1)
    points = {"": fruit.center_m or (), "base_": fruit.center_base_m or ()}
    return {
        "track_id": fruit.track_id,
        "class": as_text(fruit.label),
        **dict(zip(("left_px", "top_px", "right_px", "bottom_px"), fruit.box, strict=True)),
        **{
            f"{own}{'xyz'[axis]}_m": fixed(value, 4)
            for own, point in points.items()
            for axis, value in enumerate(point)
        },
        **{name: fixed(getattr(fruit, name), places) for name, places in digits.items()},
        "unmeasured": fruit.unmeasured,
        "rank": fruit.pick and fruit.pick.rank,
        "no_pick": fruit.no_pick,
    }
