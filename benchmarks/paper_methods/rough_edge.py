"""The edge image in the paper's 3×3 window, and each fruit's area."""

from collections import defaultdict
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cv2
import numpy as np
from paper_scenes import LIGHTS, red_close_ups

from fastfruit import Frame, Pipeline, kernels
from fastfruit.detections.pixel_map import edge_pixels
from fastfruit.evaluation.matching import match
from fastfruit.evaluation.outlines import edge_confusion, patches_of
from fastfruit.formats.patch import Patch, union
from fastfruit.methods.rough_edge import window
from paper_methods.common import TARGET_VISIBLE, each_variant, print_row, real

Pictures = list[tuple[Frame, list[Patch]]]


def _box_as_rim(own: window.Window, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.hstack(own.points(np.float32([1.1]))), np.ones(window.RAYS)


VARIANTS = {
    "all steps": nullcontext,
    "no k-means": partial(patch.object, window, "fruit_logits", lambda own: np.zeros(own.color.shape[:2], "f")),
    "no hole filling and no opening": partial(patch.object, window, "cleaned", lambda mask, _: mask),
    "no search for the rim": partial(patch.object, window, "trace_rim", _box_as_rim),
}


def report(data: Path | None) -> None:
    """Real sets have unlabelled fruit, so there the edge image is that of the matched fruit."""
    print("rough-edge: edge Dice and area error (the paper: 0.881 to 0.909, and 0.047 to 0.061)")
    sets = {name: own for name in ("apples-tof-rgbd", "apples-close") if (own := real(data, name))}
    views = [view for light in LIGHTS for view in red_close_ups(light, 16)]
    sets["rendered"] = [
        (
            view.frame(sensor="exact"),
            [Patch(0, 0, view.ids == one.id).tight() for one in view.fruits if one.visible >= TARGET_VISIBLE],
        )
        for view in views
    ]
    pipeline = Pipeline(method="rough-edge")
    print_row("", list(sets))
    for name in each_variant(VARIANTS):
        print_row(name, [_score(pipeline, pictures) for pictures in sets.values()])
    print_row("fused", [_score(Pipeline(), pictures) for pictures in sets.values()])
    plain = [_plain_scores(pipeline, pictures) for pictures in sets.values()]
    for name in ("Canny", "Laplacian", "Prewitt"):
        print_row(f"{name}, in the same boxes", [f"{scores[name]:.3f}" for scores in plain])

    of_targets = of_all = 0
    for view, (frame, targets) in zip(views, sets["rendered"], strict=True):
        edges, true_edge = pipeline.process(frame).edges, edge_pixels(targets, view.ids.shape)
        slivers = [Patch(0, 0, view.ids == one.id).tight() for one in view.fruits if one.visible < TARGET_VISIBLE]
        ignored = kernels.upper_approximation(union(slivers, edges.shape), 5) & ~kernels.upper_approximation(true_edge)
        of_targets += np.array(edge_confusion(true_edge, edges & ~ignored))
        of_all += np.array(edge_confusion(true_edge | edge_pixels(slivers, edges.shape), edges))
    print(
        f"  rendered, the whole edge image: Dice {_dice(of_targets):.3f}; with mostly hidden fruit {_dice(of_all):.3f}"
    )


def _matched(pipeline: Pipeline, frame: Frame, truths: list[Patch]) -> dict:
    boxes = [(x, y, x + mask.shape[1], y + len(mask)) for x, y, mask in map(Patch.tight, truths)]
    return match(pipeline.process(frame).fruits, np.array(boxes), ["apple"] * len(truths))


def _score(pipeline: Pipeline, pictures: Pictures) -> str:
    counts, errors = 0, []
    for frame, truths in pictures:
        matches, shape = _matched(pipeline, frame, truths), frame.color.shape[:2]
        errors += [abs(fruit.mask.sum() / truths[row].mask.sum() - 1) for row, fruit in matches.items()]
        counts += np.array(
            edge_confusion(edge_pixels(truths, shape), edge_pixels(patches_of([*matches.values()]), shape))
        )
    return f"{_dice(counts):.3f}, {np.mean(errors):.3f}"


def _plain_scores(pipeline: Pipeline, pictures: Pictures) -> dict[str, float]:
    """Each operator gets the threshold that suits it best on these very images."""
    counts = defaultdict(int)
    for frame, truths in pictures:
        in_boxes = np.zeros(frame.color.shape[:2], bool)
        for x0, y0, x1, y1 in (fruit.box for fruit in _matched(pipeline, frame, truths).values()):
            in_boxes[y0:y1, x0:x1] = True
        in_boxes, true_edge = kernels.upper_approximation(in_boxes, 5), edge_pixels(truths, in_boxes.shape)
        for key, edge in _plain_edges(frame.color).items():
            counts[key] += np.array(edge_confusion(true_edge, edge & in_boxes))
    return {name: max(_dice(own) for (other, _), own in counts.items() if other == name) for name, _ in counts}


def _dice(counts: np.ndarray) -> float:
    _, false, missed, both = counts
    return 2 * both / (2 * both + false + missed)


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
