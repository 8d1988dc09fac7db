"""The fraction of green apples that is recognised."""

from collections import defaultdict
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from paper_scenes import green_apples

from fastfruit import Config, Pipeline, kernels
from fastfruit.evaluation.rendered import compare_with_truth
from fastfruit.evaluation.scorecard import evaluate
from fastfruit.formats.labels import load_labels
from fastfruit.methods import depth_peaks, regions
from fastfruit.scenes import FruitTruth, View
from paper_methods.common import TARGET_VISIBLE, WHOLE_VISIBLE, count, each_variant, print_row

KINDS = ("single", "occluded", "overlapping", "at the border", "all")
FRAMES = 48


def _depth_minima(depth_m: np.ndarray, trace: object) -> np.ndarray:
    """The classifier still gets each one's vortex, so that only the choice of centres differs."""
    nearness = cv2.blur(np.where(depth_m > 0, depth_peaks.MAX_RANGE_M - depth_m, 0), (3, 3))
    peaks = regions.local_peaks(nearness, 0.01, depth_peaks.VORTEX_PX)
    columns, rows = peaks[:, :2].astype(int).T
    peaks[:, 2] = cv2.dilate(depth_peaks.vortices(depth_m), np.ones((5, 5), np.uint8))[rows, columns].clip(0)
    return peaks[depth_m[rows, columns] > 0]


VARIANTS = {
    "all steps": nullcontext,
    "depth minima in place of vortices": partial(patch.object, depth_peaks, "vortex_centers", _depth_minima),
    "no density peaks: SLIC alone": partial(patch.object, depth_peaks, "CENTER_DISTANCE", -1),
    "no SLIC and no density peaks": partial(
        patch.object, depth_peaks, "color_clusters", lambda color, _: np.zeros(color.shape[:2], np.int32)
    ),
}


def report(data: Path | None) -> None:
    print("depth-peaks: rendered green apples, time-of-flight depth (the paper recognises 0.970); then real frames")
    pipeline, views = Pipeline(method="depth-peaks"), list(green_apples(FRAMES))
    print_row("", [*KINDS, "false", *["lab: R, P", "false on desk"] * bool(data)])
    for name in each_variant(VARIANTS):
        found, false = defaultdict(list), 0
        for view in views:
            result = pipeline.process(view.frame(sensor="time-of-flight"))
            errors = compare_with_truth(view, result)
            false += len(result.fruits) - sum(error.fruit is not None for error in errors)
            for error in errors:
                for kind in (_kind(view, error.truth), "all") if error.truth.visible >= TARGET_VISIBLE else ():
                    found[kind].append(error.fruit is not None)
        cells = [*(f"{np.mean(found[kind]):.3f} of {len(found[kind])}" for kind in KINDS), str(false)]
        if data:
            lab = evaluate(load_labels(data / "eval/apples-lab-rgbd"), Config(method="depth-peaks"))
            cells += [
                f"{lab['recall']:.2f}, {lab['precision'] or 0:.2f}",
                str(count(pipeline, data / "eval/no-fruit-desk")),
            ]
        print_row(name, cells)


def _kind(view: View, truth: FruitTruth) -> str:
    x0, y0, x1, y1 = truth.whole_box
    if x0 < 0 or y0 < 0 or x1 > view.camera.width or y1 > view.camera.height:
        return "at the border"
    touching = view.ids[kernels.upper_approximation(view.ids == truth.id)]
    if ((touching != 0) & (touching != truth.id)).any():
        return "overlapping"
    return "single" if truth.visible >= WHOLE_VISIBLE else "occluded"
