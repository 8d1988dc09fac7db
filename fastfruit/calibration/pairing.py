"""Gives each view the flange's pose."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from fastfruit.arrays import Array
from fastfruit.calibration.pose_lists import read_pose_list
from fastfruit.calibration.views import MAX_PHOTOS, MIN_VIEWS, View
from fastfruit.camera.poses import NoPose, Trajectory
from fastfruit.errors import InputError
from fastfruit.sources import Source


class PoseFile:
    """A line for each photo, by name or in order; or else poses over time."""

    def __init__(self, path: Path, source: Source) -> None:
        photos = 0 if source.sequence else source.frame_count or 0
        self._lines = read_pose_list(path) if photos else []
        self._by_name = {name: pose for name, pose in self._lines if name}
        lines = len(self._lines)
        if 0 < len(self._by_name) < lines:
            raise InputError(f"{path} has {lines} poses for {len(self._by_name)} names; name one photo on each line")
        self.by_line = bool(self._by_name) or 0 < lines == photos
        if not self.by_line and photos <= MAX_PHOTOS and lines < 2 * photos:
            raise InputError(f"{path} has {lines} poses, and {source.name} has {photos} photos; give one for each")
        self._trajectory = None if self.by_line else Trajectory.load(path)

    def poses_at(self, views: Sequence[View]) -> list[Array | NoPose]:
        return [self._pose(view) for view in views]

    def _pose(self, view: View) -> Array | NoPose:
        if self._trajectory is None:
            pose = self._by_name.get(view.name) if self._by_name else self._lines[view.index][1]
            return NoPose("the file has no pose for this photo") if pose is None else pose
        try:
            return self._trajectory.at(view.stamp_ns)
        except NoPose as reason:
            return reason


def with_poses(
    views: Sequence[View], poses: Sequence[Array | NoPose], skip: Callable[[str], None]
) -> tuple[list[View], Array]:
    """The views that have a pose, and those poses."""
    pairs = list(zip(views, poses, strict=True))
    lacking = [f"{view.name}: {pose}" for view, pose in pairs if isinstance(pose, NoPose)]
    if len(views) - len(lacking) < MIN_VIEWS:
        raise InputError(
            f"{len(lacking)} of {len(views)} views have no pose ({lacking[0]}); "
            "give a line for each photo, or log the poses all the time by the same clock as the frames"
        )
    for reason in lacking:
        skip(reason)
    paired = [(view, pose) for view, pose in pairs if not isinstance(pose, NoPose)]
    return [view for view, _ in paired], np.array([pose for _, pose in paired])
