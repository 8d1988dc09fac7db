"""Fits a sphere to each outline and its depth, and uses that to complete hidden outlines."""

from dataclasses import replace

import numpy as np

from fastfruit._native import complete_outlines, measure_spheres
from fastfruit.arrays import Array
from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.geometry.camera import Camera


def fit_spheres(depth: Array, camera: Camera, detections: Detections) -> tuple[Array, Array]:
    """Rows of the `Cone` and the `Range` that cpp/core/sphere.hpp describes."""
    masks, outlines = detections.masks, detections.outlines
    return measure_spheres(_readable(depth), outlines, camera.rays(outlines), masks.boxes, masks.starts, masks.pixels)


def complete_hidden(frame: Frame, detections: Detections) -> Detections:
    """In colour, a green leaf's edge can pass for a fruit's. In depth it cannot."""
    if frame.depth is None or frame.camera is None or not len(detections):
        return detections
    depth, camera, masks = _readable(frame.depth), frame.camera, detections.masks
    cones, ranges = fit_spheres(depth, camera, detections)
    lens = camera.fx, camera.cx, camera.cy
    outlines = complete_outlines(
        depth, lens, detections.outlines, cones, ranges, masks.boxes, masks.starts, masks.pixels
    )
    return replace(detections, outlines=outlines)


def _readable(depth: Array) -> Array:
    return depth if depth.dtype == np.uint16 else depth.astype(np.float32, copy=False)
