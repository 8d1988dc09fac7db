"""Runs each paper's own evaluation, and prints our figures beside its figures.

    python benchmarks/papers.py [DATA] [--only METHOD]

The papers' pictures are not public. Four evaluations therefore use rendered scenes, and cannot beat a paper.
The fifth needs DATA, the folder that holds eval/.
"""

import argparse
import itertools
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
from paper_scenes import LIGHTS, VEGETABLE_SIZES_MM, green_apples, red_close_ups, vegetables

from fastfruit import Fruit, Pipeline, kernels
from fastfruit.detections.boxes import box_ious
from fastfruit.evaluation.matching import match
from fastfruit.evaluation.outlines import edge_confusion, edge_pixels, patches_of
from fastfruit.evaluation.rendered import compare_with_truth, found_pixels
from fastfruit.formats.labels import load_labels
from fastfruit.scenes import FruitTruth, View
from fastfruit.scenes.heat import STYLES, thermal_frame, thermal_views
from fastfruit.sources.labelled import LabelledFrames

TARGET_VISIBLE = 0.4  # the thermal paper's rule: fruit that is over 60% hidden is no target
WHOLE_VISIBLE = 0.95


def depth_peaks() -> None:
    print("depth-peaks, rendered green apples, time-of-flight depth (the paper recognises 0.970)")
    pipeline, found, false = Pipeline(method="depth-peaks"), defaultdict(list), 0
    for view in green_apples(48):
        result = pipeline.process(view.frame(sensor="time-of-flight"))
        errors = compare_with_truth(view, result)
        false += len(result.fruits) - sum(error.fruit is not None for error in errors)
        for error in errors:
            if error.truth.visible >= TARGET_VISIBLE:
                for kind in (_kind(view, error.truth), "all"):
                    found[kind].append(error.fruit is not None)
    for kind in ("single", "occluded", "overlapping", "at the border", "all"):
        print(f"  {kind:14} {np.mean(found[kind]):.3f} of {len(found[kind])}")
    print(f"  {false} false fruit in 48 frames")


def _kind(view: View, truth: FruitTruth) -> str:
    x0, y0, x1, y1 = truth.whole_box
    if x0 < 0 or y0 < 0 or x1 > view.camera.width or y1 > view.camera.height:
        return "at the border"
    touching = view.ids[kernels.upper_approximation(view.ids == truth.id)]
    if ((touching != 0) & (touching != truth.id)).any():
        return "overlapping"
    return "single" if truth.visible >= WHOLE_VISIBLE else "occluded"


def gray_patch() -> None:
    print("gray-patch, rendered close-ups (the paper: precision 0.993, recall 0.987)")
    pipeline = Pipeline(method="gray-patch")
    for light in LIGHTS:
        counts = Counter()
        for view in red_close_ups(light, 16):
            found, truth = found_pixels(view, pipeline.process(view.frame())), view.ids > 0
            counts.update(hit=(found & truth).sum(), found=found.sum(), true=truth.sum(), other=(~truth).sum())
        false_rate = (counts["found"] - counts["hit"]) / counts["other"]
        print(f"  {light:8} {_pixel_scores(counts)}  FPR {false_rate:.4f}")


def thermal() -> None:
    print("thermal, rendered, with warm soil (the paper: whole fruit 0.957 and 0.927, partial 0.875 and 0.730)")
    pipeline, counts = Pipeline(method="thermal"), defaultdict(Counter)
    for view in thermal_views(range(7000, 7048)):
        whole = np.isin(view.ids, [fruit.id for fruit in view.fruits if fruit.visible >= WHOLE_VISIBLE])
        target = np.isin(view.ids, [fruit.id for fruit in view.fruits if fruit.visible >= TARGET_VISIBLE])
        for style in STYLES:
            found = found_pixels(view, pipeline.process(thermal_frame(view, style))) & (target | (view.ids == 0))
            counts[style, "all"].update(hit=(found & target).sum(), found=found.sum(), true=target.sum())
            for kind, truth in (("whole", whole), ("partial", target & ~whole)):
                # False pixels away from any fruit belong to neither kind, and count under "all" alone.
                near = found & kernels.upper_approximation(truth, 15) & (truth | ~target)
                counts[style, kind].update(hit=(found & truth).sum(), found=near.sum(), true=truth.sum())
    for style in STYLES:
        print(
            f"  {style:13}",
            " | ".join(f"{kind} {_pixel_scores(counts[style, kind])}" for kind in ("whole", "partial", "all")),
        )


def _pixel_scores(counts: Counter) -> str:
    return f"precision {counts['hit'] / counts['found']:.3f} recall {counts['hit'] / counts['true']:.3f}"


def rough_edge(folder: Path) -> None:
    """The plain operators get the same boxes, and the threshold that suits them best on these very pictures."""
    print(f"rough-edge, {folder.name} (the paper: edge Dice 0.881 to 0.909, area error 0.047 to 0.061)")
    labelled = load_labels(folder)
    pipelines = {method: Pipeline(method=method) for method in ("rough-edge", "fused")}
    edges, area_errors = defaultdict(lambda: np.zeros(4)), defaultdict(list)
    for picture in labelled.pictures:
        frame = LabelledFrames(labelled).read(picture)
        labels = labelled.annotations[picture.id]
        truths, shape = [label.patch(picture.width, picture.height) for label in labels], frame.color.shape[:2]
        true_edge, in_boxes = edge_pixels(truths, shape), np.zeros(shape, bool)
        for method, pipeline in pipelines.items():
            fruits = pipeline.process(frame).fruits
            matches = match(fruits, np.array([label.box for label in labels]), ["apple"] * len(labels))
            for row, fruit in matches.items():
                x0, y0, x1, y1 = fruit.box
                in_boxes[max(y0 - 2, 0) : y1 + 2, max(x0 - 2, 0) : x1 + 2] = True
                area_errors[method].append(abs(fruit.mask.sum() / truths[row].mask.sum() - 1))
            edges[method, 0] += edge_confusion(true_edge, edge_pixels(patches_of([*matches.values()]), shape))
        for key, edge in _plain_edges(frame.color).items():
            edges[key] += edge_confusion(true_edge, edge & in_boxes)
    for name in (*pipelines, "Canny", "Laplacian", "Prewitt"):
        dice = max(
            2 * both / (2 * both + false + missed)
            for (own, _), (_, false, missed, both) in edges.items()
            if own == name
        )
        print(
            f"  {name:11} Dice {dice:.3f}"
            + (f"  area error {np.mean(area_errors[name]):.3f}" if name in pipelines else "")
        )


def _plain_edges(color: np.ndarray) -> dict[tuple[str, int], np.ndarray]:
    gray = cv2.GaussianBlur(cv2.cvtColor(color, cv2.COLOR_BGR2GRAY), (0, 0), 1)
    prewitt = np.array([[-1, 0, 1]] * 3, np.float32)
    slope = np.hypot(cv2.filter2D(gray, cv2.CV_32F, prewitt), cv2.filter2D(gray, cv2.CV_32F, prewitt.T))
    curvature = np.abs(cv2.Laplacian(gray, cv2.CV_32F))
    edges = {}
    for level in (10, 20, 40, 80):
        edges["Canny", level] = cv2.Canny(gray, level, 2 * level) != 0
        edges["Laplacian", level], edges["Prewitt", level] = curvature > level / 5, slope > level
    return edges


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
    rendered = {"depth-peaks": depth_peaks, "gray-patch": gray_patch, "thermal": thermal, "keypoints": keypoints}
    parser.add_argument("--only", choices=[*rendered, "rough-edge"])
    data, only = vars(parser.parse_args()).values()
    for method in rendered:
        if only in (None, method):
            rendered[method]()
    for name in ("apples-tof-rgbd", "apples-close") if data and only in (None, "rough-edge") else ():
        rough_edge(data / "eval" / name)
