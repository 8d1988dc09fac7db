"""Checks the runtime's goals on a rendered recording: 1280×720 at 30 Hz, with dense depth.

    python benchmarks/realtime.py [age] [viewer] [overhead] [registration] [recording]

Needs the `realsense` extra. Exits 3 if a goal is missed.
"""

import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from goals import report

import fastfruit
from fastfruit import Camera, Frame, Pipeline, Registration, Runtime
from fastfruit.diagnostics import board
from fastfruit.ros.recorder import Recorder
from fastfruit.scenes import orchard
from fastfruit.sources.live import LiveSource
from fastfruit.sources.played import Played, Repeated

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fakes import BLANK, FakeDevice, SlowPipeline, SoftwareRealSense

CAMERA = Camera(1280, 720, 910, 910, 639.5, 359.5)
FRAMES = 600
ROBOT = [
    "--base-frame=base",
    "--base-from-camera=0,0,0,0,0,0,1",
    "--gripper-radius-mm=20",
    "--workspace-m=-2,-2,0,2,2,2",
]
COMMAND = [sys.executable, "-m", "fastfruit"]


def rendered() -> list[Frame]:
    """A camera that sways before one tree. Holes are filled, since dense depth is the slow case."""
    scene, frames, pose = orchard(9100, fruit_per_m2=17), [], np.eye(4)
    for pose[0, 3] in np.linspace(-0.04, 0.04, 6):
        frame = scene.render(CAMERA, pose).frame()
        far = np.random.default_rng(0).integers(6000, 6050, frame.depth.shape, np.uint16)
        frames.append(replace(frame, depth=np.where(frame.depth > 0, frame.depth, far)))
    return frames + frames[-2:0:-1]


def write(path: Path, frames: list[Frame], count: int) -> Path:
    with closing(Recorder(path)) as recorder:
        for frame in Repeated(frames, count):
            recorder.write(frame)
    return path


def run_json(*arguments: object) -> list[dict]:
    done = subprocess.run([*COMMAND, "run", *map(str, arguments), "--json"], capture_output=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def age(frames: list[Frame], folder: Path) -> bool:
    path, met = write(folder / "age.mcap", frames, FRAMES), True
    results = run_json(path, "--realtime", *ROBOT)
    p50_ms, p99_ms = np.percentile([result["age_ms"] for result in results], [50, 99])
    fruit, lost = np.median([len(result["fruits"]) for result in results]), 1 - len(results) / FRAMES
    text = f"run --realtime with tracks and targets, {fruit:.0f} fruit: "
    text += f"age p50 {p50_ms:.1f} ms, p99 {p99_ms:.1f} ms (15), {lost:.1%} dropped (1%)"
    met &= report(text, p99_ms <= 15 and lost < 0.01)
    with fastfruit.open(path, realtime=True) as source:
        runtime = Runtime()
        runtime.add(source, SlowPipeline(lambda frame: time.sleep(0.2)))
        worst_ms = max(result.age_ms for _, (_, result) in zip(range(40), runtime, strict=False))
    return met & report(f"with a 200 ms detector: age at most {worst_ms:.0f} ms (450)", worst_ms < 450)


def viewer(frames: list[Frame], folder: Path) -> bool:
    """The viewer asks for more images than its socket can hold, and reads none."""
    path, medians_ms = write(folder / "viewer.mcap", frames, 300), []
    for stuck in (False, True):
        command = [*COMMAND, "run", path, "--realtime", "--json", "--view", "--view-address", ":0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            port = int(process.stderr.readline().rpartition(b":")[2].strip(b"/\n"))
            process.stdout.readline()
            with socket.create_connection(("127.0.0.1", port)) as connection:
                connection.sendall(b"GET /frame.json HTTP/1.1\r\nHost: localhost\r\n\r\n" * 500 * stuck)
                medians_ms.append(np.median([json.loads(line)["age_ms"] for line in process.stdout]))
    alone_ms, watched_ms = medians_ms
    text = f"median age {alone_ms:.1f} ms without a viewer, and {watched_ms:.1f} ms with one that stopped reading"
    return report(text, watched_ms <= 1.05 * alone_ms)


def overhead(frames: list[Frame], folder: Path) -> bool:
    pipeline, runtime = SlowPipeline(), Runtime()
    start = time.process_time()
    for _ in range(1000):
        pipeline.process(BLANK)
    own_ms = time.process_time() - start
    runtime.add(Played(Repeated([BLANK], 1001), 250), pipeline)
    marks = [time.process_time() for _ in runtime]
    cost_ms = 1000 * (marks[-1] - marks[0]) / (len(marks) - 1) - own_ms

    class Silent(FakeDevice):
        def read(self) -> None:
            time.sleep(0.25)

    with LiveSource("idle", Silent) as source:
        runtime, marks = Runtime(), []
        runtime.add(source, Pipeline())
        runtime.run([], lambda: (marks.append(time.process_time()), threading.Timer(3, runtime.stop).start()))
        idle = (time.process_time() - marks[0]) / 3
    text = f"the scheduler's CPU time: {cost_ms:.2f} ms a frame (0.3); {idle:.2%} of a core while idle (3%)"
    return report(text, cost_ms <= 0.3 and idle < 0.03)


def registration(frames: list[Frame], folder: Path) -> bool:
    import pyrealsense2 as rs

    depth_camera, runs = Camera(1280, 720, 640, 640, 641, 357), []
    pairs = [(frame.depth, frame.color) for frame in frames] * 3
    request, replay, align = rs.config(), rs.pipeline(), rs.align(rs.stream.color)
    request.enable_device_from_file(str(SoftwareRealSense(depth_camera, CAMERA).record(folder / "a.db3", pairs)), False)
    request.resolve(rs.pipeline_wrapper(replay)).get_device().as_playback().set_real_time(False)
    replay.start(request)
    framesets = []
    while (waited := replay.try_wait_for_frames(1500))[0]:
        waited[1].keep()
        framesets.append(waited[1])
    replay.stop()
    register = Registration(depth_camera, CAMERA, [0.015, 0, 0, 0, 0, 0, 1])
    for frameset in framesets * 3:
        depth, start = np.asarray(frameset.get_depth_frame().get_data()), time.perf_counter()
        theirs, middle = np.asarray(align.process(frameset).get_depth_frame().get_data()), time.perf_counter()
        ours, end = register(depth)[0], time.perf_counter()
        both = (ours > 0) & (theirs > 0)
        close = np.abs(ours[both].astype(int) - theirs[both]) <= 0.01 * theirs[both]
        runs.append((1000 * (end - middle), 1000 * (middle - start), close.mean(), ((ours > 0) == (theirs > 0)).mean()))
    own_ms, peer_ms, close, same_holes = np.median(runs, axis=0)
    text = f"registration {own_ms:.2f} ms, align {peer_ms:.2f} ms: {peer_ms / own_ms:.1f}× (3×)"
    return report(f"{text}; {close:.1%} of depths within 1%, {same_holes:.1%} alike in validity", peer_ms >= 3 * own_ms)


def recording(frames: list[Frame], folder: Path) -> bool:
    path, met = write(folder / "source.mcap", frames, 300), True
    for flags in ([], ["--jpeg"]):
        out = folder / f"copy{len(flags)}.mcap"
        done = subprocess.run([*COMMAND, "record", path, "--realtime", "--out", out, *flags], capture_output=True)
        met &= report(f"record {' '.join(flags)}: {done.stdout.decode().split(': ')[1].strip()}", done.returncode == 0)
    with subprocess.Popen(
        [*COMMAND, "record", path, "--realtime", "--out", (out := folder / "killed.mcap")]
    ) as process:
        while not out.exists():
            time.sleep(0.002)
        time.sleep(4)
        process.kill()
    with fastfruit.open(out) as source:
        lost_s = 4 - (sum(1 for _ in source) - 1) / 30
    met &= report(f"after SIGKILL, the last {max(lost_s, 0):.2f} s are lost (1 s)", lost_s <= 1)

    pipeline, changes_mm = Pipeline(), []
    with fastfruit.open(path) as source:
        for frame, replayed in zip(frames, source, strict=False):
            before, after = ([f for f in pipeline.process(each).fruits if f.center_m] for each in (frame, replayed))
            changes_mm += [
                abs(a.diameter_mm - b.diameter_mm)
                for a in before
                for b in after
                if np.linalg.norm(np.subtract(a.center_m, b.center_m)) < 0.02
            ]
    p50, p95, worst = np.percentile(changes_mm, [50, 95, 100])
    within = np.mean(np.array(changes_mm) <= 0.5)
    text = f"replayed sizes of {len(changes_mm)} fruit: {within:.0%} within 0.5 mm"
    return met & report(f"{text}; p50 {p50:.2f}, p95 {p95:.2f}, worst {worst:.2f} mm", worst <= 0.5)


def main() -> int:
    parts = {part.__name__: part for part in (age, viewer, overhead, registration, recording)}
    print(board.describe())
    frames = rendered()
    with tempfile.TemporaryDirectory() as folder:
        missed = [name for name in sys.argv[1:] or parts if not parts[name](frames, Path(folder))]
    return 3 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
