"""Sizes a squat body that may tilt towards the camera, such as a tomato. It needs keypoints."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.detections import Detections
from fastfruit.detections.outlines import as_pixels
from fastfruit.frame import Frame
from fastfruit.measure.fit import Fit
from fastfruit.measure.tubes import MAX_TILT
from fastfruit.measure.vectors import dot, length, rays_of, unit

SPUR_POINTS = 3  # of an outline: a bump no longer than this is not the fruit's
TILT_SD = 0.17  # radians of error in the network's tilt; either way, a lean adds to the height


def fit_squat(frame: Frame, camera: Camera, detections: Detections, spheres: Fit) -> Fit:
    """The body is a disc with an ellipse swept around it. A lean makes it look taller by a known amount."""
    spines = detections.spines
    assert spines is not None
    sights, ranges_m = unit(spheres.centers_m), length(spheres.centers_m)
    ends = unit(rays_of(camera, as_pixels(spines.ends)))
    across = unit(np.cross(ends[:, 1] - ends[:, 0], sights))
    down = np.cross(sights, across)
    rays = rays_of(camera, detections.outlines)
    rays /= dot(rays, sights[:, None])[..., None]
    rim = _without_spurs(dot(rays, across[:, None]) + 1j * dot(rays, down[:, None]))
    half_width, half_height = (np.sin(np.arctan(np.ptp(way, axis=1) / 2)) for way in (rim.real, rim.imag))

    # The sphere put the centre one mean radius behind the skin; it lies one equatorial radius behind.
    ranges_m = (ranges_m - spheres.diameters_mm / 2000) / (1 - half_width)
    radii_m, tilts = ranges_m * half_width, spines.tilts.clip(-0.99, 0.99)
    flat_m = radii_m * detections.of_crops("shoulders")
    # The rays to the two ends meet the axis at angles that differ by the fruit's own angular size.
    leans = np.hypot(np.arcsin(tilts)[:, None] + np.arcsin(half_height)[:, None] * [1, -1], TILT_SD)
    sine, cosine = np.sin(leans).mean(axis=1), np.cos(leans).mean(axis=1)
    rounded_m = ranges_m * half_height - flat_m * sine
    squared_m2 = rounded_m**2 - ((radii_m - flat_m) * sine) ** 2
    usable = (np.abs(tilts) < MAX_TILT) & (squared_m2 > 0)
    trusted = tilts.clip(-MAX_TILT, MAX_TILT)[:, None]  # a plane that is seen edge on places nothing
    centers_m, axes = sights * ranges_m[:, None], down * np.sqrt(1 - trusted**2) + sights * trusted
    return spheres.changed(
        centers_m=centers_m,
        diameters_mm=2000 * radii_m,
        lengths_mm=np.where(usable, 2000 * np.sqrt(np.abs(squared_m2)) / cosine, np.nan),
        anchors_m=centers_m[:, None].repeat(3, axis=1),
        headings=axes[:, None].repeat(3, axis=1),
    )


def _without_spurs(rim: Array) -> Array:
    """A caliper reads the extremes, which is where an outline that strays onto a leaf would count in full."""
    reach = np.abs(rim)
    neighbours = (np.arange(rim.shape[1])[:, None] + np.arange(-SPUR_POINTS, SPUR_POINTS + 1)) % rim.shape[1]
    return np.asarray(rim * np.minimum(np.sort(reach[:, neighbours], axis=2)[..., SPUR_POINTS] / reach, 1))
