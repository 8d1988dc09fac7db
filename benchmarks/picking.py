"""Checks the goals of pick targets. Rendered approaches are judged against the scene's meshes, hidden parts too.

    python benchmarks/picking.py DATA [real] [rendered] [ripeness] [speed]

Exits 3 if a goal is missed.
"""

import json
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from goals import report
from rows import CAMERA, Row, cached

import fastfruit
from fastfruit import Camera, Config, Frame, Pipeline, Result
from fastfruit.camera.transforms import from_pose
from fastfruit.detections.boxes import box_ious
from fastfruit.robot import postprocessors_for
from fastfruit.scenes import Scene, orchard
from fastfruit.scenes.mesh import Mesh

PIPELINE = Pipeline(threads=1)
ROBOT = Config(base_frame="scene", workspace_m=(-9, -9, -9, 9, 9, 9))
FINGERS = ROBOT.replace(gripper_radius_mm=50, fingers=3)
GRIPPERS = {
    "three fingers": FINGERS,
    "three fingers that may touch leaves": FINGERS.replace(touch_leaves=True),
    "a 20 mm cup": ROBOT.replace(gripper_radius_mm=20),
}
FRUIT, VIEWS, SURFACE_STEP_M = 1000, 6, 0.002


class Surroundings(NamedTuple):
    """A fruit in the last view, and points on all that is near it, other than its own stem."""

    center_m: np.ndarray
    radius_m: float
    visible: float
    solid_m: np.ndarray  # from its middle
    leaves_m: np.ndarray


def run(config: Config, frames: list[Frame], results: list[Result], *, sequence: bool = True) -> Result:
    postprocessors = postprocessors_for(config, sequence=sequence)
    for frame, result in zip(frames, results, strict=True):
        for postprocessor in postprocessors:
            result = postprocessor.update(frame, result)
    return result


def _labelled(folder: Path, config: Config) -> list[tuple[dict, dict, fastfruit.Fruit | None]]:
    """Each label, its image, and the fruit that matches it."""
    labels, matched = json.loads((folder / "annotations.json").read_text()), []
    images = {Path(image["file_name"]).stem: image for image in labels["images"]}
    for frame in fastfruit.open(folder):
        fruits, image = run(config, [frame], [PIPELINE.process(frame)], sequence=False).fruits, images[frame.name]
        for label in (label for label in labels["annotations"] if label["image_id"] == image["id"]):
            x, y, width, height = label["bbox"]
            ious = box_ious(
                np.array([x, y, x + width, y + height]), np.reshape([f.box for f in fruits], (-1, 4))
            ).ravel()
            matched.append((label, image, fruits[ious.argmax()] if ious.max(initial=0) > 0.3 else None))
    return matched


def real(data: Path) -> bool:
    met, cup, fingers = True, Config(gripper_radius_mm=20), Config(gripper_radius_mm=50, fingers=3)
    for name, config, goal in (("apples-tof-rgbd", cup, 0.75), ("apples-lab-rgbd", fingers, 0.7)):
        fruits = [fruit for label, _, fruit in _labelled(data / "eval" / name, config) if not label.get("occluded")]
        reasons = Counter((fruit.no_pick or "target") if fruit else "not found" for fruit in fruits)
        share = reasons["target"] / len(fruits)
        met &= report(f"{name}: {share:.0%} of {len(fruits)} unoccluded ({goal:.0%}); {dict(reasons)}", share >= goal)
    return met


def ripeness(data: Path) -> bool:
    red = [f.blush for *_, f in _labelled(data / "eval/apples-tof-rgbd", Config()) if f and f.blush is not None]
    season = _labelled(data / "eval/apples-green", Config())
    green = [f.blush for _, image, f in season if f and f.blush is not None and image["date"][5:7] == "06"]
    text = f"median blush {np.median(red):.2f} of {len(red)} time-of-flight apples (0.8)"
    return report(
        f"{text}, {np.median(green):.2f} of {len(green)} in June (0.15)",
        np.median(red) >= 0.8 and np.median(green) <= 0.15,
    )


def _surface_m(mesh: Mesh, rng: np.random.Generator) -> np.ndarray:
    corners_m = mesh.points_m[mesh.faces]
    corners_m = corners_m[(np.abs(corners_m.mean(axis=1) - (0, 0, 1)) < (0.8, 0.7, 0.2)).all(axis=1)]
    areas_m2 = np.linalg.norm(np.cross(*(corners_m[:, 1:] - corners_m[:, :1]).swapaxes(0, 1)), axis=1) / 2
    corners_m = corners_m.repeat(rng.poisson(areas_m2 / SURFACE_STEP_M**2), axis=0)
    return np.einsum("nc,ncx->nx", rng.dirichlet([1, 1, 1], len(corners_m)).astype(np.float32), corners_m)


def _surroundings(scene: Scene, visible: dict[int, float]) -> list[Surroundings]:
    rng = np.random.default_rng(0)
    wood_m, leaves_m = (
        np.concatenate([_surface_m(mesh, rng) for mesh in scene.meshes if (mesh.material.translucency > 0) == is_leaf])
        for is_leaf in (False, True)
    )
    fruits_m = [np.vstack([_surface_m(fruit.body, rng), _surface_m(fruit.stem, rng)]) for fruit in scene.fruits]

    def near(points_m: np.ndarray, center_m: np.ndarray) -> np.ndarray:
        offsets_m = points_m[np.abs(points_m[:, 0] - center_m[0]) < 0.17] - center_m
        return offsets_m[(np.abs(offsets_m[:, 1]) < 0.17) & (offsets_m[:, 2] < 0.045)].astype(np.float16)

    return [
        Surroundings(
            fruit.center_m,
            fruit.diameter_mm / 2000,
            visible[index + 1],
            near(np.concatenate([wood_m, *fruits_m[:index], *fruits_m[index + 1 :]]), fruit.center_m),
            near(leaves_m, fruit.center_m),
        )
        for index, fruit in enumerate(scene.fruits)
        if index + 1 in visible
    ]


def _sweep(seed: int) -> tuple[list[Frame], list[Surroundings]]:
    """A wrist camera swings by 15 cm and closes in by 5 cm, in half a second."""
    scene, frames = orchard(seed, length_m=1.3, fruit_per_m2=22), []
    for index, left in enumerate(np.linspace(1, 0, VIEWS)):
        pose = np.eye(4)
        pose[:3, :3] = cv2.Rodrigues(np.array([0, 0.12 * left, 0]))[0]
        pose[:3, 3] = -0.15 * left, -0.05 * np.sin(np.pi * left), -0.05 * left
        view = replace(scene, seed=index).render(CAMERA, pose)
        frames.append(replace(view.frame(), index=index, stamp_ns=index * 10**8, base_from_camera=pose))
    return frames, _surroundings(scene, {truth.id: truth.visible for truth in view.fruits})


def touches(points_m: np.ndarray, rotation: np.ndarray, radius_m: float, config: Config) -> bool:
    """Whether a point lies in what the gripper sweeps. The points are measured from its target."""
    x, y, z = (points_m @ rotation).T
    inside = (np.hypot(x, y) < config.gripper_radius_mm / 1000) & (z < 0) & (z > -radius_m - config.approach_mm / 1000)
    x, y, z = x[inside], y[inside], z[inside]
    hit = (z < -radius_m) | (config.fingers == 0)
    for angle in np.arange(config.fingers) * 2 * np.pi / max(config.fingers, 1):
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        hit |= (along > 0) & (np.abs(across) < config.finger_width_mm / 2000)
    return bool(hit.any())


def _outside(fruit: Surroundings) -> Surroundings:
    """The renderer lets a branch grow through a fruit, where no gripper can touch it."""
    solid_m, leaves_m = (
        own_m[np.linalg.norm(own_m.astype(float), axis=1) > 0.9 * fruit.radius_m] for own_m in fruit[3:]
    )
    return fruit._replace(solid_m=solid_m, leaves_m=leaves_m)


def _is_free(fruit: Surroundings, config: Config) -> bool:
    """Along the line of sight, at some roll."""
    sight = fruit.center_m / np.linalg.norm(fruit.center_m)
    right = np.cross([0, 1, 0], sight) / np.hypot(sight[0], sight[2])
    facing, points_m = np.column_stack([right, np.cross(sight, right), sight]), np.vstack(fruit[3:]).astype(float)
    points_m = points_m[np.linalg.norm(np.cross(points_m, sight), axis=1) < config.gripper_radius_mm / 1000]
    rolls = (cv2.Rodrigues(np.array([0, 0, angle]))[0] for angle in np.radians(np.arange(0, 120, 10.0)))
    return fruit.visible > 0.9 and not all(touches(points_m, facing @ roll, fruit.radius_m, config) for roll in rolls)


def _judge(fruits: list[Surroundings], result: Result, config: Config, tally: Counter) -> None:
    places_m = np.reshape([fruit.center_base_m or (9, 9, 9) for fruit in result.fruits], (-1, 3))
    owners = set()
    for truth in fruits:
        gaps_m = np.linalg.norm(places_m - truth.center_m, axis=1)
        fruit = result.fruits[gaps_m.argmin()] if gaps_m.min(initial=9) < 0.035 else None
        tally.update(fruit=1, free=int(is_free := _is_free(truth, config)))
        if is_free:
            tally[(fruit.no_pick or "free and accepted") if fruit else "not placed"] += 1
        if fruit and (pick := fruit.pick):
            owners.add(fruit)
            rotation, off_m = from_pose([0, 0, 0], pick.orientation)[:3, :3], pick.position_m - truth.center_m
            solid, leaf = (
                touches(points_m - off_m, rotation, fruit.diameter_mm / 2000, config) for points_m in truth[3:]
            )
            tally.update(accepted=1, solid=int(solid), leaf=int(leaf))
    tally["targets on no fruit"] += len(result.targets) - len(owners)


def rendered(data: Path) -> bool:
    tallies, seed, met = defaultdict(Counter), 8600, True
    while tallies["three fingers", "moving"]["fruit"] < FRUIT:
        frames, fruits = cached(f"picking-{(seed := seed + 1)}", partial(_sweep, seed))
        results, fruits = [PIPELINE.process(frame) for frame in frames], [*map(_outside, fruits)]
        for name, config in GRIPPERS.items():
            for how, first in (("moving", 0), ("one frame", -1)):
                _judge(fruits, run(config, frames[first:], results[first:]), config, tallies[name, how])
    for (name, how), tally in tallies.items():
        share, has_goal = tally["free and accepted"] / tally["free"], (name, how) == ("three fingers", "moving")
        text = (
            f"{name}, {how}: {tally['solid']} approaches touch wood or fruit (0), {share:.0%} of the free are accepted"
        )
        met &= report(
            f"{text}{' (75%)' * has_goal}; {dict(tally)}", not tally["solid"] and (share >= 0.75 or not has_goal)
        )
    return met


def speed(data: Path) -> bool:
    camera, met = Camera(1280, 720, 760, 760, 639.5, 359.5), True
    shots = cached("laden-row", lambda: list(Row(8500, fruit_per_m2=48).drive(np.arange(16) * 0.5 / 30, camera)))
    pairs = [(shot.frame, PIPELINE.process(shot.frame)) for shot in shots]
    for name, has_poses in (("three fingers", True), ("a 20 mm cup", True), ("three fingers", False)):
        config = GRIPPERS[name] if has_poses else GRIPPERS[name].replace(base_from_camera=np.eye(4))
        postprocessors, times_ms, counts = postprocessors_for(config), [], []
        for index, (frame, result) in enumerate((pairs + pairs[-2:0:-1]) * 8):
            frame = replace(frame, stamp_ns=index * 33_333_333)
            counts.append(len(result.detections))
            start, check_ms = time.perf_counter(), result.timings_ms["check"]
            for postprocessor in postprocessors:
                result = postprocessor.update(frame, result)
            times_ms.append(1000 * (time.perf_counter() - start) + check_ms)
        text = f"{name}, {np.median(counts):.0f} fruit, {'moving' if has_poses else 'fixed'} pose"
        met &= report(f"{text}: {np.mean(times_ms):.2f} ms a frame (3)", np.mean(times_ms) <= 3)
    return met


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {part.__name__: part for part in (real, rendered, ripeness, speed)}
    missed = [name for name in sys.argv[2:] or parts if not parts[name](Path(sys.argv[1]))]
    sys.exit(3 if missed else 0)
