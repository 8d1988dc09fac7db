"""Stacks layers from front to back, keeping track of how much of each fruit stays in sight."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array
from fastfruit.inference.layout import STRIDE
from fastfruit.training.keypoints import Pose
from fastfruit.training.layers import IGNORED, PATCH, Instance, Layer

SIZE = 256
MAX_BOXES = 64
OUTLINED_PER_SAMPLE = 4
MIN_VISIBLE = 0.15  # a fruit with less in sight is ignored


class Canvas:
    def __init__(self, width: int = SIZE, height: int = SIZE) -> None:
        """The part beyond `width` and `height` stays black, like a letterbox's padding."""
        self.bgra = np.zeros((SIZE, SIZE, 4), np.uint8)
        self.bgra[height:, :, 3] = self.bgra[:, width:, 3] = 255
        self.labelled_from_px = np.zeros((SIZE // STRIDE, SIZE // STRIDE), np.float32)
        self._placed: list[tuple[Instance, Array]] = []

    def open_pixels(self) -> Array:
        """x, y of a coarse grid's points that nothing covers yet."""
        return np.argwhere(self.bgra[2::4, 2::4, 3] < 128)[:, ::-1] * 4 + 2

    def place_behind(
        self,
        layer: Layer,
        from_layer: Array,
        tint: Array | None = None,
        *,
        labelled: bool = True,
        within: Array | None = None,
    ) -> None:
        """`from_layer` is 3×3; `tint` is a 3×3 colour matrix. `within` holds two corners, and cuts the layer off."""
        width, height = layer.image.width, layer.image.height
        corners = from_layer[:2] @ np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]])
        corners = corners if within is None else corners.clip(*within[..., None])
        x0, y0 = np.clip(corners.min(axis=1) // STRIDE * STRIDE, 0, SIZE).astype(int)
        x1, y1 = np.clip(corners.max(axis=1) // STRIDE * STRIDE + STRIDE, 0, SIZE).astype(int)
        if x0 == x1 or y0 == y1:
            return
        clear = 255 - cv2.extractChannel(self.bgra, 3)
        for instance in layer.instances if labelled else []:
            self._record(instance, from_layer @ instance.from_patch, clear)

        from_region = np.array([[1, 0, x0], [0, 1, y0], [0, 0, 1]])
        pixels = layer.image.warp((np.linalg.inv(from_layer) @ from_region)[:2], (x1 - x0, y1 - y0))
        if tint is not None:
            matrix = np.eye(4, dtype=np.float32)
            matrix[:3, :3] = tint
            pixels = cv2.transform(pixels, matrix)
        pixels = cv2.multiply(pixels, cv2.merge([clear[y0:y1, x0:x1]] * 4), scale=1 / 255)
        self.bgra[y0:y1, x0:x1] = cv2.add(self.bgra[y0:y1, x0:x1], pixels)
        if layer.labelled_from_px:
            scale = np.sqrt(abs(np.linalg.det(from_layer)))
            cells = self.labelled_from_px[y0 // STRIDE : y1 // STRIDE, x0 // STRIDE : x1 // STRIDE]
            cells[pixels[STRIDE // 2 :: STRIDE, STRIDE // 2 :: STRIDE, 3] > 100] = layer.labelled_from_px * scale

    def _record(self, instance: Instance, from_patch: Array, clear: Array) -> None:
        (a, b, x), (c, d, y) = from_patch[:2].tolist()
        half = PATCH / 2
        if max(abs(x + half * (a + b) - SIZE / 2), abs(y + half * (c + d) - SIZE / 2)) > SIZE / 2 + half * (
            abs(a) + abs(b)
        ):
            return
        in_sight = cv2.warpAffine(clear, from_patch[:2], (PATCH, PATCH), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        visible = cv2.multiply(instance.visible, in_sight, scale=1 / 255)
        points = cv2.findNonZero(cv2.threshold(visible, 140, 1, cv2.THRESH_BINARY)[1])
        if points is None:
            return
        x, y, width, height = cv2.boundingRect(
            cv2.transform(points.reshape(-1, 1, 2).astype(np.float32), from_patch[:2] * 8)
        )
        box = np.array([x, y, x + width, y + height]) / 8 + 0.5 + np.array([-0.4, -0.4, 0.4, 0.4]) * (abs(a) + abs(b))
        whole = instance.visible if instance.whole is None else instance.whole
        clear_enough = (
            255 * len(points) > MIN_VISIBLE * cv2.sumElems(whole)[0] and max(width, height) > 8 * instance.min_side_px
        )
        label = instance.label if clear_enough else IGNORED
        pose = instance.pose and _in_sight(instance.pose.moved(from_patch), clear)
        self._placed.append((replace(instance, label=label, from_patch=from_patch, visible=visible, pose=pose), box))

    def targets(self, rng: Generator) -> dict[str, Array]:
        """Fixed-size arrays. The first few boxes, drawn by worth, also have their masks."""
        boxes, labels = np.zeros((MAX_BOXES, 4), np.float32), np.full(MAX_BOXES, IGNORED)
        masks = np.zeros((OUTLINED_PER_SAMPLE, 2, PATCH, PATCH), np.uint8)
        to_patch = np.tile(np.eye(3, dtype=np.float32), (OUTLINED_PER_SAMPLE, 1, 1))
        known = np.zeros((OUTLINED_PER_SAMPLE, 2), np.float32)
        poses = np.full((OUTLINED_PER_SAMPLE, 15), np.nan, np.float32)  # points, seen, tilt, ordered
        placed = sorted(self._placed, key=lambda pair: rng.exponential() / _worth(*pair))
        for row, (instance, box) in enumerate(placed[:MAX_BOXES]):
            boxes[row], labels[row] = box, instance.label
            if row < OUTLINED_PER_SAMPLE:
                masks[row] = instance.visible, instance.visible if instance.whole is None else instance.whole
                to_patch[row] = np.linalg.inv(instance.from_patch)
                known[row] = instance.outlined, instance.whole is not None
                if pose := instance.pose:
                    poses[row] = *pose.points.ravel(), *pose.seen, pose.tilt, pose.ordered
        labelled_from_px = self.labelled_from_px + (np.inf if len(placed) > MAX_BOXES else 0)
        return {
            "boxes": boxes,
            "labels": labels,
            "masks": masks,
            "to_patch": to_patch,
            "known": known,
            "poses": poses,
            "labelled_from_px": labelled_from_px.astype(np.float32),
        }


def _in_sight(pose: Pose, clear: Array) -> Pose:
    x, y = np.nan_to_num(pose.points[: len(pose.seen)]).round().astype(int).T
    inside = (np.minimum(x, y) >= 0) & (np.maximum(x, y) < SIZE)
    return replace(pose, seen=pose.seen * (inside & (clear[y.clip(0, SIZE - 1), x.clip(0, SIZE - 1)] > 128)))


def _worth(instance: Instance, box: Array) -> float:
    """The outliner sees full-resolution crops, so it learns most from fruit that is not tiny here."""
    return 1e-6 if instance.label == IGNORED else min(float((box[2:] - box[:2]).prod()), 32.0**2) + 1e-3
