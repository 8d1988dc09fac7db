"""Rigid transforms as 4×4 matrices, named `target_from_source`. Quaternions are x, y, z, w, as in ROS."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from fastfruit.arrays import Array
from fastfruit.errors import InputError

MAX_DISTANCE_M = 1e8  # room for coordinates on the whole Earth


def rigid(values: ArrayLike, name: str) -> Array:
    """Checks a 4×4 matrix, or makes one from x, y, z and a quaternion."""
    try:
        numbers = np.array(values, np.float64)
    except (ValueError, TypeError):
        numbers = np.zeros(0)
    if not (numbers.shape in ((7,), (4, 4)) and (np.abs(numbers) < MAX_DISTANCE_M).all()):
        raise InputError(f"{name} must be a 4×4 matrix, or the seven numbers x, y, z, qx, qy, qz, qw")
    if numbers.shape == (7,):
        if abs(np.linalg.norm(numbers[3:]) - 1) > 0.01:
            raise InputError(f"the quaternion of {name} is not of unit length; give x, y, z, qx, qy, qz, qw")
        return from_pose(numbers[:3], numbers[3:])
    rotation = numbers[:3, :3]
    turns_only = np.abs(rotation @ rotation.T - np.eye(3)).max() < 0.005 and np.linalg.det(rotation) > 0
    if not turns_only or numbers[3].tolist() != [0, 0, 0, 1]:
        raise InputError(f"{name} is not a rotation and a translation; give its rows, the last being 0, 0, 0, 1")
    return numbers


def from_pose(position_m: ArrayLike, quaternion: ArrayLike) -> Array:
    x, y, z, w = (np.asarray(quaternion, np.float64) / np.linalg.norm(quaternion)).tolist()
    matrix = np.eye(4)
    matrix[:3, :3] = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
        [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
        [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
    ]
    matrix[:3, 3] = position_m
    return matrix


def quaternions_of(rotations: Array) -> Array:
    """Of N×3×3 rotations. Each row of this table is the quaternion times one of its parts; the largest is exact."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotations.transpose(1, 2, 0)
    table = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    rows = table[np.diagonal(table).argmax(axis=1), :, np.arange(len(rotations))]
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def inverted(matrix: Array) -> Array:
    inverse = np.eye(4)
    inverse[:3, :3] = matrix[:3, :3].T
    inverse[:3, 3] = -inverse[:3, :3] @ matrix[:3, 3]
    return inverse


def moved(matrix: Array, points_m: Array) -> Array:
    return np.asarray(points_m @ matrix[:3, :3].T + matrix[:3, 3])


def between(first: Array, second: Array, share: float) -> Array:
    """Along the straight line, and by the shortest turn."""
    turn = cv2.Rodrigues(first[:3, :3].T @ second[:3, :3])[0]
    matrix = np.asarray(first + share * (second - first))
    matrix[:3, :3] = first[:3, :3] @ cv2.Rodrigues(share * turn)[0]
    return matrix
