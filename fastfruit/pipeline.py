"""One frame in, fruit out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.measure.sizing import measure
from fastfruit.measure.spheres import complete_hidden
from fastfruit.methods import create_method
from fastfruit.methods.learned.fused import Fused, Keypoints, needs_axes
from fastfruit.methods.learned.given_boxes import GivenBoxes
from fastfruit.result import Result
from fastfruit.trace import Trace


class Pipeline:
    """A method and the geometry. It keeps no state between frames, so threads can share one.

    Keywords are `Config` fields, and override `config`.
    """

    def __init__(self, config: Config | None = None, **settings: object) -> None:
        self.config = config = (config or Config()).replace(**settings)
        self.method = create_method(config)
        if config.device not in ("auto", "cpu") and self.device == "cpu":
            raise InputError(f"{config.method} has no network, and runs on the CPU; leave --device out")
        if unknown := [name for name in config.classes if name not in self.method.classes]:
            raise InputError(f"the model has no class {unknown[0]!r}; choose from: {', '.join(self.method.classes)}")
        self._outliners: dict[type[Fused], Fused] = {}
        self._wanted = np.array([name in config.classes for name in self.method.classes])

    @property
    def device(self) -> str:
        """Where the networks really run: "cpu", "cuda" or "tensorrt"."""
        return str(getattr(self.method, "device", "cpu"))

    def process(self, frame: Frame) -> Result:
        trace = self._start(frame)
        found = self.method.find(frame, trace)
        return self._measured(
            frame, found.select(self._wanted[found.class_ids]) if self.config.classes else found, trace
        )

    def measure(
        self, frame: Frame, boxes: ArrayLike, scores: ArrayLike | None = None, labels: Sequence[str] | str = "fruit"
    ) -> Result:
        """Outlines, places and sizes another detector's boxes: N×4, as x0, y0, x1, y1 in the frame's pixels.

        There is one fruit for each box, best score first; without scores, they keep their order.
        """
        trace = self._start(frame)
        given = GivenBoxes.checked(boxes, scores, labels, (frame.color.shape[1], frame.color.shape[0]))
        return self._measured(frame, self._outlining(given.classes).outline(frame, given, trace), trace)

    def _outlining(self, classes: Sequence[str]) -> Fused:
        """The pipeline's own method if it can outline these, or else a shipped one."""
        kind = Keypoints if needs_axes(classes) else Fused
        if isinstance(self.method, Fused) and (self.method.has_axes or kind is Fused):
            return self.method
        if kind not in self._outliners:
            self._outliners[kind] = kind(self.config.replace(model=""))
        return self._outliners[kind]

    def _start(self, frame: Frame) -> Trace:
        if not isinstance(frame, Frame):
            raise TypeError(f"a pipeline takes a Frame, not {type(frame).__name__}; wrap a BGR array as Frame(color)")
        return Trace(pictures=self.config.stages)

    def _measured(self, frame: Frame, found: Detections, trace: Trace) -> Result:
        detections = complete_hidden(frame, found)
        measurements = measure(frame, detections)
        trace.lap("measure")
        return Result(
            source=frame.source,
            method=self.config.method,
            frame=frame.index,
            name=frame.name,
            stamp_ns=frame.stamp_ns,
            timings_ms=trace.timings_ms,
            detections=detections,
            measurements=measurements,
            stages=trace.pictures,
            depth_valid=frame.depth_valid,
        )
