"""A sheet of a model's worst mistakes."""

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.formats.labels import Annotation, LabelledSet, Picture
from fastfruit.inference.pyramid import Pyramid
from fastfruit.result import Fruit
from fastfruit.sources.labelled import LabelledFrames

TILE_PX, COLUMNS, ROWS = 160, 8, 2  # rows of each kind
_MISSED_BGR, _FALSE_BGR = (0, 200, 255), (60, 60, 255)
_Mistake = tuple[float, LabelledSet, Picture, tuple[float, ...], str]


class Mistakes:
    """The largest fruit that was missed, above the most confident finds without a label."""

    def __init__(self) -> None:
        self._missed: list[_Mistake] = []
        self._false: list[_Mistake] = []

    def add(self, labelled: LabelledSet, picture: Picture, missed: list[Annotation], false: list[Fruit]) -> None:
        for label in missed:
            share = label.bbox[2] * label.bbox[3] / (picture.width * picture.height)
            self._missed.append((share, labelled, picture, label.box, f"missed {labelled.names[label.category_id]}"))
        self._false += [(f.score, labelled, picture, f.box, f"false {f.label} {f.score:.2f}") for f in false]

    def sheet(self) -> Array:
        sheet = np.full((2 * ROWS * TILE_PX, COLUMNS * TILE_PX, 3), 40, np.uint8)
        for first_row, mistakes, ink in ((0, self._missed, _MISSED_BGR), (ROWS, self._false, _FALSE_BGR)):
            for place, mistake in enumerate(sorted(mistakes, key=lambda mistake: -mistake[0])[: ROWS * COLUMNS]):
                top, left = TILE_PX * (first_row + place // COLUMNS), TILE_PX * (place % COLUMNS)
                sheet[top : top + TILE_PX, left : left + TILE_PX] = _tile(*mistake[1:], ink)
        return sheet


def _tile(labelled: LabelledSet, picture: Picture, box: tuple[float, ...], caption: str, ink: tuple[int, ...]) -> Array:
    corners = np.reshape(box, (2, 2))
    step = max(2 * np.ptp(corners, axis=0).max(), 40) / TILE_PX
    origin = corners.mean(axis=0) - step * TILE_PX / 2
    tile = Pyramid(LabelledFrames(labelled).read(picture).color).warp(
        np.column_stack([step * np.eye(2), origin]), (TILE_PX, TILE_PX)
    )
    low, high = ((corners - origin) / step).round().astype(int).tolist()
    cv2.rectangle(tile, low, high, ink, 1)
    tile[:16] //= 4
    tile[-16:] //= 4
    for text, y in ((caption, 12), (picture.file_name[-24:], TILE_PX - 5)):
        cv2.putText(tile, text, (3, y), cv2.FONT_HERSHEY_SIMPLEX, 0.38, (255, 255, 255), 1, cv2.LINE_AA)
    return tile
