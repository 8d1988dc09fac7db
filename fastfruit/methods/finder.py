"""What the learned methods share: the detector proposes, and the outliner confirms."""

import numpy as np

from fastfruit.config import Config
from fastfruit.inference.model import Model
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods import stages
from fastfruit.methods.detector import Candidates, Detector
from fastfruit.methods.outliner import Crops, Outliner
from fastfruit.trace import Trace

DETECTOR_WEIGHT = 0.75  # it sees more of the surroundings, and judges better


class Finder:
    def __init__(self, config: Config) -> None:
        model = Model.load(config.model or "apple")
        int8 = config.precision == "int8"
        self.classes = model.classes
        self._min_score = config.min_score
        self._detector = Detector(model.network("detector", threads=config.threads, int8=int8))
        self._outliner = Outliner(model.network("outliner", threads=config.threads, int8=int8))

    def __call__(self, picture: Pyramid, trace: Trace) -> tuple[Candidates, Crops]:
        """A fruit's score is a weighted geometric mean of the two networks' scores."""
        # A weaker candidate could not pass even with the outliner's full marks.
        boxes, scores, class_ids = self._detector(picture, self._min_score ** (1 / DETECTOR_WEIGHT))
        trace.lap("detect")
        crops = self._outliner(picture, boxes)
        scores = scores**DETECTOR_WEIGHT * crops.scores ** (1 - DETECTOR_WEIGHT)
        kept = np.flatnonzero(scores >= self._min_score)
        trace.show("candidates", lambda: stages.candidates(picture.halved(0)[0], boxes, scores, kept))
        trace.lap("confirm")
        return Candidates(boxes[kept], scores[kept], class_ids[kept]), Crops(*(part[kept] for part in crops))
