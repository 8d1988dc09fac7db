"""One frame in, fruit out."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs
from numpy.typing import ArrayLike

from fastfruit._native import skin_colors
from fastfruit.checks.findings import depth_fault, with_findings
from fastfruit.checks.one_frame import check_images, check_sizes
from fastfruit.config import Config
from fastfruit.detections import Detections
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.measure.photos import size_in_photo
from fastfruit.measure.sizing import Measurements, measure
from fastfruit.measure.spheres import complete_hidden
from fastfruit.methods import LEARNED_METHODS, Method, create_method, regions
from fastfruit.methods.learned.chain import Chain
from fastfruit.methods.learned.given_boxes import GivenBoxes
from fastfruit.methods.learned.naming import check_classes
from fastfruit.result import Result
from fastfruit.trace import Trace


class Pipeline:
    """A method and the geometry. It keeps no state between frames, so threads can share one.

    Keywords are `Config` fields, and override `config`.
    """

    def __init__(self, config: Config | None = None, **settings: object) -> None:
        self.config = config = (config or Config()).replace(**settings)
        self.method = create_method(config)
        if config.quality == "accurate" and config.method not in LEARNED_METHODS:
            raise InputError(f"{config.method} has no network, and no accurate model; leave --quality out")
        if config.device not in ("auto", "cpu") and self.device == "cpu":
            raise InputError(f"{config.method} has no network, and runs on the CPU; leave --device out")
        if config.ball_mm and not getattr(self.method, "knows_balls", False):
            raise InputError("this method or model cannot tell a ball from a fruit; use --marker-mm or --distance-m")
        self._unnamed = self.method.classes == regions.CLASSES
        self.classes = (str(config.crop),) if self._unnamed else self.method.classes
        if not (config.model and config.crop_is_chosen):  # there, they pick the model's classes that are the crop
            check_classes(config.classes, self.classes)

    @property
    def device(self) -> str:
        """Where the networks really run: "cpu", "cuda" or "tensorrt"."""
        return str(getattr(self.method, "device", "cpu"))

    def process(self, frame: Frame) -> Result:
        return self._run(frame, self.method)

    def measure(
        self, frame: Frame, boxes: ArrayLike, scores: ArrayLike | None = None, labels: Sequence[str] | str | None = None
    ) -> Result:
        """Outlines, places and sizes another detector's boxes: N×4, as x0, y0, x1, y1 in the frame's pixels.

        There is one fruit for each box, best score first; without scores, they keep their order.
        """
        config, segmenter = self.config, getattr(self.method, "segmenter", None)
        if segmenter is None:
            raise InputError(f"{config.method} has no mask network to outline boxes with; measure with Pipeline()")
        if labels is None:
            label = config.crop if config.crop_is_chosen else "fruit"
            crop = segmenter.crop_of(self.classes[0] if len(self.classes) == 1 else label)
            detector = GivenBoxes(boxes, scores, label, lambda _: crop)
        else:
            detector = GivenBoxes(boxes, scores, labels, segmenter.crop_of)
        return self._run(frame, Chain(detector, segmenter))

    def _run(self, frame: Frame, method: Method) -> Result:
        if not isinstance(frame, Frame):
            raise TypeError(f"a pipeline takes a Frame, not {type(frame).__name__}; wrap a BGR array as Frame(color)")
        trace = Trace(pictures=self.config.stages)
        findings = check_images(frame)
        trace.lap("check")
        found, depth_valid = self._described(frame, method.find(frame, trace)), frame.depth_valid
        if depth_fault(findings):
            frame = replace(frame, depth=None)
        detections, measurements = self._measured(frame, found, has_depth=depth_valid is not None)
        findings |= check_sizes(frame, detections, measurements)
        trace.lap("measure")
        result = Result(
            source=frame.source,
            method=self.config.method,
            frame=frame.index,
            name=frame.name,
            stamp_ns=frame.stamp_ns,
            timings_ms=trace.timings_ms,
            detections=detections,
            measurements=measurements,
            stages=trace.pictures,
            depth_valid=depth_valid,
            findings=findings,
        )
        return with_findings(result, findings) if any(findings.values()) else result

    def _measured(self, frame: Frame, found: Detections, *, has_depth: bool) -> tuple[Detections, Measurements]:
        fruit, balls = found.without_balls() if self.config.ball_mm else (found, found)
        if self.config.has_photo_scale and not has_depth:
            return fruit, size_in_photo(frame, fruit, balls, self.config)
        fruit = complete_hidden(frame, fruit)
        return fruit, measure(frame, fruit)

    def _described(self, frame: Frame, found: Detections) -> Detections:
        """With their crop, and the colour of their skin."""
        if self._unnamed:
            found = regions.as_crop(found, self.classes[0])
        if sizes_mm := self.config.plausible_mm:
            found = replace(found, crops=tuple(structs.replace(crop, diameter_mm=sizes_mm) for crop in found.crops))
        if self.config.method == "thermal":  # its colours are a palette's
            return found
        return replace(found, skins=skin_colors(frame.color, found.masks.boxes, found.masks.starts, found.masks.pixels))
