"""A pass's numbered images, in which every counted fruit can be found, and the thumbnails cut from them."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.inference.pyramid import Pyramid
from fastfruit.result import Fruit
from fastfruit.survey.numbering import Box, Shape, numbered
from fastfruit.survey.records import CountedFruit, Thumbnail

LONGEST_PX = 1600
GALLERY, THUMBNAIL_PX = 24, 96


class Pictures:
    """They wait on the disk without their numbers, until it is known which fruit counts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shapes: dict[str, dict[int, Shape]] = {}

    def keep(self, index: int, color: Array, fruits: dict[int, Fruit]) -> str:
        name, scale = f"{index:06d}.jpg", min(1, LONGEST_PX / max(color.shape))
        size = max(1, round(color.shape[1] * scale)), max(1, round(color.shape[0] * scale))
        self._save(name, cv2.resize(color, size, interpolation=cv2.INTER_AREA) if scale < 1 else color, 92)
        self._shapes[name] = {key: Shape.of(fruit, scale) for key, fruit in fruits.items()}
        return name

    def finish(
        self, ids: dict[int, int], fruits: list[CountedFruit], fallen: list[CountedFruit]
    ) -> tuple[list[str], list[Thumbnail]]:
        """`ids` maps each counted track to its fruit. The gallery runs evenly from the smallest to the largest."""
        by_size = sorted((f for f in fruits if f.picture), key=lambda fruit: (fruit.diameter_mm or np.inf, fruit.id))
        shown = [
            by_size[i] for i in np.unique(np.linspace(0, len(by_size) - 1, min(GALLERY, len(by_size))).astype(int))
        ]
        jpegs: dict[int, bytes] = {}
        needed = {fruit.picture for fruit in fruits + fallen}
        for name, shapes in self._shapes.items():
            if name not in needed:
                (self._folder / name).unlink()
                continue
            color = np.asarray(
                cv2.imdecode(np.frombuffer((self._folder / name).read_bytes(), np.uint8), cv2.IMREAD_COLOR)
            )
            own = {ids[track]: shape for track, shape in shapes.items() if track in ids}
            others = [shape for track, shape in shapes.items() if track not in ids]
            jpegs |= dict(_thumbnails(color, {f.id: own[f.id].box for f in shown if f.picture == name}))
            self._save(name, numbered(color, own, others, {fruit.id for fruit in fallen}), 85)
        thumbnails = [Thumbnail(fruit.id, jpegs[fruit.id]) for fruit in shown]
        return [name for name in self._shapes if name in needed], thumbnails

    def _save(self, name: str, color: Array, quality: int) -> None:
        (self._folder / name).write_bytes(cv2.imencode(".jpg", color, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes())


def _thumbnails(color: Array, boxes: dict[int, Box]) -> Iterator[tuple[int, bytes]]:
    for key, (x0, y0, x1, y1) in boxes.items():
        step = 1.5 * max(x1 - x0, y1 - y0, 8) / THUMBNAIL_PX
        origin = np.array([x0 + x1, y0 + y1]) / 2 - step * THUMBNAIL_PX / 2
        crop = Pyramid(color).warp(np.column_stack([step * np.eye(2), origin]), (THUMBNAIL_PX, THUMBNAIL_PX))
        yield key, cv2.imencode(".jpg", crop, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
