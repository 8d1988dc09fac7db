"""Triangle meshes. Every surface in a scene is a grid of points, bent into shape."""

from dataclasses import dataclass

import numpy as np

from fastfruit.arrays import Array
from fastfruit.measure.vectors import unit


@dataclass(frozen=True)
class Material:
    texture: Array  # TEXTURE_SIZE² × 3, linear BGR reflectance
    gloss: float = 0.0
    shininess: float = 20.0
    translucency: float = 0.0
    warmth_c: float = 0.0  # above the air, in the sun
    is_soil: bool = False


@dataclass(frozen=True)
class Mesh:
    points_m: Array  # V×3, in the scene's frame
    normals: Array  # V×3
    uv: Array  # V×2
    tints: Array  # V×3, multiplied with the texture
    faces: Array  # F×3
    material: Material


def surface(
    grids_m: Array, material: Material, tints: Array | float = 1.0, repeats: tuple[float, float] = (1, 1)
) -> Mesh:
    """One mesh from N×rows×columns×3 points. `tints` broadcasts to them; u runs along the columns."""
    grids_m = np.asarray(grids_m, np.float32).reshape(-1, *np.shape(grids_m)[-3:])
    count, rows, columns, _ = grids_m.shape
    normals = np.cross(np.gradient(grids_m, axis=1), np.gradient(grids_m, axis=2))
    normals /= np.sqrt(np.einsum("...i,...i", normals, normals))[..., None] + 1e-20
    u, v = np.meshgrid(np.linspace(0, 0.999 * repeats[0], columns), np.linspace(0, 0.999 * repeats[1], rows))
    corner = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    quad = np.array([0, 1, columns, 1, columns + 1, columns], np.int32)
    first = rows * columns * np.arange(count, dtype=np.int32)
    return Mesh(
        points_m=grids_m.reshape(-1, 3),
        normals=normals.reshape(-1, 3),
        uv=np.tile(np.stack([u.ravel(), v.ravel()], axis=1).astype(np.float32), (count, 1)),
        tints=np.broadcast_to(np.asarray(tints, np.float32), grids_m.shape).reshape(-1, 3),
        faces=((corner + quad).reshape(1, -1) + first[:, None]).reshape(-1, 3),
        material=material,
    )


def frames(along: Array, facing: Array) -> Array:
    """…×3×3 rotations whose rows are: sideways, `along`, and the normal nearest to `facing`."""
    along = unit(along)
    sideways = unit(np.cross(along, facing))
    return np.stack([sideways, along, np.cross(sideways, along)], axis=-2)


def lathe(radii: Array, heights: Array, columns: int = 32) -> Array:
    """A grid turned about the y axis; `radii` is one for each row, or rows×columns."""
    angle = np.linspace(0, 2 * np.pi, columns)
    radii, heights = radii.reshape(len(radii), -1), heights.reshape(len(heights), -1)
    return np.stack(np.broadcast_arrays(radii * np.cos(angle), heights, radii * np.sin(angle)), axis=-1)


def mean_caliper(grid: Array) -> float:
    """The width of a body about the y axis, averaged over the turns of a caliper."""
    jaws = np.linspace(0, np.pi, 18, endpoint=False)
    return float(np.ptp(grid.reshape(-1, 3)[:, ::2] @ np.stack([np.cos(jaws), np.sin(jaws)]), axis=0).mean())


def sized(grid: Array, length: float) -> Array:
    """A body about the y axis, centred, and scaled to a diameter of 1 and this length."""
    grid = grid - (grid.max(axis=(0, 1)) + grid.min(axis=(0, 1))) / 2
    width = mean_caliper(grid)
    return np.asarray(grid / [width, np.ptp(grid[..., 1]) / length, width])


def tubes(paths_m: Array, radii_m: Array | float, sides: int = 7) -> Array:
    """Grids around N×rows×3 paths; `radii_m` broadcasts to N×rows."""
    rotation = frames(np.gradient(paths_m, axis=1), np.array([0.13, 0.21, 0.97]))
    angle = np.linspace(0, 2 * np.pi, sides)[:, None]
    rings = np.cos(angle) * rotation[:, :, None, 0] + np.sin(angle) * rotation[:, :, None, 2]
    return np.asarray(paths_m[:, :, None] + rings * np.asarray(radii_m)[..., None, None])
