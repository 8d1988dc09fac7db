"""Checks the survey's goals.

    python benchmarks/survey.py DATA [count] [window] [speed]

The rendered row takes some minutes the first time, and is kept in build/. Exits 3 if a goal is missed.
"""

import csv
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from goals import report
from rows import CACHE, Row, cached, slid_window

from fastfruit import Camera, Frame
from fastfruit.formats.labels import load_labels
from fastfruit.ros.recorder import Recorder
from fastfruit.sources.labelled import LabelledFrames

# A child's ru_maxrss starts at its parent's, which holds the rendered frames.
MEASURED = """
import pathlib, re, fastfruit.cli
fastfruit.cli.main()
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""
VISIBLE = 0.4  # the share of a fruit that must have been in sight, in three frames


def record(path: Path, frames: list[Frame]) -> Path:
    with closing(Recorder(path)) as recorder:
        for frame in frames:
            recorder.write(frame)
    return path


def survey(path: Path, folder: Path) -> tuple[list[dict], float, float]:
    """The lines of fruits.csv, the seconds taken, and the peak memory in MB."""
    start = time.perf_counter()
    out = folder / f"{path.stem}-survey"
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, "survey", path, "--out", out], capture_output=True, check=True
    )
    with (out / "fruits.csv").open() as file:
        return list(csv.DictReader(file)), time.perf_counter() - start, int(done.stdout.split()[-1]) * 1024 / 1e6


def _long_row(path: Path) -> list:
    """At 6 cm a frame, with a stop at 12 m, and a reversal from 24 m back to 21.5 m."""
    ways = (
        np.arange(0, 12, 0.06),
        np.full(20, 12),
        np.arange(12, 24, 0.06),
        np.arange(24, 21.5, -0.06),
        np.arange(21.5, 38, 0.06),
    )
    truths = []
    path.unlink(missing_ok=True)
    with closing(Recorder(path)) as recorder:
        for frame, own in Row(8600, fruit_per_m2=27, sway_m=0.005, behind=True).drive(np.concatenate(ways), fps=10):
            recorder.write(frame)
            truths += own
    return truths


def count(data: Path, folder: Path) -> bool:
    sightings = [t for t in cached("long-row", lambda: _long_row(CACHE / "long-row.mcap")) if not t.behind]
    ids, frames = np.unique([t.id for t in sightings if t.visible >= VISIBLE], return_counts=True)
    sizes_mm = {t.id: t.diameter_mm for t in sightings}
    true_mm = [sizes_mm[key] for key in ids[frames >= 3]]
    lines, _, _ = survey(CACHE / "long-row.mcap", folder)
    miss, bias_mm = (
        len(lines) / len(true_mm) - 1,
        np.mean([float(x["diameter_mm"]) for x in lines if x["diameter_mm"]]) - np.mean(true_mm),
    )
    text = f"{len(lines)} counted of {len(true_mm)} visible ({len(sizes_mm)} glimpsed): {miss:+.1%} (3%)"
    return report(f"{text}; mean diameter {bias_mm:+.2f} mm (1)", abs(miss) <= 0.03 and abs(bias_mm) <= 1)


def window(data: Path, folder: Path) -> bool:
    labelled, met = load_labels(data / "eval/apples-lab-rgbd"), True
    for picture in labelled.pictures:
        frame, apples = LabelledFrames(labelled).read(picture), len(labelled.annotations[picture.id])
        there = range(0, picture.height - 600, 30)
        frames = slid_window(frame, 600, [*there, *there[: len(there) // 2 : -1]])
        lines, _, _ = survey(record(folder / f"{picture.id}.mcap", frames), folder)
        text = f"{frame.name}: {len(lines)} counted, of {apples} apples and {len(picture.not_fruit)} tennis balls"
        met &= report(text, len(lines) == apples)
    return met


def speed(data: Path, folder: Path) -> bool:
    """The camera goes to and fro before a stretch of row. Its stamps start again each time."""
    camera = Camera(1280, 720, 910, 910, 639.5, 359.5)
    shots = cached("wide-row", lambda: list(Row(8700, fruit_per_m2=20).drive(np.arange(30) * 0.5 / 30, camera)))
    lap = [replace(shots[n].frame, stamp_ns=i * 33_333_333) for i, n in enumerate([*range(30), *range(29, -1, -1)])]
    runs = []
    for laps in (3, 30):
        path = record(folder / f"laps-{laps}.mcap", lap * laps)
        runs.append(survey(path, folder))
        path.unlink()
    (_, short_s, short_mb), (lines, long_s, long_mb) = runs
    met = report(f"60 s at 1280×720, {len(lines)} fruit: {60 / long_s:.2f}× real time (2×)", long_s <= 30)
    text = f"ten times the frames: {long_s / short_s:.1f}× the time (11×), "
    text += f"{long_mb / short_mb:.2f}× the {short_mb:.0f} MB (1.3×)"
    return met & report(text, long_s <= 11 * short_s and long_mb <= 1.3 * short_mb)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (count, window, speed)}
    with tempfile.TemporaryDirectory() as scratch:
        missed = [name for name in sys.argv[2:] or parts if not parts[name](Path(sys.argv[1]), Path(scratch))]
    sys.exit(3 if missed else 0)
