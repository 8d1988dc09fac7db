import enum

import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Floats = NDArray[np.float32]
_Ints = NDArray[np.int32]
_Starts = NDArray[np.int64]

class Approximation(enum.Enum):
    lower = 0
    upper = 1
    boundary = 2

def simd_target() -> str: ...
def simd_targets() -> list[str]: ...
def approximate(mask: _Bytes, size: int, which: Approximation, /) -> _Bytes: ...
def cluster_chroma(bgr: _Bytes, clusters: int, /) -> tuple[_Bytes, _Floats]: ...
def decode_outlines(
    logits: _Floats, windows: _Floats, points: int, width: int, height: int, /
) -> tuple[_Floats, _Ints, _Bytes]: ...
def mask_areas(boxes: _Ints, starts: _Starts, pixels: _Bytes, /) -> NDArray[np.int64]: ...
def distinct_masks(boxes: _Ints, starts: _Starts, pixels: _Bytes, share: float, /) -> NDArray[np.bool_]: ...
def measure_spheres(
    depth: NDArray[np.uint16] | _Floats,
    outlines: _Floats,
    rays: _Floats,
    boxes: _Ints,
    starts: _Starts,
    pixels: _Bytes,
    /,
) -> tuple[_Floats, _Floats]: ...
def rasterize(points: _Floats, faces: _Ints, width: int, height: int, /) -> tuple[_Ints, _Floats]: ...
def shade(
    face_at: _Ints,
    points: _Floats,
    vertices: _Floats,
    faces: _Ints,
    material_of_face: _Ints,
    materials: _Floats,
    textures: _Floats,
    lighting: _Floats,
    shadow: _Floats,
    /,
) -> _Floats: ...
