"""Places keypoints in space."""

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.measure.fit import Fit
from fastfruit.measure.vectors import dot, rays_of, unit


def place_keypoints(camera: Camera, pixels: Array, fit: Fit) -> Array:
    """Each keypoint's ray meets the plane through the nearest stretch of the axis that faces the camera best."""
    rays = rays_of(camera, np.nan_to_num(pixels)) + 0 * pixels[..., :1]  # NaN stays NaN
    nearest = np.arange(len(rays))[:, None], (rays @ unit(fit.anchors_m).swapaxes(1, 2)).argmax(axis=2)
    anchors_m, headings = fit.anchors_m[nearest], fit.headings[nearest]
    normals = anchors_m - headings * dot(anchors_m, headings)[..., None]
    return np.asarray(rays * (dot(anchors_m, normals) / dot(rays, normals))[..., None])
