"""Sizes a tube that may bend, such as a cucumber."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.detections import Detections
from fastfruit.detections.outlines import as_pixels
from fastfruit.detections.spines import MIDDLE
from fastfruit.frame import Frame
from fastfruit.measure.fit import Fit
from fastfruit.measure.skin import ACROSS, fit_along, sample_skin
from fastfruit.measure.vectors import dot, length, rays_of, unit

MAX_TILT = 0.82  # a sine: beyond 55°, the length is mostly hidden
SLENDER, PASSED_OVER = (4.5, 7), (0, 3)  # lengths in widths, and how many of the widest chords do not count


def fit_tubes(frame: Frame, camera: Camera, detections: Detections, spheres: Fit) -> Fit:
    """The middle line lies one radius behind the skin. Its length is followed in space, station by station."""
    spines = detections.spines
    assert spines is not None
    pixels = as_pixels(spines.chords)
    edges = unit(rays_of(camera, pixels))
    sights = unit(edges.sum(axis=2))
    spans, headings = edges[:, :, 1] - edges[:, :, 0], unit(np.gradient(sights, axis=1))
    sines = length(spans - headings * dot(spans, headings)[..., None]) / 2  # of half the angular width

    places = pixels[:, :, :1] + ACROSS[:, None] * (pixels[:, :, 1:] - pixels[:, :, :1])
    skin_m, probed, valid = sample_skin(frame, detections.masks, places)
    skin_nearness, agreeing, scatter = fit_along(np.where(valid, 1 / skin_m, 0), valid, sines.max(axis=1))

    points_m = sights / (sights[..., 2] * skin_nearness)[..., None]
    leans = length(np.cross(unit(np.gradient(points_m, axis=1)), sights)).clip(0.3)  # cosines
    points_m /= (1 - (sines / leans).clip(max=0.6))[..., None]
    ranges_m = length(points_m)
    radii_m = ranges_m * sines

    # A round end reaches as far past its own middle from any side.
    outer = [0, -1]
    tips_m = ranges_m[:, outer] * length(unit(rays_of(camera, as_pixels(spines.ends))) - sights[:, outer])
    caps_m = np.minimum(radii_m[:, outer], tips_m)
    ends_m, steps_m = (tips_m - caps_m) / leans[:, outer] + caps_m, length(np.diff(points_m, axis=1))
    lengths_m = steps_m.sum(axis=1) + ends_m.sum(axis=1)
    # In perspective, the middle of the outline is not that of the fruit.
    reached_m, headings = ends_m[:, 0] + steps_m[:, :MIDDLE].sum(axis=1), unit(np.gradient(points_m, axis=1))
    widest_m = _widest_m(2 * radii_m, lengths_m)
    return spheres.changed(
        centers_m=points_m[:, MIDDLE] + headings[:, MIDDLE] * (lengths_m / 2 - reached_m)[:, None],
        diameters_mm=1000 * widest_m,
        diameters_px=2 * sines.max(axis=1) * camera.fx,
        scatter=scatter,
        probes=probed.sum(axis=(1, 2)),
        valid=valid.sum(axis=(1, 2)),
        agreeing=agreeing,
        lengths_mm=np.where(leans[:, MIDDLE] ** 2 > 1 - MAX_TILT**2, 1000 * lengths_m, np.nan),
        anchors_m=points_m[:, ::MIDDLE],
        headings=headings[:, ::MIDDLE],
    )


def _widest_m(widths_m: Array, lengths_m: Array) -> Array:
    """A slender fruit keeps its girth for a good stretch, so its few widest chords are a leaf's, not its own."""
    smooth_m = np.sort(0.25 * (widths_m[:, :-2] + widths_m[:, 2:]) + 0.5 * widths_m[:, 1:-1], axis=1)
    slenderness = np.nan_to_num(lengths_m / smooth_m[:, -3])
    passed_over = np.interp(slenderness, SLENDER, PASSED_OVER).round().astype(int)
    return np.asarray(smooth_m[np.arange(len(smooth_m)), -1 - passed_over])
