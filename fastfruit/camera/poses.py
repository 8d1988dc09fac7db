"""Poses over time, and trees of them."""

import bisect
import os
import threading
from decimal import Decimal
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fastfruit.arrays import Array
from fastfruit.camera.transforms import between, inverted, rigid
from fastfruit.errors import InputError
from fastfruit.formats.documents import read_text

MAX_GAP_NS = 250_000_000  # between two poses; the way between them is unknown over a longer one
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

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Trajectory":
        """A TUM file: lines of seconds, x, y, z, qx, qy, qz, qw."""
        lines = read_text(Path(path), "trajectory file", max_bytes=200_000_000).splitlines()
        poses: dict[int, Array] = {}
        for number, line in enumerate(lines, 1):
            fields = line.partition("#")[0].replace(",", " ").split()
            if not fields or (not poses and fields[0].isidentifier()):  # a row of titles
                continue
            try:
                poses[int(Decimal(fields[0]).scaleb(9).quantize(1))] = rigid(fields[1:], "the pose")
            except (ArithmeticError, ValueError) as error:
                cause = error if isinstance(error, InputError) else "the time is not a number of seconds"
                raise InputError(f"{path}, line {number}: {cause}; a line is: seconds x y z qx qy qz qw") from None
        if not poses:
            raise InputError(f"{path}: the trajectory is empty; a line is: seconds x y z qx qy qz qw")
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
