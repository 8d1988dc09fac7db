"""Pascal VOC, with an XML file for each image; and the first LabelMe's similar XML, which CVAT exports."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from fastfruit.formats.documents import parse_xml, parsing, read_text
from fastfruit.formats.labels.model import LabelledSet, files_under, head_of, picture_beside
from fastfruit.formats.labels.shapes import Drawings, Shape, rectangle
from fastfruit.formats.tables import number

NAME = "a Pascal VOC file for each image"
_WHAT = "Pascal VOC file"


def is_own(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and re.search(r"<annotation[\s>]", head_of(path)) is not None


def find(folder: Path) -> list[Path]:
    return list(filter(is_own, files_under(folder, {".xml"})))


def load(files: list[Path], folder: Path) -> LabelledSet:
    drawings, subsets = Drawings(folder), _subsets(folder)
    for file in files:
        text = read_text(file, _WHAT, max_bytes=20_000_000)
        with parsing(file, _WHAT):
            root = parse_xml(text)
            size = [
                number(_text(root, *keys) or "0") for keys in (("size/width", "*/ncols"), ("size/height", "*/nrows"))
            ]
            shapes = [_shape(node) for node in root.iterfind("object") if _text(node, "deleted") != "1"]
        # A file is often renamed with its image, and then states the old name.
        path = picture_beside(file, _text(root, "filename"), own_name_first=True)
        drawings.add(file, path, size, shapes, subsets.get(file.stem, ""))
    drawings.left_out.update("PNG masks" for _ in folder.glob("SegmentationObject/*.png"))
    return drawings.set.counting_unlabelled()


def _subsets(folder: Path) -> dict[str, str]:
    """By an image's stem. The lists of single classes have an underscore in their names."""
    lists = [path for path in sorted(folder.glob("ImageSets/Main/[!.]*.txt")) if "_" not in path.stem]
    lines = ((line, path.stem) for path in lists for line in read_text(path, "list of images").splitlines())
    return {line.strip().rpartition("/")[2]: subset for line, subset in lines if subset.lower() != "trainval"}


def _shape(node: Element) -> Shape:
    name, ignored = _text(node, "name"), _text(node, "difficult").lower() in ("1", "true")
    # LabelMe nests each x and y in a point, and Roboflow numbers them.
    outline = [part for part in node.iterfind("polygon//*") if re.fullmatch("[xy][0-9]*", part.tag)]
    if outline:
        kind = "box" if _text(node, "type") == "bounding_box" else "polygon"
        return Shape(name, kind, [number((part.text or "").strip()) for part in outline], ignored=ignored)
    box = next((box for key in ("bndbox", "segm/box") if (box := node.find(key)) is not None), None)
    if box is None:
        return Shape(name, "objects without a box")
    x0, y0, x1, y1 = (number(_text(box, key)) for key in ("xmin", "ymin", "xmax", "ymax"))
    attributes = {_text(part, "name"): _text(part, "value") for part in node.iterfind("attributes/attribute")}
    return Shape(name, "box", rectangle(x0, y0, x1, y1, number(attributes.get("rotation", "0"))), ignored=ignored)


def _text(node: Element, *keys: str) -> str:
    return next((text.strip() for key in keys if (text := node.findtext(key))), "")
