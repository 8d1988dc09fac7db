"""Rendered frames with depth, through several kinds of camera: trees, and tables with things that are no fruit."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit import kernels
from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.frame import Frame
from fastfruit.scenes import Canopy, Light, Scene, View, orchard, plants, textures
from fastfruit.scenes.mesh import Material, Mesh, surface
from fastfruit.scenes.props import random_prop
from fastfruit.scenes.stereo import stereo_depth_m
from fastfruit.scenes.time_of_flight import time_of_flight_depth_m

FIRST_SEED = 2_000_000  # far from the seeds of tests and benchmarks
SIZE = 512, 424


def view(index: int, prints: list[Array]) -> View:
    """Of six, three show a tree, two a table, and one fruit that hangs among other things, which bear the `prints`."""
    rng = np.random.default_rng(seed := FIRST_SEED + index)
    focal_px = rng.uniform(340, 400) if index % 6 < 2 else rng.uniform(400, 750)
    distance_m, redness = focal_px * 0.074 / rng.uniform(22, 70), rng.choice([-0.3, -0.3, 0.4, 1])
    camera = Camera(*SIZE, focal_px, focal_px, SIZE[0] / 2, SIZE[1] / 2)
    if index % 6 < 3:
        scene = orchard(
            seed, distance_m=distance_m, length_m=600 * distance_m / focal_px, fruit_per_m2=20, redness=redness
        )
    else:
        scene = still_life(rng, distance_m, camera, prints, on_table=index % 6 < 5)
    return replace(scene, light=_light(rng) if rng.random() < 0.5 else Light(), seed=seed).render(camera)


def close_up(index: int) -> View:
    """Red apples at arm's length."""
    rng = np.random.default_rng(seed := FIRST_SEED - 1 - index)
    scene = orchard(
        seed, distance_m=rng.uniform(0.3, 0.7), length_m=0.8, fruit_per_m2=18, redness=rng.uniform(0.8, 1.1)
    )
    return replace(scene, light=_light(rng)).render(Camera(*SIZE, 500, 500, SIZE[0] / 2, SIZE[1] / 2))


def sensed(shown: View, rng: Generator, *, stereo: bool) -> Frame:
    """A stereo camera's depth is often coarser than its colour, and smoothed by its filters."""
    if stereo:
        scale = rng.uniform(0.45, 1)
        coarse_m = cv2.resize(shown.depth_m, None, fx=scale, fy=scale, interpolation=cv2.INTER_NEAREST_EXACT)
        coarse_m = stereo_depth_m(coarse_m, shown.camera.fx * rng.uniform(0.7, 1.6), rng)
        depth_m = cv2.resize(coarse_m, SIZE, interpolation=cv2.INTER_NEAREST_EXACT)
        depth_m = _smoothed(depth_m, rng.uniform(1.5, 5)) if rng.random() < 0.4 else depth_m
        depth_m = np.roll(depth_m, rng.integers(-2, 3, 2), (0, 1))  # as registration errs
    else:
        depth_m = time_of_flight_depth_m(shown.depth_m, rng)
    color = as_photo(shown.color, rng) if stereo or rng.random() < 0.5 else shown.color
    if not stereo and rng.random() < 0.15:  # sharp depth must be enough by itself
        color = np.full_like(color, cv2.mean(color, (shown.ids > 0).view(np.uint8))[:3])
    return Frame(color, np.rint(1000 * depth_m).clip(0, 65535).astype(np.uint16), shown.camera)


def _smoothed(depth_m: Array, sigma_px: float) -> Array:
    valid = (depth_m > 0).astype(np.float32)
    nearness, weights = (cv2.GaussianBlur(part, (0, 0), sigma_px) for part in (valid / depth_m.clip(0.1), valid))
    return np.asarray(valid * weights / nearness.clip(1e-6))


def with_soft_depth(color: Array, ids: Array, rng: Generator) -> Frame:
    """A photo with the depth that a far stereo camera might give: a soft bump at each fruit, and at other colours."""
    areas = np.bincount(ids.ravel())[1:]
    radius_px = np.sqrt(np.median(areas[areas > 0]) / np.pi) if areas.any() else rng.uniform(12, 40)
    zoom = min(np.exp(rng.uniform(np.log(9), np.log(30))) / radius_px, 1)
    color = cv2.resize(color, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    size, radius_px = color.shape[1::-1], radius_px * zoom
    fruit = cv2.resize(ids, size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
    raised = np.where(fruit, 1, rng.choice([0, 0, 0.5, 1, 1.5], 4)[kernels.lab_kmeans(color, 4)[0]])
    for _ in range(rng.poisson(1.5)):  # a post or a limb, which often has a fruit before it
        places = np.argwhere(fruit | (not fruit.any()))[:, ::-1]
        through, along = (
            places[rng.integers(len(places))],
            np.exp(1j * rng.uniform(0, 7)) * radius_px * rng.uniform([-9, 0], [0, 9]),
        )
        start, end = (through + np.column_stack([along.real, along.imag])).astype(int).tolist()
        post = cv2.line(np.zeros(fruit.shape, np.uint8), start, end, (1,), int(radius_px * rng.uniform(0.8, 2.2))).view(
            bool
        )
        raised[post & ~fruit] = rng.uniform(0.5, 1)
        paint = rng.uniform(90, 255) * np.exp(-rng.uniform(0, [0.6, 0.3, 0.1]))
        color = np.where((post & ~fruit)[..., None], 0.85 * paint + 0.15 * color, color).astype(np.uint8)
    waves = rng.standard_normal((2 + int(size[1] / 1.5 / radius_px), 2 + int(size[0] / 1.5 / radius_px)))
    range_m = rng.uniform(0.8, 1.8)
    depth_m = range_m + rng.uniform(0.003, 0.015) * cv2.resize(waves, size, interpolation=cv2.INTER_CUBIC)
    depth_m -= rng.uniform(0.03, 0.12) * cv2.GaussianBlur(raised, (0, 0), radius_px * rng.uniform(0.2, 0.5))
    focal_px = radius_px * range_m / rng.uniform(0.023, 0.04)
    return Frame(
        color,
        np.rint(1000 * depth_m).astype(np.uint16),
        Camera(size[0], size[1], focal_px, focal_px, size[0] / 2, size[1] / 2),
    )


def reddened(shown: View, rng: Generator) -> View:
    """A third of the things that are no fruit turn vividly red or orange. White and black print stays."""
    hue, saturation, value = cv2.split(cv2.cvtColor(shown.bgra[..., :3], cv2.COLOR_BGR2HSV))
    count = len(shown.materials) + 1
    turns = (rng.random(count) < 0.35)[shown.material_at] & (shown.ids == 0) & (saturation > 40)
    hue[turns] = (rng.integers(-6, 11, count) % 180)[shown.material_at[turns]]
    saturation[turns] = np.maximum(saturation[turns], rng.integers(150, 230))
    color = cv2.cvtColor(cv2.merge([hue, saturation, value]), cv2.COLOR_HSV2BGR)
    return replace(shown, bgra=np.dstack([color, shown.bgra[..., 3]]))


def warmed(shown: View, rng: Generator) -> View:
    """The things of a still life, from as cool as a leaf to as hot as an engine."""
    if shown.on_soil.any():
        return shown
    count = len(shown.materials)
    warmths_c = rng.choice([0, 4, 8, 20], count, p=[0.4, 0.28, 0.28, 0.04]) * rng.uniform(0.6, 1.4, count)
    warmths_c[np.bincount(shown.material_at.ravel())[:count].argmax()] = 0  # the backdrop
    materials = [
        one if index < shown.ids.max() else replace(one, warmth_c=warmths_c[index])
        for index, one in enumerate(shown.materials)
    ]
    return replace(shown, materials=materials)


def as_thermal(color: Array, rng: Generator) -> Frame:
    gray = cv2.GaussianBlur(cv2.cvtColor(color, cv2.COLOR_BGR2GRAY).astype(np.float32), (0, 0), rng.uniform(0.6, 3))
    return Frame(color, temperatures_c=(20 + gray / 255 * rng.uniform(6, 25) * rng.choice([-1, 1])).astype(np.float32))


def as_photo(color: Array, rng: Generator, vivid: float = 0.2) -> Array:
    """With another camera's exposure, white balance, saturation and noise."""
    mix = np.eye(3) + rng.uniform(-0.35, vivid) * (np.eye(3) - 1 / 3)
    gains = np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.06, 3))
    noise = cv2.resize(rng.normal(0, rng.uniform(0, 4), (100, 100, 1)).astype(np.float32), color.shape[1::-1])
    return np.asarray((cv2.transform(color, gains[:, None] * mix) + noise[..., None]).clip(0, 255).astype(np.uint8))


def _light(rng: Generator) -> Light:
    x, y, z = rng.normal([0, -0.5, -0.6], [0.5, 0.25, 0.3])
    sun, sky = rng.uniform(0.3, 2.4), rng.uniform(0.35, 1)
    return Light((x, y, z), (0.9 * sun, sun, 1.05 * sun), (1.1 * sky, sky, 0.9 * sky))


def still_life(rng: Generator, distance_m: float, camera: Camera, prints: list[Array], *, on_table: bool) -> Scene:
    half_m = camera.width / 2 * distance_m / camera.fx
    tilt = rng.uniform(0.5, 1.1) if on_table else rng.uniform(0, 0.2)
    axes = np.array([[1, 0, 0], [0, np.cos(tilt), -np.sin(tilt)], [0, -np.sin(tilt), -np.cos(tilt)]])

    def places_m(count: int, height_m: float) -> Array:
        flat = rng.uniform(-half_m, half_m, (count, 2))
        return np.asarray(np.column_stack([flat, np.full(count, height_m)]) @ axes + (0, 0, distance_m))

    gap_m = 0.04 if on_table else rng.uniform(0.05, 0.35)
    steps = np.linspace(-3 * half_m, 3 * half_m, 40)
    plane = np.stack(np.broadcast_arrays(steps, steps[:, None], -gap_m), axis=-1) @ axes + (0, 0, distance_m)
    paint = textures.linear(*rng.uniform(40, 210) * np.exp(rng.normal([0, -0.15, -0.35], 0.12)))
    meshes = [surface(plane, Material(textures.mottled(rng, paint, rng.uniform(0.02, 0.4), (20, 6))))]
    props = [random_prop(rng, place, rng.uniform(0.04, 0.16)) for place in places_m(int(14 + 40 * half_m), 0)]
    props += [_box(rng, place, axes) for place in places_m(int(3 + 10 * half_m), 0)]
    meshes += [_printed(prop, rng, prints) if prints and rng.random() < 0.5 else prop for prop in props]
    if not on_table and rng.random() < 0.6:
        corner = np.array([half_m, half_m, 0.02])
        behind = np.array([0, 0, distance_m + gap_m])
        meshes += Canopy(tuple(behind - corner), tuple(behind + corner), 0, 900, detailed=False).grow(rng)[1]
    fruits = [
        plants.apple(rng, place, rng.uniform(48, 88), redness=rng.uniform(-0.4, 1.2))
        for place in places_m(int(4 + 12 * half_m), 0.01)
    ]
    return Scene(fruits, meshes)


def _box(rng: Generator, center_m: Array, axes: Array) -> Mesh:
    """A carton or a lath, with sharp corners."""
    sides_m = (
        rng.uniform(0.03, [0.2, 0.1, 0.24]) if rng.random() < 0.6 else rng.uniform([0.3, 0.02, 0.01], [1, 0.06, 0.04])
    )
    face = np.stack(np.broadcast_arrays(np.linspace(-0.5, 0.5, 4), np.linspace(-0.5, 0.5, 4)[:, None], 0.5), axis=-1)
    faces = np.array([np.roll(face, turn, axis=-1) * side for turn in range(3) for side in (1, -1)])
    turned = cv2.Rodrigues(np.array([0, 0, rng.uniform(0, np.pi)]))[0]
    paint = textures.linear(*rng.uniform(120, 250) * np.exp(-rng.uniform(0, [0.3, 0.9, 1.5]).cumsum() * rng.random()))
    return surface(faces * sides_m @ turned @ axes + center_m, Material(textures.mottled(rng, paint, 0.05)))


def _printed(prop: Mesh, rng: Generator, prints: list[Array]) -> Mesh:
    photo = prints[rng.integers(len(prints))]
    side = int(min(photo.shape[:2]) * rng.uniform(0.15, 0.6))
    top, left = rng.integers(0, np.subtract(photo.shape[:2], side))
    part = cv2.resize(photo[top : top + side, left : left + side], textures.U.shape, interpolation=cv2.INTER_AREA)
    return replace(prop, material=replace(prop.material, texture=(part / np.float32(255)) ** 2.2))
