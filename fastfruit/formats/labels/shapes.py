"""From the shapes that a drawing tool saves to a labelled set."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastfruit.arrays import Array
from fastfruit.crops import KEYPOINTS
from fastfruit.errors import InputError
from fastfruit.formats.class_names import class_name
from fastfruit.formats.labels.model import (
    Annotation,
    LabelledSet,
    Picture,
    RunLengths,
    check_count,
    keypoint_index,
    picture_of,
)
from fastfruit.formats.labels.runs import MAX_OUTLINE_PX, to_runs
from fastfruit.formats.patch import Patch, union

ELLIPSE_POINTS = 32


class Shape(NamedTuple):
    """`kind` is "box", "polygon", "mask", "point" or "skeleton". Any other is counted under that word, and left out."""

    name: str
    kind: str
    points: ArrayLike = ()  # N×2 pixels: a box's corners, a polygon, or a mask's top left corner
    group: object = None  # the parts of one fruit share it
    mask: Array | None = None
    ignored: bool = False  # neither to be found, nor a false positive


def turned(points: ArrayLike, degrees: float, about: ArrayLike) -> Array:
    """Clockwise, as the image is seen."""
    cosine, sine = np.cos(np.radians(_finite(degrees))), np.sin(np.radians(degrees))
    return np.asarray((_finite(points) - _finite(about)) @ [[cosine, sine], [-sine, cosine]] + np.asarray(about))


def rectangle(x0: float, y0: float, x1: float, y1: float, degrees: float = 0) -> Array:
    """Turned about its middle."""
    return turned([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], degrees, ((x0 + x1) / 2, (y0 + y1) / 2))


def ellipse(center: ArrayLike, radii: ArrayLike, degrees: float = 0) -> Array:
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)
    return turned(_finite(center) + _finite(radii) * np.column_stack([np.cos(angles), np.sin(angles)]), degrees, center)


class Drawings:
    """Gathers a set, image by image."""

    def __init__(self, folder: Path) -> None:
        self.set = LabelledSet(folder, "complete", {}, [], {})
        self.left_out: Counter[str] = self.set.left_out
        self._ids: dict[str, int] = {}

    def add(self, file: Path, path: Path, size: Sequence[float], shapes: list[Shape], subset: str = "") -> None:
        """`size` is the one that `file` states for the image at `path`, or zeros."""
        picture = picture_of(path, len(self.set.pictures), self.set.folder)
        if all(size) and tuple(size) != (picture.width, picture.height):
            raise InputError(
                f"{file}: the labels are for {size[0]:g}×{size[1]:g} but {path.name} is "
                f"{picture.width}×{picture.height}; label these images again"
            )
        check_count(sum(shape.kind != "point" for shape in shapes), file)
        try:
            shapes = [s._replace(name=class_name(s.name), points=_finite(s.points).reshape(-1, 2)) for s in shapes]
        except ValueError:
            raise InputError(f"{file}: a shape of {path.name} has no x and y in pixels; export it again") from None
        self.set.pictures.append(picture)
        self.set.subsets[picture.id] = subset
        self.set.annotations[picture.id] = labels = self._labels(shapes, picture)
        for label in labels:
            label.check_inside(picture, file)

    def _labels(self, shapes: list[Shape], picture: Picture) -> list[Annotation]:
        """Shapes of one name and group are the parts of one fruit."""
        parts: dict[tuple[str, object, int], list[Shape]] = {}
        for place, shape in enumerate(shapes):
            if shape.kind not in ("box", "polygon", "mask", "point", "skeleton"):
                self.left_out[shape.kind] += 1
            elif not np.size(shape.points) or (shape.mask is not None and not _patch(shape, picture).mask.any()):
                self.left_out["empty shapes"] += 1
            elif not shape.name:
                self.left_out["shapes without a class"] += 1
            elif shape.kind not in ("point", "skeleton"):
                parts.setdefault((shape.name, shape.group, place * (shape.group is None)), []).append(shape)
        fruits = [(group, self._label(own, picture)) for (_, group, _), own in parts.items()]
        for shape in (shape for shape in shapes if shape.kind == "skeleton" and np.size(shape.points)):
            if all(_gap(label, np.mean(np.asarray(shape.points), axis=0)) > 1 for _, label in fruits[: len(parts)]):
                fruits.append((shape.group, self._label([shape], picture)))  # nothing was drawn around it
        for shape in (shape for shape in shapes if shape.kind == "point" and shape.name and np.size(shape.points)):
            self._add_point(shape, fruits)
        return [label for _, label in fruits]

    def _label(self, parts: list[Shape], picture: Picture) -> Annotation:
        class_id = self._ids.setdefault(parts[0].name, len(self._ids))
        self.set.names[class_id] = parts[0].name
        patches = [_patch(part, picture) for part in parts if part.mask is not None]
        corners = [np.asarray(part.points) for part in parts if part.mask is None]
        corners += [np.array([(p.x, p.y), np.add((p.x, p.y), p.mask.shape[::-1])], float) for p in patches]
        label = Annotation.of_points(picture, class_id, np.vstack(corners))
        label.iscrowd = int(parts[0].ignored)
        label.segmentation = [np.ravel(part.points).tolist() for part in parts if part.kind == "polygon"]
        if patches:
            patches += filter(None, [label.patch(picture.width, picture.height)])
            whole = patches[0] if len(patches) == 1 else Patch(0, 0, union(patches, (picture.height, picture.width)))
            label.segmentation = RunLengths(
                (picture.height, picture.width), to_runs(whole, picture.width, picture.height)
            )
        return label

    def _add_point(self, shape: Shape, fruits: list[tuple[object, Annotation]]) -> None:
        """It belongs to its group's fruit, or to the nearest."""
        point = np.asarray(shape.points)[0]
        if (index := keypoint_index(shape.name)) is None or not fruits:
            self.left_out[f"points named {shape.name!r}"] += 1
            return
        own = [label for group, label in fruits if group is not None and group == shape.group]
        label = min(own or (label for _, label in fruits), key=lambda label: _gap(label, point))
        label.keypoints = label.keypoints or [0.0] * 3 * len(KEYPOINTS)
        label.keypoints[3 * index : 3 * index + 3] = *point.tolist(), 2


def _patch(shape: Shape, picture: Picture) -> Patch:
    """The part of its mask that lies in the image."""
    x, y = np.asarray(shape.points)[0].astype(int).tolist()
    mask = np.asarray(shape.mask, bool)[max(-y, 0) : max(picture.height - y, 0), max(-x, 0) : max(picture.width - x, 0)]
    patch = Patch(max(x, 0), max(y, 0), np.ascontiguousarray(mask))
    return patch.tight() if mask.size else patch


def _gap(label: Annotation, point: Array) -> float:
    """To its box. The way to its middle only decides between boxes that both hold the point."""
    low, high = np.reshape(label.box, (2, 2))
    return float(np.linalg.norm(point - point.clip(low, high)) + 1e-3 * np.linalg.norm(point - (low + high) / 2))


def _finite(values: ArrayLike) -> Array:
    if not (np.abs(numbers := np.asarray(values, float)) < MAX_OUTLINE_PX).all():
        raise ValueError("a shape's numbers are not pixels")
    return numbers
