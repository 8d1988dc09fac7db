"""CVAT's own XML, for images and for video."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from fastfruit.errors import InputError
from fastfruit.formats.documents import parse_xml, parsing, read_text
from fastfruit.formats.images import IMAGE_SUFFIXES, MAX_PIXELS
from fastfruit.formats.labels.model import TAGS, LabelledSet, files_under, head_of, picture_named
from fastfruit.formats.labels.shapes import Drawings, Shape, ellipse, rectangle

NAME = "CVAT's annotations.xml"
_WHAT = "CVAT label file"


def is_own(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and re.search(r"<annotations[\s>]", head_of(path)) is not None


def find(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("[!.]*")) if is_own(path)]


def load(files: list[Path], folder: Path) -> LabelledSet:
    drawings = Drawings(folder)
    for file in files:
        text = read_text(file, _WHAT, max_bytes=200_000_000)
        with parsing(file, _WHAT):
            root = parse_xml(text)
            images = [(node, _numbers(node, "width", "height"), [*_shapes(node)]) for node in root.iterfind("image")]
            tracked = _tracked(root)
        for node, size, shapes in images:
            subset = node.get("subset") or root.findtext("meta/*/subset") or file.stem
            path = picture_named(node.get("name", ""), file, (folder, folder / "images"), subset)
            drawings.add(file, path, size, shapes + tracked.pop(node.get("id", ""), []), subset)
        for frame, path in _frames(folder).items() if not images else ():
            drawings.add(file, path, (0, 0), tracked.pop(frame, []))
        if tracked or not drawings.set.pictures:
            raise InputError(f"{file}: the images of its frames are not there; export it with Save images on")
    return drawings.set


def _frames(folder: Path) -> dict[str, Path]:
    named = ((re.fullmatch("frame_0*([0-9]+)", path.stem), path) for path in files_under(folder, IMAGE_SUFFIXES))
    return {found[1]: path for found, path in named if found}


def _tracked(root: Element) -> dict[str, list[Shape]]:
    """By frame. A track lists its shape in every frame, with those between the key frames."""
    shapes: dict[str, list[Shape]] = defaultdict(list)
    for track in root.iterfind("track"):
        for node in (node for node in track if "frame" in node.attrib):
            shapes[node.attrib["frame"]] += _shapes([node], track.get("label", ""))
    return {frame: own for frame, own in shapes.items() if own}


def _shapes(nodes: Element | list[Element], label: str = "") -> Iterator[Shape]:
    for node in (node for node in nodes if node.get("outside") != "1"):
        name, (degrees,) = node.get("label", label), _numbers(node, "rotation")
        group = None if node.get("group_id", "0") == "0" else node.get("group_id")
        if node.tag == "box":
            x0, y0, x1, y1 = (float(node.get(key, "")) for key in ("xtl", "ytl", "xbr", "ybr"))
            yield Shape(name, "box", rectangle(x0, y0, x1, y1, degrees), group)
        elif node.tag == "ellipse":
            yield Shape(
                name, "polygon", ellipse(_numbers(node, "cx", "cy"), _numbers(node, "rx", "ry"), degrees), group
            )
        elif node.tag == "polygon":
            yield Shape(name, "polygon", _points(node), group)
        elif node.tag == "mask":
            yield _mask(node)._replace(name=name, group=group)
        elif node.tag == "points":
            yield from (Shape(name, "point", [point], group) for point in _points(node))
        elif node.tag == "skeleton":
            joints = [joint._replace(group=group or id(node)) for joint in _shapes(node.findall("points"))]
            yield Shape(name, "skeleton", np.ravel([np.ravel(joint.points) for joint in joints]), group or id(node))
            yield from joints
        else:
            yield Shape(name, TAGS if node.tag == "tag" else f"{node.tag} shapes")


def _mask(node: Element) -> Shape:
    """Its runs go along the rows of its own box, and begin with one of background."""
    width, height = (int(node.get(key, "")) for key in ("width", "height"))
    runs = [int(run) for run in node.get("rle", "").split(",")]
    if min(runs) < 0 or not sum(runs) == width * height <= MAX_PIXELS:
        raise ValueError(f"the runs of a mask do not fill its {width}×{height} box")
    mask = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return Shape("", "mask", _numbers(node, "left", "top"), mask=mask)


def _points(node: Element) -> list[list[float]]:
    return [[float(value) for value in point.split(",")] for point in node.get("points", "").split(";") if point]


def _numbers(node: Element, *keys: str) -> list[float]:
    return [float(node.get(key) or 0) for key in keys]
