"""Where the detector looks: the whole image at a few scales, and tiles of it for fruit that is too small for those."""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastfruit.inference.layout import BACKBONE_SIDE_PX, LARGEST_FRUIT_PX
from fastfruit.inference.letterbox import Size, fitting_scale

SMALLEST_FRUIT_PX = 10  # in the detector's input
FINEST_SCALE = SMALLEST_FRUIT_PX / 16  # which reaches fruit of 16 px in the image
HANDOVER = 0.7  # of the largest fruit: from here, the next overview sees it too
OVERLAP_PX, TILED_FRUIT_PX = 48, 120  # fruit up to the first size is whole in some tile; over the second, in none
TILE_STEP = 2.7  # between two scales, at most
LEFT_TO_TILES_PX = 14  # a smaller fruit is seen better at the next finer scale
WORTH_TILING = 1.15  # times the whole image's scale

_SMALLEST = ((416, 320), (480, 288), (352, 352), (320, 416), (288, 480))
_SMALL = ((512, 384), (576, 320), (448, 448), (384, 512), (320, 576))
_LARGE = ((768, 576), (864, 480), (672, 672), (576, 768), (480, 864))
_SQUARE = ((BACKBONE_SIDE_PX, BACKBONE_SIDE_PX),)


class Inputs(NamedTuple):
    """The input sizes of a detector. Each tuple of them holds sizes of about equal cost."""

    wholes: tuple[tuple[Size, ...], ...]  # the first that reaches the finest scale is used, or else the last
    overviews: tuple[tuple[Size, ...], ...]  # for large fruit, from fine to coarse
    tile: Size
    padded: bool = False  # an overview is padded to the size of a tile


FAST = Inputs((_SMALL, _LARGE), (((128, 96), (96, 128), (128, 128)),), (384, 384))
# A long fruit outgrows a view while it is still thin, so it needs smaller steps.
FAST_LONG = Inputs((_SMALLEST,), (((224, 160), (192, 192), (160, 224)), ((96, 96),)), (384, 384))
ACCURATE = Inputs((_SQUARE,), (((144, 144),),), _SQUARE[0], padded=True)


class View(NamedTuple):
    region: tuple[int, int, int, int]  # x0, y0, x1, y1 in the image
    scale: float
    size: Size  # of the detector's input
    sides_px: tuple[float, float]  # the range of fruit that it is for, in the image's pixels


def _whole(size: Size, groups: tuple[tuple[Size, ...], ...]) -> tuple[float, Size]:
    best = [max(((fitting_scale(size, room), room) for room in group), key=lambda pair: pair[0]) for group in groups]
    return next((pair for pair in best if pair[0] >= FINEST_SCALE), best[-1])


def whole_scale(size: Size) -> float:
    """At which the fast detector sees all of an image."""
    return _whole(size, FAST.wholes)[0]


@lru_cache(64)
def whole_views(size: Size, inputs: Inputs) -> tuple[View, ...]:
    """From fine to coarse."""
    views, least_px = [], 0.0
    for groups in (inputs.wholes, *((group,) for group in inputs.overviews)):
        scale, room = _whole(size, groups)
        most_px = LARGEST_FRUIT_PX / scale
        views.append(View((0, 0, *size), scale, inputs.tile if inputs.padded else room, (least_px, most_px)))
        least_px = HANDOVER * most_px
    return (*views[:-1], views[-1]._replace(sides_px=(views[-1].sides_px[0], math.inf)))


@lru_cache(64)
def tiles(size: Size, inputs: Inputs, max_zoom: float = math.inf) -> tuple[View, ...]:
    """They reach the finest scale, or `max_zoom` times that of the whole image."""
    whole = _whole(size, inputs.wholes)[0]
    # The accurate detector sees a small image at least about as finely as the fast one.
    finest = max(FINEST_SCALE, min(whole_scale(size), 0.8) if inputs.padded else 0)
    if (zoom := min(finest / whole, max_zoom)) < WORTH_TILING:
        return ()
    count, views = math.ceil(math.log(zoom, TILE_STEP)), list[View]()
    for level in range(1, count + 1):
        scale = whole * zoom ** (level / count)
        sides_px = (LEFT_TO_TILES_PX / scale if level < count else 0, TILED_FRUIT_PX / scale)
        across, down = (_spans(*pair, scale) for pair in zip(size, inputs.tile, strict=True))
        for (y0, y1), (x0, x1) in itertools.product(down, across):
            views.append(View((x0, y0, x1, y1), scale, inputs.tile, sides_px))
    return tuple(views)


def _spans(length_px: int, tile_px: int, scale: float) -> list[tuple[int, int]]:
    side_px, overlap_px = min(int(tile_px / scale), length_px), OVERLAP_PX / scale
    count = 1 + math.ceil((length_px - side_px) / (tile_px / scale - overlap_px))
    return [(start, start + side_px) for start in np.linspace(0, length_px - side_px, count).astype(int).tolist()]
