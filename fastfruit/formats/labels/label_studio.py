"""Label Studio's own exports, JSON and JSON-MIN. Its numbers are percentages of the image's size."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.errors import InputError
from fastfruit.formats.documents import parsing, read_document
from fastfruit.formats.images import IMAGE_SUFFIXES, read_header
from fastfruit.formats.labels.model import TAGS, UNLABELLED, LabelledSet, files_under, head_of
from fastfruit.formats.labels.shapes import Drawings, Shape, ellipse, rectangle, turned

NAME = "Label Studio's JSON"
_WHAT = "Label Studio export"
_UPLOAD_PREFIX = re.compile("^[0-9a-f]{8}(-|__)")


class _Result(msgspec.Struct):
    id: str | int | None = None
    value: dict[str, Any] = {}


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    was_cancelled: bool = False


class _Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


class _Region(msgspec.Struct, rename="camel"):
    x: float | None = None
    y: float = 0
    width: float = 0
    height: float | None = None
    radius_x: float | None = None
    radius_y: float = 0
    rotation: float = 0
    points: list[tuple[float, float]] | None = None
    rle: list[int] | None = None


def is_own(path: Path) -> bool:
    head = head_of(path) if path.suffix.lower() == ".json" else ""
    return head.startswith("[") and re.search(r'"(result|completed_by|annotation_id|original_width)"', head) is not None


def find(folder: Path) -> list[Path]:
    """The newest, since each export is of the whole project, and is named by its time."""
    return [path for path in sorted(folder.glob("[!.]*")) if is_own(path)][-1:]


def load(files: list[Path], folder: Path) -> LabelledSet:
    (file,), drawings, pictures = files, Drawings(folder), defaultdict(list)
    for path in files_under(folder, IMAGE_SUFFIXES):
        pictures[path.name].append(path)
    done: dict[Path, list[_Annotation]] = defaultdict(list)
    for saved in read_document(file, list[dict[str, Any]], _WHAT):
        with parsing(file, _WHAT):
            task = msgspec.convert(saved if "data" in saved else _from_minimal(saved), _Task, strict=False)
        if finished := [annotation for annotation in task.annotations if not annotation.was_cancelled]:
            done[_picture(task, pictures, file)] += finished
        else:
            drawings.left_out[UNLABELLED] += 1
    for path, (*earlier, last) in done.items():
        drawings.left_out.update("earlier annotations of an image" for _ in earlier)
        regions: dict[object, dict[str, Any]] = defaultdict(dict)  # a shape and its class may be two results
        for place, result in enumerate(result for result in last.result if result.value):
            regions[result.id or place] |= result.value
        size = read_header(path).upright_size
        with parsing(file, _WHAT):
            shapes = [_shape(value, *size) for value in regions.values()]
        drawings.add(file, path, (0, 0), shapes)
    return drawings.set


def _from_minimal(saved: dict[str, Any]) -> dict[str, Any]:
    values = [
        value for field in saved.values() if isinstance(field, list) for value in field if isinstance(value, dict)
    ]
    is_done = values or saved.get("annotation_id")
    return {"data": saved, "annotations": [{"result": [{"value": value} for value in values]}] if is_done else []}


def _picture(task: _Task, pictures: dict[str, list[Path]], file: Path) -> Path:
    """Its address is the server's, which puts a prefix before the name of an uploaded file."""
    texts = (
        unquote(text).replace("?d=", "/").partition("?")[0] for text in task.data.values() if isinstance(text, str)
    )
    address = Path(next((text for text in texts if Path(text).suffix.lower() in IMAGE_SUFFIXES), "no image"))
    found = pictures.get(address.name) or pictures.get(_UPLOAD_PREFIX.sub("", address.name), [])
    found = [path for path in found if len(found) == 1 or path.parent.name == address.parent.name]
    if len(found) != 1:
        raise InputError(f"{file}: the labels name {address.name}; put one image of that name beside them")
    return found[0]


def _shape(value: dict[str, Any], width: int, height: int) -> Shape:
    names = next((names for key, names in value.items() if key.endswith("labels") and isinstance(names, list)), [])
    name, region = str(names[0]) if names else "", msgspec.convert(value, _Region, strict=False)
    across, down = width / 100, height / 100
    if region.rle is not None:
        return Shape(name, "mask", (0, 0), mask=_brush(region.rle, width, height))
    if region.points is not None:
        return Shape(name, "polygon", [(x * across, y * down) for x, y in region.points])
    if region.x is None:
        return Shape(name, TAGS if {"choices", "text", "rating", "taxonomy"} & value.keys() else "unknown shapes")
    x, y = region.x * across, region.y * down
    if region.radius_x is not None:
        radii = region.radius_x * across, region.radius_y * down
        return Shape(name, "polygon", ellipse((x, y), radii, region.rotation))
    if region.height is None:
        return Shape(name, "point", (x, y))
    corners = rectangle(x, y, x + region.width * across, y + region.height * down)
    return Shape(name, "box", turned(corners, region.rotation, (x, y)))


def _brush(rle: list[int], width: int, height: int) -> Array:
    """RGBA as a stream of bits: the number of values, their width, four widths of a count, and then the runs."""
    bits, position = "".join(f"{byte:08b}" for byte in bytes(rle)), 0

    def take(count: int) -> int:
        nonlocal position
        if (position := position + count) > len(bits):
            raise ValueError("a brush mask is truncated")
        return int(bits[position - count : position], 2)

    total, value_bits, count_bits = take(32), take(5) + 1, [take(4) + 1 for _ in range(4)]
    if total != 4 * width * height:
        raise ValueError(f"a brush mask is not of its image's size, {width}×{height}")
    mask, done = np.zeros(width * height, bool), 0
    while done < total:
        repeats, length = take(1), take(count_bits[take(2)]) + 1
        for run in [length] if repeats else [1] * length:
            mask[done // 4 : (done + run) // 4] = take(value_bits) > 0  # the pixels whose alpha lies in the run
            done += run
    return mask.reshape(height, width)
