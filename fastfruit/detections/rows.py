"""Tables of parallel arrays. Their operations go through every field, so that none can be forgotten."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fastfruit.arrays import Array

T = TypeVar("T", bound="Rows")


class Rows:
    """For a frozen dataclass. Its arrays, lists and inner tables have a row for each fruit; other fields are shared."""

    __dataclass_fields__: Any

    def select(self: T, rows: Array) -> T:
        """`rows` holds indices or booleans."""
        return self._changed({name: _selected(column, rows) for name, column in self._columns().items()})

    def extended(self: T, count: int, **given: Any) -> T:
        """With `count` more rows, which hold NaN or zero in the fields that are not given."""
        return self._changed({name: _extended(old, count, given.get(name)) for name, old in self._columns().items()})

    def _columns(self) -> dict[str, Any]:
        fields = ((name, getattr(self, name)) for name in self.__dataclass_fields__)
        return {name: value for name, value in fields if isinstance(value, (np.ndarray, list, Rows))}

    def _changed(self: T, columns: dict[str, Any]) -> T:
        table: Any = self
        changed: T = replace(table, **columns)
        return changed


def _selected(column: Any, rows: Array) -> Any:
    if isinstance(column, list):
        return [column[row] for row in np.arange(len(column))[rows].tolist()]
    return column.select(rows) if isinstance(column, Rows) else column[rows]


def _extended(column: Any, count: int, new: Any) -> Any:
    if isinstance(column, list):
        return column + new
    if isinstance(column, Rows):
        return column.extended(count, **(new or {}))
    if new is None:
        new = np.zeros((count, *column.shape[1:]), column.dtype)
        if column.dtype.kind in "fc":
            new[:] = np.nan
    return np.concatenate([column, new], dtype=column.dtype, casting="unsafe")
