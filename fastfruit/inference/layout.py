"""What training and inference must agree on: a model folder's files, and its graphs' inputs and outputs."""

import math
from typing import Annotated, Literal

import msgspec
import numpy as np

from fastfruit.arrays import Array
from fastfruit.crops import Crop, crop_named

INFO_FILE = "model.json"
WEIGHTS_FILE = "weights.safetensors"
DETECTOR, MASK_NETWORK, BACKBONE = "detector", "outliner", "backbone"  # the stems of the graphs' files

STRIDE = 8  # pixels in one cell of the detector's maps
LARGEST_FRUIT_PX = 160  # the detector sees larger fruit in a smaller copy of the image
HEAT_STRIDE = 4  # window pixels in one cell of a keypoint's heat map
AXIS_KEYPOINTS = ("peduncle", "top", "bottom")  # the mask network also says whether each of these is seen
LEARNED_KEYPOINTS = (*AXIS_KEYPOINTS, "left", "right")  # one heat map each; a model of version 1 lacks the last two
WINDOW_MARGIN = 1.55  # a window's side over its box's longer one: room for a half-occluded fruit's other half
BACKBONE_SIDE_PX = 256  # the accurate model's only input size
VERDICT_LOGITS = (-7.0, 3.0)  # bounded, so that the detector's score alone can rule a box out


class ScoreCalibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A logistic regression from both networks' logits to the probability of a fruit."""

    detector: Annotated[float, msgspec.Meta(gt=0, le=100)] = 1.0
    mask_network: Annotated[float, msgspec.Meta(ge=0, le=100)] = 0.0
    bias: Annotated[float, msgspec.Meta(ge=-100, le=100)] = 0.0

    def __call__(self, scores: Array, verdicts: Array) -> Array:
        if self == ScoreCalibration():  # to the last digit
            return scores
        return sigmoid(self.features(scores, verdicts) @ (self.detector, self.mask_network) + self.bias)

    @staticmethod
    def features(scores: Array, verdicts: Array) -> Array:
        return np.column_stack([_logit(scores), _logit(verdicts).clip(*VERDICT_LOGITS)])

    def least_detector_score(self, min_score: float) -> float:
        """Below this, even the mask network's best verdict leaves a box under `min_score`."""
        needed = math.log(min_score / (1 - min_score)) - self.bias - self.mask_network * VERDICT_LOGITS[1]
        return float(sigmoid(np.array(needed / self.detector)))


class ModelInfo(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: Literal[1, 2]
    classes: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    keypoints: bool = False
    crops: dict[str, Crop] = {}
    other_classes: tuple[str, ...] = ()  # that it only tells apart from its crops
    calibration: ScoreCalibration | None = ScoreCalibration()
    quality: Literal["fast", "accurate"] = "fast"

    def __post_init__(self) -> None:
        if self.version > 1 and {*self.crops} != {*self.classes}:
            raise ValueError("crops must describe each of the classes, and no other")

    def migrated(self) -> "ModelInfo":
        """Version 1 stated no crops and no calibration."""
        if self.version > 1:
            return self
        crops = {name: crop_named(name).seen_by(keypoints=self.keypoints) for name in self.classes}
        return ModelInfo(2, self.classes, self.keypoints, crops, (), None)

    @property
    def all_classes(self) -> tuple[str, ...]:
        """In the order of the networks' outputs."""
        return self.classes + self.other_classes

    @property
    def window_px(self) -> int:
        """The side of the mask network's input. A long fruit is only a few cells wide, and needs more of them."""
        return 64 if self.keypoints else 40

    def outputs(self, network: str) -> tuple[str, ...]:
        if network == MASK_NETWORK:
            return ("logits", "masks", "heat", "pose") if self.keypoints else ("logits", "masks")
        return ("logits", "boxes", "classes") if network == DETECTOR else ("features",)


def graph_file(network: str, *, int8: bool) -> str:
    return f"{network}.int8.onnx" if int8 else f"{network}.onnx"


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def _logit(probabilities: Array) -> Array:
    bounded = probabilities.clip(1e-6, 1 - 1e-6)
    return np.asarray(np.log(bounded / (1 - bounded)))
