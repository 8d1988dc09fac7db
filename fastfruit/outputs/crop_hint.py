"""Says so when most of the fruit looks like another crop than the chosen one."""

from collections import Counter

from fastfruit.crops import CROPS
from fastfruit.errors import warn
from fastfruit.frame import Frame
from fastfruit.result import Result

ENOUGH_FRUIT = 200  # to speak before the run ends
MOST = 0.6


class CropHint:
    def __init__(self) -> None:
        self._seen, self._labels, self._spoke = Counter[str](), set[str](), False

    def write(self, frame: Frame, result: Result) -> None:
        if result.detections.looks_like is not None and not self._spoke:
            self._labels.update(result.detections.classes)
            self._seen.update(filter(None, result.detections.looks_like.tolist()))
            if self._seen.total() >= ENOUGH_FRUIT:
                self.close()

    def close(self) -> None:
        for name, count in self._seen.most_common(1):
            if name in CROPS and name not in self._labels and count > MOST * self._seen.total():
                warn(f"most of this fruit looks like {name}; if it is, use --crop {name}")
                self._spoke = True
        self._seen.clear()
