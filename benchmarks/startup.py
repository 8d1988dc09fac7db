"""Time to the first result and peak memory of `fastfruit run`, on rendered 1280×720 frames. Exits 1 on a miss."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GOAL_S, GOAL_MB = 1.5, 250
# In its own process: a child's peak memory would otherwise start from the renderer's.
WRITE_SET = """
import sys, cv2, msgspec, pathlib
from fastfruit.diagnostics import board
from fastfruit.cli.demo import CAMERA
from fastfruit.scenes import orchard
folder = pathlib.Path(sys.argv[1])
(folder / "color").mkdir(), (folder / "depth").mkdir()
(folder / "camera.json").write_bytes(msgspec.json.encode(CAMERA))
for seed in range(12):
    frame = orchard(seed, distance_m=1 + seed / 12, length_m=3).render(CAMERA).frame()
    cv2.imwrite(str(folder / f"color/{seed}.jpg"), frame.color)
    cv2.imwrite(str(folder / f"depth/{seed}.png"), frame.depth)
print(board.describe())
"""


def run_once(folder: str) -> tuple[float, float]:
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "fastfruit", "run", folder, "--json"], stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline(), "fastfruit gave no result"
        first_s = time.perf_counter() - start
        process.stdout.read()
        _, _, usage = os.wait4(process.pid, 0)
    return first_s, usage.ru_maxrss * 1024 / 1e6


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", WRITE_SET, folder], cwd=Path(__file__).parent, check=True)
        times_s, peaks_mb = zip(*(run_once(folder) for _ in range(7)), strict=True)
    first_s, peak_mb = statistics.median(times_s), max(peaks_mb)
    print(f"first result after {first_s:.2f} s (goal {GOAL_S}); peak memory {peak_mb:.0f} MB (goal {GOAL_MB})")
    return 0 if first_s <= GOAL_S and peak_mb < GOAL_MB else 1


if __name__ == "__main__":
    sys.exit(main())
