"""The mask, pixel by pixel, on whole fruit and on partly hidden fruit. The SVM is fitted again for each variant."""

import tempfile
from collections import defaultdict
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np

from fastfruit import Frame, Pipeline, kernels
from fastfruit.methods import thermal
from fastfruit.methods.thermal import heat
from fastfruit.scenes import View
from fastfruit.scenes.heat import STYLES, thermal_frame, thermal_views
from fastfruit.training import thermal as training
from paper_methods.common import (
    TARGET_VISIBLE,
    WHOLE_VISIBLE,
    count,
    each_variant,
    pixel_counts,
    precision_and_recall,
    print_row,
)

KINDS = ("whole", "partly hidden", "all")


def _red_channel(name: str, color: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (cv2.extractChannel(color, 2),) * 2


VARIANTS = {
    "no GLCM": partial(patch.object, kernels, "glcm", lambda *_, **__: (0.0, 0.0, 1.0)),
    "the red channel as heat": partial(patch.object, heat, "places_on", _red_channel),
}
WITHOUT_FITTING = {
    "all steps": nullcontext,
    "no SVM": partial(patch.object, thermal.Svm, "scores", lambda _, features: np.ones(len(features))),
}


def report(data: Path | None) -> None:
    print("thermal: rendered pixel precision and sensitivity (the paper: whole 0.957, 0.927; partial 0.875, 0.730)")
    cases = [(style, view, thermal_frame(view, style)) for view in thermal_views(range(7000, 7048)) for style in STYLES]
    print_row("", [*KINDS, *["false in flir"] * bool(data)])
    for name in each_variant(WITHOUT_FITTING):
        score(name, Pipeline(method="thermal"), cases, data, by_style=name == "all steps")
    with patch.object(training, "_rendered", list(training._rendered()).copy):
        for name in each_variant(VARIANTS):
            with tempfile.TemporaryDirectory() as folder:
                training.train_thermal([], Path(folder), lambda _: None)
                score(name, Pipeline(method="thermal", model=folder), cases, data, by_style=False)


def score(
    name: str, pipeline: Pipeline, cases: list[tuple[str, View, Frame]], data: Path | None, *, by_style: bool
) -> None:
    counts = defaultdict(int)
    for style, view, frame in cases:
        whole = np.isin(view.ids, [fruit.id for fruit in view.fruits if fruit.visible >= WHOLE_VISIBLE])
        target = np.isin(view.ids, [fruit.id for fruit in view.fruits if fruit.visible >= TARGET_VISIBLE])
        found = pipeline.process(frame).mask & (target | (view.ids == 0))
        counts[style, "all"] += pixel_counts(found, target)
        for kind, truth in (("whole", whole), ("partly hidden", target & ~whole)):
            # False pixels away from any fruit belong to neither kind, and count under "all" alone.
            counts[style, kind] += pixel_counts(
                found & kernels.upper_approximation(truth, 15) & (truth | ~target), truth
            )
    false = [str(count(pipeline, data / "formats/flir"))] if data else []
    print_row(name, [*(precision_and_recall(sum(counts[style, kind] for style in STYLES)) for kind in KINDS), *false])
    for style in STYLES if by_style else ():
        print_row(f"  {style}", [precision_and_recall(counts[style, kind]) for kind in KINDS])
