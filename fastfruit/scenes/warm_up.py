"""Frames that take a pipeline through its first, slow calls, before a camera's have to wait for them."""

from collections.abc import Iterator

import numpy as np

from fastfruit.camera.model import Camera
from fastfruit.frame import Frame
from fastfruit.scenes import greenhouse, orchard
from fastfruit.scenes.heat import thermal_frame, thermal_views

_SMALL, _WIDE = Camera(320, 240, 300, 300, 159.5, 119.5), Camera(1280, 720, 910, 910, 639.5, 359.5)


def warm_up_frames(method: str) -> Iterator[Frame]:
    """Only a frame with fruit in it reaches every network and compiled loop."""
    if method == "thermal":
        yield thermal_frame(next(iter(thermal_views(range(1)))), "temperatures")
        return
    scene = greenhouse() if method == "keypoints" else orchard(7, distance_m=0.6, length_m=0.8, fruit_per_m2=20)
    yield scene.render(_SMALL).frame()
    yield Frame(np.zeros((720, 1280, 3), np.uint8), np.zeros((720, 1280), np.uint16), _WIDE)
