"""Checks the survey's count, with the missed and the false fruit, which cancel in a net figure.

    python benchmarks/counts.py DATA [pan] [rows] [fruitless]

The rendered rows take some minutes the first time, and are kept in build/. Exits 3 if a goal is missed.
"""

import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from goals import report
from rows import Row, Shot, Truth, cached

from fastfruit import Frame, Pipeline, Tracker
from fastfruit.detections.boxes import box_ious
from fastfruit.formats.labels import load_labels
from fastfruit.sources.labelled import LabelledFrames
from fastfruit.survey.census import Census

PIPELINE = Pipeline(threads=1)
PLACES_M = np.arange(0, 3, 0.04)
VISIBLE, VISIBLE_FRAMES = 0.4, 3  # a rendered fruit must be counted if this much of it is in sight this often
POST_Z_M, POST_WIDTH_M, POST_SPACING_M = 0.5, 0.14, 1.1  # a post then hides each fruit for seven frames
WINDOW_PX, PAN_PX = 720, 24


class Count(NamedTuple):
    wanted: int
    counted: int
    missed: int
    false: int  # no fruit, or a fruit that is counted already

    def __str__(self) -> str:
        return f"{self.counted} counted of {self.wanted}, with {self.missed} missed and {self.false} false"


def count(shots: list[Shot]) -> Count:
    """A counted fruit is the true one that its tracks lay on most often."""
    tracker, votes = Tracker(), defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        census = Census(tracker, Path(scratch), 2.5)
        for frame, truths in shots:
            census.write(frame, result := census.update(frame, tracker.update(frame, PIPELINE.process(frame))))
            for fruit in (fruit for fruit in result.fruits if fruit.visible > 0):
                ious = box_ious(np.array(fruit.box), np.array([truth.box for truth in truths]))[0]
                votes[fruit.track_id][truths[ious.argmax()].id if ious.max(initial=0) >= 0.3 else None] += 1
        names = [sum((votes[key] for key in keys), Counter()).most_common(1)[0][0] for keys in census.fruit_tracks()]
    sightings = Counter(truth.id for shot in shots for truth in shot.truths if truth.visible >= VISIBLE)
    wanted, found = {key for key, frames in sightings.items() if frames >= VISIBLE_FRAMES}, set(names) - {None}
    return Count(len(wanted), len(names), len(wanted - found), len(names) - len(found))


def panned(color: np.ndarray, boxes: np.ndarray) -> Iterator[Shot]:
    for index, x in enumerate(range(0, color.shape[1] - WINDOW_PX + 1, PAN_PX)):
        seen = (boxes - (x, 0, x, 0)).clip(0, (WINDOW_PX, np.inf) * 2)
        truths = [Truth(key, box, 1, np.zeros(3), 0, False) for key, box in enumerate(seen) if box[2] > box[0]]
        yield Shot(Frame(color[:, x : x + WINDOW_PX].copy(), index=index), truths)


def behind_posts(shot: Shot) -> Shot:
    frame, camera = shot.frame, shot.frame.camera
    along_m = frame.base_from_camera[0, 3] + POST_Z_M * (np.arange(camera.width) - camera.cx) / camera.fx
    is_post = (along_m - 0.5) % POST_SPACING_M < POST_WIDTH_M
    color, depth = frame.color.copy(), frame.depth.copy()
    color[:, is_post], depth[:, is_post] = (60, 80, 100), POST_Z_M / frame.depth_unit_m
    return shot._replace(frame=replace(frame, color=color, depth=depth))


def drive(seed: int, fruit_per_m2: float) -> list[Shot]:
    row = Row(seed, fruit_per_m2=fruit_per_m2, sway_m=0.005)
    return cached(f"count-{seed}", lambda: list(row.drive(PLACES_M, fps=15)))


def pan(data: Path) -> bool:
    labelled = load_labels(data / "eval/apples-fuji-whole")
    (picture,), scale = labelled.pictures, 1920 / labelled.pictures[0].width
    color = cv2.resize(LabelledFrames(labelled).read(picture).color, None, None, scale, scale, cv2.INTER_AREA)
    found = count(list(panned(color, scale * np.array([label.box for label in labelled.annotations[picture.id]]))))
    return report(f"a pan over a real tree: {found} (within 12%)", abs(found.counted / found.wanted - 1) <= 0.12)


def rows(data: Path) -> bool:
    met, drives = True, [drive(seed, 20) for seed in range(8801, 8806)]
    for name, change in (("without posts", lambda shot: shot), ("with posts", behind_posts)):
        counts = [count([*map(change, shots)]) for shots in drives]
        total, error = Count(*np.sum(counts, axis=0)), np.mean([abs(c.counted / c.wanted - 1) for c in counts])
        text = f"five rendered rows {name}: {total} (5% each); a row is {error:.1%} off on average (3%)"
        met &= report(text, error <= 0.03 and max(total.missed, total.false) < 0.05 * total.wanted)
    return met


def fruitless(data: Path) -> bool:
    """A real row is a strip of the photos that training holds out."""
    counts = {f"rendered {seed}": count(drive(seed, 0)).counted for seed in range(8811, 8814)}
    for name in ("cherry-foliage", "no-fruit-leaves", "no-fruit-ground"):
        _, held_out = load_labels(data / "train" / name).split(0.1)
        photos = [cv2.resize(LabelledFrames(held_out).read(p).color, (640, 640)) for p in held_out.pictures[:5]]
        counts[name] = count(list(panned(np.hstack(photos), np.zeros((0, 4))))).counted
    return report(f"rows without fruit: {counts} (0)", not any(counts.values()))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pan, rows, fruitless)}
    missed = [name for name in sys.argv[2:] or parts if not parts[name](Path(sys.argv[1]))]
    sys.exit(3 if missed else 0)
