"""The colour of interest, from a name, an angle or a sample image."""

import math
from pathlib import Path

import cv2
import numpy as np

from fastfruit.errors import InputError
from fastfruit.formats.images import read_color

# Degrees about the grey axis, from pure red through green at 120. These are the hues of fruit, not of paint.
HUES_DEG = {"red": 350, "orange": 28, "yellow": 55, "green": 85, "blue": 230, "purple": 290, "pink": 335}
MIN_SAMPLE_CHROMA = 8


def hue_degrees(hue: str | float) -> float:
    text = str(hue).strip()
    if text.lower() in HUES_DEG:
        return HUES_DEG[text.lower()]
    try:
        if math.isfinite(angle := float(text.removesuffix("°"))):
            return angle % 360
    except ValueError:
        if Path(text).is_file():
            return _sample_hue(Path(text))
    raise InputError(f"--hue {text}: give {', '.join(HUES_DEG)}, an angle in degrees, or an image of the fruit")


def _sample_hue(path: Path) -> float:
    """The mean hue of the image's middle, where strong colours count most."""
    middle = cv2.resize(read_color(path), (64, 64), interpolation=cv2.INTER_AREA)[18:46, 18:46]
    blue, green, red = middle.reshape(-1, 3).T.astype(float)
    chroma = red - (green + blue) / 2 + 1j * (green - blue) * math.sqrt(0.75)
    if abs(chroma.mean()) < MIN_SAMPLE_CHROMA:
        raise InputError(f"{path}: the middle of the sample has no clear colour; crop it to one fruit")
    return math.degrees(np.angle((chroma * np.abs(chroma)).sum())) % 360
