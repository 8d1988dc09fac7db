"""What the robot has said of its targets."""

import threading

import numpy as np

from fastfruit.arrays import Array
from fastfruit.errors import InputError
from fastfruit.result import Tracks

OUTCOMES = ("picked", "failed")
MAX_MARKS = 20_000
SAME_PLACE_M = 0.04


class Marks:
    """A tracker that starts anew gives new ids. A mark then goes to the fruit that hangs where its own hung."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._outcomes: dict[int, str] = {}
        self._places_m: dict[int, list[float]] = {}  # the last of each id, in the robot's frame
        self._heirs: dict[int, int] = {}  # from an id before a restart to the one after it
        self._last_id = 0

    def set(self, track_id: int, outcome: str) -> None:
        if outcome not in (*OUTCOMES, "open"):
            raise InputError(f"a target is marked picked, failed or open, not {outcome!r}")
        with self._lock:
            if not 0 < track_id <= self._last_id:
                raise InputError(f"no fruit has had the track_id {track_id}")
            while track_id in self._heirs:
                track_id = self._heirs[track_id]
            self._outcomes.pop(track_id, None)
            if outcome in OUTCOMES:
                self._outcomes[track_id] = outcome

    def of(self, tracks: Tracks, centers_m: Array) -> list[str | None]:
        """Each fruit's outcome. `centers_m` are in the robot's frame, or NaN."""
        ids, placed = tracks.ids.tolist(), np.isfinite(centers_m[:, 0])
        with self._lock:
            self._last_id = max([self._last_id, *ids])
            self._places_m |= zip(tracks.ids[placed].tolist(), centers_m[placed].tolist(), strict=True)
            if tracks.first_id > 1 and placed.any():
                self._inherit(tracks.first_id, tracks.ids[placed], centers_m[placed])
            for table in (self._outcomes, self._places_m, self._heirs):
                while len(table) > MAX_MARKS:
                    del table[next(iter(table))]
            return [self._outcomes.get(track_id) for track_id in ids]

    def _inherit(self, first_id: int, ids: Array, centers_m: Array) -> None:
        if not (orphans := [old for old in self._outcomes if old < first_id and old in self._places_m]):
            return
        gaps_m = np.linalg.norm(np.array([self._places_m[old] for old in orphans])[:, None] - centers_m, axis=2)
        for row in np.flatnonzero(gaps_m.min(axis=1) < SAME_PLACE_M).tolist():
            heir = self._heirs[orphans[row]] = int(ids[gaps_m[row].argmin()])
            self._outcomes.setdefault(heir, self._outcomes.pop(orphans[row]))
