"""Sizes fruit that has an axis: a tube that may bend, or a squat body that may lean towards the camera."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.depth import is_valid
from fastfruit.camera.model import Camera
from fastfruit.detections import Detections
from fastfruit.detections.spines import MIDDLE, STATIONS, Spines, as_pixels
from fastfruit.frame import Frame
from fastfruit.measure.fit import Fit

ACROSS = np.array([0.38, 0.5, 0.62])  # where a chord is probed
MAX_TILT = 0.82  # a sine: beyond 55°, the length is mostly hidden
SHOULDERS = {"tomato": 0.26, "pepper": 0.35}  # the flat part of each end, as a share of the radius
OTHER_SHOULDERS = 0.25
SPUR_POINTS = 3  # of an outline: a bump no longer than this is not the fruit's
TILT_SD = 0.17  # radians of error in the network's tilt; either way, a lean adds to the height
SLENDER, PASSED_OVER = (4.5, 7), (0, 3)  # lengths in widths, and how many of the widest chords do not count
_POWERS = np.vander(2 * STATIONS - 1, 3, increasing=True)
_STIFFNESS = np.diag([1e-9, 1e-3, 0.15])  # depth noise must not bend a straight fruit


@np.errstate(all="ignore")  # a fruit without depth or area gives NaN, and is not measured
def fit_shapes(frame: Frame, camera: Camera, detections: Detections, spines: Spines, spheres: Fit) -> Fit:
    fit = Fit(*(np.array(part, np.float64) for part in spheres))
    for rows, shape in ((spines.long, _tubes), (~spines.long, _squat)):
        if rows.any():
            part = shape(frame, camera, detections.select(rows), spines.select(rows), Fit(*(p[rows] for p in spheres)))
            for whole, values in zip(fit, part, strict=True):
                whole[rows] = values
    return fit


def place_keypoints(camera: Camera, pixels: Array, fit: Fit) -> Array:
    """Each keypoint's ray meets the plane through the nearest stretch of the axis that faces the camera best."""
    rays = _rays(camera, np.nan_to_num(pixels)) + 0 * pixels[..., :1]  # NaN stays NaN
    nearest = np.arange(len(rays))[:, None], (rays @ _unit(fit.anchors_m).swapaxes(1, 2)).argmax(axis=2)
    anchors_m, headings = fit.anchors_m[nearest], fit.headings[nearest]
    normals = anchors_m - headings * _dot(anchors_m, headings)[..., None]
    return np.asarray(rays * (_dot(anchors_m, normals) / _dot(rays, normals))[..., None])


def _tubes(frame: Frame, camera: Camera, detections: Detections, spines: Spines, spheres: Fit) -> Fit:
    """The middle line lies one radius behind the skin. Its length is followed in space, station by station."""
    assert frame.depth is not None
    pixels = as_pixels(spines.chords)
    edges = _unit(_rays(camera, pixels))
    sights = _unit(edges.sum(axis=2))
    spans, headings = edges[:, :, 1] - edges[:, :, 0], _unit(np.gradient(sights, axis=1))
    sines = _length(spans - headings * _dot(spans, headings)[..., None]) / 2  # of half the angular width

    places = (pixels[:, :, :1] + ACROSS[:, None] * (pixels[:, :, 1:] - pixels[:, :, :1])).round().astype(int)
    probed = detections.masks.covers(places)
    x, y = np.moveaxis(places * probed[..., None], -1, 0)
    skin_m = frame.depth[y, x] * frame.depth_unit_m
    valid = probed & is_valid(skin_m)
    nearness = np.where(valid, 1 / np.where(valid, skin_m, 1), 0)
    skin_nearness, agreeing, scatter = _fit_along(nearness, valid, sines.max(axis=1))

    points_m = sights / (sights[..., 2] * skin_nearness)[..., None]
    leans = _length(np.cross(_unit(np.gradient(points_m, axis=1)), sights)).clip(0.3)  # cosines
    points_m /= (1 - (sines / leans).clip(max=0.6))[..., None]
    ranges_m = _length(points_m)
    radii_m = ranges_m * sines

    # A round end reaches as far past its own middle from any side.
    outer = [0, -1]
    tips_m = ranges_m[:, outer] * _length(_unit(_rays(camera, as_pixels(spines.ends))) - sights[:, outer])
    caps_m = np.minimum(radii_m[:, outer], tips_m)
    ends_m, steps_m = (tips_m - caps_m) / leans[:, outer] + caps_m, _length(np.diff(points_m, axis=1))
    lengths_m = steps_m.sum(axis=1) + ends_m.sum(axis=1)
    # In perspective, the middle of the outline is not that of the fruit.
    reached_m, headings = ends_m[:, 0] + steps_m[:, :MIDDLE].sum(axis=1), _unit(np.gradient(points_m, axis=1))
    widest_m = _widest_m(2 * radii_m, lengths_m)
    return Fit(
        centers_m=points_m[:, MIDDLE] + headings[:, MIDDLE] * (lengths_m / 2 - reached_m)[:, None],
        diameters_mm=1000 * widest_m,
        diameters_px=2 * sines.max(axis=1) * camera.fx,
        scatter=scatter,
        probes=probed.sum(axis=(1, 2)),
        valid=valid.sum(axis=(1, 2)),
        agreeing=agreeing,
        bulges=np.ones(len(sines)),  # too few pixels lie across it to tell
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


def _fit_along(nearness: Array, valid: Array, sines: Array) -> tuple[Array, Array, Array]:
    """A robust parabola through 1/z, which is straight for a straight fruit; how many probes agree, and how well."""
    counts = valid.sum(axis=(1, 2))
    ordered = np.sort(nearness.reshape(len(nearness), -1), axis=1)
    typical = ordered[np.arange(len(ordered)), -1 - counts // 2].clip(1e-3)[:, None, None]
    shares, radius = nearness / typical - 1, sines.clip(0.008)[:, None, None]
    fitted = np.zeros((*nearness.shape[:2], 1))
    for tolerance in (4, 1.5, 0.7, 0.5):  # in radii
        weights = valid / (1 + ((shares - fitted) / (tolerance * radius)) ** 2) ** 2
        normal = (_POWERS.T * weights.sum(axis=2)[:, None]) @ _POWERS + _STIFFNESS
        fitted = _POWERS @ np.linalg.solve(normal, _POWERS.T @ (weights * shares).sum(axis=2, keepdims=True))
    agreeing = valid & (np.abs(shares - fitted) < radius)
    scatter = np.sqrt((agreeing * (shares - fitted) ** 2).sum(axis=(1, 2)) / agreeing.sum(axis=(1, 2)).clip(1))
    return (typical * (1 + fitted).clip(0.2))[..., 0], agreeing.sum(axis=(1, 2)), scatter


def _squat(frame: Frame, camera: Camera, detections: Detections, spines: Spines, spheres: Fit) -> Fit:
    """The body is a disc with an ellipse swept around it. A lean makes it look taller by a known amount."""
    sights, ranges_m = _unit(spheres.centers_m), _length(spheres.centers_m)
    ends = _unit(_rays(camera, as_pixels(spines.ends)))
    across = _unit(np.cross(ends[:, 1] - ends[:, 0], sights))
    down = np.cross(sights, across)
    rays = _rays(camera, detections.outlines)
    rays /= _dot(rays, sights[:, None])[..., None]
    rim = _without_spurs(_dot(rays, across[:, None]) + 1j * _dot(rays, down[:, None]))
    half_width, half_height = (np.sin(np.arctan(np.ptp(way, axis=1) / 2)) for way in (rim.real, rim.imag))

    # The sphere put the centre one mean radius behind the skin; it lies one equatorial radius behind.
    ranges_m = (ranges_m - spheres.diameters_mm / 2000) / (1 - half_width)
    radii_m, tilts = ranges_m * half_width, spines.tilts.clip(-0.99, 0.99)
    flat_m = radii_m * [SHOULDERS.get(label, OTHER_SHOULDERS) for label in detections.labels]
    # The rays to the two ends meet the axis at angles that differ by the fruit's own angular size.
    leans = np.hypot(np.arcsin(tilts)[:, None] + np.arcsin(half_height)[:, None] * [1, -1], TILT_SD)
    sine, cosine = np.sin(leans).mean(axis=1), np.cos(leans).mean(axis=1)
    rounded_m = ranges_m * half_height - flat_m * sine
    squared_m2 = rounded_m**2 - ((radii_m - flat_m) * sine) ** 2
    usable = (np.abs(tilts) < MAX_TILT) & (squared_m2 > 0)
    trusted = tilts.clip(-MAX_TILT, MAX_TILT)[:, None]  # a plane that is seen edge on places nothing
    centers_m, axes = sights * ranges_m[:, None], down * np.sqrt(1 - trusted**2) + sights * trusted
    return spheres._replace(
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


def _rays(camera: Camera, pixels: Array) -> Array:
    return np.concatenate([camera.rays(pixels), np.ones((*pixels.shape[:-1], 1))], axis=-1)


def _dot(first: Array, second: Array) -> Array:
    return np.asarray((first * second).sum(axis=-1))


def _length(vectors: Array) -> Array:
    return np.sqrt(_dot(vectors, vectors))


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / (_length(vectors)[..., None] + 1e-12))
