"""The default method: detect, confirm, outline at full resolution, and complete the hidden part."""

from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods import outliner
from fastfruit.methods.finder import Finder
from fastfruit.trace import Trace


class Fused:
    def __init__(self, config: Config) -> None:
        self._finder = Finder(config)
        self.classes = self._finder.classes

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        trace = trace or Trace()
        found, crops = self._finder(Pyramid(frame.color), trace)
        masks, outlines = outliner.decode(frame.color, crops)
        detections = Detections(self.classes, found.class_ids, found.scores, masks, outlines).distinct()
        trace.lap("outline")
        return detections
