"""The time from an image going into ROS 2 to its detections coming out, beyond the pipeline's own.

.ci/ros python benchmarks/ros.py
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from fastfruit import Camera
from fastfruit.ros.images import stamp_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from ros_driver import Driver

GOAL_MS, TOPIC = 5, "/fastfruit/detections"
COMMAND = [sys.executable, "-m", "fastfruit", "run"]


def main() -> int:
    met = True
    for camera in (Camera(640, 480, 610, 610, 319.5, 239.5), Camera(1280, 720, 910, 910, 639.5, 359.5)):
        with closing(Driver(camera, listens_to=[TOPIC])) as driver, tempfile.TemporaryFile() as lines:
            with subprocess.Popen([*COMMAND, "ros:/camera", "--ros", "--json"], stdout=lines) as process:
                driver.wait_for(TOPIC)
                time.sleep(8)
                process.terminate()
            lines.seek(0)
            own_ms = {result["stamp_ns"]: sum(result["timings_ms"].values()) for result in map(json.loads, lines)}
        pairs = [
            ((at - stamp_of(m)) / 1e6, own_ms[stamp_of(m)]) for at, m in driver.heard[TOPIC] if stamp_of(m) in own_ms
        ]
        (whole_ms, pipeline_ms), extra_ms = np.median(pairs, axis=0), np.median(-np.diff(pairs))
        print(f"{camera.width}×{camera.height}, {len(pairs)} frames: {whole_ms:.1f} ms in all, {pipeline_ms:.1f} ours")
        print(f"  {extra_ms:.1f} ms over it ({GOAL_MS}), with the driver's publishing and depth registration")
        met &= extra_ms <= GOAL_MS
    start = time.perf_counter()
    subprocess.run([*COMMAND, "ros:/camera"])
    print(f"missing topics are named after {time.perf_counter() - start:.1f} s (5)")
    return 0 if met else 3


if __name__ == "__main__":
    sys.exit(main())
