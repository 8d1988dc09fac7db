"""A bare camera matrix in three lines, or in four as ScanNet pads it."""

from fastfruit.camera.files.common import CameraFile, Saved, pinhole_fields
from fastfruit.formats import tables

NAME = "a 3×3 matrix as text"


def read(saved: Saved) -> CameraFile | None:
    if saved.document or len(saved.text) > 10_000:
        return None
    lines = (tables.cells_of(line.partition("#")[0]) for line in saved.text.splitlines())
    rows = [[*map(tables.number, cells)] for cells in lines if cells and all(map(tables.is_number, cells))]
    if len(rows) not in (3, 4) or any(len(row) != len(rows) for row in rows) or rows[2][2] != 1:
        return None
    return CameraFile(saved.path, pinhole_fields([value for row in rows[:3] for value in row[:3]], (), ""))
