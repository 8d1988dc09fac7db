"""Prints the megabytes that a dozen reopenings of a hanging camera leave behind. It needs a process of its own."""

import logging
import os
import threading
import time
from collections import deque
from pathlib import Path

import numpy as np

from fastfruit import Camera, Frame
from fastfruit.sources import live

OPENINGS, CAMERA = 12, Camera(1280, 720, 910, 910, 639.5, 359.5)
released, devices = threading.Event(), []


class Hanging:
    def __init__(self):
        self.number, self.is_last = 0, len(devices) >= OPENINGS
        devices.append(self)

    def read(self):
        self.number += 1
        time.sleep(0.005)
        if self.number > 8 and not self.is_last:
            released.wait()
        return Frame(np.ones((720, 1280, 3), np.uint8), np.ones((720, 1280), np.uint16), CAMERA, index=self.number)

    def close(self):
        pass


def resident_mb():
    _, resident, from_files, *_ = map(int, Path("/proc/self/statm").read_text().split())
    return (resident - from_files) * os.sysconf("SC_PAGESIZE") / 1e6


logging.disable()
live.STALL_S, live.READ_TIMEOUT_S, live.MAX_HUNG = 0.05, 0.02, 99
before_mb, held = resident_mb(), deque(maxlen=3)
with live.LiveSource("camera", Hanging) as source:
    for frame in source:
        held.append(frame)
        if devices[-1].is_last:
            break
    held.clear()
    del frame
    released.set()
while live.cameras_hang():
    time.sleep(0.01)
print(resident_mb() - before_mb)
