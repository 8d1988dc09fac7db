"""Chooses a source's still, distinct views of the board.

Stillness is judged in the image, so it holds whatever is wrong with the robot's poses or their clock.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fastfruit.calibration.board import Board
from fastfruit.calibration.motions import angle_deg
from fastfruit.calibration.sighting import Sighting, sight
from fastfruit.camera.transforms import moved
from fastfruit.errors import FrameError, InputError
from fastfruit.frame import time_ns
from fastfruit.sources import Source

MIN_VIEWS = 8
MAX_PHOTOS = 100  # more frames than this are a continuous recording
STEP_NS = 95_000_000  # between the frames of a recording that are looked at
STOP_NS = 350_000_000  # the shortest stop
STILL_RAD = 0.001  # how far the corners may wander in a stop: 0.5 mm at half a metre
DISTINCT_DEG, DISTINCT_M = 3.0, 0.02


@dataclass(frozen=True, eq=False)
class View:
    name: str
    index: int
    stamp_ns: int
    optical_frame: str
    sighting: Sighting


class ViewChooser:
    """Iterates over the views, each as soon as its stop ends. A few frames with no stops among them are photos."""

    def __init__(self, source: Source, board: Board, fps: float, *, photos: bool = False) -> None:
        self._source, self._board, self._fps = source, board, fps
        self._few = photos or (source.frame_count or np.inf) <= MAX_PHOTOS
        self._photos = photos or (self._few and not source.sequence)
        self._faults: list[tuple[str, str]] = []
        self._chosen: list[View] = []
        self._seen = 0

    def __iter__(self) -> Iterator[View]:
        passing = []
        for run in self._runs():
            if self._photos or run[-1].stamp_ns - run[0].stamp_ns >= STOP_NS:
                yield from self._if_distinct(run)
            elif self._few:
                passing.append(run)
        if self._few and not self._chosen:
            self._photos = True
            for run in passing:
                yield from self._if_distinct(run)
        if len(self._chosen) < MIN_VIEWS:
            raise InputError(f"{self._source.name}: {self._shortage()}")
        for name, fault in self._faults if self._photos else ():
            self._source.skip(f"{name}: {fault}")

    def _runs(self) -> Iterator[list[View]]:
        """Consecutive frames in which the board stays put."""
        run: list[View] = []
        for view in self._views():
            if run and not (view and _stays(run[0].sighting, view.sighting)):
                yield run
                run = []
            run += [view] if view else []
        if run:
            yield run

    def _views(self) -> Iterator[View | None]:
        last_ns: int | None = None

        def due(index: int, stamp_ns: int | None) -> bool:
            nonlocal last_ns
            now_ns = time_ns(index, stamp_ns, self._fps)
            if wanted := last_ns is None or not 0 <= now_ns - last_ns < STEP_NS:
                last_ns = now_ns
            return wanted

        if not (self._few or self._source.live):
            self._source.wanted = due
        for frame in self._source:
            try:
                sighting = sight(frame, self._board)
            except FrameError as error:
                self._faults.append((frame.name, str(error)))
                yield None
            else:
                self._seen += 1
                stamp_ns = time_ns(frame.index, frame.stamp_ns, self._fps)
                yield View(frame.name, frame.index, stamp_ns, frame.optical_frame, sighting)

    def _if_distinct(self, run: list[View]) -> Iterator[View]:
        view = run[len(run) // 2]  # furthest from the motion before and after it
        if not any(_alike(view.sighting, other.sighting) for other in self._chosen):
            self._chosen.append(view)
            yield view

    def _shortage(self) -> str:
        count = f"{MIN_VIEWS} distinct views of the board are needed, and there are {len(self._chosen)}"
        if self._faults and (self._seen < MIN_VIEWS or (self._photos and len(self._chosen) == self._seen)):
            commonest = Counter(fault for _, fault in self._faults).most_common(1)[0][0]
            return f"{count}. In {len(self._faults)} of {len(self._faults) + self._seen} frames, {commonest}"
        if len(self._chosen) == 1 and self._seen >= MIN_VIEWS:
            return (
                f"{count}: the poses are too alike; rotate the wrist between them. "
                "For a fixed camera, the board must be on the arm"
            )
        if not self._photos:
            return f"{count}; stop the arm for a second at each of 20 poses, and rotate the wrist between them"
        cause = ": the poses are too alike" if self._seen >= MIN_VIEWS else ""
        return f"{count}{cause}; take 20, and rotate the wrist between them"


def _stays(first: Sighting, later: Sighting) -> bool:
    before_m, after_m = (moved(one.camera_from_board, first.corners_m) for one in (first, later))
    shifts = after_m[:, :2] / after_m[:, 2:] - before_m[:, :2] / before_m[:, 2:]
    return bool(np.linalg.norm(shifts, axis=1).mean() < STILL_RAD)


def _alike(first: Sighting, second: Sighting) -> bool:
    one, other = first.camera_from_board, second.camera_from_board
    return angle_deg(one, other) < DISTINCT_DEG and bool(np.linalg.norm((one - other)[:3, 3]) < DISTINCT_M)
