"""The score of a model of version 1, which has no calibration. It is no probability, so a low one is not trusted."""

from dataclasses import replace

import numpy as np

from fastfruit.arrays import Array
from fastfruit.detections import Detections
from fastfruit.methods.learned.mask_network import MaskMaps

# A score is the product of the two networks' scores, each to a power. The detector sees more of the surroundings,
# and leads; but it takes white balls for pale fruit, so a colourless candidate needs the mask network's word too.
DETECTOR_POWER = 0.63
CHROMA_LEVELS, VERDICT_POWERS = (8, 20), (0.7, 0.11)  # from colourless to coloured
KEYPOINTS_POWER = 0.3  # of the verdict, since an eggplant is nearly black; and of the visible fraction
# A few red pixels between leaves are as likely marker tape. The doubt fades as more, or more of a fruit, is seen.
GLIMPSE = (0.017, 0.026)  # the visible part's width over the image's long side, times (0.5 + visible)
TILED_PX = 1920  # in a larger photo, a small fruit has pixels enough
# A wide piece of a fruit that would be far wider still is often the background beside a real one.
GAP_WIDTH, GAP_VISIBLE = 0.15, 0.25
DOUBT = 0.55  # the factor for either
TRUSTED_SCORE = 0.6  # most leaves that pass for fruit score less


def least_detector_score(min_score: float) -> float:
    return float(min_score ** (1 / DETECTOR_POWER))


def confirmed(scores: Array, verdicts: Array, maps: MaskMaps) -> Array:
    powers = np.interp(maps.chroma, CHROMA_LEVELS, VERDICT_POWERS) if maps.heat is None else KEYPOINTS_POWER
    return np.asarray(scores**DETECTOR_POWER * verdicts.clip(max=1) ** powers)


def outlined(found: Detections, maps: MaskMaps, shape: tuple[int, ...]) -> Detections:
    widths = np.sqrt(found.masks.areas) / max(shape)
    glimpsed = np.interp(widths * max(1, max(shape) / TILED_PX) * (0.5 + found.visible), GLIMPSE, (DOUBT, 1))
    factors = np.where((widths > GAP_WIDTH) & (found.visible < GAP_VISIBLE), DOUBT, glimpsed)
    if maps.heat is not None:
        factors = found.visible**KEYPOINTS_POWER
    return replace(found, scores=found.scores * factors, trusted_score=TRUSTED_SCORE)
