"""The default method: detect, confirm, outline at full resolution, and complete the hidden part."""

from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.frame import Frame
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods import outliner
from fastfruit.methods.finder import Finder
from fastfruit.stopwatch import Stopwatch


class Fused:
    def __init__(self, config: Config) -> None:
        self._finder = Finder(config)
        self.classes = self._finder.classes

    def find(self, frame: Frame, stopwatch: Stopwatch | None = None) -> Detections:
        stopwatch = stopwatch or Stopwatch()
        picture = Pyramid(frame.color)
        found, crops = self._finder(picture, stopwatch)
        masks, outlines = outliner.decode(picture, crops)
        detections = Detections(self.classes, found.class_ids, found.scores, masks, outlines).distinct()
        stopwatch.lap("outline")
        return detections
