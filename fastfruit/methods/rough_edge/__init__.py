"""The rough-set paper's method: in each detected box, Lab k-means, hole filling, an opening, and the edge."""

from dataclasses import replace

import cv2
import numpy as np
from msgspec import structs

from fastfruit import kernels
from fastfruit._native import fit_regions
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections import OUTLINE_POINTS, Detections, Masks
from fastfruit.detections.boxes import shared_areas
from fastfruit.detections.outlines import UNIT_CIRCLE, resampled
from fastfruit.detections.pixel_map import PixelMap, edge_pixels
from fastfruit.formats.patch import Patch, union
from fastfruit.frame import Frame
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods import stages
from fastfruit.methods.learned import uncalibrated
from fastfruit.methods.learned.choice import choose_chain
from fastfruit.methods.rough_edge.window import Window, segment
from fastfruit.trace import Trace

WIDTH_SD = 0.07  # a colour cluster's edge follows a blush or a shadow too
UNHIDDEN = 0.8  # of the circle that a round fruit's edge follows
MIN_RIM = 0.3  # of that circle, for it to stand in for the hidden part
SAME_FRUIT = 0.6  # of the smaller mask: two that share more are one fruit


class RoughEdge:
    def __init__(self, config: Config) -> None:
        chain = choose_chain(config)
        self._detector, self.segmenter = chain.detector, chain.segmenter
        self.classes, self.device = chain.classes, chain.device
        # Without keypoints, a long fruit is measured as a solid of revolution.
        crops = (crop.seen_by(keypoints=False) for crop in chain.detector.crops.values())
        self._crops = tuple(
            structs.replace(crop, shape="revolution") if crop.shape == "tube" else crop for crop in crops
        )

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        trace, pyramid = trace or Trace(), Pyramid(frame.color)
        boxes = self._detector(frame, pyramid)
        trace.lap("detect")
        # As in the paper's Faster R-CNN, a second network scores each box. Its masks are never decoded.
        boxes, maps = self.segmenter.confirm(frame, pyramid, boxes, trace)
        patches = segment_boxes(frame.color, boxes.corners)
        rows = np.flatnonzero([patch.mask.size for patch in patches])
        patches, class_ids = [patches[row] for row in rows], boxes.label_odds[rows].argmax(axis=1)
        outlines = [
            whole_outline(patch, is_round=self._crops[class_id].shape == "sphere")
            for patch, class_id in zip(patches, class_ids, strict=True)
        ]
        found = Detections(
            self.classes,
            class_ids,
            boxes.scores[rows],
            Masks.from_arrays([(x, y) for x, y, _ in patches], [patch.mask for patch in patches]),
            np.array(outlines, np.float32).reshape(-1, OUTLINE_POINTS, 2),
            width_sd=WIDTH_SD,
            crops=self._crops,
        )
        if boxes.latitude.calibration is None:
            found = uncalibrated.outlined(found, maps, frame.color.shape)
        found = found.select(found.scores >= boxes.latitude.min_score).distinct(SAME_FRUIT)
        patches = [found.masks.patch(row) for row in range(len(found))]
        edges = edge_pixels(patches, frame.color.shape[:2])
        trace.show("rough-sets", lambda: stages.rough_sets(frame.color, union(patches, edges.shape), edges))
        trace.lap("cluster")
        return replace(found, pixel_map=PixelMap("edges", edges.view(np.uint8), frame.color.shape))


def segment_boxes(color: Array, boxes: Array) -> list[Patch]:
    """Each box's visible fruit. Where two overlap, the one whose rim is sharper there is in front."""
    patches, rims, sharpness = [], [], []
    for box in boxes:
        window = Window.around(color, box)
        mask, rim, sharp = segment(window)
        if window.shrink > 1:
            mask = cv2.resize(mask.view(np.uint8), None, fx=window.shrink, fy=window.shrink).view(bool)
        patches.append(Patch(window.left, window.top, mask).tight())
        rims.append(np.rint((rim + 0.5) * window.shrink - 0.5).astype(int) + np.array([window.left, window.top]))
        sharpness.append(sharp)
    masks = Masks.from_arrays([(x, y) for x, y, _ in patches], [patch.mask for patch in patches])

    def sharpness_on(own: int, other: int) -> float:
        covered = masks.select(np.array([other])).covers(rims[own][None])[0]
        return float(np.median(sharpness[own][covered])) if covered.any() else 0

    for first, second in np.argwhere(np.triu(shared_areas(masks.boxes[:, None], masks.boxes), 1)).tolist():
        shared = np.count_nonzero(masks.patch(first).within(*masks.boxes[second]) & masks[second])
        if 0 < shared <= SAME_FRUIT * masks.areas[[first, second]].min():
            front, back = (
                (first, second) if sharpness_on(first, second) > sharpness_on(second, first) else (second, first)
            )
            left = patches[back].mask & ~masks.patch(front).within(*masks.boxes[back])
            patches[back] = patches[back]._replace(mask=kernels.upper_approximation(kernels.lower_approximation(left)))
    return [patch.tight() for patch in patches]


def whole_outline(patch: Patch, *, is_round: bool) -> Array:
    """The rough-set edge, closed where a leaf has broken it: by its convex hull, or by the circle that it follows."""
    mask: Array = cv2.copyMakeBorder(patch.mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    hull = cv2.convexHull(cv2.findNonZero(kernels.rough_edge(mask).view(np.uint8))).reshape(-1, 2)
    outline = resampled(hull.astype(np.float32), -1)  # the edge band straddles the true outline
    if is_round:
        _, depth_px, _, deepest = cv2.minMaxLoc(cv2.distanceTransform(mask, cv2.DIST_L2, 3))
        ((x, y, radius), rim), *_ = fit_regions(mask, np.array([[*deepest, depth_px]], np.float32)).tolist()
        if rim >= MIN_RIM and np.count_nonzero(mask) < UNHIDDEN * np.pi * radius**2:
            outline = (x, y) + radius * UNIT_CIRCLE
    return np.asarray(outline + np.array([patch.x - 1, patch.y - 1]))
