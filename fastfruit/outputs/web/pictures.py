"""What the page needs of a frame besides its result: small images, and each approach in pixels."""

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.depth import is_valid
from fastfruit.camera.transforms import from_pose, inverted, moved
from fastfruit.config import Config
from fastfruit.frame import Frame
from fastfruit.result import Pick, Result

DEPTH_RANGE_M = (0.2, 2.5)
RING_POINTS = 24
NEAREST_M = 0.01  # a point that is not this far before the lens has no pixel


def color_jpeg(frame: Frame, side_px: int) -> bytes:
    height, width = frame.color.shape[:2]
    scale = min(1, side_px / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # Averaging is slower. It pays for a small image, which a slow link asks for seldom: aliasing swells a JPEG.
    return _jpeg(cv2.resize(frame.color, size, interpolation=cv2.INTER_AREA if scale < 0.4 else cv2.INTER_LINEAR))


def depth_jpeg(frame: Frame, side_px: int) -> bytes | None:
    """Near is red, far is blue, and no depth is black."""
    if frame.depth is None:
        return None
    step = -(-max(frame.depth.shape) // side_px)
    valid = is_valid(sparse := frame.depth[::step, ::step])
    depth_m = np.where(valid, sparse, 0) * np.float32(frame.depth_unit_m)
    levels = np.interp(depth_m, DEPTH_RANGE_M, (255, 20)).astype(np.uint8)
    return _jpeg(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO) * valid[..., None])


def _jpeg(picture: Array) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 70])[1].tobytes()


def approach_px(frame: Frame, result: Result, pick: Pick, config: Config) -> dict[str, object] | None:
    """The gripper's rim and fingers where the approach starts, and its way from there to the target."""
    pose = from_pose(pick.position_m, pick.orientation)
    if result.base_from_camera is not None:
        pose = inverted(result.base_from_camera) @ pose
    length_m = min(config.approach_mm / 1000, pose[2, 3] / 2)  # a final approach starts behind the camera
    turns = np.r_[np.arange(RING_POINTS) / RING_POINTS, np.arange(config.fingers) / max(config.fingers, 1)]
    rim_m = config.gripper_radius_mm / 1000 * np.stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)], axis=1)
    points_m = moved(pose, np.vstack([(0, 0, -length_m), (0, 0, 0), np.c_[rim_m, np.full(len(turns), -length_m)]]))
    if frame.camera is None or points_m[:, 2].min() < NEAREST_M:
        return None
    start, end, *rim = frame.camera.project(points_m).round().astype(int).tolist()
    return {"start": start, "end": end, "rim": rim[:RING_POINTS], "fingers": rim[RING_POINTS:]}
