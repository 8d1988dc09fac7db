"""Rendered layers: trees, loose foliage, fruit on a table and things that are not fruit."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from fastfruit.camera.model import Camera
from fastfruit.crops import BALL
from fastfruit.inference.pyramid import Pyramid
from fastfruit.measure.vectors import unit
from fastfruit.scenes import Canopy, FruitTruth, Light, Scene, SceneFruit, View
from fastfruit.scenes.mesh import Mesh
from fastfruit.scenes.props import random_prop
from fastfruit.scenes.species import SPECIES
from fastfruit.scenes.vegetables import VEGETABLES
from fastfruit.training.keypoints import NO_RIM, Pose
from fastfruit.training.layers import Instance, Layer

FRUIT_M = 0.074
MIN_BALL_PX = 20  # nothing tells a smaller one from a green apple
_CAMERA = Camera(352, 352, 420, 420, 175.5, 175.5)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def tree_layer(rng: Generator, classes: tuple[str, ...], species: str | None) -> Layer:
    fruit_px = log_uniform(rng, 15, 130) if species not in VEGETABLES else log_uniform(rng, 18, 110)
    fruit_per_m2 = (
        log_uniform(rng, 0.5, 1.6) * (10 + fruit_px / (0.9 if species in VEGETABLES else 2)) if species else 0
    )
    canopy = _canopy(rng, fruit_px, fruit_per_m2, log_uniform(rng, 450, 1900))
    if species in VEGETABLES:
        leaf_m = canopy.leaf_length_m * rng.uniform(1, 1.7)
        leaves_per_m2 = canopy.leaves_per_m2 * (rng.uniform(0.4, 0.9) * canopy.leaf_length_m / leaf_m) ** 2
        canopy = replace(canopy, exposure=rng.uniform(0.5, 1), leaf_length_m=leaf_m, leaves_per_m2=leaves_per_m2)
    fruits, meshes = (replace(canopy, species=species) if species else canopy).grow(rng)
    fruits = _apart([*fruits, *_loose(rng, BALL, fruit_px, rng.poisson(100 / fruit_px) * int(rng.random() < 0.4))])
    meshes += _props(rng, fruit_px, rng.poisson(200 / fruit_px) * int(rng.random() < 0.4))
    return _layer(Scene(fruits, meshes, _light(rng)), fruit_px, classes)


def leaf_layer(rng: Generator) -> Layer:
    fruit_px = log_uniform(rng, 20, 140)
    _, meshes = _canopy(rng, fruit_px, 0, log_uniform(rng, 130, 600)).grow(rng)
    meshes += _props(rng, fruit_px, rng.poisson(120 / fruit_px) * int(rng.random() < 0.3))
    return _layer(Scene([], meshes, _light(rng)), fruit_px, ())


def bare_tree(rng: Generator) -> Layer:
    """Without fruit, against the sky."""
    fruit_px = log_uniform(rng, 30, 90)
    _, meshes = _canopy(rng, fruit_px, 0, log_uniform(rng, 200, 900)).grow(rng)
    bgra = Scene([], meshes, _light(rng)).render(_CAMERA).bgra
    sky = 255 - rng.uniform(0, 25) - rng.uniform(0, 110) * np.array([0, 0.55, 1, 0])
    return Layer(
        Pyramid((bgra + (1 - bgra[..., 3:] / 255) * np.append(sky[:3], 255)).clip(0, 255).astype(np.uint8)),
        [],
        fruit_px,
    )


def table_layer(rng: Generator, classes: tuple[str, ...], species: str | None) -> Layer:
    """Loose fruit among other things."""
    fruit_px, crowded = log_uniform(rng, 28, 170), species in VEGETABLES
    count = int(rng.integers(0, 3 + int(200 / fruit_px))) + 4 * crowded
    fruits = _loose(rng, species, fruit_px, count) if species else []
    balls = _loose(rng, BALL, fruit_px, rng.poisson(0.3 + 70 / fruit_px))
    props = _props(rng, fruit_px, 1 + rng.poisson((60 if crowded else 280) / fruit_px))
    return _layer(Scene(_apart([*balls, *fruits]), props, _light(rng)), fruit_px, classes)


def ball_layer(rng: Generator, classes: tuple[str, ...]) -> Layer:
    """To hang among real fruit, so that a rendered background is no clue."""
    fruit_px = log_uniform(rng, 28, 110)
    balls = _apart(_loose(rng, BALL, fruit_px, 1 + rng.poisson(120 / fruit_px)))
    return _layer(Scene(balls, [], _light(rng)), fruit_px, classes)


def _loose(rng: Generator, species: str, fruit_px: float, count: int) -> list[SceneFruit]:
    distance_m, half_m = _extent_m(fruit_px)
    centers_m = rng.normal([0, 0, distance_m], [0.4 * half_m, 0.4 * half_m, 0.03], (count, 3))
    return [SPECIES[species](rng, center_m, 1000 * FRUIT_M, rng.uniform(0.1, 0.9)) for center_m in centers_m]


def _apart(fruits: list[SceneFruit]) -> list[SceneFruit]:
    return [
        fruit
        for index, fruit in enumerate(fruits)
        if all(np.linalg.norm(fruit.center_m - other.center_m) > 0.8 * FRUIT_M for other in fruits[:index])
    ]


def _extent_m(fruit_px: float) -> tuple[float, float]:
    """The distance at which a fruit has this size, and half the image's width there."""
    return _CAMERA.fx * FRUIT_M / fruit_px, _CAMERA.width / 2 * FRUIT_M / fruit_px


def _canopy(rng: Generator, fruit_px: float, fruit_per_m2: float, leaves_per_m2: float) -> Canopy:
    distance_m, half_m = _extent_m(fruit_px)
    half_m = 1.15 * half_m + 0.06
    red, green, blue = np.array([80, 112, 56]) * np.exp(rng.normal(0, 0.18) + rng.normal(0, [0.12, 0.03, 0.25]))
    return Canopy(
        low_m=(-half_m, -half_m, distance_m - 0.03),
        high_m=(half_m, half_m, distance_m + 0.3),
        fruit_per_m2=fruit_per_m2,
        leaves_per_m2=leaves_per_m2,
        leaf_length_m=rng.uniform(0.055, 0.115),
        leaf_color=(red, green, blue),
        redness=rng.uniform(-0.35, 1),
        exposure=rng.uniform(0.1, 0.8),
        detailed=fruit_px > 28,
    )


def _props(rng: Generator, fruit_px: float, count: int) -> list[Mesh]:
    distance_m, half_m = _extent_m(fruit_px)
    centers_m = rng.uniform([-half_m, -half_m, distance_m], [half_m, half_m, distance_m + 0.12], (count, 3))
    return [random_prop(rng, center_m, FRUIT_M * log_uniform(rng, 0.6, 1.5)) for center_m in centers_m]


def _light(rng: Generator) -> Light:
    sun = rng.uniform(0.3, 2.6) if rng.random() < 0.7 else 0.15
    sky = log_uniform(rng, 0.2, 1.0) if sun > 1 else rng.uniform(0.6, 1.5)
    warmth, blueness = rng.uniform(0, 0.15), rng.uniform(0, 0.3)
    x, y, z = rng.normal([0, -0.6, -0.45], [0.6, 0.35, 0.5])
    return Light(
        (x, y, z), (sun * (1 - warmth), sun, sun * (1 + warmth)), (sky * (1 + blueness), sky, sky * (1 - blueness / 2))
    )


def _layer(scene: Scene, fruit_px: float, classes: tuple[str, ...]) -> Layer:
    view = scene.render(_CAMERA)
    instances = []
    for fruit in view.fruits:
        x0, y0, x1, y1 = fruit.whole_box
        visible = np.zeros_like(fruit.whole_mask)
        seen = view.ids[max(y0, 0) : y1, max(x0, 0) : x1] == fruit.id
        visible[max(-y0, 0) :, max(-x0, 0) :][: seen.shape[0], : seen.shape[1]] = seen
        if fruit.label in classes:
            label, pose = classes.index(fruit.label), _pose(view, fruit)
            instance = Instance.from_masks(label, (x0, y0), visible, fruit.whole_mask, pose=pose)
            instances.append(replace(instance, min_side_px=MIN_BALL_PX) if fruit.label == BALL else instance)
    return Layer(Pyramid(view.bgra), instances, fruit_px)


def _pose(view: View, fruit: FruitTruth) -> Pose | None:
    if fruit.keypoints_m is None:
        return None
    pixels = _CAMERA.project(fruit.keypoints_m)
    x, y = pixels.round().astype(int).clip(0, _CAMERA.width - 1).T
    inside = (np.abs(pixels - np.column_stack([x, y])) < 1).all(axis=1)
    unhidden = (view.depth_m[y, x] == 0) | (view.depth_m[y, x] > fruit.keypoints_m[:, 2] - 0.012)
    unhidden[1:] |= view.ids[y, x][1:] == fruit.id  # an end that lies just behind its own shoulder can still be placed
    tilt = unit(fruit.keypoints_m[2] - fruit.keypoints_m[1]) @ unit(fruit.center_m)
    return Pose(np.vstack([pixels, NO_RIM]), (inside & unhidden).astype(float), float(tilt))
