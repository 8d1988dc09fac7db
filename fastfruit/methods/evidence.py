"""What the colour, the depth and the heat in circles say, as a classifier's features: a row for each circle."""

import cv2
import numpy as np

from fastfruit.arrays import Array

SPOKES = 12
RINGS = np.array([0.2, 0.45, 0.65, 0.82, 1.2, 1.6], np.float32)  # in radii; the last two lie around the fruit
INSIDE = SPOKES * (len(RINGS) - 2)  # samples
DARKNESS = 40  # grey levels added to a brightness, so that noise in the dark counts little
LEAF_HUE_DEG = 120
ON_SPHERE = 0.12  # radii: about as much as an apple differs from a sphere

_RIM, _NEAR, _FAR = (np.s_[:, start : start + SPOKES] for start in (INSIDE - SPOKES, INSIDE, INSIDE + SPOKES))
_RHO = RINGS.repeat(SPOKES)
_ANGLES = np.tile(np.arange(SPOKES) * (2 * np.pi / SPOKES), len(RINGS))
_X, _Y = (_RHO * np.cos(_ANGLES)).astype(np.float32), (_RHO * np.sin(_ANGLES)).astype(np.float32)
_TERMS = np.column_stack([np.ones_like(_X), _X, _Y, _RHO**2, _X**2 - _Y**2, 2 * _X * _Y])[:INSIDE]
_FIT = np.linalg.pinv(_TERMS).T
_SPHERE = 1 - np.sqrt(1 - _RHO[:INSIDE] ** 2)
_NEXT_SPOKE = np.roll(np.arange(INSIDE).reshape(-1, SPOKES), 1, axis=1).ravel()
_RING_MEANS = np.eye(len(RINGS), dtype=np.float32).repeat(SPOKES, axis=0) / SPOKES


def samples(image: Array, circles: Array, every: int = 1) -> Array:
    """The pixels on each circle's rings, from the innermost outwards."""
    x, y, radius = circles.T[:3, :, None]
    columns = (x + 0.5 + radius * _X[::every]).astype(np.intp).clip(0, image.shape[1] - 1)
    rows = (y + 0.5 + radius * _Y[::every]).astype(np.intp).clip(0, len(image) - 1)
    return np.asarray(image.reshape(-1, *image.shape[2:]).take(rows * image.shape[1] + columns, axis=0))


def ring_means(values: Array) -> Array:
    return np.asarray(values @ _RING_MEANS)


def saturations(bgr: Array, hue_deg: float) -> tuple[Array, Array]:
    """Each colour's part at right angles to the grey axis, for its brightness, with `hue_deg` as the real axis; and
    that brightness.
    """
    blue, green, red = np.moveaxis(bgr, -1, 0).astype(np.float32, order="C")
    brightness = np.maximum(np.maximum(blue, green), red) + DARKNESS
    turn = np.complex64(np.exp(-1j * np.radians(hue_deg)))
    return (red - (green + blue) / 2 + (green - blue) * np.complex64(0.866j)) / brightness * turn, brightness


def skin(color: Array, circles: Array, hue_deg: float) -> Array:
    """A fruit has one colour, is smoothly shaded, and ends all round, or behind leaves. Print and petals are patchy."""
    saturation, brightness = saturations(samples(color, circles), hue_deg)
    light, inside = np.log(brightness / 128), saturation[:, :INSIDE]
    middle = _median(inside.real) + 1j * _median(inside.imag)
    off = np.abs(saturation - middle[:, None])
    steps = np.abs(saturation[_NEAR] - saturation[_RIM]) + 0.2 * np.abs(light[_NEAR] - light[_RIM])
    foliage = (saturation[:, INSIDE:] * np.complex64(np.exp(1j * np.radians(hue_deg - LEAF_HUE_DEG)))).real > 0.02
    return np.column_stack([
        middle.real, middle.imag, np.abs(middle), foliage.mean(axis=1),
        _log(np.hstack([ring_means(off), _ranked(off[:, :INSIDE]), *map(_ranked, (steps, off[_NEAR], off[_FAR]))])),
        _log(_grain(inside)), _log(_across(off[_FAR])), _log(_across(steps)),
        ring_means(light)[:, [0, -3, -2]], _log(_grain(light)), *_quadric(light[:, :INSIDE]),
    ])  # fmt: skip


def relief(depths_m: Array, radii_px: Array, focal_px: float, size_factor: float) -> Array:
    """From `samples` of depth, with 0 for holes. A fruit has a fruit's size, and is a sphere where it is not hidden."""
    valid = depths_m > 0
    counts = valid[:, :INSIDE].sum(axis=1)
    rows, middles = np.arange(len(valid)), (counts - 1) // 2
    range_m = np.sort(np.where(valid, depths_m, 100)[:, :INSIDE], axis=1)[rows, middles]
    radius_m = range_m * radii_px.clip(1) / focal_px
    heights = ((depths_m - range_m[:, None]) * valid / radius_m[:, None]).clip(-2, 2)  # behind the middle, in radii
    off = heights[:, :INSIDE] - _SPHERE
    off -= np.sort(np.where(valid[:, :INSIDE], off, 9), axis=1)[rows, middles].clip(-2, 2)[:, None]
    near = np.abs(off) < 0.6
    shares = [
        np.count_nonzero(part & valid[:, :INSIDE], axis=1) / counts.clip(1)
        for part in (np.abs(off) < ON_SPHERE / 2, np.abs(off) < ON_SPHERE, off > ON_SPHERE, off > 0.6, off < -0.6)
    ]
    around = heights[:, INSIDE:]
    runs_on = (np.abs(heights[_NEAR] - heights[_RIM]) < 0.4) & valid[_NEAR]  # the surface runs on past the rim
    return np.column_stack([
        np.log(radius_m / (0.035 * size_factor)).clip(-2, 2), np.log(radii_px.clip(4, 64)), counts / INSIDE, *shares,
        *_quadric(off * (near & valid[:, :INSIDE])), _grain(heights), ring_means(heights.clip(-0.7, 0.7))[:, :-2],
        (around > 0.8).mean(axis=1), (around < -0.3).mean(axis=1), valid[:, INSIDE:].mean(axis=1),
        _ranked(heights[_FAR]), _across(np.abs(heights[_FAR]) + ~valid[_FAR]), (runs_on & near[_RIM]).mean(axis=1),
    ])  # fmt: skip


def foliage(color: Array) -> float:
    """The fraction of the image that is green. Among leaves, a fruit may be mostly hidden; on a table, it is not."""
    step = 1 + max(color.shape) // 40
    return float(np.mean(saturations(color[::step, ::step], LEAF_HUE_DEG)[0].real > 0.02))


def extent(mask: Array, circles: Array) -> Array:
    """The area and the length of the mask's part under each circle, against the circle's own."""
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(mask[::2, ::2].copy())
    sizes = sizes[samples(parts, circles / 2)[:, :INSIDE].max(axis=1)]
    radii = circles[:, 2].clip(1) / 2
    ratios = np.column_stack([sizes[:, 4] / np.pi / radii**2, sizes[:, 2:4].max(axis=1) / 2 / radii])
    return np.asarray(np.log(ratios.clip(0.2, 9)))


def warmth(heat: Array, circles: Array, contrast: float) -> Array:
    """A fruit is evenly warm, and ends all round."""
    levels = samples(heat, circles) / np.float32(contrast)
    rise = _median(levels[:, :INSIDE])[:, None] - levels
    off = np.abs(rise)
    return np.column_stack([
        _ranked(rise[_NEAR]), _ranked(rise[_FAR]), _log(np.hstack([ring_means(off), _ranked(off[:, :INSIDE])])),
        _log(_across(off[_NEAR])), _log(_across(off[_FAR])), _log(_grain(levels)), *_quadric(levels[:, :INSIDE]),
    ]).clip(-4, 4)  # fmt: skip


def _median(values: Array) -> Array:
    return np.sort(values, axis=1)[:, values.shape[1] // 2]


def _ranked(values: Array) -> Array:
    """The values that a tenth, a quarter, a half and nine tenths of each row lie under."""
    return np.sort(values, axis=1)[:, [int(share * values.shape[1]) for share in (0.1, 0.25, 0.5, 0.9)]]


def _across(values: Array) -> Array:
    """Of a ring: the least that two opposite spokes both stay under. A strip runs on at both ends."""
    return np.asarray(np.maximum(values[:, : SPOKES // 2], values[:, SPOKES // 2 :]).min(axis=1))


def _log(values: Array) -> Array:
    return np.asarray(np.log(values + 0.02))


def _grain(values: Array) -> Array:
    """The usual step from one spoke to the next."""
    return _median(np.abs(values[:, :INSIDE] - values[:, _NEXT_SPOKE]))


def _quadric(values: Array) -> tuple[Array, ...]:
    """The slope, the curvature, its difference between two directions, and what these leave unexplained."""
    weights = values @ _FIT
    _, x, y, bowl, saddle, twist = weights.T
    return np.hypot(x, y), bowl, np.hypot(saddle, twist), np.abs(values - weights @ _TERMS.T).mean(axis=1)
