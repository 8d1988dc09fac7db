"""The false colours of thermal cameras: drawing with them, and telling them from a photo's."""

from functools import cache

import cv2
import numpy as np

from fastfruit.arrays import Array

# Rough RGB waypoints, coldest first: close enough to recognise a palette, not to read degrees from it.
_WAYPOINTS = {
    "arctic": [
        (0, 0, 150),
        (0, 50, 250),
        (55, 235, 245),
        (100, 100, 100),
        (230, 100, 5),
        (250, 195, 0),
        (250, 250, 215),
    ],
    "iron": [(0, 0, 20), (85, 0, 155), (185, 15, 145), (235, 80, 50), (255, 150, 0), (255, 220, 30), (255, 255, 245)],
    "rainbow": [
        *[(0, 0, 70), (0, 65, 175), (0, 130, 200), (105, 190, 20), (225, 210, 0), (250, 160, 20)],
        *[(250, 35, 75), (250, 135, 135), (255, 235, 205)],
    ],
}
ON_PALETTE = 52  # grey levels from the palette's nearest colour, after allowing for MSX's light and dark lines
MIN_SHARE = 0.85  # of the coloured pixels; logos, text and a colour bar take the rest
MIN_COLD_SHARE = 0.04
_GREY_CHROMA = 12


@cache
def palette(name: str) -> Array:
    """256×3 BGR."""
    points = np.array(_WAYPOINTS[name])[:, ::-1]
    places = np.linspace(0, len(points) - 1, 256)
    return np.stack([np.interp(places, np.arange(len(points)), channel) for channel in points.T], axis=1).astype(
        np.uint8
    )


def colorize(values: Array, name: str) -> Array:
    """Spans the palette over all but the values' extremes."""
    low, high = np.percentile(values[::2, ::2], [0.5, 99.8])
    levels = ((values - low) * (255 / max(high - low, 1e-6))).clip(0, 255).astype(np.uint8)
    return cv2.LUT(cv2.cvtColor(levels, cv2.COLOR_GRAY2BGR), palette(name)[None])


def recognize(color: Array) -> str | None:
    """The image's palette, "gray", or None for an ordinary photo."""
    pixels = cv2.resize(color, (28, 21), interpolation=cv2.INTER_NEAREST).reshape(-1, 3).astype(np.float32)
    blue, green, red = pixels.T
    chroma = np.abs(blue - green) + np.abs(red - green)
    if np.mean(chroma <= 4) > 0.97:
        return "gray"
    # Every palette is blue or violet where it is cold, which few photos of fruit are.
    cold = blue > np.minimum(red, green) + 60
    if np.mean(chroma > _GREY_CHROMA) < 0.4 or cold.mean() < MIN_COLD_SHARE:
        return None
    colored = _discount_lightness(pixels[chroma > _GREY_CHROMA])
    shares = {}
    for name in _WAYPOINTS:
        curve = _discount_lightness(palette(name)[::4].astype(np.float32))
        nearest2 = (np.square(curve).sum(axis=1)[:, None] - 2 * curve @ colored.T).min(axis=0) + np.square(colored).sum(
            axis=1
        )
        shares[name] = (np.mean(nearest2 < ON_PALETTE**2), -nearest2.clip(max=ON_PALETTE**2).mean())
    best = max(shares, key=lambda name: shares[name][1])
    return best if shares[best][0] >= MIN_SHARE else None


def nearest_places(colors: Array, name: str) -> Array:
    """For N×3 float32 colours: where each lies on the palette, from 0 to 255."""
    curve = _discount_lightness(palette(name).astype(np.float32))
    terms = np.vstack([-2 * curve.T, np.square(curve).sum(axis=1)])
    points = np.column_stack([_discount_lightness(colors), np.ones(len(colors), np.float32)])
    return np.concatenate([(part @ terms).argmin(axis=1) for part in np.array_split(points, 128)])


def _discount_lightness(colors: Array) -> Array:
    return np.asarray(colors @ (np.eye(3, dtype=np.float32) - np.float32(0.4 / 3)))
