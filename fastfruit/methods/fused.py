"""The default method: detect, confirm, outline at full resolution, and complete the hidden part."""

from dataclasses import replace

import numpy as np

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.inference.model import Model
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods import outliner, stages
from fastfruit.methods.detector import Detector
from fastfruit.trace import Trace

# A score is the product of the two networks' scores, each to a power. The detector sees more of the surroundings,
# and leads; but it takes white balls for pale fruit, so a colourless candidate needs the outliner's word too.
DETECTOR_POWER = 0.63
OUTLINER_POWERS = (0.7, 0.11)
CHROMA_LEVELS = (8, 20)  # from colourless to coloured
# A few red pixels between leaves are as likely marker tape. The doubt fades as more, or more of a fruit, is seen.
GLIMPSE = (0.017, 0.026)  # the visible part's width over the picture's long side, times (0.5 + visible)
GLIMPSE_FACTORS = (0.55, 1)


class Fused:
    def __init__(self, config: Config) -> None:
        model = Model.load(config.model or "apple")
        self.classes = model.info.classes
        self._min_score = config.min_score
        self._detector, self._outliner = Detector(model, config), outliner.Outliner(model, config)
        self.device = self._detector.device

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        trace = trace or Trace()
        picture = Pyramid(frame.color)
        # A weaker candidate could not pass even with the outliner's full marks.
        boxes, proposed, class_ids = self._detector(picture, self._min_score ** (1 / DETECTOR_POWER))
        widths_px = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))
        hopeful = proposed**DETECTOR_POWER * _assurance(frame, widths_px, 1) >= self._min_score
        boxes, proposed, class_ids = boxes[hopeful], proposed[hopeful], class_ids[hopeful]
        trace.lap("detect")

        crops = self._outliner(picture, boxes)
        scores = proposed**DETECTOR_POWER * crops.scores ** np.interp(crops.chroma, CHROMA_LEVELS, OUTLINER_POWERS)
        kept = np.flatnonzero(scores >= self._min_score)
        trace.show("candidates", lambda: stages.candidates(frame.color, boxes, scores, kept))
        trace.lap("confirm")

        masks, outlines = outliner.decode(frame.color, outliner.Crops(*(part[kept] for part in crops)))
        found = Detections(self.classes, class_ids[kept], scores[kept], masks, outlines)
        found = replace(found, scores=found.scores * _assurance(frame, np.sqrt(masks.areas), found.visible))
        found = found.select(found.scores >= self._min_score).distinct()
        trace.lap("outline")
        return found


def _assurance(frame: Frame, widths_px: Array, visible: Array | float) -> Array:
    return np.asarray(np.interp(widths_px / max(frame.color.shape) * (0.5 + visible), GLIMPSE, GLIMPSE_FACTORS))
