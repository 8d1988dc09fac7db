"""From any detector's boxes to masks, amodal outlines and keypoints."""

from dataclasses import replace

import numpy as np

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.crops import BALL, CROPS, Crop, crop_named
from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.inference.model import Model
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods import stages
from fastfruit.methods.learned import uncalibrated
from fastfruit.methods.learned.agreement import fit_to_boxes
from fastfruit.methods.learned.boxes import Boxes
from fastfruit.methods.learned.keypoints import add_keypoints, add_spines
from fastfruit.methods.learned.long_fruit import look_closer, whole_rows
from fastfruit.methods.learned.mask_network import MaskMaps, MaskNetwork
from fastfruit.trace import Trace

NO_OPINION = 0.02  # where the mask network sees neither a ball nor a fruit, the detector decides between them


class Segmenter:
    def __init__(self, model: Model, config: Config) -> None:
        self.info, self._network, self._zooms = model.info, MaskNetwork(model, config), config.zoom
        self._wants_keypoints = config.method == "keypoints"
        self._chosen = config.crop if config.crop_is_chosen else ""
        self._ball = model.info.all_classes.index(BALL) if BALL in model.info.other_classes else None
        self._wants_balls = bool(config.ball_mm)
        self.device = self._network.device

    def crop_of(self, label: str) -> Crop:
        """The model's own crop, or else a known one, or else the one that the settings choose."""
        name = next((name for name in (label, label.strip().lower()) if name in CROPS | self.info.crops), self._chosen)
        return self.info.crops.get(name) or self.fitted(crop_named(name), is_known=name in CROPS)

    def fitted(self, crop: Crop, *, is_known: bool = True) -> Crop:
        """Keypoints change a known crop's shape only where the settings ask for them."""
        if self.info.keypoints and is_known and not self._wants_keypoints:
            return crop
        return crop.seen_by(keypoints=self.info.keypoints)

    def judge(self, pyramid: Pyramid, corners: Array) -> tuple[MaskMaps, Array]:
        """The mask network's maps, and its own probability that each box holds a fruit or a ball."""
        maps = self._network(pyramid, corners)
        return maps, maps.class_scores.sum(axis=1)

    def confirm(self, frame: Frame, pyramid: Pyramid, boxes: Boxes, trace: Trace) -> tuple[Boxes, MaskMaps]:
        """The boxes that pass both networks, with their final scores."""
        (maps, verdicts), latitude = self.judge(pyramid, boxes.corners), boxes.latitude
        calibration = latitude.calibration
        scores = (
            calibration(boxes.scores, verdicts) if calibration else uncalibrated.confirmed(boxes.scores, verdicts, maps)
        )
        if boxes.ball_odds is not None:
            boxes, scores = self._told_from_balls(boxes, scores, maps)
        kept = np.flatnonzero(scores >= latitude.min_score)
        trace.show("candidates", lambda: stages.candidates(frame.color, boxes.corners, scores, kept))
        trace.lap("confirm")
        return replace(boxes, scores=scores).select(kept), maps.select(kept)

    def __call__(self, frame: Frame, pyramid: Pyramid, boxes: Boxes, trace: Trace) -> Detections:
        (boxes, maps), latitude = self.confirm(frame, pyramid, boxes, trace), boxes.latitude
        found = self._decode(frame, boxes, maps)
        if latitude.calibration is None:
            found = uncalibrated.outlined(found, maps, frame.color.shape)
            kept = np.flatnonzero(found.scores >= latitude.min_score)
            found, boxes, maps = found.select(kept), boxes.select(kept), maps.select(kept)
        if self._zooms and found.may_be("tube", "squat-or-tube"):
            found = look_closer(frame, pyramid, self._network, add_spines(found, maps), latitude.max_overlap)
        found = add_keypoints(add_spines(fit_to_boxes(found, boxes), maps), maps)
        found = found.select(whole_rows(found, latitude.max_overlap))
        trace.lap("outline")
        return found

    def _told_from_balls(self, boxes: Boxes, scores: Array, maps: MaskMaps) -> tuple[Boxes, Array]:
        """The detector sees a ball's surroundings, and the mask network its seam. Balls stay only as a scale."""
        assert boxes.ball_odds is not None
        as_ball, as_fruit = boxes.ball_odds, 1 - boxes.ball_odds
        if self._ball is not None and boxes.latitude.calibration and boxes.latitude.calibration.mask_network:
            own = (maps.class_scores[:, self._ball] + NO_OPINION) / (maps.class_scores.sum(axis=1) + 2 * NO_OPINION)
            as_ball, as_fruit = as_ball * own, as_fruit * (1 - own)
        fruit = as_fruit / (as_ball + as_fruit + 1e-12)
        if not self._wants_balls:
            return boxes, scores * fruit
        odds = np.column_stack([boxes.label_odds * (fruit >= 0.5)[:, None], fruit < 0.5])
        return replace(boxes, crops=boxes.crops | {BALL: Crop()}, label_odds=odds), scores * np.maximum(
            fruit, 1 - fruit
        )

    def _decode(self, frame: Frame, boxes: Boxes, maps: MaskMaps) -> Detections:
        """Both networks have a say in the label."""
        odds = boxes.label_odds.copy()
        for column, label in enumerate(boxes.crops):
            if len(boxes.crops) > 1 and label in self.info.all_classes:
                odds[:, column] *= np.sqrt(maps.class_scores[:, self.info.all_classes.index(label)] + 1e-9)
        crops = tuple(boxes.crops.values())
        return Detections(
            tuple(boxes.crops),
            odds.argmax(axis=1),
            boxes.scores,
            *maps.decode(frame.color, spheres=all(crop.shape == "sphere" for crop in crops)),
            crops=crops,
            looks_like=boxes.looks_like,
            keypoint_names=boxes.keypoint_names,
            keypoints=boxes.keypoints,
        )
