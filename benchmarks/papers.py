"""Runs each paper's own evaluation, and prints our figures beside its figures.

    python benchmarks/papers.py [DATA] [--only METHOD]

The papers' images are not public, so each evaluation uses rendered scenes, which cannot beat a paper. With DATA, the
folder that holds eval/, real sets are scored too. Four of the methods are also run without one step at a time.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
from paper_methods import depth_peaks, gray_patch, rough_edge, thermal
from paper_scenes import VEGETABLE_SIZES_MM, vegetables

from fastfruit import Fruit, Pipeline
from fastfruit.detections.boxes import box_ious
from fastfruit.scenes import FruitTruth


def keypoints() -> None:
    print("keypoints, rendered, stereo depth: diameter and length MAPE in %, and the share with the right class")
    print("  (Table 4: one at a time, beside sizes from the box. Table 3: three together.)")
    print(f"  {'':26} {'zoom-in on':18} {'zoom-in off':18} {'from the box':12} sized")
    pipelines = [Pipeline(method="keypoints", zoom=zoom) for zoom in (True, False)]
    for together, distances_m, count in ((False, (0.4, 0.6, 0.8, 1.0, 1.6), 24), (True, (0.4, 0.8), 8)):
        for label, distance_m in itertools.product(VEGETABLE_SIZES_MM, distances_m):
            rows = [[], []]
            for view in vegetables(label, distance_m, count, together=together):
                for own, pipeline in zip(rows, pipelines, strict=True):
                    fruits = pipeline.process(view.frame()).fruits
                    own += [_vegetable_errors(truth, fruits, view.camera.fx) for truth in view.fruits]
            on, off = (100 * np.nanmean(own, axis=0) for own in rows)
            figures = " ".join(f"{d:5.1f} {length:5.1f} {right:5.0f}%" for d, length, right, *_ in (on, off))
            name = f"Table {3 if together else 4}, {label}, {100 * distance_m:.0f} cm"
            print(f"  {name:26} {figures} {on[3]:5.1f} {on[4]:5.1f}  {np.isfinite(rows[0])[:, 1].sum()}/{len(rows[0])}")


def _vegetable_errors(truth: FruitTruth, fruits: list[Fruit], focal_px: float) -> list[float]:
    overlaps = box_ious(np.array([fruit.box for fruit in fruits]), np.array(truth.whole_box))[:, 0]
    if not fruits or overlaps.max() < 0.3:
        return [np.nan, np.nan, 0, np.nan, np.nan]
    fruit = fruits[overlaps.argmax()]
    sides_mm = 1000 * np.ptp(np.reshape(fruit.box, (2, 2)), axis=0) * truth.center_m[2] / focal_px
    sizes_mm = np.array([fruit.diameter_mm or np.nan, fruit.length_mm or np.nan, *sides_mm])
    errors = np.abs(sizes_mm / ((truth.diameter_mm, truth.length_mm) * 2) - 1)
    return [*errors[:2], fruit.label == truth.label, *errors[2:]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?")
    reports = {
        "depth-peaks": depth_peaks.report,
        "gray-patch": gray_patch.report,
        "rough-edge": rough_edge.report,
        "thermal": thermal.report,
        "keypoints": lambda _: keypoints(),
    }
    parser.add_argument("--only", choices=reports)
    data, only = vars(parser.parse_args()).values()
    for method in [only] if only else reports:
        reports[method](data)
