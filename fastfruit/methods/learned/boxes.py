"""What every detector gives."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from fastfruit.arrays import Array
from fastfruit.crops import Crop
from fastfruit.detections import Masks
from fastfruit.detections.rows import Rows
from fastfruit.frame import Frame
from fastfruit.inference.layout import ScoreCalibration
from fastfruit.inference.pyramid import Pyramid

MAX_BOXES = 5000


class Latitude(NamedTuple):
    """How far the mask network may overrule a detector. By default, every box and its score stay as they are."""

    calibration: ScoreCalibration | None = ScoreCalibration()  # a model of version 1 has none
    min_score: float = 0.0
    slack: float = 0.0  # how far each side of a box may follow the mask, as a fraction of the box
    min_agreement: float = 0.45  # the IoU of a box and its mask's; below it, an ellipse stands in for the mask
    max_overlap: float = 1.0  # of two masks, as a fraction of the smaller; with more, they are one fruit


AS_GIVEN = Latitude()


@dataclass(frozen=True, eq=False)
class Boxes(Rows):
    """Best first."""

    crops: dict[str, Crop]  # by label
    corners: Array  # N×4 float32
    scores: Array
    label_odds: Array  # N×crops
    latitude: Latitude = AS_GIVEN
    looks_like: Array | None = None  # N names, from a detector that knows other crops too
    ball_odds: Array | None = None  # from a detector that knows balls: the probability that it is one, and no fruit
    masks: Masks | None = None  # the detector's own
    keypoint_names: tuple[str, ...] = ()
    keypoints: Array | None = None  # N×K×2; NaN where one is not seen


class Detector(Protocol):
    crops: dict[str, Crop]
    device: str

    def __call__(self, frame: Frame, pyramid: Pyramid) -> Boxes: ...
