"""Checks the goals of tracking.

    python benchmarks/tracking.py DATA [row] [window] [strawberries] [approach] [fusion]

Exits 3 if a goal is missed.
"""

import json
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import lap
import numpy as np
from goals import report
from rows import CAMERA, Row, cached, slid_window

import fastfruit
from fastfruit import Config, Pipeline, RobotFrame, Tracker
from fastfruit.detections.boxes import box_ious
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.formats.labels import load_labels
from fastfruit.scenes import orchard
from fastfruit.sources.labelled import LabelledFrames

PIPELINE = Pipeline(threads=1)
ROBOT = Config(base_frame="scene")
TARGET_VISIBLE = 0.4  # fruit with less in sight is neither asked for nor counted as false


def idf1(frames: list[tuple[list, list]], min_iou: float = 0.5) -> float:
    """Each frame has true (id, box, counts) and found (id, box). As in MOTChallenge, with its ignored targets."""
    overlaps, true_count, found_count = Counter(), 0, 0
    for truths, found in frames:
        ious = box_ious(np.array([box for _, box in found]), np.array([box for _, box, _ in truths]))
        counts = np.array([counted for *_, counted in truths], bool)
        true_count += counts.sum()
        for (track, _), row in zip(found, ious, strict=True):
            if not (len(row) and row.max() > 0.1 and not counts[row.argmax()]):
                found_count += 1
                overlaps.update((truths[t][0], track) for t in np.flatnonzero(counts & (row >= min_iou)))
    rows, columns = ({key: n for n, key in enumerate({pair[side] for pair in overlaps})} for side in (0, 1))
    table = np.zeros((len(rows), len(columns)))
    for (truth, track), count in overlaps.items():
        table[rows[truth], columns[track]] = count
    return -2 * lap.lapjv(-table, extend_cost=True)[0] / (true_count + found_count)


def drive() -> list:
    return cached("swaying-row", lambda: list(Row(8100, sway_m=0.015).drive(np.arange(150) * 0.5 / 30)))


def row(data: Path) -> bool:
    shots, met = drive(), True
    results = [PIPELINE.process(shot.frame) for shot in shots]
    for has_poses, goal in ((True, 0.95), (False, 0.9)):
        tracker, frames = Tracker(), []
        for (frame, truths), result in zip(shots, results, strict=True):
            fruits = tracker.update(frame if has_poses else replace(frame, base_from_camera=None), result).fruits
            true = [(t.id, t.box, t.visible >= TARGET_VISIBLE) for t in truths]
            frames.append((true, [(fruit.track_id, fruit.box) for fruit in fruits if fruit.visible > 0]))
        ideal = [(t, [(_nearest(t, box), box) for _, box in found]) for t, found in frames]
        text = f"row {'with' if has_poses else 'without'} poses: IDF1 {idf1(frames):.3f} ({goal})"
        met &= report(f"{text}; {idf1(ideal):.3f} with perfect identities on these detections", idf1(frames) >= goal)
    return met


def _nearest(truths: list, box: tuple) -> int:
    return truths[box_ious(np.array(box), np.array([box for _, box, _ in truths])).argmax()][0] if truths else -1


def window(data: Path) -> bool:
    labelled, met = load_labels(data / "eval/apples-lab-rgbd"), True
    for picture in labelled.pictures:
        frame, boxes = (
            LabelledFrames(labelled).read(picture),
            np.array([label.box for label in labelled.annotations[picture.id]]),
        )
        there = range(0, picture.height - 600, 30)
        tops, tracker, identities = [*there, *there[::-1]], Tracker(), defaultdict(set)
        for top, part in zip(tops, slid_window(frame, 600, tops), strict=True):
            fruits = [fruit for fruit in tracker.update(part, PIPELINE.process(part)).fruits if fruit.visible > 0]
            ious = box_ious(np.array([fruit.box for fruit in fruits]), boxes - (0, top, 0, top))
            for found, apple in np.argwhere(ious > 0.4):
                identities[apple].add(fruits[found].track_id)
        single = sum(len(ids) == 1 for ids in identities.values())
        met &= report(
            f"window over {frame.name}: {single} of {len(identities)} apples keep one identity",
            single == len(identities),
        )
    return met


def strawberries(data: Path) -> bool:
    labels = json.loads((folder := data / "eval/strawberries-row").joinpath("annotations.json").read_text())
    names, tracker, frames = {c["id"]: c["name"] for c in labels["categories"]}, Tracker(), []
    for image, frame in zip(labels["images"], fastfruit.open(folder), strict=True):
        own = [label for label in labels["annotations"] if label["image_id"] == image["id"]]
        boxes = [(x, y, x + width, y + height) for x, y, width, height in (label["bbox"] for label in own)]
        result = PIPELINE.measure(frame, boxes, labels=[names[label["category_id"]] for label in own])
        found = [(fruit.track_id, fruit.box) for fruit in tracker.update(frame, result).fruits]
        frames.append(([(label["track_id"], box, True) for label, box in zip(own, boxes, strict=True)], found))
    return report(f"strawberries, from their boxes: IDF1 {idf1(frames):.3f} (0.85)", idf1(frames) >= 0.85)


def _approach_frames(seed: int) -> tuple[list, np.ndarray]:
    scene, frames, pose = orchard(seed, length_m=0.9), [], np.eye(4)
    apple = max(scene.render(CAMERA).fruits, key=lambda truth: truth.visible - truth.center_m[2])
    for index, range_m in enumerate(np.linspace(0.6, 0.1, 26)):
        pose[:3, 3] = apple.center_m - range_m * np.array([0.06, -0.04, 1])
        frame = replace(scene, seed=index).render(CAMERA, pose).frame()
        depth = frame.depth * (frame.depth >= 170)
        frames.append(replace(frame, depth=depth, stamp_ns=index * 10**8, base_from_camera=pose))
    return frames, apple.center_m


def approach(data: Path) -> bool:
    errors_mm = []
    for frames, center_m in cached("approaches", lambda: [_approach_frames(seed) for seed in range(8200, 8206)]):
        postprocessors, track, own = (RobotFrame(ROBOT), Tracker()), None, []
        for frame in frames:
            result = PIPELINE.process(frame)
            for postprocessor in postprocessors:
                result = postprocessor.update(frame, result)
            gaps = {f.track_id: np.linalg.norm(f.center_base_m - center_m) for f in result.fruits if f.center_base_m}
            track = track or min(gaps, key=gaps.get)
            own.append(1000 * gaps.get(track, np.inf))
        errors_mm.append(max(own))
    return report(
        f"six approaches from 60 to 10 cm: the worst errors are {np.round(errors_mm, 1)} mm (10)", max(errors_mm) <= 10
    )


def _ten_views(seed: int) -> list:
    scene, views, pose = orchard(seed, length_m=1.3), [], np.eye(4)
    for index, angle in enumerate(np.radians(np.linspace(-27, 27, 10))):
        pose[:3, :3] = cv2.Rodrigues(np.array([0, angle, 0]))[0]
        pose[:3, 3] = np.array([0, -0.15, 1.05]) - pose[:3, 2]
        view = replace(scene, seed=index).render(CAMERA, pose)
        views.append(
            (replace(view.frame(), index=index, base_from_camera=pose), replace(view, bgra=None, materials=[]))
        )
    return views


def fusion(data: Path) -> bool:
    singles_mm, fused = [], []
    for views in cached("ten-views", lambda: [_ten_views(seed) for seed in range(8300, 8312)]):
        tracker, single, last = Tracker(), defaultdict(list), {}
        for frame, view in views:
            result = PIPELINE.process(frame)
            tracked = tracker.update(frame, result).fruits
            for error in compare_with_truth(view, result):
                if error.diameter_mm is not None:
                    fruit = tracked[result.fruits.index(error.fruit)]
                    single[error.truth.id].append(abs(error.diameter_mm))
                    last[error.truth.id] = abs(fruit.diameter_mm - error.truth.diameter_mm), fruit.diameter_sd_mm
        singles_mm += [np.mean(errors) for errors in single.values() if len(errors) >= 8]
        fused += [last[key] for key, errors in single.items() if len(errors) >= 8]
    errors_mm, sds_mm = np.array(fused).T
    ratio, covered = errors_mm.mean() / np.mean(singles_mm), (errors_mm <= 1.645 * sds_mm).mean()
    text = f"ten views of {len(fused)} fruit: MAE {errors_mm.mean():.2f} mm, {ratio:.2f} of one view's (0.6)"
    return report(f"{text}; {covered:.0%} in the 90% interval (80–98%)", ratio <= 0.6 and 0.8 <= covered <= 0.98)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {part.__name__: part for part in (row, window, strawberries, approach, fusion)}
    missed = [name for name in sys.argv[2:] or parts if not parts[name](Path(sys.argv[1]))]
    sys.exit(3 if missed else 0)
