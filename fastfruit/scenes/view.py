"""A rendered view with its exact truth, and the frame that a depth camera would give of it."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.frame import Frame
from fastfruit.scenes.mesh import Material
from fastfruit.scenes.stereo import stereo_depth_m
from fastfruit.scenes.time_of_flight import time_of_flight_depth_m

_SKY_BGR = np.array([[[238, 190, 145]], [[248, 232, 218]], [[248, 238, 230]]], np.uint8)


@dataclass(frozen=True)
class FruitTruth:
    id: int  # its value in View.ids
    label: str
    center_m: Array  # in the camera's frame
    diameter_mm: float
    visible: float  # the share of the whole fruit that is in sight
    whole_box: tuple[int, int, int, int]  # may reach outside the image
    whole_mask: Array  # within whole_box, hidden part included
    length_mm: float | None
    keypoints_m: Array | None  # a vegetable's peduncle, top and bottom, in the camera's frame


@dataclass(frozen=True)
class View:
    camera: Camera
    bgra: Array  # premultiplied; transparent where the scene is empty
    depth_m: Array  # exact z; 0 where the scene is empty
    ids: Array  # each pixel's FruitTruth.id, or 0
    fruits: list[FruitTruth]  # those with at least one pixel in sight
    seed: int
    materials: list[Material]
    material_at: Array  # each pixel's index into them; one past the last where the scene is empty

    @property
    def warmth_c(self) -> Array:
        return np.asarray(np.array([*(m.warmth_c for m in self.materials), 0], np.float32)[self.material_at])

    @property
    def on_soil(self) -> Array:
        return np.asarray(np.array([*(m.is_soil for m in self.materials), False])[self.material_at])

    @property
    def color(self) -> Array:
        """BGR, against the sky."""
        sky = cv2.resize(_SKY_BGR, (self.camera.width, self.camera.height))
        empty = cv2.cvtColor(255 - self.bgra[..., 3], cv2.COLOR_GRAY2BGR)
        return cv2.add(cv2.cvtColor(self.bgra, cv2.COLOR_BGRA2BGR), cv2.multiply(sky, empty, scale=1 / 255))

    def frame(
        self, *, sensor: Literal["stereo", "time-of-flight", "exact"] = "stereo", name: str = "rendered"
    ) -> Frame:
        """With 16-bit depth in the camera's unit."""
        rng = np.random.default_rng(self.seed)
        depth_m = self.depth_m
        if sensor == "stereo":
            depth_m = stereo_depth_m(depth_m, self.camera.fx, rng)
        elif sensor == "time-of-flight":
            depth_m = time_of_flight_depth_m(depth_m, rng)
        steps = np.rint(depth_m / (self.camera.depth_unit_m or 0.001))
        return Frame(self.color, np.where(steps < 65536, steps, 0).astype(np.uint16), self.camera, name=name)
