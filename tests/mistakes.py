"""Set-up mistakes: how each changes a drive's frames, and words that its fault must hold."""

from dataclasses import replace

import cv2
import msgspec
import numpy as np

from fastfruit.camera.transforms import from_pose, inverted, quaternions_of

LEVEL = from_pose([0, 0, 0], [-0.5, 0.5, -0.5, 0.5])  # a body frame, x forward, from the optical one
TURNED = from_pose([0, 0, 0], [0.1, 0.7, 0.2, 0.68])


def poses(change):
    return lambda frames: [replace(frame, base_from_camera=change(frame.base_from_camera)) for frame in frames]


def depths(change):
    return lambda frames: [replace(frame, depth=np.ascontiguousarray(change(frame.depth))) for frame in frames]


def cameras(**fields):
    return lambda frames: [replace(frame, camera=msgspec.structs.replace(frame.camera, **fields)) for frame in frames]


def from_other_frames(index_of, *fields):
    return lambda frames: [
        replace(frame, **{field: getattr(frames[index_of(index)], field) for field in fields})
        for index, frame in enumerate(frames)
    ]


def scaled(factor):
    return lambda pose: np.vstack([pose[:3] * [1, 1, 1, factor], pose[3]])


def w_first(pose):
    return from_pose(pose[:3, 3], np.roll(quaternions_of(pose[None, :3, :3])[0], 1))


def wider_lens(depth):
    height, width = depth.shape
    matrix = cv2.getRotationMatrix2D((0.48 * width, height / 2), 0, 0.7)
    return cv2.warpAffine(depth, matrix, (width, height), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)


MISTAKES = {
    "poses in millimetres": (poses(scaled(1000)), "millimetres"),
    "poses in feet": (poses(scaled(3.28)), "do not move as the images do"),
    "poses inverted": (poses(inverted), "inverted"),
    "poses of the body frame": (poses(lambda pose: pose @ inverted(LEVEL)), "body frame"),
    "poses with w first": (poses(lambda pose: w_first(TURNED @ pose)), "begin with w"),
    "poses at 5 Hz, repeated": (from_other_frames(lambda index: index // 6 * 6, "base_from_camera"), "repeated"),
    "camera frozen": (from_other_frames(lambda index: 0, "color", "depth"), "image stays the same"),
    "depth mirrored": (depths(np.fliplr), "mirrored"),
    "depth upside down": (depths(np.flipud), "upside down"),
    "depth three frames late": (from_other_frames(lambda index: max(index - 3, 0), "depth"), "the depth"),
    "depth frozen": (from_other_frames(lambda index: 0, "depth"), "the depth"),
    "depth shifted by 40 px": (depths(lambda depth: np.pad(depth, ((0, 0), (40, 0)))[:, :-40]), "px beside"),
    "depth not aligned": (depths(wider_lens), "align it"),
    "depth unit four times too small": (cameras(depth_unit_m=0.00025), "depth_unit_m"),
    "depth unit four times too large": (cameras(depth_unit_m=0.004), "depth_unit_m"),
    "intrinsics of 960×540": (cameras(cx=479.5, cy=269.5), "intrinsics"),
}
