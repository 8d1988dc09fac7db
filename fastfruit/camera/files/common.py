"""What the readers of camera files share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.errors import InputError
from fastfruit.formats.documents import YAML_SUFFIXES, parse_yaml, parsing, read_text

T = TypeVar("T")
# Those of a Camera. The image size may be missing; "modes" then may give the fields for each width and height.
Fields = dict[str, Any]
_PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "brown_conrady", "radtan", "radial_tangential", "none")
_FISHEYE_MODELS = ("equidistant", "equi", "fisheye")


class CameraFile(NamedTuple):
    path: Path
    color: Fields
    depth: Fields | None = None
    color_from_depth: Array | None = None
    depth_offset_m: float = 0.0
    cropped: bool = False
    rectified_with_depth: bool = False  # the lens is that of raw images, and the camera gives depth only for others


class Saved(NamedTuple):
    path: Path
    text: str
    document: dict[str, Any]  # empty unless the text is a JSON or YAML mapping

    @classmethod
    def load(cls, path: Path) -> "Saved":
        return cls.of(path, read_text(path, "camera file", max_bytes=1_000_000, errors="replace"))

    @classmethod
    def of(cls, path: Path, text: str) -> "Saved":
        suffix, document = path.suffix.lower(), None
        with parsing(path, "camera file"):
            if suffix in YAML_SUFFIXES or text.startswith("%YAML"):
                document = parse_yaml(text)
            elif text.strip() and (suffix == ".json" or text.lstrip().startswith("{")):
                document = msgspec.json.decode(text)
        return cls(path, text, {str(k): v for k, v in document.items()} if isinstance(document, dict) else {})

    def beside(self, name: str) -> "Saved":
        return self.load(self.path.with_name(name))


class Matrix(msgspec.Struct):
    """As OpenCV and ROS write one."""

    data: list[float]

    def shaped(self, rows: int, columns: int) -> Array:
        if len(self.data) != rows * columns:
            raise InputError(f"a {rows}×{columns} matrix has {len(self.data)} numbers")
        return np.reshape(self.data, (rows, columns))


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except (msgspec.ValidationError, ValueError) as error:
        raise InputError(f"{file}: not a valid camera file: {error}") from None


def checked(kind: type[T], value: object) -> T:
    return msgspec.convert(value, kind, strict=False)


def pinhole_fields(matrix: Sequence[float], distortion: Sequence[float], model: str) -> Fields:
    """From a camera matrix by rows, and distortion in OpenCV's order."""
    if len(matrix) != 9 or not matrix[0]:
        raise InputError("the camera matrix is missing or zero; calibrate the camera")
    if matrix[6] or matrix[7]:
        raise InputError("the camera matrix is transposed; give it by rows: fx, 0, cx, then 0, fy, cy, then 0, 0, 1")
    return lens_fields(matrix[0], matrix[4], matrix[2], matrix[5], distortion, model)


def lens_fields(
    fx: float, fy: float, cx: float, cy: float, distortion: Sequence[float] = (), model: str = ""
) -> Fields:
    name, coefficients = model.strip().lower().replace(" ", "_").replace("-", "_"), [float(k) for k in distortion]
    if name and not name.endswith(_PINHOLE_MODELS) and name not in _FISHEYE_MODELS:
        raise InputError(f"the lens model {model!r} is not supported; rectify the images, or calibrate as plumb_bob")
    count = 4 if name in _FISHEYE_MODELS else 8
    kept = coefficients if any(coefficients[count:]) else coefficients[:count]
    fields = {"fx": float(fx), "fy": float(fy), "cx": float(cx), "cy": float(cy), "distortion": (*kept,) * any(kept)}
    return fields | ({"fisheye": True} if name in _FISHEYE_MODELS else {})


def pose_from(rotation: Array, translation_m: Array) -> Array:
    return np.vstack([np.hstack([rotation, translation_m]), [0, 0, 0, 1]])
