"""Times fastfruit beside its peers: in pairs, on one thread, on changing real images.

    python benchmarks/compare.py DATA [pipeline] [keypoints] [kernels] [methods]

Run it where the peers in benchmarks/requirements.txt are installed. Exits 3 if a goal is missed.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # read when NumPy loads

import argparse
import itertools
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from goals import report
from kernel_peers import contests, fast_slic
from paper_scenes import VEGETABLE_SIZES_MM, green_apples, red_close_ups, vegetables
from pipeline_peer import Peer, views

import fastfruit
from fastfruit import Pipeline
from fastfruit.diagnostics import board
from fastfruit.evaluation.matching import match
from fastfruit.formats.labels import LabelledSet, load_labels
from fastfruit.scenes.heat import thermal_frame, thermal_views
from fastfruit.sources.labelled import LabelledFrames

SETS = ("apples-lab-rgbd", "apples-tof-rgbd")
# Each set's labels, our size, the peer's, and the goal as a fraction of its time.
RACES = {
    "apples-lab-rgbd": ("annotations.json", (640, 480), (640, 480), 1 / 4),
    "apples-stereo-rgbd": ("visible.json", (1280, 720), (1280, 736), 1 / 5),
}
RECALL_GOAL, KEYPOINTS_GOAL = 0.85, 1 / 4
ROUNDS = 20


def timed_ms(call: Callable[..., object], *arguments: object) -> tuple[float, object]:
    start = time.perf_counter()
    value = call(*arguments)
    return 1000 * (time.perf_counter() - start), value


def real_frames(data: Path) -> list[fastfruit.Frame]:
    return [frame for name in SETS for frame in fastfruit.open(data / "eval" / name)]


def compare_pipeline(data: Path) -> bool:
    pipeline, rng, met = Pipeline(threads=1), np.random.default_rng(0), True
    print("\nPipeline.process beside YOLO26n-seg's forward pass, in OpenVINO and INT8")
    for name, (labels, size, peer_size, goal) in RACES.items():
        frames = list(fastfruit.open(data / "eval" / name))
        peer, streams, runs = Peer("yolo26n-seg", peer_size, frames), [views(f, size, rng) for f in frames], []
        for frame in (next(stream) for _ in range(ROUNDS + 1) for stream in streams):
            peer_ms, _ = timed_ms(peer.prepare(frame))
            own_ms, result = timed_ms(pipeline.process, frame)
            runs.append((len(result.fruits), own_ms, peer_ms, own_ms / peer_ms))
        runs = np.array(runs[len(frames) :])  # the first round warms up
        fruit, own_ms, peer_ms, ratio = np.median(runs, axis=0)
        recall = recall_at(load_labels(data / "eval" / name / labels), size, pipeline)
        text = (
            f"{name} at {size[0]}×{size[1]}, {fruit:.0f} fruit, recall {recall:.2f} ({RECALL_GOAL}): {own_ms:.2f} ms, "
        )
        text += f"p99 {np.percentile(runs[:, 1], 99):.2f}; the peer {peer_ms:.2f} ms; ratio {ratio:.3f} ({goal})"
        met &= report(text, ratio <= goal and recall >= RECALL_GOAL)
    return met


def recall_at(labelled: LabelledSet, size: tuple[int, int], pipeline: Pipeline) -> float:
    """Of the labels that lie whole in a view like the timed ones."""
    found = wanted = 0
    for picture in labelled.pictures:
        whole = LabelledFrames(labelled).read(picture)
        view = next(views(whole, size, np.random.default_rng(0)))
        corners = np.reshape([label.box for label in labelled.annotations[picture.id]], (-1, 2))
        boxes = view.camera.project(np.column_stack([whole.camera.rays(corners), np.ones(len(corners))])).reshape(-1, 4)
        boxes = boxes[((boxes >= 0) & (boxes <= 2 * size)).all(axis=1)]
        found += len(match(pipeline.process(view).fruits, boxes, ["apple"] * len(boxes)))
        wanted += len(boxes)
    return found / wanted


def compare_keypoints(data: Path) -> bool:
    pipeline, runs = Pipeline(method="keypoints", threads=1), {}
    groups = {
        f"rendered {label}": [view.frame() for view in vegetables(label, 0.6, 3, together=True)]
        for label in VEGETABLE_SIZES_MM
    }
    for name in ("tomatoes-greenhouse", "peppers-greenhouse"):
        photos = itertools.islice(fastfruit.open(data / "eval" / name), 6)
        groups[name] = [fastfruit.Frame(cv2.resize(photo.color, (640, 480))) for photo in photos]
    peer = Peer("yolo26n-pose", (640, 480), groups["tomatoes-greenhouse"])
    for group, frames in groups.items():
        pairs = [
            (timed_ms(peer.prepare(frame))[0], *timed_ms(pipeline.process, frame)) for frame in frames * (ROUNDS // 2)
        ]
        runs[group] = [(len(result.fruits), own, other, own / other) for other, own, result in pairs[len(frames) :]]
    runs["all"] = [run for own in runs.values() for run in own]
    print("\nkeypoints beside YOLO26n-pose's forward pass at 640×480, in OpenVINO and INT8")
    for group, own in runs.items():
        fruit, own_ms, peer_ms, ratio = np.median(own, axis=0)
        text = f"keypoints, {group}, {fruit:.0f} fruit: {own_ms:.2f} ms; the peer {peer_ms:.2f} ms; ratio {ratio:.3f}"
        report(f"{text} ({KEYPOINTS_GOAL})", ratio <= KEYPOINTS_GOAL)
    return ratio <= KEYPOINTS_GOAL


def compare_kernels(data: Path) -> bool:
    print("\nKernels beside their peers; the shortfall is that of the quality, on the worst input")
    all_met = True
    for contest in (contest for factor in (1, 10) for contest in contests(data, factor)):
        shortfall = max(contest.shortfall(item, contest.ours(item), contest.theirs(item)) for item in contest.inputs)
        runs, deadline = [], time.perf_counter() + 1.5
        while time.perf_counter() < deadline:
            runs += [(timed_ms(contest.theirs, item)[0], timed_ms(contest.ours, item)[0]) for item in contest.inputs]
        peer_ms, own_ms = np.median(runs, axis=0)
        faster = np.median([peer / own for peer, own in runs])
        text = f"{contest.kernel:14} {contest.size:12} {own_ms:7.3f} ms; {contest.peer:17} {peer_ms:8.3f} ms; "
        text += f"{faster:5.1f}× ({contest.goal}); shortfall {shortfall:.4f} ({contest.tolerance:g})"
        all_met &= report(text, faster >= contest.goal and shortfall <= contest.tolerance)
    return all_met


def compare_methods(data: Path) -> bool:
    def real(size: tuple[int, int]) -> list[fastfruit.Frame]:
        return [next(views(frame, size, np.random.default_rng(0))) for frame in real_frames(data)]

    heat = list(thermal_views(range(7000, 7007)))
    cases = [
        ("depth-peaks", "real, 512×424", real((512, 424)), None),
        ("depth-peaks", "rendered, 512×424", [view.frame(sensor="time-of-flight") for view in green_apples(7)], None),
        ("gray-patch", "real, 1000×750", real((1000, 750)), 14),
        ("gray-patch", "rendered, 1000×750", [view.frame() for view in red_close_ups("both", 7)], 14),
        ("thermal", "rendered MSX, 400×300", [thermal_frame(view, "arctic-msx") for view in heat], 4),
        ("thermal", "rendered °C, 400×300", [thermal_frame(view, "temperatures") for view in heat], 4),
    ]
    print("\nMethods without a network; the goal of depth-peaks is 1.5 times fast-slic's superpixels")
    all_met = True
    for method, name, frames, goal_ms in cases:
        pipeline, runs = Pipeline(method=method, threads=1), []
        for frame in frames * (ROUNDS + 1):
            runs.append((goal_ms or 1.5 * timed_ms(fast_slic, frame.color)[0], timed_ms(pipeline.process, frame)[0]))
        goals_ms, times_ms = np.array(runs[len(frames) :]).T
        text = f"{method:12} {name:22} {np.median(times_ms):6.2f} ms ({np.median(goals_ms):.2f})"
        all_met &= report(f"{text}, p99 {np.percentile(times_ms, 99):.2f}", np.median(times_ms / goals_ms) <= 1)
    return all_met


def main() -> int:
    every_part = (compare_pipeline, compare_keypoints, compare_kernels, compare_methods)
    parts = {part.__name__.removeprefix("compare_"): part for part in every_part}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds eval/")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    print(board.describe())
    missed = [name for name in arguments.parts or parts if not parts[name](arguments.data)]
    return 3 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
