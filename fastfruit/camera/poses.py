"""Poses over time, and trees of them."""

import bisect
import math
import os
import threading
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fastfruit.arrays import Array
from fastfruit.camera.transforms import between, inverted, rigid
from fastfruit.errors import InputError
from fastfruit.formats.trajectories import LAYOUT, PoseRow, read_poses

MAX_GAP_NS = 250_000_000  # between two poses; the way between them is unknown over a longer one
OTHER_CLOCK_NS = 5_000_000_000  # between all frames and all poses, from which their clocks seem to differ
HISTORY = 5000  # poses of a live robot that are kept


class NoPose(LookupError):
    """The message is the reason. `pending` is True if a later pose would answer."""

    def __init__(self, reason: str, *, pending: bool = False) -> None:
        super().__init__(reason)
        self.pending = pending


class Trajectory:
    """Poses by time. One thread may add while another asks. A pose is interpolated, and never extrapolated."""

    def __init__(self, *, history: int = HISTORY) -> None:
        self._stamps_ns: list[int] = []
        self._poses: list[Array] = []
        self._history = history
        self._added = threading.Condition()
        self._asked_ns = math.inf, -math.inf  # the earliest and the latest stamp that a pose was wanted for

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Trajectory":
        """A TUM file, with lines of seconds, x, y, z, qx, qy, qz, qw; or a table whose titles name these columns."""
        rows = read_poses(Path(path))
        poses = {row.stamp_ns: pose for row in rows if (pose := pose_of(row, path)) is not None}
        if not poses:
            raise InputError(f"{path}: every pose is NaN; record the trajectory again")
        trajectory = cls(history=len(poses))
        trajectory._stamps_ns = sorted(poses)
        trajectory._poses = [poses[stamp_ns] for stamp_ns in trajectory._stamps_ns]
        return trajectory

    def add(self, stamp_ns: int, pose: ArrayLike) -> None:
        """`pose` is a 4×4 matrix, or x, y, z, qx, qy, qz, qw. A step of over a second back in time starts anew."""
        matrix = rigid(pose, "the pose")
        with self._added:
            if self._stamps_ns and stamp_ns < self._stamps_ns[-1] - 1_000_000_000:
                self._stamps_ns, self._poses = [], []
            place = bisect.bisect(self._stamps_ns, stamp_ns)
            self._stamps_ns.insert(place, stamp_ns)
            self._poses.insert(place, matrix)
            del self._stamps_ns[: -self._history], self._poses[: -self._history]
            self._added.notify_all()

    def at(self, stamp_ns: int, *, wait_s: float = 0) -> Array:
        """Raises `NoPose`. Waits up to `wait_s` for a pose that is later than the stamp."""
        with self._added:
            if wait_s:
                self._added.wait_for(lambda: self._stamps_ns and self._stamps_ns[-1] >= stamp_ns, wait_s)
            stamps_ns, after = self._stamps_ns, bisect.bisect_left(self._stamps_ns, stamp_ns)
            self._asked_ns = min(self._asked_ns[0], stamp_ns), max(self._asked_ns[1], stamp_ns)
            if reason := self._other_clock():
                raise NoPose(reason, pending=after == len(stamps_ns))
            if after == len(stamps_ns):
                age = f"{(stamp_ns - stamps_ns[-1]) / 1e6:.0f} ms older than the frame" if stamps_ns else ""
                raise NoPose(f"the last pose is {age}" if age else "no pose has come yet", pending=True)
            if stamps_ns[after] == stamp_ns:
                return self._poses[after]
            if after == 0:
                raise NoPose("the frame is older than the first pose")
            if (gap_ns := stamps_ns[after] - stamps_ns[after - 1]) > MAX_GAP_NS:
                raise NoPose(f"the poses around the frame are {gap_ns / 1e6:.0f} ms apart")
            return between(self._poses[after - 1], self._poses[after], (stamp_ns - stamps_ns[after - 1]) / gap_ns)

    def _other_clock(self) -> str:
        (first_ns, last_ns), stamps_ns = self._asked_ns, self._stamps_ns
        if not stamps_ns or max(stamps_ns[0] - last_ns, first_ns - stamps_ns[-1]) < OTHER_CLOCK_NS:
            return ""
        return (
            f"the frames so far are stamped {first_ns / 1e9:.1f} to {last_ns / 1e9:.1f} s, but the poses "
            f"{stamps_ns[0] / 1e9:.1f} to {stamps_ns[-1] / 1e9:.1f} s; stamp both by one clock, in the same unit"
        )


def pose_of(row: PoseRow, path: str | os.PathLike[str]) -> Array | None:
    """None where the tracking was lost."""
    try:
        return None if all(map(math.isnan, row.pose)) else rigid(row.pose, "the pose")
    except InputError as error:
        raise InputError(f"{path}, line {row.line}: {error}; {LAYOUT}") from None


class TransformTree:
    """ROS's tf, also for recordings and where tf2 is not installed."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Array | Trajectory]] = {}  # from a child to its parent

    def add(self, parent: str, child: str, parent_from_child: Array, stamp_ns: int | None) -> None:
        """A link without a stamp is static."""
        parent, child = parent.lstrip("/"), child.lstrip("/")
        if stamp_ns is None:
            self._links[child] = parent, parent_from_child
            return
        known_parent, link = self._links.get(child, (None, None))
        if known_parent != parent or not isinstance(link, Trajectory):
            self._links[child] = parent, (link := Trajectory())
        link.add(stamp_ns, parent_from_child)

    def lookup(self, target: str, source: str, stamp_ns: int) -> Array:
        """`target_from_source`, or `NoPose`."""
        up, down = self._ancestors(source.lstrip("/")), self._ancestors(target.lstrip("/"))
        shared = next((name for name in up if name in down), None)
        if shared is None:
            raise NoPose(f"tf does not connect {source or 'the camera'} to {target}", pending=True)
        return np.asarray(inverted(self._climb(down, shared, stamp_ns)) @ self._climb(up, shared, stamp_ns))

    def _ancestors(self, name: str) -> list[str]:
        names = [name]
        while names[-1] in self._links and self._links[names[-1]][0] not in names:
            names.append(self._links[names[-1]][0])
        return names

    def _climb(self, names: list[str], top: str, stamp_ns: int) -> Array:
        pose = np.eye(4)
        for name in names[: names.index(top)]:
            link = self._links[name][1]
            pose = (link.at(stamp_ns) if isinstance(link, Trajectory) else link) @ pose
        return pose
