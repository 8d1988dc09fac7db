"""Makes each set-up mistake on a rendered row, and runs clean rows and real frames for false alarms.

    python benchmarks/checks.py DATA

Exits 3 if a goal is missed.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from goals import report
from rows import Row, Shot, cached

import fastfruit
from fastfruit import Config, Frame, Pipeline, Result
from fastfruit.robot import postprocessors_for

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from mistakes import MISTAKES

ROBOT = Config(base_frame="scene", gripper_radius_mm=20, workspace_m=(-9, -9, -9, 9, 9, 9))
PIPELINE = Pipeline(threads=1)
FRAMES, PATIENCE, OFF_M = 40, 10, 0.035
REAL_SETS = ("apples-lab-rgbd", "apples-stereo-rgbd", "apples-tof-rgbd", "no-fruit-rgbd", "no-fruit-desk")


def drive(seed: int, m_per_s: float, sway_m: float) -> list[Shot]:
    places_m = np.arange(FRAMES) * m_per_s / 30
    return cached(f"checks-{seed}-{m_per_s}-{sway_m}", lambda: list(Row(seed, sway_m=sway_m).drive(places_m)))


def run(frames: list[Frame]) -> list[Result]:
    postprocessors, results = postprocessors_for(ROBOT), []
    for frame in frames:
        results.append(PIPELINE.process(frame))
        for postprocessor in postprocessors:
            results[-1] = postprocessor.update(frame, results[-1])
    return results


def mistakes() -> bool:
    met = True
    for shots, speed in ((drive(8100, 0.5, 0.015), "0.5"), (drive(8101, 0.25, 0), "0.25")):
        for name, (make, words) in MISTAKES.items():
            results = run(make([shot.frame for shot in shots]))
            first = next((index for index, result in enumerate(results) if result.faults), FRAMES)
            wrong = sum(
                min(np.linalg.norm(fruit.pick.position_m - truth.center_m) for truth in shot.truths) > OFF_M
                for shot, result in list(zip(shots, results, strict=True))[min(first, PATIENCE) :]
                for fruit in result.targets
            )
            named = first < FRAMES and words in results[first].faults[0]
            text = f"{name} at {speed} m/s: named in frame {first + 1} ({PATIENCE}), then {wrong} wrong targets (0)"
            met &= report(
                text + f"; as {results[first % FRAMES].faults}" * (not named), named and first < PATIENCE and not wrong
            )
    return met


def _blurred(length_px: int) -> Callable[[Frame], Frame]:
    return lambda frame: replace(frame, color=cv2.blur(frame.color, (length_px, 1)))


def clean_rows() -> bool:
    rows = {
        "0.5 m/s, swaying": (8100, 0.5, 0.015),
        "0.25 m/s": (8101, 0.25, 0),
        "0.1 m/s, in a gale": (8102, 0.1, 0.03),
    }
    shots = {name: [shot.frame for shot in drive(*how)] for name, how in rows.items()}
    shots["blurred"] = [*map(_blurred(15), shots["0.5 m/s, swaying"])]
    shots["2 m/s"] = shots["0.5 m/s, swaying"][::4]
    shots["one frame, repeated"] = [replace(shots["0.25 m/s"][0], stamp_ns=index * 10**8) for index in range(FRAMES)]
    met = True
    for name, frames in shots.items():
        results = run(frames)
        alarms, mean_ms = sum(bool(r.faults) for r in results), np.mean([r.timings_ms["check"] for r in results[1:]])
        met &= report(
            f"clean, {name}: {alarms} alarms (0), {mean_ms:.2f} ms a frame (0.5)", not alarms and mean_ms < 0.5
        )
    return met


def real_frames(data: Path) -> bool:
    met = True
    for name in REAL_SETS:
        frames = list(fastfruit.open(data / "eval" / name))
        alarms = sum(bool(PIPELINE.process(change(f)).faults) for f in frames for change in (_blurred(1), _blurred(15)))
        named = {
            mistake: sum(bool(PIPELINE.process(frame).faults) for frame in MISTAKES[mistake][0](frames))
            for mistake in ("depth mirrored", "depth shifted by 40 px", "depth not aligned")
        }
        is_met = not alarms and (name != "apples-stereo-rgbd" or named["depth mirrored"] > len(frames) / 2)
        met &= report(f"{name}, {len(frames)} frames: {alarms} alarms, sharp and blurred (0); named: {named}", is_met)
    return met


if __name__ == "__main__":
    cv2.setNumThreads(1)
    sys.exit(0 if all([mistakes(), clean_rows(), real_frames(Path(sys.argv[1]))]) else 3)
