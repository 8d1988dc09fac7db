"""Gives each view the flange's pose."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from fastfruit.arrays import Array
from fastfruit.calibration.views import MAX_PHOTOS, MIN_VIEWS, View
from fastfruit.camera.poses import NoPose, Trajectory
from fastfruit.errors import InputError
from fastfruit.sources import Source


class PoseFile:
    """A line for each photo, or poses over time."""

    def __init__(self, path: Path, source: Source) -> None:
        self._trajectory = Trajectory.load(path)
        self._lines = self._trajectory._poses
        lines, photos = len(self._lines), 0 if source.sequence else source.frame_count or 0
        self.by_line = lines == photos
        if not self.by_line and photos <= MAX_PHOTOS and lines < 2 * photos:
            raise InputError(f"{path} has {lines} poses, and {source.name} has {photos} photos; give one for each")

    def poses_at(self, views: Sequence[View]) -> list[Array | NoPose]:
        return [self._lines[view.index] if self.by_line else self._at(view.stamp_ns) for view in views]

    def _at(self, stamp_ns: int) -> Array | NoPose:
        try:
            return self._trajectory.at(stamp_ns)
        except NoPose as reason:
            return reason


def with_poses(
    views: Sequence[View], poses: Sequence[Array | NoPose], skip: Callable[[str], None]
) -> tuple[list[View], Array]:
    """The views that have a pose, and those poses."""
    pairs = list(zip(views, poses, strict=True))
    lacking = [
        f"{view.name}, at {view.stamp_ns / 1e9:.3f} s: {pose}" for view, pose in pairs if isinstance(pose, NoPose)
    ]
    if len(views) - len(lacking) < MIN_VIEWS:
        raise InputError(
            f"{len(lacking)} of {len(views)} views have no pose ({lacking[0]}); "
            "log the poses all the time, by the same clock as the frames"
        )
    for reason in lacking:
        skip(reason)
    paired = [(view, pose) for view, pose in pairs if not isinstance(pose, NoPose)]
    return [view for view, _ in paired], np.array([pose for _, pose in paired])
