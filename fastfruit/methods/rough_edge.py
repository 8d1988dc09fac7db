"""The rough-set paper's method: in each detected box, Lab k-means, hole filling, an opening, and the edge."""

from dataclasses import replace

import cv2
import numpy as np

from fastfruit import kernels
from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.detections import Detections, Masks
from fastfruit.detections.outlines import resampled
from fastfruit.formats.patch import Patch
from fastfruit.frame import Frame
from fastfruit.methods import regions, stages
from fastfruit.methods.learned.choice import choose_chain
from fastfruit.trace import Trace

CLUSTERS = 2
MARGIN = 0.08  # of the box, on each side
WIDTH_SD = 0.07  # a colour cluster's edge follows a blush or a shadow too
UNHIDDEN = 0.85  # of the whole fruit
OPENING = 0.06  # of the box: the paper's fixed three erosions would erase small fruit


class RoughEdge:
    def __init__(self, config: Config) -> None:
        self._chain = chain = choose_chain(config)
        self.classes, self.device, self.segmenter = chain.classes, chain.device, chain.segmenter

    def find(self, frame: Frame, trace: Trace | None = None) -> Detections:
        trace = trace or Trace()
        found = self._chain.find(frame, trace)
        corners, masks, outlines = [], [], found.outlines.copy()
        for row, box in enumerate(found.masks.boxes):
            x, y, mask = Patch(*segment(frame.color, box)).tight()
            corners.append((x, y))
            masks.append(mask)
            # The paper's open problem is the outline of a hidden fruit. There, the network's stands in.
            if mask.size and np.count_nonzero(mask) > UNHIDDEN * cv2.contourArea(outlines[row]):
                outlines[row] = _outline(mask) + corners[-1]
        trace.show("rough-sets", lambda: stages.rough_sets(frame.color, masks, corners))
        trace.lap("cluster")
        return replace(found, masks=Masks.from_arrays(corners, masks), outlines=outlines, width_sd=WIDTH_SD).distinct()


def segment(color: Array, box: Array) -> tuple[int, int, Array]:
    """The fruit's mask in and just around `box`, after the x and y of that mask's corner."""
    height, width = color.shape[:2]
    x0, y0, x1, y1 = box.tolist()
    pad_x, pad_y = MARGIN * (x1 - x0) + 1, MARGIN * (y1 - y0) + 1
    left, top = min(max(round(x0 - pad_x), 0), width - 1), min(max(round(y0 - pad_y), 0), height - 1)
    crop = color[top : max(round(y1 + pad_y), top + 1), left : max(round(x1 + pad_x), left + 1)]
    across = (np.arange(left, left + crop.shape[1], dtype=np.float32) + (1 - x0 - x1) / 2) * (2 / (x1 - x0))
    down = (np.arange(top, top + crop.shape[0], dtype=np.float32) + (1 - y0 - y1) / 2) * (2 / (y1 - y0))
    reach2 = across**2 + down[:, None] ** 2  # 1 on the ellipse inscribed in the box

    labels, _ = kernels.lab_kmeans(crop, CLUSTERS)
    mask = _fruit_clusters(labels, reach2)[labels] & (reach2 < 1.2**2)
    size = int(OPENING * min(x1 - x0, y1 - y0)) | 1
    mask = kernels.upper_approximation(kernels.lower_approximation(regions.fill_holes(mask), size), size)
    return left, top, mask


def _fruit_clusters(labels: Array, reach2: Array) -> Array:
    """True for each cluster that is commoner in the box's middle than in its corners."""
    middle = np.bincount(labels[reach2 < 0.7**2], minlength=CLUSTERS)
    corners = np.bincount(labels[reach2 > 1.1**2], minlength=CLUSTERS)
    return np.asarray(middle * max(corners.sum(), 1) > corners * middle.sum())


def _outline(mask: Array) -> Array:
    """The rough-set edge, closed by its convex hull where a leaf has broken it."""
    edge = kernels.rough_edge(cv2.copyMakeBorder(mask.view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT))
    hull = cv2.convexHull(cv2.findNonZero(edge.view(np.uint8))).reshape(-1, 2) - 1.0
    return resampled(hull, -1)  # the edge band straddles the true outline
