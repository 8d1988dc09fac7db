"""Whether colour and depth have their edges in the same places, and running the same way."""

import math
from functools import lru_cache

import cv2
import numpy as np

from fastfruit._native import coarse_frame, edge_field
from fastfruit.arrays import Array
from fastfruit.checks.findings import ALIGNMENT, PASSED, Findings

CELLS = 14_000  # samples of each image
SMALLEST_SIDE = 24  # cells
TYPICAL_NEARNESS = 64  # in the coarse frame
DEPTH_EDGE = 0.03  # of the range: a step of this size counts half
MIN_CONTRAST = 4  # of the Sobel filter, in the colour image's square root
# An agreement is a correlation, in standard deviations of the correlation over all shifts.
CLEAR, NONE = 5.0, 2.0
BETTER = 1.5  # times the agreement: from here, a changed depth image fits better than the given one
NEAR_CELLS = 2.2  # a smaller shift is within the errors of a good alignment
PLAIN_CORRELATION = 0.06  # from here, a peak at no shift needs no search for a better one
RICH = 0.1  # the fraction of depth edges from which no agreement is a fault

_MEAN = np.full(9, 1 / 9, np.float32)
_FLIPS = {1: "mirrored", 0: "upside down", -1: "rotated by 180°"}


def check_alignment(color: Array, depth: Array) -> Findings:
    """`depth` is uint16 or float32."""
    step = max(1.0, math.sqrt(depth.size / CELLS))
    size = _cells(depth.shape[1] / step), _cells(depth.shape[0] / step)
    if min(depth.shape) < SMALLEST_SIDE * step or (cells := coarse_frame(color, depth, *size)) is None:
        return {}
    in_color, contrast = edge_field(cells[0], 0)
    if contrast < MIN_CONTRAST:
        return {}
    edges, _ = edge_field(cells[1], 4 * TYPICAL_NEARNESS * DEPTH_EDGE)
    in_depth = np.empty_like(edges)
    for plane, out in zip(edges, in_depth, strict=True):  # any two images of upright trees agree in the large
        cv2.subtract(plane, cv2.sepFilter2D(plane, -1, _MEAN, _MEAN), out)
    if _peaks_plainly(in_color, in_depth):
        return {ALIGNMENT: PASSED}
    is_rich = np.mean(np.square(edges).sum(axis=0) > 0.25) > RICH
    fault = _search(cv2.merge([*in_color]), cv2.merge([*in_depth]), step, is_rich=is_rich)
    return {} if fault is None else {ALIGNMENT: fault}


@lru_cache(16)
def _cells(wanted: float) -> int:
    return int(cv2.getOptimalDFTSize(max(1, round(0.97 * wanted))))


def _peaks_plainly(in_color: Array, in_depth: Array) -> bool:
    first, second, row = in_color.ravel(), in_depth.ravel(), in_color.shape[2]
    at_rest = float(first @ second)
    if at_rest <= PLAIN_CORRELATION * math.sqrt(float(first @ first) * float(second @ second)):
        return False
    shifted = (one[gap:] @ other[:-gap] for gap in (3, 3 * row) for one, other in ((first, second), (second, first)))
    return bool(max(shifted) < 0.6 * at_rest)


def _search(in_color: Array, in_depth: Array, step: float, *, is_rich: bool) -> str | None:
    """Tries every shift and flip of the depth."""
    spectrum = cv2.mulSpectrums(cv2.dft(in_depth), cv2.dft(in_color), 0, conjB=True)
    correlations = np.fft.fftshift(cv2.idft(spectrum, flags=cv2.DFT_SCALE)[..., 0])
    sd = float(correlations.std()) + 1e-9
    middle = np.array(correlations.shape) // 2
    around = correlations[middle[0] - 1 : middle[0] + 2, middle[1] - 1 : middle[1] + 2] / sd
    needed = max(CLEAR, BETTER * around.max())

    for code, name in _FLIPS.items():
        flipped = cv2.flip(in_depth, code) * np.array([1, 1 if code < 0 else -1], np.float32)
        if np.vdot(flipped, in_color) / sd > needed:
            return f"the depth is {name} against the colour; turn or flip both images alike, and the intrinsics too"
    down, across = np.unravel_index(correlations.argmax(), correlations.shape) - middle
    if correlations.max() / sd > needed and math.hypot(across, down) > NEAR_CELLS:
        return (
            f"the depth lies about {math.hypot(across, down) * step:.0f} px beside the colour; align it to the colour "
            "camera, and pair images of the same moment"
        )
    if around.max() >= CLEAR:
        return PASSED
    if is_rich and around[1, 1] < NONE and around.max() < (NONE + CLEAR) / 2:
        return (
            "the depth does not show what the colour shows; align it to the colour camera, and pair images of the "
            "same moment"
        )
    return None
