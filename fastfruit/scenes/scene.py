"""A 3D scene, and what a camera sees of it."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from fastfruit._native import rasterize, shade
from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.measure.vectors import unit
from fastfruit.scenes.mesh import Mesh, frames
from fastfruit.scenes.plants import SceneFruit
from fastfruit.scenes.view import FruitTruth, View

NEAR_M = 0.02
SHADOW_SIZE = 768
SHADOW_RANGE_M = 4.0  # farther surfaces would coarsen the shadow map


@dataclass(frozen=True)
class Light:
    to_sun: tuple[float, float, float] = (-0.45, -0.6, -0.66)
    sun: tuple[float, float, float] = (1.05, 1.2, 1.3)  # BGR
    sky: tuple[float, float, float] = (0.85, 0.78, 0.7)


@dataclass(frozen=True)
class _Merged:
    points_m: Array
    normals: Array
    paint: Array  # u, v and tint
    faces: Array
    mesh_of_face: Array
    materials: Array
    textures: Array


@dataclass(frozen=True)
class Scene:
    """The scene's frame is that of a level camera: x right, y down, z forward, in metres."""

    fruits: list[SceneFruit]
    meshes: list[Mesh] = field(default_factory=list)
    light: Light = Light()
    seed: int = 0

    def render(self, camera: Camera, scene_from_camera: Array | None = None) -> View:
        """`scene_from_camera` is the camera's 4×4 pose; by default it stands at the origin."""
        pose = np.asarray(np.eye(4) if scene_from_camera is None else scene_from_camera, np.float32)
        rotation, origin_m = pose[:3, :3], pose[:3, 3]
        merged = self._merged
        points_m = (merged.points_m - origin_m) @ rotation
        projected = _project(camera, points_m)
        face_at, nearness = rasterize(projected, merged.faces, camera.width, camera.height)
        mesh_at = np.append(merged.mesh_of_face, len(merged.materials))[face_at]
        ids = np.where(mesh_at < len(self.fruits), mesh_at + 1, 0).astype(np.int32)
        depth_m = np.divide(1, nearness, out=np.zeros_like(nearness), where=nearness > 0)
        truths, first = [], 0
        pixel_counts = np.bincount(ids.ravel(), minlength=len(self.fruits) + 1)
        for index, fruit in enumerate(self.fruits):
            own = projected[first : first + len(fruit.body.points_m)]
            first += len(own)
            if pixel_counts[index + 1] and (own[:, 2] > 0).all():
                truths.append(_truth(fruit, index + 1, pose, own, int(pixel_counts[index + 1])))
        color = self._shade(camera, rotation, points_m, projected, depth_m)
        return View(
            camera, color, depth_m, ids, truths, self.seed, [mesh.material for mesh in self._all_meshes], mesh_at
        )

    @property
    def _all_meshes(self) -> list[Mesh]:
        """The fruits come first, so that a mesh's index gives a fruit's id."""
        return [fruit.body for fruit in self.fruits] + [fruit.stem for fruit in self.fruits] + self.meshes

    @cached_property
    def _merged(self) -> _Merged:
        meshes = self._all_meshes
        firsts = np.cumsum([0] + [len(mesh.points_m) for mesh in meshes[:-1]], dtype=np.int32)
        materials = [mesh.material for mesh in meshes]
        return _Merged(
            points_m=np.concatenate([mesh.points_m for mesh in meshes]),
            normals=np.concatenate([mesh.normals for mesh in meshes]),
            paint=np.concatenate([np.hstack([mesh.uv, mesh.tints]) for mesh in meshes]),
            faces=np.concatenate([mesh.faces + first for mesh, first in zip(meshes, firsts, strict=True)]),
            mesh_of_face=np.repeat(np.arange(len(meshes), dtype=np.int32), [len(mesh.faces) for mesh in meshes]),
            materials=np.array([(m.gloss, m.shininess, m.translucency) for m in materials], np.float32),
            textures=np.stack([material.texture for material in materials]),
        )

    def _shade(self, camera: Camera, rotation: Array, points_m: Array, projected: Array, depth_m: Array) -> Array:
        """Premultiplied BGRA, shaded at twice the resolution for smooth edges."""
        merged, light = self._merged, self.light
        to_sun = unit(np.array(light.to_sun)) @ rotation
        from_sun = _seen_from_sun(points_m, to_sun)
        _, shadow = rasterize(from_sun, merged.faces, SHADOW_SIZE, SHADOW_SIZE)
        fine = projected * np.array([2, 2, 1], np.float32) + np.array([0.5, 0.5, 0], np.float32)
        face_at, _ = rasterize(fine, merged.faces, 2 * camera.width, 2 * camera.height)
        vertices = np.hstack([points_m, merged.normals @ rotation, merged.paint, from_sun])
        lighting = np.array([to_sun, -rotation[1], light.sun, light.sky], np.float32)
        radiance: Array = shade(
            face_at,
            fine,
            vertices,
            merged.faces,
            merged.mesh_of_face,
            merged.materials,
            merged.textures,
            lighting,
            shadow,
        )
        radiance = cv2.resize(radiance, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
        alpha = cv2.extractChannel(radiance, 3)
        exposure = _openness(depth_m, camera) / np.maximum(alpha, 0.25)
        encoded = cv2.pow(np.clip(radiance * exposure[..., None], 1e-6, 1), 1 / 2.2)
        encoded[..., 3] = 1
        return cv2.convertScaleAbs(encoded * alpha[..., None], alpha=255)


def _project(camera: Camera, points_m: Array) -> Array:
    """Pixel and 1/z of each point; 0 for points behind the camera, or where the lens model folds back."""
    z = np.maximum(points_m[:, 2], NEAR_M)
    pixels = camera.project(np.column_stack([points_m[:, :2], z]))
    seen = points_m[:, 2] > NEAR_M
    if any(camera.distortion):
        corners = camera.rays(np.array([[0, 0], [camera.width, camera.height]]))
        seen &= np.hypot(points_m[:, 0], points_m[:, 1]) < 1.25 * np.linalg.norm(corners, axis=1).max() * z
    return np.column_stack([pixels, seen / z]).astype(np.float32)


def _seen_from_sun(points_m: Array, to_sun: Array) -> Array:
    """Each point's place in the shadow map, and its nearness to the sun in metres."""
    sideways, _, across = frames(to_sun, np.array([0.3, 0.1, 0.9]))
    points = points_m @ np.stack([sideways, across, to_sun], axis=1).astype(np.float32)
    sparse = slice(None, None, 7)
    near = points[sparse][np.linalg.norm(points_m[sparse], axis=1) < SHADOW_RANGE_M]
    covered = near if len(near) > 1 else points
    low, high = covered.min(axis=0) - 0.05, covered.max(axis=0) + 0.05
    low[2] = points[:, 2].min() - 1
    scale = np.array([*(SHADOW_SIZE / (high - low)[:2]), 1], np.float32)
    return np.asarray((points - low) * scale)


def _openness(depth_m: Array, camera: Camera) -> Array:
    """Darkens what lies behind its surroundings, as the inside of a canopy does."""
    nearness = np.where(depth_m > 0, 1 / np.maximum(depth_m, NEAR_M), 0).astype(np.float32)
    size = max(camera.width, camera.height) // 10 | 1
    recessed = cv2.blur(nearness, (size, size)) * depth_m - 1
    return np.asarray(1 - 0.55 * np.clip(recessed * 4, 0, 1), np.float32)


def _truth(fruit: SceneFruit, id_: int, pose: Array, projected: Array, visible_pixels: int) -> FruitTruth:
    x0, y0 = np.floor(projected[:, :2].min(axis=0)).astype(int).tolist()
    x1, y1 = (np.ceil(projected[:, :2].max(axis=0)).astype(int) + 1).tolist()
    local = projected - np.array([x0, y0, 0], np.float32)
    whole = rasterize(local, fruit.body.faces, x1 - x0, y1 - y0)[0] >= 0
    visible = min(1.0, visible_pixels / max(int(whole.sum()), 1))
    center_m = (fruit.center_m - pose[:3, 3]) @ pose[:3, :3]
    keypoints_m = None if fruit.keypoints_m is None else (fruit.keypoints_m - pose[:3, 3]) @ pose[:3, :3]
    box = x0, y0, x1, y1
    return FruitTruth(id_, fruit.label, center_m, fruit.diameter_mm, visible, box, whole, fruit.length_mm, keypoints_m)
