"""Times each interface from small inputs to large ones, on rendered frames.

python benchmarks/scaling.py [python] [commands] [many]
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import closing
from pathlib import Path

import cv2
import msgspec
import numpy as np

from fastfruit import Camera, Frame, Pipeline, Tracker
from fastfruit.diagnostics import board
from fastfruit.outputs.drawing import annotate
from fastfruit.outputs.json_lines import JsonLines
from fastfruit.ros.recorder import Recorder
from fastfruit.scenes import Scene, apple, orchard

SIZES = ((320, 240), (640, 480), (1600, 1200), (4000, 3000))


def camera_of(width: int, height: int) -> Camera:
    return Camera(width, height, 0.95 * width, 0.95 * width, (width - 1) / 2, (height - 1) / 2)


def scenes() -> dict[str, Frame]:
    rng, camera = np.random.default_rng(0), camera_of(1600, 1200)
    wall = [apple(rng, (0.1 * x - 0.95, 0.1 * y - 0.7, 2), 75, rows=12) for x in range(20) for y in range(15)]
    made = {"none": orchard(9200, fruit_per_m2=0), "a tree": orchard(9201, fruit_per_m2=20), "300": Scene(wall)}
    return {name: scene.render(camera).frame() for name, scene in made.items()}


def resized(frame: Frame, size: tuple[int, int]) -> Frame:
    color = cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA if size[0] < 1600 else cv2.INTER_CUBIC)
    return Frame(color, cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST_EXACT), camera_of(*size))


def median_ms(call, *arguments: object) -> float:
    return 1000 * float(np.median(timeit.repeat(lambda: call(*arguments), number=1, repeat=7)))


def python(frames: dict[str, Frame], folder: Path) -> None:
    print(f"\n{'ms':10} {'fruit':7} found  1 thread 2 threads   track    JSON    draw  record")
    one, two = Pipeline(threads=1), Pipeline(threads=2)
    for size in SIZES:
        for name, frame in frames.items():
            result = one.process(frame := resized(frame, size))
            with closing(Recorder(folder / f"{size[0]}-{name}.mcap")) as recorder:
                times_ms = [
                    *(median_ms(pipeline.process, frame) for pipeline in (one, two)),
                    median_ms(Tracker().update, frame, result),
                    median_ms(JsonLines(io.BytesIO()).write, frame, result),
                    median_ms(annotate, frame.color, result),
                    median_ms(recorder.write, frame),
                ]
            figures = " ".join(f"{ms:{width}.1f}" for ms, width in zip(times_ms, (9, 9, 7, 7, 7, 7), strict=True))
            print(f"{'×'.join(map(str, size)):10} {name:7} {len(result.fruits):5} {figures}", flush=True)


def write_set(folder: Path, frame: Frame, count: int) -> Path:
    """Links to one JPEG and its depth, labelled with the outlines that the pipeline finds."""
    for kind, suffix, image in (("color", "jpg", frame.color), ("depth", "png", frame.depth)):
        (folder / kind).mkdir(parents=True)
        cv2.imwrite(str(first := folder / kind / f"0.{suffix}"), image)
        for number in range(1, count):
            os.link(first, first.with_stem(str(number)))
    size = {"width": frame.camera.width, "height": frame.camera.height}
    outlines = [[fruit.outline.ravel().tolist()] for fruit in Pipeline().process(frame).fruits]
    labelled = range(min(count, 200))
    labels = {
        "images": [{"id": number, "file_name": f"color/{number}.jpg", **size} for number in labelled],
        "annotations": [{"image_id": n, "category_id": 1, "segmentation": o} for n in labelled for o in outlines],
        "categories": [{"id": 1, "name": "apple"}],
    }
    (folder / "annotations.json").write_text(json.dumps(labels))
    (folder / "camera.json").write_bytes(msgspec.json.encode(frame.camera))
    return folder


def command(*arguments: object) -> str:
    """Its seconds, start included, and its own peak memory."""
    start, peak = time.perf_counter(), "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    script = f"from fastfruit.cli import main; assert main() == 0; {peak}"
    with tempfile.TemporaryFile() as out:
        subprocess.run([sys.executable, "-c", script, *map(str, arguments)], stdout=out, check=True)
        seconds = time.perf_counter() - start
        out.seek(-12, os.SEEK_END)
        return f"{seconds:7.2f} s {int(out.read().split()[-1]) / 1000:5.0f} MB"


def commands(frames: dict[str, Frame], folder: Path) -> None:
    print(f"\n{'pictures with depth':28} {'run --json, 1 thread':>20} {'2 threads':>18} {'run --out':>18} {'eval':>18}")
    for count, size, name in ((1, 1, "a tree"), (200, 1, "a tree"), (12, 3, "a tree"), (12, 3, "300")):
        path = write_set(folder / f"{count}-{name}", resized(frames[name], SIZES[size]), count)
        runs = [("run", path, "--json", "--threads", n) for n in (1, 2)] + [("run", path, "--out", path / "out")]
        figures = " ".join(command(*arguments) for arguments in (*runs, ("eval", path)))
        print(f"{count:5} of {'×'.join(map(str, SIZES[size])):10} {name:10} {figures}", flush=True)


def many(frames: dict[str, Frame], folder: Path) -> None:
    for count in (1000, 10_000):
        path = write_set(folder / f"many-{count}", resized(frames["a tree"], SIZES[0]), count)
        print(f"run --json on {count:5} images of 320×240: {command('run', path, '--json')}", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (python, commands, many)}
    cv2.setNumThreads(1)
    print(board.describe())
    frames = scenes()
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](frames, Path(folder))


if __name__ == "__main__":
    main()
