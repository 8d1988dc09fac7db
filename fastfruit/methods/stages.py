"""Images of the methods' intermediate steps, in BGR."""

import cv2
import numpy as np

from fastfruit import kernels
from fastfruit.arrays import Array

_KEPT_BGR, _DROPPED_BGR = (60, 255, 60), (60, 60, 255)


def masked(color: Array, mask: Array) -> Array:
    """The image, darkened outside the mask."""
    return np.where(mask[..., None] != 0, color, color // 5)


def circles(color: Array, found: Array, scores: Array, kept: Array) -> Array:
    """The candidates with its score: green if kept, red if not."""
    picture, chosen = color.copy(), set(kept.tolist())
    for index in np.flatnonzero(scores > 0.05).tolist():
        (x, y, radius), score = found[index, :3].round().astype(int).tolist(), scores[index]
        ink = _KEPT_BGR if index in chosen else _DROPPED_BGR
        cv2.circle(picture, (x, y), radius, ink, 1, cv2.LINE_AA)
        if score > 0.15:
            cv2.putText(picture, f"{score:.2f}", (x - 12, y + 4), cv2.FONT_HERSHEY_SIMPLEX, 0.35, (255, 255, 255))
    return picture


def candidates(color: Array, boxes: Array, scores: Array, kept: Array) -> Array:
    middles, radii = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]).max(axis=1) / 2
    return circles(color, np.column_stack([middles, radii]), scores, kept)


def color_components(color: Array) -> Array:
    """Side by side: the parts along the grey axis and at right angles to it, each about mid-grey."""
    grey = color.mean(axis=2, keepdims=True)
    return np.hstack([np.broadcast_to(grey, color.shape), color - grey + 127.5]).clip(0, 255).astype(np.uint8)


def gradient_field(depth_m: Array) -> Array:
    """Depth in colours, under arrows of its gradient turned by 90°, which circle each bump."""
    near_m, far_m = np.percentile(depth_m[depth_m > 0], [2, 80]) if depth_m.any() else (0, 1)
    levels = (255 * (far_m - depth_m) / max(far_m - near_m, 1e-3)).clip(0, 255).astype(np.uint8)
    picture = cv2.resize(masked(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS), depth_m > 0), None, fx=2, fy=2)
    across, down = (cv2.Sobel(depth_m, cv2.CV_32F, 1 - axis, axis, ksize=5) for axis in (0, 1))
    for y, x in (np.argwhere(depth_m[::5, ::5] > 0) * 5).tolist():
        dx, dy = 7 * np.array([-down[y, x], across[y, x]]) / (np.hypot(down[y, x], across[y, x]) + 1e-9)
        cv2.arrowedLine(picture, (2 * x, 2 * y), (round(2 * x + dx), round(2 * y + dy)), (255,) * 3, tipLength=0.35)
    return picture


def heat_map(field: Array) -> Array:
    """For values from 0 to 1."""
    return cv2.applyColorMap((255 * field).clip(0, 255).astype(np.uint8), cv2.COLORMAP_INFERNO)


def superpixels(color: Array, labels: Array) -> Array:
    edges = (np.diff(labels, axis=0, append=labels[-1:]) != 0) | (np.diff(labels, axis=1, append=labels[:, -1:]) != 0)
    return np.where(edges[..., None], np.uint8(255), color)


def clusters(color: Array, labels: Array) -> Array:
    """Each cluster in its mean colour."""
    return np.asarray(kernels.mean_colors(color, labels)[labels, :3].astype(np.uint8))


def decision_graph(density: Array, distance: Array, is_center: Array) -> Array:
    """Distance to a denser point against density, with the cluster centres in green."""
    size, margin = 480, 36
    picture = np.full((size, size, 3), 255, np.uint8)
    cv2.polylines(
        picture, [np.array([[margin, 8], [margin, size - margin], [size - 8, size - margin]])], False, (0,) * 3
    )
    xs = margin + (size - 2 * margin) * density / density.max()
    ys = size - margin - (size - 2 * margin) * distance / max(distance.max(), 1e-9)
    for x, y, center in zip(xs.astype(int).tolist(), ys.astype(int).tolist(), is_center, strict=True):
        cv2.circle(picture, (x, y), 4 if center else 2, (40, 160, 40) if center else (130,) * 3, -1, cv2.LINE_AA)
    captions = {
        f"distance, 0 to {distance.max():.0f}": (margin + 6, 18),
        f"density, 0 to {density.max():.0f}": (170, 466),
    }
    for text, place in captions.items():
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    return picture


def rough_sets(color: Array, fruit: Array, edges: Array) -> Array:
    """Each fruit's lower approximation in colour, and in white what the upper one adds: its edge."""
    return np.where(edges[..., None], np.uint8(255), masked(color, fruit))
