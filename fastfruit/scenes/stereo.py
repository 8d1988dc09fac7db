"""The faults of stereo depth: noise, smeared rims and holes."""

import cv2
import numpy as np
from numpy.random import Generator

from fastfruit.arrays import Array

BASELINE_M = 0.055
NOISE_PX = 0.1  # of disparity
NOISE_SCALE_PX = 4.0  # a matching window's worth of neighbours share their error
SMEAR_PX = 2.0
DROPOUT = 2.1  # patches where a unit noise exceeds this are lost: 2% of the pixels


def stereo_depth_m(depth_m: Array, focal_px: float, rng: Generator) -> Array:
    """What a stereo pair makes of exact depth. 0 is a hole."""
    product = focal_px * BASELINE_M
    exact = np.divide(product, depth_m, out=np.zeros_like(depth_m), where=depth_m > 0)
    valid = (exact > 0).astype(np.float32)
    # A matching window lets the nearer surface spread, then mixes the two sides of the edge.
    spread = cv2.dilate(exact, np.ones((3, 3), np.uint8)) * valid
    spread = np.where(spread - exact > 0.5, spread, exact)
    disparity = _blur(spread, SMEAR_PX) / np.maximum(_blur(valid, SMEAR_PX), 1e-6)
    disparity += NOISE_PX * _correlated_noise(rng, depth_m.shape)
    holes = (exact == 0) | _hidden_from_second_camera(exact) | (_correlated_noise(rng, depth_m.shape) > DROPOUT)
    return np.asarray(np.divide(product, disparity, out=np.zeros_like(exact), where=~holes & (disparity > 0.5)))


def _blur(image: Array, sigma_px: float) -> Array:
    return cv2.GaussianBlur(image, (0, 0), sigma_px)


def _correlated_noise(rng: Generator, shape: tuple[int, ...]) -> Array:
    noise = _blur(rng.standard_normal(shape, np.float32), NOISE_SCALE_PX)
    return np.asarray(noise / noise.std())


def _hidden_from_second_camera(disparity: Array) -> Array:
    """True where something further right lands on or left of this pixel in the right-hand image."""
    landing = np.arange(disparity.shape[1], dtype=np.float32) - disparity
    leftmost = np.minimum.accumulate(landing[:, ::-1], axis=1)[:, ::-1]
    # A thin occluder hides only its own width, so the shadow must also lie close to a near surface.
    nearby = cv2.dilate(disparity, np.ones((1, 25), np.uint8), anchor=(0, 0))
    return np.asarray((landing > leftmost + 1) & (nearby > disparity + 1))
