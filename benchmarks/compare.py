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
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from kernel_peers import contests, fast_slic
from paper_scenes import VEGETABLE_SIZES_MM, green_apples, red_close_ups, vegetables
from pipeline_peer import views, yolo_forward_pass

import fastfruit
from fastfruit import Pipeline
from fastfruit.diagnostics import board
from fastfruit.scenes.heat import thermal_frame, thermal_views

SETS = ("apples-lab-rgbd", "apples-tof-rgbd")
PIPELINE_GOALS, KEYPOINTS_GOAL = {(640, 480): 1 / 6, (1280, 720): 1 / 4}, 1 / 4  # of the peer's time
ROUNDS = 20


def timed_ms(call: Callable[..., object], *arguments: object) -> tuple[float, object]:
    start = time.perf_counter()
    value = call(*arguments)
    return 1000 * (time.perf_counter() - start), value


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def real_frames(data: Path) -> list[fastfruit.Frame]:
    return [frame for name in SETS for frame in fastfruit.open(data / "eval" / name)]


def compare_pipeline(data: Path) -> bool:
    peer, pipeline, rng, met = yolo_forward_pass("yolo26n-seg"), Pipeline(threads=1), np.random.default_rng(0), True
    print("\nPipeline.process beside YOLO26n-seg's forward pass at 640×480")
    print(f"{'size':9} {'frames':16} fruit sized  p50 ms  p99 ms peer ms  ratio   goal")
    for size, goal in PIPELINE_GOALS.items():
        streams, runs = [views(frame, size, rng) for frame in real_frames(data)], defaultdict(list)
        for round_ in range(ROUNDS + 1):
            for frame in map(next, streams):
                peer_ms, _ = timed_ms(peer(frame))
                own_ms, result = timed_ms(pipeline.process, frame)
                sized = sum(fruit.unmeasured is None for fruit in result.fruits)
                for group in (frame.source, "all") if round_ else ():  # the first round warms up
                    runs[group].append((len(result.fruits), sized, own_ms, peer_ms, own_ms / peer_ms))
        for group in (*SETS, "all"):
            fruit, sized, own_ms, peer_ms, ratio = np.median(runs[group], axis=0)
            p99_ms = np.percentile([run[2] for run in runs[group]], 99)
            figures = f"{fruit:5.0f} {sized:5.0f} {own_ms:7.2f} {p99_ms:7.2f} {peer_ms:7.2f} {ratio:6.3f}"
            print(f"{'×'.join(map(str, size)):9} {group:16} {figures} {goal:6.3f} {verdict(ratio <= goal)}")
        met &= ratio <= goal
    return met


def compare_keypoints(data: Path) -> bool:
    peer, pipeline, runs = yolo_forward_pass("yolo26n-pose"), Pipeline(method="keypoints", threads=1), {}
    groups = {
        f"rendered {label}": [view.frame() for view in vegetables(label, 0.6, 3, together=True)]
        for label in VEGETABLE_SIZES_MM
    }
    for name in ("tomatoes-greenhouse", "peppers-greenhouse"):
        photos = itertools.islice(fastfruit.open(data / "eval" / name), 6)
        groups[name] = [fastfruit.Frame(cv2.resize(photo.color, (640, 480))) for photo in photos]
    for group, frames in groups.items():
        pairs = [(timed_ms(peer(frame))[0], *timed_ms(pipeline.process, frame)) for frame in frames * (ROUNDS // 2)]
        runs[group] = [(len(result.fruits), own, other, own / other) for other, own, result in pairs[len(frames) :]]
    runs["all"] = [run for own in runs.values() for run in own]
    print(f"\nkeypoints beside YOLO26n-pose's forward pass at 640×480; the goal is a ratio of {KEYPOINTS_GOAL}")
    print(f"{'frames':20} fruit  p50 ms peer ms  ratio")
    for group, own in runs.items():
        fruit, own_ms, peer_ms, ratio = np.median(own, axis=0)
        print(f"{group:20} {fruit:5.0f} {own_ms:7.2f} {peer_ms:7.2f} {ratio:6.3f} {verdict(ratio <= KEYPOINTS_GOAL)}")
    return ratio <= KEYPOINTS_GOAL


def compare_kernels(data: Path) -> bool:
    print(f"\n{'kernel':14} {'size':12} {'peer':17}  own ms  peer ms faster goal worst shortfall")
    all_met = True
    for contest in (contest for factor in (1, 10) for contest in contests(data, factor)):
        shortfall = max(contest.shortfall(item, contest.ours(item), contest.theirs(item)) for item in contest.inputs)
        runs, deadline = [], time.perf_counter() + 1.5
        while time.perf_counter() < deadline:
            runs += [(timed_ms(contest.theirs, item)[0], timed_ms(contest.ours, item)[0]) for item in contest.inputs]
        peer_ms, own_ms = np.median(runs, axis=0)
        faster = np.median([peer / own for peer, own in runs])
        all_met &= (met := faster >= contest.goal and shortfall <= contest.tolerance)
        figures = f"{own_ms:7.3f} {peer_ms:8.3f} {faster:5.1f}× {contest.goal:3}× {shortfall:9.4f}"
        print(f"{contest.kernel:14} {contest.size:12} {contest.peer:17} {figures} {verdict(met)}")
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
    print(f"\n{'method':12} {'frames':22} p50 ms  p99 ms goal ms (for depth-peaks, 1.5 times fast-slic's superpixels)")
    all_met = True
    for method, name, frames, goal_ms in cases:
        pipeline, runs = Pipeline(method=method, threads=1), []
        for frame in frames * (ROUNDS + 1):
            runs.append((goal_ms or 1.5 * timed_ms(fast_slic, frame.color)[0], timed_ms(pipeline.process, frame)[0]))
        goals_ms, times_ms = np.array(runs[len(frames) :]).T
        all_met &= (met := np.median(times_ms / goals_ms) <= 1)
        figures = f"{np.median(times_ms):6.2f} {np.percentile(times_ms, 99):7.2f} {np.median(goals_ms):7.2f}"
        print(f"{method:12} {name:22} {figures} {verdict(met)}")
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
