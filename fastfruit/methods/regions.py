"""What the methods without a model share: a working size, filled masks, seeds, and the way back to pixels."""

import math
from dataclasses import replace

import cv2
import numpy as np

from fastfruit._native import distinct_circles, fit_regions
from fastfruit.arrays import Array
from fastfruit.camera.depth import is_valid
from fastfruit.config import Config
from fastfruit.crops import CROPS, DEFAULT_CROP, Crop, crop_named
from fastfruit.detections import Detections, Masks
from fastfruit.errors import FrameError
from fastfruit.frame import Frame
from fastfruit.inference.pyramid import Pyramid

CLASSES = ("",)  # these methods cannot tell what they find, so the pipeline names it after the crop
MAX_SEEDS = 2000
WIDTH_SD = 0.17  # a circle through a colour's or a depth's edge is a rough measure


def size_factor(config: Config) -> float:
    """How much larger the crop is than the default one, for which the methods state their sizes."""
    return CROPS.get(config.crop, CROPS[DEFAULT_CROP]).diameter_mm[1] / CROPS[DEFAULT_CROP].diameter_mm[1]


def as_crop(found: Detections, name: str) -> Detections:
    """Their outlines are circles, whatever the crop's shape."""
    return replace(found, classes=(name,), crops=(Crop(diameter_mm=crop_named(name).diameter_mm),))


def shrink_to(color: Array, longest_px: int) -> tuple[Array, int]:
    """The image halved until its long side fits, and how many times smaller that is."""
    return Pyramid(color).halved(max(0, math.ceil(math.log2(max(color.shape[:2]) / longest_px))))


def check_depth_unit(frame: Frame) -> None:
    """These methods judge fruit by its size, so a wrong unit would pass for an empty tree."""
    if frame.depth is None:
        return
    sample = frame.depth[::16, ::16]
    depths_m = sample[is_valid(sample)] * frame.depth_unit_m
    if depths_m.size > 50 and not ((depths_m > 0.05) & (depths_m < 8)).any():
        raise FrameError(f"all its depth lies near {np.median(depths_m):.3g} m; check the camera's depth_unit_m")


def fill_holes(mask: Array, largest_share: float = 1.0) -> Array:
    """As uint8. Holes above `largest_share` of the region around them stay open."""
    contours, tree = cv2.findContours(mask.view(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    filled = mask.astype(np.uint8)
    areas = [cv2.contourArea(contour) for contour in contours]
    parents = tree[0, :, 3].tolist() if contours else []
    holes = [
        contour
        for contour, area, parent in zip(contours, areas, parents, strict=True)
        if parent >= 0 and area <= largest_share * areas[parent]
    ]
    return cv2.fillPoly(filled, holes, (1,)) if holes else filled


def local_peaks(field: Array, floor: float, size: int) -> Array:
    """x, y and value of the strongest maxima above `floor`, as float32, best first."""
    tops = cv2.dilate(field, np.ones((size, size), np.uint8)).clip(floor)
    rows, columns = np.divmod(np.flatnonzero(field >= tops), field.shape[1])
    peaks = np.column_stack([columns, rows, field[rows, columns]]).astype(np.float32)
    return peaks[np.argsort(-peaks[:, 2], kind="stable")[:MAX_SEEDS]]


def split_into_circles(mask: Array, smallest_px: float) -> tuple[Array, Array]:
    """The x, y and radius of each fruit of a uint8 mask, touching or not; and the fraction of its rim on an edge."""
    # The distance to the edge peaks in each fruit's middle. Half the resolution is enough to seed from.
    half = np.pad(mask[::2, ::2], 1)
    seeds = local_peaks(cv2.distanceTransform(half, cv2.DIST_L2, 3)[1:-1, 1:-1], smallest_px / 2, 3) * np.float32(2)
    fits = fit_regions(mask, seeds[distinct_circles(seeds)])
    return fits["circle"], fits["rim"]


def best_circles(circles: Array, scores: Array, min_score: float) -> Array:
    """Indices, best first, with one circle for each fruit."""
    order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores >= min_score)]
    return order[distinct_circles(circles[order])]


def to_detections(scores: Array, outlines: Array, boxes: Array, pixels: Array, shrink: int = 1) -> Detections:
    """From the working size to the image's pixels."""
    found = Detections(
        CLASSES, np.zeros(len(scores), int), scores, Masks.packed(boxes, pixels), outlines, width_sd=WIDTH_SD
    ).distinct()
    if shrink == 1:
        return found
    enlarged = [cv2.resize(found.masks[row].view(np.uint8), None, fx=shrink, fy=shrink) for row in range(len(found))]
    masks = Masks.from_arrays((found.masks.boxes[:, :2] * shrink).tolist(), enlarged)
    return replace(found, masks=masks, outlines=(found.outlines + np.float32(0.5)) * shrink - np.float32(0.5))
