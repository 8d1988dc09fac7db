"""LabelMe labels: a JSON file beside each image."""

import base64
import math
from pathlib import Path

import msgspec

from fastfruit.formats.documents import parsing, read_document
from fastfruit.formats.images import decode_color
from fastfruit.formats.labels.model import LabelledSet, files_under, head_of, picture_beside
from fastfruit.formats.labels.shapes import Drawings, Shape, ellipse

NAME = "a LabelMe file beside each image"
_KINDS = {"rectangle": "box", "oriented_rectangle": "box", "rotation": "box", "polygon": "polygon", "point": "point"}


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = "polygon"
    group_id: int | None = None
    mask: str | None = None  # a PNG of its box, in Base64


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str
    image_width: int = 0
    image_height: int = 0


def is_own(path: Path) -> bool:
    head = head_of(path) if path.suffix.lower() == ".json" else ""
    return head.startswith("{") and ('"shapes"' in head or '"imageData"' in head)


def find(folder: Path) -> list[Path]:
    return list(filter(is_own, files_under(folder, {".json"})))


def load(files: list[Path], folder: Path) -> LabelledSet:
    """An image without a file has not been looked at, and is left out."""
    drawings = Drawings(folder)
    for file in files:
        saved = read_document(file, _File, "LabelMe file", max_bytes=200_000_000)
        with parsing(file, "LabelMe file"):
            shapes = [_shape(shape) for shape in saved.shapes]
        drawings.add(file, picture_beside(file, saved.image_path), (saved.image_width, saved.image_height), shapes)
    return drawings.set.counting_unlabelled()


def _shape(saved: _Shape) -> Shape:
    kind, points = saved.shape_type or "polygon", saved.points
    if kind == "circle" and points:
        return Shape(saved.label, "polygon", ellipse(points[0], math.dist(points[0], points[-1])), saved.group_id)
    if kind == "mask" and saved.mask:
        return Shape(
            saved.label, "mask", points[:1], saved.group_id, decode_color(base64.b64decode(saved.mask))[..., 0]
        )
    return Shape(saved.label, _KINDS.get(kind, f"{kind} shapes"), points, saved.group_id)
