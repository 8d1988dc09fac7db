"""Runs `fastfruit run` to pick targets on a fake camera, and watches its memory.

The camera is unplugged, stalls, hangs, and gives torn frames and mirrored depth.

    python benchmarks/soak.py [MINUTES] [FPS]

Exits 3 if it crashes, or if its memory strays by 3% after the first minute.
"""

import multiprocessing
import os
import random
import sys
import time
from pathlib import Path
from statistics import mean

import fastfruit.cli
import fastfruit.sources
from fastfruit import Camera
from fastfruit.errors import FrameError, InputError
from fastfruit.scenes import orchard

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from fakes import FakeDevice

MINUTES, FPS = (float(value) for value in (*sys.argv[1:], *("120", "30")[len(sys.argv) - 1 :]))
rng, openings = random.Random(0), multiprocessing.RawValue("i")


class Faulty(FakeDevice):
    """Each opening gives a few bad frames, and after about ten seconds is unplugged, stalls or hangs."""

    def __init__(self, *_: object) -> None:
        if openings.value and rng.random() < 0.4:
            raise InputError("no camera is connected")
        super().__init__({rng.randrange(2, int(5 * FPS)): FrameError("torn") for _ in range(2)}, self.frame, FPS)
        self.last, self.fault = rng.uniform(5, 15) * FPS, rng.choice(["unplug", "stall", "hang"])
        openings.value += 1

    def read(self) -> fastfruit.Frame | None:
        if self.number < self.last:
            frame = super().read()
            depth = frame.depth[:, ::-1] if self.fault == "stall" and 20 < self.number < 40 else frame.depth
            return fastfruit.Frame(frame.color.copy(), depth.copy(), frame.camera, index=frame.index)
        if self.fault == "unplug":
            raise OSError("unplugged")
        time.sleep(6 if self.fault == "hang" else 0.25)
        return None


def run_camera() -> None:
    Faulty.frame = orchard(9100, fruit_per_m2=17).render(Camera(1280, 720, 910, 910, 639.5, 359.5)).frame()
    fastfruit.sources.V4l2 = Faulty
    sys.argv = ["fastfruit", "run", "/dev/video9", "--json", "--gripper-radius-mm", "50", "--fingers", "3"]
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    sys.exit(fastfruit.cli.main())


def main() -> int:
    (run := multiprocessing.get_context("fork").Process(target=run_camera)).start()
    memory_mb = []
    while len(memory_mb) < round(MINUTES * 6) and (run.join(10) or run.is_alive()):
        _, resident, from_files, *_ = map(int, Path(f"/proc/{run.pid}/statm").read_text().split())
        memory_mb.append((resident - from_files) * os.sysconf("SC_PAGESIZE") / 1e6)  # the kernel evicts code at will
    run.terminate()
    run.join()
    settled = memory_mb[5:]
    change = max(abs(value / settled[0] - 1) for value in settled)
    print(f"{len(memory_mb) / 6:.0f} minutes at {FPS:g} Hz, {openings.value} openings, exit status {run.exitcode}")
    print(f"memory {settled[0]:.0f} MB after a minute, then {min(settled):.0f} to {max(settled):.0f}")
    print(f"largest change {change:.1%} (3%); {settled[-1]:.0f} MB at the end")
    means = [round(mean(settled[start : start + 60])) for start in range(0, len(settled), 60)]
    print(f"the mean of each ten minutes: {means} MB")
    return 0 if run.exitcode == 1 and len(memory_mb) == round(MINUTES * 6) and change <= 0.03 else 3


if __name__ == "__main__":
    sys.exit(main())
