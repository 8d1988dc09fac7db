"""The loop of RVL depth decoding (Wilson, "Fast lossless depth image compression", 2017)."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.kernels.compiled import compiled


@compiled
def _number(words: Array, at: int) -> tuple[int, int]:
    """The number that starts at this nibble, or -1, and the nibble after it.

    A word's highest nibble is its first. Each holds three bits, lowest first, and a fourth that says that more follow.
    """
    value = 0
    for shift in range(0, 33, 3):
        if at >= 8 * len(words):
            break
        nibble = int(np.int64(words[at >> 3]) >> (28 - 4 * (at & 7)))
        value |= (nibble & 7) << shift
        at += 1
        if not nibble & 8:
            return value, at
    return -1, at


@compiled
def decode(words: Array, pixels: Array) -> bool:
    """Fills zeroed pixels from runs: a count of holes, a count of depths, and each depth's step. False if damaged."""
    at, filled, depth = 0, 0, 0
    while filled < len(pixels):
        holes, at = _number(words, at)
        count, at = _number(words, at)
        if holes < 0 or count < 0 or filled + holes + count > len(pixels):
            return False
        filled += holes
        for _ in range(count):
            step, at = _number(words, at)
            if step < 0:
                return False
            # Wilson's own encoder takes the steps between signed numbers, and ROS's between unsigned ones.
            depth = (depth + (-(step + 1) // 2 if step & 1 else step // 2)) & 0xFFFF
            pixels[filled] = depth
            filled += 1
    return not words[(at + 7) // 8 :].any()
