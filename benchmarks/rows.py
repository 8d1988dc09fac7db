"""Rendered drives along a row, with the truth of each frame. They are slow to render, and are kept in build/."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from fastfruit import Camera, Frame
from fastfruit.scenes import Canopy, Scene, SceneFruit, View
from fastfruit.scenes.mesh import Mesh

CAMERA = Camera(640, 480, 610, 610, 319.5, 239.5)
CACHE = Path(__file__).parents[1] / "build" / "benchmarks"
SECTION_M = 0.8
T = TypeVar("T")


class Truth(NamedTuple):
    id: int
    box: tuple[int, ...]  # around what is visible
    visible: float
    center_m: np.ndarray  # in the scene
    diameter_mm: float
    behind: bool


class Shot(NamedTuple):
    frame: Frame
    truths: list[Truth]


def cached(name: str, make: Callable[[], T]) -> T:
    if not (path := CACHE / f"{name}.pickle").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


class Row:
    """Grown in sections, so that a long one costs no more to render than a short one."""

    def __init__(self, seed: int, *, fruit_per_m2: float = 14, sway_m: float = 0.0, behind: bool = False) -> None:
        self._seed, self._fruit_per_m2, self._sway_m, self._behind = seed, fruit_per_m2, sway_m, behind
        self._sections: dict[tuple[int, bool], tuple[list[SceneFruit], list[Mesh]]] = {}

    def drive(self, places_m: Iterable[float], camera: Camera = CAMERA, fps: float = 30) -> Iterator[Shot]:
        for index, x_m in enumerate(places_m):
            seconds, pose = index / fps, np.eye(4)
            pose[:3, :3] = cv2.Rodrigues(0.008 * np.sin(seconds * np.array([7, 5, 9]) + (0, 1, 2)))[0]  # a bumpy alley
            pose[:2, 3] = x_m, 0.008 * np.sin(6 * seconds)
            scene, ids = self._near(x_m, seconds, camera)
            view = replace(scene, seed=index).render(camera, pose)
            frame = replace(view.frame(), index=index, stamp_ns=round(1e9 * seconds), base_from_camera=pose)
            yield Shot(frame, _truths(view, scene, ids))

    def _near(self, x_m: float, seconds: float, camera: Camera) -> tuple[Scene, list[int]]:
        fruits, meshes, ids = [], [], []
        for far in (False, True)[: 1 + self._behind]:
            reach_m = (4.4 if far else 1.4) * camera.width / camera.fx / 2 + 0.25
            for number in range(int((x_m - reach_m) // SECTION_M), int((x_m + reach_m) // SECTION_M) + 1):
                own, wood = self._section(number, far)
                ids += [(2 * (number + 10) + far) * 100 + place for place in range(len(own))]
                fruits += [self._swayed(fruit, seconds) for fruit in own]
                meshes += [self._swaying(mesh, mesh.points_m, seconds) for mesh in wood]
        return Scene(fruits, meshes), ids

    def _section(self, number: int, far: bool) -> tuple[list[SceneFruit], list[Mesh]]:
        if (number, far) not in self._sections:
            z_m, left_m = 4.0 if far else 1.0, number * SECTION_M
            corners = (left_m + 0.04, -0.4, z_m), (left_m + SECTION_M - 0.04, 0.4, z_m + 0.35)
            canopy = Canopy(*corners, self._fruit_per_m2, leaves_per_m2=300 if far else 650, detailed=not far)
            self._sections[number, far] = canopy.grow(np.random.default_rng([self._seed, number + 10, far]))
        return self._sections[number, far]

    def _wind_m(self, points_m: np.ndarray, seconds: float) -> np.ndarray:
        phase = 6 * seconds + 4 * points_m[..., :1] + 5 * points_m[..., 1:2]
        return (self._sway_m * np.sin(phase + np.array([0, 1, 2])) * (1, 0.5, 0.5)).astype(np.float32)

    def _swaying(self, mesh: Mesh, anchors_m: np.ndarray, seconds: float) -> Mesh:
        return replace(mesh, points_m=mesh.points_m + self._wind_m(anchors_m, seconds)) if self._sway_m else mesh

    def _swayed(self, fruit: SceneFruit, seconds: float) -> SceneFruit:
        body, stem = (self._swaying(mesh, fruit.center_m, seconds) for mesh in (fruit.body, fruit.stem))
        return replace(fruit, body=body, stem=stem, center_m=fruit.center_m + self._wind_m(fruit.center_m, seconds))


def _truths(view: View, scene: Scene, ids: list[int]) -> list[Truth]:
    truths = []
    for truth in view.fruits:
        left, top = max(truth.whole_box[0], 0), max(truth.whole_box[1], 0)
        window = view.ids[top : truth.whole_box[3], left : truth.whole_box[2]]
        x, y, width, height = cv2.boundingRect((window == truth.id).view(np.uint8))
        box, center_m = (left + x, top + y, left + x + width, top + y + height), scene.fruits[truth.id - 1].center_m
        truths.append(Truth(ids[truth.id - 1], box, truth.visible, center_m, truth.diameter_mm, center_m[2] > 3))
    return truths


def slid_window(frame: Frame, height: int, tops: Iterable[int]) -> Iterator[Frame]:
    """A window that slides down an upright real frame, as a camera that moves would see it."""
    own = frame.camera
    camera = Camera(own.width, height, own.fx, own.fy, own.cx, height / 2)
    for index, top in enumerate(tops):
        rows = slice(top, top + height)
        yield Frame(frame.color[rows], frame.depth[rows], camera, index=index, name=f"{index:04d}")
