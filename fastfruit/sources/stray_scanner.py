"""An iPhone's LiDAR scan from Stray Scanner: rgb.mp4, depth/, confidence/, camera_matrix.csv and odometry.csv.

The depth is aligned to the colour, and smaller. The poses are those of the optical frame, in a world whose y is up.
"""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.calibration import Calibration, Lens, Size, load_calibration
from fastfruit.camera.model import Camera
from fastfruit.camera.poses import pose_of
from fastfruit.errors import InputError, warn_once
from fastfruit.formats import tables
from fastfruit.formats.images import read_color, read_depth
from fastfruit.formats.trajectories import PoseRow, read_poses
from fastfruit.frame import Frame
from fastfruit.sources import sets

_MATRIX_FILE, _POSES_FILE = "camera_matrix.csv", "odometry.csv"


def is_scan(video: Path) -> bool:
    return video.stem == "rgb" and video.with_name(_MATRIX_FILE).is_file() and video.with_name("depth").is_dir()


class Scan:
    def __init__(self, folder: Path, size: Size, calibration: Calibration | None) -> None:
        self._folder, self._size, self._is_given = folder, size, calibration is not None
        self._calibration = calibration or load_calibration(folder / _MATRIX_FILE)
        self._camera = self._calibration.align(size, None)[1]
        files = sets.list_images(folder / "depth", sets.DEPTH_SUFFIXES)
        self._depths = {int(path.stem): path for path in files if path.stem.isdecimal()}
        try:
            rows = read_poses(folder / _POSES_FILE)
        except InputError as error:
            warn_once(f"the scan's poses are not used: {error}")
            rows = []
        numbers = [row.cells.get("frame", "") for row in rows]
        self._rows = dict(
            zip(map(int, numbers), rows, strict=True) if all(map(str.isdecimal, numbers)) else enumerate(rows)
        )
        first = next(iter(self._rows.values()), None)
        self._start_ns = first.stamp_ns if first else 0

    def stamp_ns(self, index: int, video_ns: int) -> int:
        return self._rows[index].stamp_ns if index in self._rows else self._start_ns + video_ns

    def add_to(self, frame: Frame) -> Frame:
        row = self._rows.get(frame.index)
        depth, camera = self._depth(frame), self._camera_of(row)
        if depth is not None and self._calibration.depth:
            depth, camera = self._calibration.align(self._size, depth)
        elif depth is not None:
            depth = cv2.resize(depth, self._size, interpolation=cv2.INTER_NEAREST_EXACT)
        pose = pose_of(row, self._folder / _POSES_FILE) if row else None
        no_pose = f"{_POSES_FILE} has no pose for this frame" if pose is None else ""
        return replace(frame, depth=depth, camera=camera, base_from_camera=pose, no_pose=no_pose)

    def _depth(self, frame: Frame) -> Array | None:
        """None for a phone without LiDAR. Where ARKit has the least confidence, it has guessed."""
        if not self._depths:
            return None
        if (file := self._depths.get(frame.index)) is None:
            raise InputError(f"{frame.name}: it has no depth image; copy the scan again")
        depth, confidence_file = read_depth(file), self._folder / "confidence" / f"{file.stem}.png"
        if abs(depth.shape[1] * self._size[1] / (depth.shape[0] * self._size[0]) - 1) > 0.02:
            raise InputError(f"{file}: its shape is not the video's; give the scan as the phone saved it")
        if confidence_file.is_file() and (confidence := read_color(confidence_file)[..., 0]).shape == depth.shape:
            return np.asarray(depth * (confidence > 0))
        return depth

    def _camera_of(self, row: PoseRow | None) -> Camera:
        """Focusing changes the intrinsics, which newer scans give for each frame."""
        cells = {key: row.cells.get(key, "") for key in ("fx", "fy", "cx", "cy")} if row else {}
        if self._is_given or not cells or not all(map(tables.is_number, cells.values())):
            return self._camera
        return Lens(Lens.of(self._camera).fields | {key: tables.number(cell) for key, cell in cells.items()}).camera()
