"""The way that the camera went, and the stretch of row that it saw."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.camera.transforms import moved

STEP_M = 0.02  # between the poses that are kept
MIN_LENGTH_M = 0.05


class Way:
    def __init__(self) -> None:
        self._poses: list[Array] = []
        self._farthest_m = np.zeros(3)
        self._camera: Camera | None = None

    def add(self, world_from_camera: Array, camera: Camera | None) -> None:
        place_m, self._camera = world_from_camera[:3, 3], camera
        self._farthest_m = max(self._farthest_m, place_m, key=np.linalg.norm)
        if not self._poses or np.linalg.norm(place_m - self._poses[-1][:3, 3]) > STEP_M:
            self._poses.append(world_from_camera)

    @property
    def length_m(self) -> float:
        return float(np.linalg.norm(self._farthest_m))

    @property
    def direction(self) -> Array | None:
        """From the start to the farthest place. None for a camera that stood still."""
        return self._farthest_m / self.length_m if self.length_m > MIN_LENGTH_M else None

    def stretch_m(self, direction: Array, range_m: float) -> tuple[float, float]:
        """Its ends along the row, for fruit at this range. The first and the last image each add half their width."""
        edges_m = np.zeros((1, 3))
        if camera := self._camera:
            pixels = [(0, camera.cy), (camera.width, camera.cy), (camera.cx, 0), (camera.cx, camera.height)]
            edges_m = np.column_stack([camera.rays(np.array(pixels)), np.ones(4)]) * range_m
        along_m = np.array([moved(pose, edges_m) @ direction for pose in self._poses])
        return round(float(along_m.min()), 2), round(float(along_m.max()), 2)
