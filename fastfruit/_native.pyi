import enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Doubles = NDArray[np.float64]
_Floats = NDArray[np.float32]
_Ints = NDArray[np.int32]
_Lens = tuple[float, float, float]  # the focal length and the principal point, in pixels
_Pair = tuple[float, float]
_Records = NDArray[Any]  # with the fields of a struct in cpp/core
_Starts = NDArray[np.int64]

class Approximation(enum.Enum):
    lower = 0
    upper = 1
    boundary = 2

def simd_target() -> str: ...
def simd_targets() -> list[str]: ...
def approximate(mask: _Bytes, size: int, which: Approximation, /) -> _Bytes: ...
def cluster_chroma(bgr: _Bytes, clusters: int, /) -> tuple[_Bytes, _Floats]: ...
def unit_gradient_curl(depth_m: _Floats, jump_m: float, /) -> _Floats: ...
def superpixels(bgr: _Bytes, segments: int, compactness: float, /) -> _Ints: ...
def region_colors(bgr: _Bytes, labels: _Ints, count: int, /) -> _Floats: ...
def cluster_patches(features: _Bytes | _Floats, channels: int, clusters: int, patch: int, /) -> _Bytes: ...
def colors_in_cone(
    bgr: _Bytes, hue: float, half_angle: float, allied_half_angle: float, floor: float, /
) -> tuple[_Bytes, _Bytes]: ...
def cone_strength(
    bgr: _Bytes, hue: float, half_angle: float, allied_half_angle: float, floor: float, /
) -> tuple[_Bytes, _Bytes]: ...
def fit_regions(mask: _Bytes, seeds: _Floats, /) -> _Records: ...
def fit_bumps(
    depth_m: _Floats,
    bgr: _Bytes,
    clusters: _Ints,
    seeds: _Floats,
    lens: _Lens,
    min_radius_m: float,
    max_radius_m: float,
    /,
) -> _Records: ...
def distinct_circles(circles: _Floats, /) -> _Ints: ...
def outline_regions(inside: _Bytes, allied: _Bytes, circles: _Floats, /) -> tuple[_Floats, _Ints, _Bytes]: ...
def outline_bumps(depth_m: _Floats, fits: _Records, lens: _Lens, /) -> tuple[_Floats, _Ints, _Bytes]: ...
def propose_boxes(
    logits: _Floats, boxes: _Floats, cell_px: _Pair, min_score: float, sides_px: _Pair, extent_px: _Pair, /
) -> tuple[_Floats, _Ints]: ...
def best_boxes(boxes: _Floats, scores: _Floats, iou: float, limit: int, /) -> _Ints: ...
def refine_motion(
    points_m: _Doubles, rays: _Floats, focal_px: float, may_turn: bool, guess: _Doubles, /
) -> tuple[_Doubles, _Doubles]: ...
def coarse_frame(
    bgr: _Bytes, depth: NDArray[np.uint16] | _Floats, width: int, height: int, /
) -> tuple[_Bytes, _Bytes] | None: ...
def edge_field(gray: _Bytes, half_at: float, /) -> tuple[_Floats, float]: ...
def take_crops(bgr: _Bytes, windows: _Floats, size: int, /) -> _Bytes: ...
def decode_outlines(
    bgr: _Bytes, logits: _Floats, windows: _Floats, round: bool, /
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
) -> tuple[_Records, _Records]: ...
def complete_outlines(
    depth: NDArray[np.uint16] | _Floats,
    lens: _Lens,
    outlines: _Floats,
    cones: _Records,
    ranges: _Records,
    boxes: _Ints,
    starts: _Starts,
    pixels: _Bytes,
    /,
) -> _Floats: ...
def skin_colors(bgr: _Bytes, boxes: _Ints, starts: _Starts, pixels: _Bytes, /) -> _Floats: ...
def shadow_side(depth: NDArray[np.uint16], /) -> tuple[int, int]: ...
def find_approaches(
    views: list[tuple[NDArray[np.uint16], _Bytes, float, tuple[int, int], _Doubles]],
    lens: _Floats,
    baseline_m: float,
    fruit: _Floats,
    targets: _Floats,
    wanted: NDArray[np.int64],
    boxes: _Ints,
    starts: _Starts,
    pixels: _Bytes,
    gripper: tuple[float, float, int, float],
    to_workspace: _Doubles,
    workspace_m: tuple[float, ...],
    /,
) -> _Records: ...
def reproject_depth(
    depth: NDArray[np.uint16],
    ray_xs: _Floats,
    ray_ys: _Floats,
    color_from_depth: _Floats,
    offset: float,
    lens: _Floats,
    footprint: int,
    width: int,
    height: int,
    /,
) -> NDArray[np.uint16]: ...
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
