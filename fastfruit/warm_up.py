"""Takes a pipeline's first, slow calls before a camera's frames have to wait for them."""

import numpy as np

from fastfruit.frame import Frame
from fastfruit.geometry.camera import Camera
from fastfruit.pipeline import Pipeline

_WIDE = Camera(1280, 720, 910, 910, 639.5, 359.5)


def warm_up(pipeline: Pipeline) -> None:
    """Only a frame with fruit in it reaches every network and compiled loop."""
    from fastfruit.scenes import greenhouse, orchard
    from fastfruit.scenes.heat import thermal_frame, thermal_views

    if pipeline.config.method == "thermal":
        pipeline.process(thermal_frame(next(iter(thermal_views(range(1)))), "temperatures"))
        return
    camera = Camera(320, 240, 300, 300, 159.5, 119.5)
    has_axes = pipeline.config.method == "keypoints"
    scene = greenhouse() if has_axes else orchard(7, distance_m=0.6, length_m=0.8, fruit_per_m2=20)
    pipeline.process(scene.render(camera).frame())
    pipeline.process(Frame(np.zeros((720, 1280, 3), np.uint8), np.zeros((720, 1280), np.uint16), _WIDE))
