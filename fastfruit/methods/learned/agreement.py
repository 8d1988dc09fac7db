"""Reconciles the mask network's masks with the detector's boxes, and with the detector's own masks."""

from dataclasses import replace

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.detections import Detections
from fastfruit.detections.boxes import paired_ious
from fastfruit.detections.outlines import UNIT_CIRCLE, outline_of
from fastfruit.formats.patch import Patch
from fastfruit.methods.learned.boxes import Boxes

ELLIPSE_SD = 0.12  # of the width, where an ellipse stands in for the outline
SAME_MASK_IOU = 0.75  # from here, the mask network sees the detector's fruit, and its amodal outline is used


def fit_to_boxes(found: Detections, boxes: Boxes) -> Detections:
    corners, seen, latitude = boxes.corners, found.masks.boxes, boxes.latitude
    agrees = paired_ious(corners, seen) >= latitude.min_agreement
    slack_px = np.tile(corners[:, 2:] - corners[:, :2], 2) * (latitude.slack * agrees)[:, None]
    wanted = np.floor(seen.clip(corners - slack_px, corners + slack_px) + 0.5).clip(0).astype(np.int32)
    wanted[:, 2:] = np.maximum(wanted[:, 2:], wanted[:, :2])
    rows = np.flatnonzero((wanted != seen).any(axis=1) | ~agrees | (boxes.masks is not None))
    if not len(rows):
        return found

    patches, outlines, width_sds = {}, found.outlines.copy(), np.zeros(len(found))
    for row, box in zip(rows.tolist(), wanted[rows].tolist(), strict=True):
        x0, y0, x1, y1 = box
        mask = found.masks.patch(row).within(*box)
        if boxes.masks is not None and (own := boxes.masks.patch(row).within(*box)).any():
            if not agrees[row] or _iou(own, mask) < SAME_MASK_IOU:
                outlines[row] = outline_of(Patch(x0, y0, own))
            mask = own
        elif not agrees[row] or (latitude.min_agreement > 0 and not mask.any()):
            mask = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (x1 - x0, y1 - y0))
            outlines[row], width_sds[row] = (
                ((x0 + x1 - 1, y0 + y1 - 1) + UNIT_CIRCLE * (x1 - x0, y1 - y0)) / 2,
                ELLIPSE_SD,
            )
        patches[row] = Patch(x0, y0, mask)
    return replace(found, masks=found.masks.replaced(patches), outlines=outlines, width_sd=width_sds)


def _iou(first: Array, second: Array) -> float:
    return float(np.count_nonzero(first & second) / np.count_nonzero(first | second))
