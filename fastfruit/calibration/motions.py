"""Motions as six numbers: a rotation vector in radians, then a translation in metres."""

import cv2
import numpy as np

from fastfruit.arrays import Array


def pose_of(motion: Array) -> Array:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(motion[:3])[0], motion[3:]
    return pose


def motions_of(poses: Array) -> Array:
    """Of N×4×4 poses."""
    return np.column_stack([[cv2.Rodrigues(pose[:3, :3])[0].ravel() for pose in poses], poses[:, :3, 3]])


def adjoints(target_from_source: Array) -> Array:
    """N×6×6 matrices, which take a small motion in each source frame to the same motion in its target frame."""
    rotations, matrices = target_from_source[:, :3, :3], np.zeros((len(target_from_source), 6, 6))
    matrices[:, :3, :3] = matrices[:, 3:, 3:] = rotations
    matrices[:, 3:, :3] = np.cross(target_from_source[:, :3, 3:], rotations, axis=1)
    return matrices


def angle_deg(first: Array, second: Array) -> float:
    """Between two poses."""
    return float(np.degrees(np.linalg.norm(cv2.Rodrigues(first[:3, :3].T @ second[:3, :3])[0])))


def swings_deg(poses: Array) -> Array:
    """How far three directions swing over these poses, as root mean squares: the least first, and the most last.

    Rotations about one axis leave the first at zero, and a camera's place along that axis is then unknown.
    """
    lengths = np.linalg.svd(poses[:, :3, :3].mean(axis=0), compute_uv=False)
    return np.asarray(np.degrees(np.arccos(np.minimum(lengths, 1))))
