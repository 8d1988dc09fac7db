"""One frame in, fruit out."""

from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.fruit import Result
from fastfruit.geometry.sizing import measure
from fastfruit.geometry.spheres import complete_hidden
from fastfruit.methods import create_method
from fastfruit.trace import Trace


class Pipeline:
    """A method and the geometry. It keeps no state between frames, so threads can share one.

    Keywords are `Config` fields, and override `config`.
    """

    def __init__(self, config: Config | None = None, **settings: object) -> None:
        self.config = (config or Config()).replace(**settings)
        self.method = create_method(self.config)
        if self.config.device not in ("auto", "cpu") and self.device == "cpu":
            raise InputError(f"{self.config.method} has no network, and runs on the CPU; leave --device out")

    @property
    def device(self) -> str:
        """Where the networks really run: "cpu", "cuda" or "tensorrt"."""
        return str(getattr(self.method, "device", "cpu"))

    def process(self, frame: Frame) -> Result:
        if not isinstance(frame, Frame):
            raise TypeError(f"process takes a Frame, not {type(frame).__name__}; wrap a BGR array as Frame(color)")
        trace = Trace(pictures=self.config.stages)
        detections = complete_hidden(frame, self.method.find(frame, trace))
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
