"""A closer look at long fruit. In a square crop a cucumber is four cells wide, so it is turned upright and widened."""

from dataclasses import replace

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.depth import readable
from fastfruit.camera.model import Camera
from fastfruit.detections import Detections, Masks
from fastfruit.detections.outlines import as_complex
from fastfruit.detections.spines import MIDDLE
from fastfruit.formats.patch import Patch
from fastfruit.frame import Frame
from fastfruit.inference.layout import WINDOW_MARGIN
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned import backdrop
from fastfruit.methods.learned.mask_network import MaskNetwork

PATCH_PX = 160
ASPECT = 3.0  # of the widened fruit
MAX_WIDENING = 3.0
ROOM = 1.05
FADED_ROOM = 1.2  # the first outline often stops short, and without a backdrop the rest is plain to see
MOST = 6  # fruit in a frame: the time budget
SIZE_POWER = 0.3  # half of a cucumber looks like a short one


def whole_rows(found: Detections, max_overlap: float) -> Array:
    """Best first, without repeats. A tube wins over its own parts, but not over other fruit within it."""
    kept = np.ones(len(found), bool)
    for class_id, crop in enumerate(found.crops):
        if crop.shape == "tube" and len(rows := np.flatnonzero(found.class_ids == class_id)) > 1:
            kept[rows] = False
            kept[rows[found.select(rows).distinct_rows(SIZE_POWER, max_overlap)]] = True
    if kept.all():
        return found.distinct_rows(shared=max_overlap)
    rows = np.flatnonzero(kept)
    return np.asarray(rows[found.select(rows).distinct_rows(shared=max_overlap)])


def look_closer(
    frame: Frame, picture: Pyramid, network: MaskNetwork, found: Detections, max_overlap: float
) -> Detections:
    """Gives new masks and outlines to the best long fruit."""
    assert found.spines is not None
    ends, chords = found.spines.ends, found.spines.chords[:, MIDDLE]
    spans, widths_px = ends[:, 1] - ends[:, 0], np.abs(chords[:, 1] - chords[:, 0])
    rows = whole_rows(found, max_overlap)
    rows = rows[(found.spines.long & (np.abs(spans) > 0.8 * ASPECT * widths_px) & (widths_px > 2))[rows]][:MOST]
    if not len(rows):
        return found
    depth = readable(frame.depth) if frame.depth is not None and frame.depth_in_time else None
    views, patches = zip(
        *(_patch(picture, depth, frame.camera, found, row, spans[row], widths_px[row]) for row in rows), strict=True
    )
    strip = np.hstack(patches)
    half = PATCH_PX / WINDOW_MARGIN / 2
    middles = np.column_stack([np.arange(len(rows)) + 0.5, np.full(len(rows), 0.5)]) * PATCH_PX
    maps = network(Pyramid(strip), np.hstack([middles - half, middles + half]))
    masks, outlines = maps.decode(strip, spheres=False)

    closer, all_outlines = {}, found.outlines.copy()
    for place, (row, view) in enumerate(zip(rows.tolist(), views, strict=True)):
        from_strip = view - np.outer(view[:, 0], [0, 0, place * PATCH_PX])
        outline = outlines[place] @ from_strip[:, :2].T + from_strip[:, 2]
        patch = _mask_in_picture(picture, masks, place, from_strip, outline)
        if patch.mask.sum() > 0.5 * found.masks.areas[row]:
            closer[row], all_outlines[row] = patch, outline
    return replace(found, masks=found.masks.replaced(closer), outlines=all_outlines)


def _patch(
    picture: Pyramid,
    depth: Array | None,
    camera: Camera | None,
    found: Detections,
    row: int,
    span: complex,
    width_px: float,
) -> tuple[Array, Array]:
    """The view, and its pixels: without the backdrop, where the depth tells it apart."""
    corners, down, size = as_complex(found.outlines[row]), span / abs(span), (PATCH_PX, PATCH_PX)
    if depth is not None and camera is not None:
        view, nearest = _view(corners, down, FADED_ROOM), cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        depths = cv2.warpAffine(depth, view, size, flags=nearest)
        in_mask = view - np.outer(found.masks.boxes[row, :2], [0, 0, 1])
        own = cv2.warpAffine(found.masks[row].view(np.uint8), in_mask, size, flags=nearest).view(bool)
        if (patch := backdrop.faded(picture.warp(view, size), depths, own, width_px / camera.fx)) is not None:
            return view, patch
    view = _view(corners, down, ROOM)
    return view, picture.warp(view, size)


def _view(corners: Array, down: complex, room: float) -> Array:
    """The 2×3 map from a patch to the image."""
    local = corners * (1j * down.conjugate())
    width_px, length_px = np.ptp(local.real), np.ptp(local.imag)
    middle = complex(local.real.min() + width_px / 2, local.imag.min() + length_px / 2) * -1j * down
    step = room * WINDOW_MARGIN * length_px / PATCH_PX
    across, along = -1j * down * step / np.clip(length_px / (ASPECT * width_px), 1, MAX_WIDENING), down * step
    columns = np.array([across, along, middle - (across + along) * (PATCH_PX - 1) / 2])
    return np.array([columns.real, columns.imag])


def _mask_in_picture(picture: Pyramid, masks: Masks, place: int, from_strip: Array, outline: Array) -> Patch:
    size = picture.width, picture.height
    low, high = np.floor(outline.min(axis=0)).clip(0, size), np.ceil(outline.max(axis=0) + 1).clip(0, size)
    if (high <= low).any() or not masks[place].size:
        return Patch(0, 0, np.zeros((0, 0), bool))
    from_mask = np.column_stack([from_strip[:, :2], from_strip @ [*masks.boxes[place, :2], 1] - low])
    mask = cv2.warpAffine(masks[place] * np.uint8(255), from_mask, (high - low).astype(int).tolist()) > 127
    return Patch(int(low[0]), int(low[1]), mask).tight()
