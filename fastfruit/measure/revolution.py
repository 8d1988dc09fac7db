"""Sizes a solid of revolution, such as a pear or a lemon, from its outline and its depth alone."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.detections import Detections
from fastfruit.detections.outlines import crossings, edge_weights
from fastfruit.detections.spines import MIDDLE, STATIONS
from fastfruit.frame import Frame
from fastfruit.measure.fit import Fit
from fastfruit.measure.skin import ACROSS, fit_along, sample_skin
from fastfruit.measure.vectors import dot, rays_of, unit

TAPER_WEIGHT = 1.5  # against elongation: a strawberry is no longer than wide, but it is pointed
MAX_SLOPE = 1.2  # beyond a tilt of 50°, the length is mostly hidden
TIP = 0.015  # of the length: a sphere that comes this near reaches the tip
LEAST_SPREAD = 0.015  # of the length: spheres that lie closer together say little of the tilt
_TURNS = np.exp(1j * np.linspace(0, np.pi, 90, endpoint=False))
_BULGES = np.sqrt(1 - (2 * ACROSS - 1) ** 2)  # how far the skin stands before the axis there, in radii
_SAGS = _BULGES - 1


def fit_revolutions(frame: Frame, camera: Camera, detections: Detections, spheres: Fit) -> Fit:
    """Points on the plane that faces the fruit, one metre away, are complex numbers."""
    sights = np.where(spheres.valid[:, None] > 0, unit(spheres.centers_m), (0, 0, 1))
    right = unit(np.cross([0, 1, 0], sights))
    basis = right + 1j * np.cross(sights, right)
    rays = rays_of(camera, detections.outlines)
    rim = dot(rays / dot(rays, sights[:, None])[..., None], basis[:, None])

    def in_space(points: Array) -> Array:
        shape = len(points), *[1] * (points.ndim - 1), 3
        return np.asarray(sights.reshape(shape) + (points[..., None] * basis.conj().reshape(shape)).real)

    middles, axes = _axes(rim)
    along = ((rim - middles) * axes.conj()).real
    low, spans = along.min(axis=1, keepdims=True), np.ptp(along, axis=1, keepdims=True)
    stations = middles + axes * (low + STATIONS * spans)
    chords = crossings(rim, stations, np.broadcast_to(1j * axes, stations.shape))
    halves = np.abs(chords[..., 1] - chords[..., 0]) / 2

    # The axis lies one radius behind the skin.
    places = in_space(samples := chords[..., :1] + ACROSS * (chords[..., 1:] - chords[..., :1]))
    skin_m, probed, valid = sample_skin(frame, detections.masks, camera.project(places))
    nearness = np.where(valid, places[..., 2] * (1 - halves[..., None] * _BULGES) / skin_m, 0)
    fitted, agreeing, scatter = fit_along(nearness, valid, halves.max(axis=1), straight=True)
    ranges_m = 1 / fitted

    diameters_m = 2 * (ranges_m * np.sin(np.arctan(halves))).max(axis=1)
    seen_m = 2 * ranges_m[:, MIDDLE] * np.sin(np.arctan(spans[:, 0] / 2)) * _end_on_factor(halves, spans)
    skin_m = np.where(
        valid & (np.abs(nearness / fitted[..., None] - 1) < halves.max(axis=1)[:, None, None]), skin_m, np.nan
    )
    slopes, inner = _inscribed_spheres(rim, chords.mean(axis=2), samples, np.log(skin_m / places[..., 2]), spans)
    lengths_m = seen_m + ranges_m[:, MIDDLE] * inner * (np.hypot(1, slopes) - 1)
    is_seen = (np.abs(slopes) < MAX_SLOPE) & (seen_m > detections.of_crops("min_length_ratio") * diameters_m)
    centers_m = in_space(stations[:, MIDDLE]) * ranges_m[:, [MIDDLE]]
    return spheres.changed(
        centers_m=centers_m,
        diameters_mm=1000 * diameters_m,
        diameters_px=2 * halves.max(axis=1) * camera.fx,
        scatter=scatter,
        probes=probed.sum(axis=(1, 2)),
        valid=valid.sum(axis=(1, 2)),
        agreeing=agreeing,
        lengths_mm=np.where(is_seen, 1000 * lengths_m, np.nan),
        anchors_m=centers_m[:, None].repeat(3, axis=1),
    )


def _axes(rim: Array) -> tuple[Array, Array]:
    """A point on each axis, and its direction: the one along which the outline is longest and most tapered."""
    weights = edge_weights(rim)
    middles = (rim * weights).sum(axis=1, keepdims=True)
    offsets = rim - middles
    second, third = (
        (weights * offsets**power).sum(axis=1) / (weights * np.abs(offsets) ** power).sum(axis=1) for power in (2, 3)
    )
    merits = (second[:, None] / _TURNS**2).real + TAPER_WEIGHT * np.abs((third[:, None] / _TURNS**3).real)
    return middles, _TURNS[merits.argmax(axis=1), None]


def _end_on_factor(halves: Array, spans: Array) -> Array:
    """The rays to a long fruit's tips pass its axis, and not a sphere as wide as it is long."""
    return np.asarray(np.sqrt(1 + (spans[:, 0] / 2) ** 2) / np.sqrt(1 + halves.max(axis=1) ** 2))


def _inscribed_spheres(rim: Array, stations: Array, samples: Array, skin: Array, spans: Array) -> tuple[Array, Array]:
    """The solid is a union of spheres along its axis. A tilt shortens only the stretch between the two at its tips.

    Each is a circle in the outline, and lies as near as the skin allows. `skin` is the log of each sample's range.
    Returns the tangent of the tilt, and that stretch as it is seen.
    """
    radii = np.abs(rim[:, None] - stations[..., None]).min(axis=2)
    room = radii[..., None] ** 2 - np.abs(samples.mean(axis=2)[:, None] - stations[..., None]) ** 2
    counts = np.isfinite(skin).sum(axis=2)
    on_axis = np.nansum(skin + _SAGS * radii[..., None], axis=2) / counts
    depths = np.nan_to_num(on_axis[:, None] + np.sqrt(room), nan=-np.inf).max(axis=2)

    # A sphere whose radius changes as fast as its place touches the tip, and not the skin that the camera sees.
    along = STATIONS * spans
    growth = np.gradient(radii, axis=1) / np.gradient(along, axis=1)
    weights = (0.8 - growth**2).clip(0) * radii * (np.isfinite(depths) & (counts > 0))
    weights /= weights.sum(axis=1, keepdims=True) + 1e-12
    offsets = along - (weights * along).sum(axis=1, keepdims=True)
    shear = (weights * offsets * np.where(weights > 0, depths, 0)).sum(axis=1)
    slopes = shear / ((weights * offsets**2).sum(axis=1) + (LEAST_SPREAD * spans[:, 0]) ** 2)
    tips = (np.where(gap - radii < TIP * spans, radii, 0).max(axis=1) for gap in (along, spans - along))
    return slopes, (spans[:, 0] - sum(tips)).clip(0)
