"""The learned methods: detect, then segment."""

from dataclasses import dataclass

from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned.boxes import Detector
from fastfruit.methods.learned.segmenter import Segmenter
from fastfruit.trace import Trace


@dataclass
class Chain:
    detector: Detector
    segmenter: Segmenter

    def __post_init__(self) -> None:
        self.classes, self.device = tuple(self.detector.crops), self.detector.device
        self.knows_balls = bool(getattr(self.detector, "knows_balls", False))

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        trace, pyramid = trace or Trace(), Pyramid(frame.color)
        boxes = self.detector(frame, pyramid)
        trace.lap("detect")
        return self.segmenter(frame, pyramid, boxes, trace)
