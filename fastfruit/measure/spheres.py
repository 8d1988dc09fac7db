"""Fits a sphere to each outline and its depth, and uses that to complete hidden outlines."""

from dataclasses import replace

import numpy as np

from fastfruit._native import complete_outlines, measure_spheres
from fastfruit.arrays import Array
from fastfruit.camera.depth import readable
from fastfruit.camera.model import Camera
from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.measure.fit import Fit


def fit_spheres(depth: Array, unit_m: float, camera: Camera, detections: Detections) -> Fit:
    cones, ranges = _cones_and_ranges(depth, camera, detections)
    sights, tan_half_angles = cones["axis"], cones["tan_half_angle"]
    distances = ranges["distance"].astype(np.float64)
    centers_m = sights * (unit_m * distances)[:, None]
    anchors_m = centers_m[:, None].repeat(3, axis=1)
    return Fit(
        centers_m=centers_m,
        diameters_mm=2000 * unit_m * distances * tan_half_angles / np.hypot(1, tan_half_angles),
        diameters_px=2 * tan_half_angles * camera.fx,
        scatter=ranges["spread"] / np.maximum(distances, 1e-9),
        probes=ranges["probes"],
        valid=ranges["valid"],
        agreeing=ranges["agreeing"],
        aspects=cones["aspect"],
        lengths_mm=np.full(len(sights), np.nan),
        anchors_m=anchors_m,
        headings=0 * anchors_m,
    )


def _cones_and_ranges(depth: Array, camera: Camera, detections: Detections) -> tuple[Array, Array]:
    """Rows of the `Cone` and the `Range` that cpp/core/sphere.hpp describes."""
    masks, outlines = detections.masks, detections.outlines
    return measure_spheres(readable(depth), outlines, camera.rays(outlines), masks.boxes, masks.starts, masks.pixels)


def complete_hidden(frame: Frame, detections: Detections) -> Detections:
    """In colour, a green leaf's edge can pass for a fruit's. In depth it cannot."""
    is_sphere = detections.have_shape("sphere")
    if frame.depth is None or frame.camera is None or not frame.depth_in_time or not is_sphere.any():
        return detections
    depth, camera, masks = readable(frame.depth), frame.camera, detections.masks
    cones, ranges = _cones_and_ranges(depth, camera, detections)
    ranges["distance"] *= is_sphere  # the others stay as they are
    lens = 1e9 if camera.fisheye else camera.fx, camera.cx, camera.cy  # a fisheye stretches no sphere
    outlines = complete_outlines(
        depth, lens, detections.outlines, cones, ranges, masks.boxes, masks.starts, masks.pixels
    )
    return replace(detections, outlines=outlines)
