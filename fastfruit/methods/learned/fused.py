"""The learned methods: detect, confirm, outline at full resolution, and complete the hidden part."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.detections.spines import LONG_CLASSES
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.inference.layout import LEARNED_KEYPOINTS
from fastfruit.inference.model import Model
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods import stages
from fastfruit.methods.learned import outliner
from fastfruit.methods.learned.detector import Detector
from fastfruit.methods.learned.given_boxes import GivenBoxes, fit_to_boxes
from fastfruit.methods.learned.keypoints import add_keypoints
from fastfruit.methods.learned.long_fruit import look_closer, whole_rows
from fastfruit.methods.learned.nearness import may_hold
from fastfruit.methods.learned.yolo import Yolo
from fastfruit.trace import Trace

# A score is the product of the two networks' scores, each to a power. The detector sees more of the surroundings,
# and leads; but it takes white balls for pale fruit, so a colourless candidate needs the outliner's word too.
DETECTOR_POWER = 0.63
CHROMA_LEVELS = (8, 20)  # from colourless to coloured
# A few red pixels between leaves are as likely marker tape. The doubt fades as more, or more of a fruit, is seen.
GLIMPSE = (0.017, 0.026)  # the visible part's width over the picture's long side, times (0.5 + visible)
# As doubtful is a wide piece of a fruit that would be far wider still: it is often the background beside a real one.
GAP_SHARE, GAP_VISIBLE = 0.15, 0.25
VISIBLE_POWER = 0.3  # with keypoints: an outline that is mostly guessed is more often a leaf's


def needs_axes(classes: Sequence[str]) -> bool:
    """A sphere's diameter would be far off for these."""
    return any(name.lower() in LONG_CLASSES for name in classes)


class Fused:
    SHIPPED_MODEL = "apple"
    OUTLINER_POWERS = (0.7, 0.11)
    GLIMPSE_FACTORS = (0.55, 1.0)

    def __init__(self, config: Config) -> None:
        is_export = config.model.lower().endswith(".onnx")
        export = Yolo(Path(config.model), config) if is_export else None
        shipped = (
            Keypoints.SHIPPED_MODEL if export and needs_axes(config.classes or export.classes) else self.SHIPPED_MODEL
        )
        model = Model.load(shipped if export or not config.model else config.model)
        self._detector, self.has_axes = export or Detector(model, config), model.info.keypoints
        self._outliner, self._min_score = outliner.Outliner(model, config), config.min_score
        self.classes = self._detector.classes if isinstance(self._detector, Yolo) else model.info.classes
        self._zooms = config.zoom
        self.device = self._detector.device

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        trace = trace or Trace()
        if isinstance(self._detector, Yolo):
            given = self._detector(frame.color)
            trace.lap("detect")
            return self.outline(frame, given, trace)
        picture = Pyramid(frame.color)
        # A weaker candidate could not pass even with the outliner's full marks.
        least_score = self._min_score ** (1 / DETECTOR_POWER)
        proposed = self._detector(picture, least_score, lambda side_px: self.has_axes or may_hold(frame, side_px))
        widths_px = np.sqrt((proposed.boxes[:, 2:] - proposed.boxes[:, :2]).prod(axis=1))
        proposed = proposed.select(
            proposed.scores**DETECTOR_POWER * self._assurance(frame, widths_px, 1) >= self._min_score
        )
        trace.lap("detect")

        crops = self._outliner(picture, proposed.boxes)
        verdicts = crops.class_scores.sum(axis=1).clip(max=1)
        scores = proposed.scores**DETECTOR_POWER * verdicts ** np.interp(
            crops.chroma, CHROMA_LEVELS, self.OUTLINER_POWERS
        )
        class_ids = (proposed.class_scores * np.sqrt(crops.class_scores)).argmax(axis=1)
        kept = np.flatnonzero(scores >= self._min_score)
        trace.show("candidates", lambda: stages.candidates(frame.color, proposed.boxes, scores, kept))
        trace.lap("confirm")

        crops = crops.select(kept)
        found = Detections(self.classes, class_ids[kept], scores[kept], *outliner.decode(frame.color, crops))
        if crops.heat is None:
            assurance = self._assurance(frame, np.sqrt(found.masks.areas), found.visible)
            found = replace(found, scores=found.scores * assurance)
            found = found.select(found.scores >= self._min_score).distinct()
        else:
            found = replace(found, scores=found.scores * found.visible**VISIBLE_POWER)
            rows = whole_rows(found)
            rows = rows[found.scores[rows] >= self._min_score]
            found, crops = found.select(rows), crops.select(rows)
            found = add_keypoints(found, crops)
            if self._zooms and (closer := look_closer(frame, picture, self._outliner, found)) is not found:
                found = add_keypoints(closer, crops)
                found = found.select(whole_rows(found))
        trace.lap("outline")
        return found

    def outline(self, frame: Frame, given: GivenBoxes, trace: Trace) -> Detections:
        """One fruit for each box."""
        crops = self._outliner(Pyramid(frame.color), given.boxes)
        found = fit_to_boxes(given, *outliner.decode(frame.color, crops))
        if crops.heat is not None and given.keypoints is None:
            found = add_keypoints(found, crops)
        elif crops.heat is not None and given.keypoints is not None and {*LEARNED_KEYPOINTS} <= {*given.keypoint_names}:
            found = add_keypoints(
                found, crops, given.keypoints[:, [*map(given.keypoint_names.index, LEARNED_KEYPOINTS)]]
            )
        trace.lap("outline")
        return found

    def _assurance(self, frame: Frame, widths_px: Array, visible: Array | float) -> Array:
        shares = widths_px / max(frame.color.shape)
        is_gap = (shares > GAP_SHARE) & (visible < GAP_VISIBLE)
        factors = np.interp(shares * (0.5 + visible), GLIMPSE, self.GLIMPSE_FACTORS)
        return np.where(is_gap, self.GLIMPSE_FACTORS[0], factors)


class Keypoints(Fused):
    """The same steps, with a model that also gives each fruit's ends."""

    SHIPPED_MODEL = "vegetables"
    OUTLINER_POWERS = (0.3, 0.3)  # an eggplant is nearly black
    GLIMPSE_FACTORS = (1.0, 1.0)

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        if not self.has_axes:
            raise InputError(f"{config.model} has no keypoints; use --method fused, or train with --method keypoints")
