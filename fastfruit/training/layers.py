"""A layer is a see-through image with its labels. Training images are stacks of layers."""

from dataclasses import dataclass

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.inference.pyramid import Pyramid
from fastfruit.training.keypoints import Pose

PATCH = 48  # each fruit's masks are kept at this size, so that they stay smooth at any scale
IGNORED = -1  # the class of things that count as neither fruit nor background


@dataclass(frozen=True)
class Instance:
    label: int
    from_patch: Array  # 3×3, between pixel centres
    visible: Array  # PATCH² uint8
    whole: Array | None  # None where the hidden part is unknown
    outlined: bool  # False if `visible` is only the ellipse in a box
    pose: Pose | None = None  # in the patch's pixels
    min_side_px: float = 6  # where it is smaller, it is ignored

    @classmethod
    def from_masks(
        cls,
        label: int,
        corner: tuple[int, int],
        visible: Array,
        whole: Array | None,
        *,
        outlined: bool = True,
        pose: Pose | None = None,
    ) -> "Instance":
        """The masks cover one box, whose first pixel is `corner`. `pose` is in the same pixels as that corner."""
        pad = 1 + max(visible.shape) // 16

        def patch(mask: Array) -> Array:
            padded = np.pad(np.where(mask, np.uint8(255), np.uint8(0)), pad)
            shrinks = max(padded.shape) > PATCH
            return cv2.resize(padded, (PATCH, PATCH), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)

        step_y, step_x = (np.array(visible.shape) + 2 * pad) / PATCH
        x, y = corner[0] - pad + (step_x - 1) / 2, corner[1] - pad + (step_y - 1) / 2
        from_patch = np.array([[step_x, 0, x], [0, step_y, y], [0, 0, 1]])
        if pose and whole is not None:
            pose = pose.with_rim(whole, corner)
        in_patch = pose and pose.moved(np.linalg.inv(from_patch))
        return cls(label, from_patch, patch(visible), None if whole is None else patch(whole), outlined, in_patch)


@dataclass(frozen=True)
class Layer:
    image: Pyramid  # premultiplied BGRA
    instances: list[Instance]
    fruit_px: float  # the size that a fruit has, or would have, in this layer
    labelled_from_px: float = 0.0  # smaller fruit may be unlabelled; infinite if any may be

    @property
    def middle(self) -> Array:
        return np.array([(self.image.width - 1) / 2, (self.image.height - 1) / 2])
