"""Times fastfruit beside YOLO26n-seg, in pairs, on changing real frames and one thread.

    python benchmarks/compare.py DATA

Run it where benchmarks/requirements.txt is installed. Exits 1 if a goal is missed.
"""

import argparse
import contextlib
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from machine import describe_machine

import fastfruit
from fastfruit import Camera, Frame

SETS = ("apples-lab-rgbd", "apples-tof-rgbd")
SIZES = ((640, 480), (1280, 720))
GOAL = 1 / 4  # of the peer's time


def yolo_forward_pass() -> Callable[[Frame], Callable[[], object]]:
    """Untrained weights time the same. The input is prepared outside the timed call."""
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="0", ORT_DISABLE_TELEMETRY="1")
    import onnxruntime
    from ultralytics import YOLO

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        path = YOLO("yolo26n-seg.yaml").export(format="onnx", imgsz=(480, 640))
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def prepare(frame: Frame) -> Callable[[], object]:
        images = cv2.dnn.blobFromImage(frame.color, 1 / 255, (640, 480), swapRB=True)
        return lambda: session.run(None, {"images": images})

    return prepare


def views(frame: Frame, size: tuple[int, int], rng: np.random.Generator) -> Iterator[Frame]:
    """The frame scaled until it just covers `size`, then cropped at changing places."""
    camera, (width, height) = frame.camera, size
    scale = 1.02 * max(width / camera.width, height / camera.height)
    color = cv2.resize(frame.color, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    depth = cv2.resize(frame.depth, color.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    cx, cy = (camera.cx + 0.5) * scale - 0.5, (camera.cy + 0.5) * scale - 0.5
    while True:
        x = int(np.clip(cx - width * rng.uniform(0.25, 0.75), 0, color.shape[1] - width))
        y = int(np.clip(cy - height * rng.uniform(0.25, 0.75), 0, color.shape[0] - height))
        window = np.s_[y : y + height, x : x + width]
        cropped = Camera(width, height, camera.fx * scale, camera.fy * scale, cx - x, cy - y)
        yield Frame(color[window].copy(), depth[window].copy(), cropped, source=frame.source)


def timed_ms(call: Callable[..., object], *arguments: object) -> tuple[float, object]:
    start = time.perf_counter()
    value = call(*arguments)
    return 1000 * (time.perf_counter() - start), value


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds eval/")
    parser.add_argument("--method", default="fused")
    parser.add_argument("--model", default="apple")
    parser.add_argument("--rounds", type=int, default=20)
    arguments = parser.parse_args()
    peer = yolo_forward_pass()
    cv2.setNumThreads(1)
    pipeline = fastfruit.Pipeline(method=arguments.method, model=arguments.model, threads=1)
    originals = [frame for name in SETS for frame in fastfruit.open(arguments.data / "eval" / name)]
    rng, met = np.random.default_rng(0), True

    print(describe_machine())
    print(
        f"{'size':10} {'frames':16} {'fruit':>5} {'sized':>5} {'p50 ms':>7} {'p99 ms':>7} {'peer ms':>8} {'ratio':>6}"
    )
    for size in SIZES:
        streams = [views(frame, size, rng) for frame in originals]
        runs = defaultdict(list)
        for round_ in range(arguments.rounds + 1):
            for frame in map(next, streams):
                peer_ms, _ = timed_ms(peer(frame))
                own_ms, result = timed_ms(pipeline.process, frame)
                sized = sum(fruit.unmeasured is None for fruit in result.fruits)
                for group in (frame.source, "all") if round_ else ():  # the first round warms up
                    runs[group].append((len(result.fruits), sized, own_ms, peer_ms, own_ms / peer_ms))
        for group in (*SETS, "all"):
            fruit, sized, own_ms, peer_ms, ratio = map(statistics.median, zip(*runs[group], strict=True))
            p99_ms = np.percentile([run[2] for run in runs[group]], 99)
            print(
                f"{size[0]}×{size[1]:<{9 - len(str(size[0]))}} {group:16} {fruit:5.0f} {sized:5.0f} "
                f"{own_ms:7.2f} {p99_ms:7.2f} {peer_ms:8.2f} {ratio:6.3f}"
            )
        met &= ratio <= GOAL
    print(f"Goal: the median ratio over all frames is at most {GOAL}: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
