"""tf, and whether the frame that an image is stamped with has optical axes.

REP 103 gives a camera two frames. Its body frame has x forward and z up, and its optical frame z forward and y down.
Images belong in the second, but simulators often stamp them with the first.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.poses import NoPose, TransformTree
from fastfruit.camera.transforms import inverted, rigid
from fastfruit.errors import InputError, warn_once
from fastfruit.ros.images import stamp_of

SAME_AXES, BODY_FROM_OPTICAL = np.eye(4), rigid([0, 0, 0, -0.5, 0.5, -0.5, 0.5], "tf")
MAX_TILT = np.radians(10)  # between the sensors of one camera
MAX_APART_M, SAME_PLACE_M = 0.15, 0.002


class Tf:
    def __init__(self) -> None:
        self._tree, self._latest = TransformTree(), TransformTree()  # over time, and as last heard
        self._parents: dict[str, tuple[str, bool]] = {}  # and whether the link is static
        self._frames: set[str] = set()
        self._axes: dict[str, Array] = {}  # frame_from_optical, where that is known

    def add(self, transforms: Any, *, static: bool) -> None:
        for link in transforms:
            place, turn = link.transform.translation, link.transform.rotation
            parent, child = link.header.frame_id.lstrip("/"), link.child_frame_id.lstrip("/")
            with suppress(InputError):  # one node's NaN must not stop the rest
                pose = rigid([place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w], "tf")
                self._tree.add(parent, child, pose, None if static else stamp_of(link))
                self._latest.add(parent, child, pose, None)
                if child not in self._parents:
                    self._axes.clear()  # the new link may tell more
                self._parents[child] = parent, static
                self._frames |= {parent, child}

    def camera_pose(self, base: str, frame: str, stamp_ns: int, depth_frame: str, *, optical: bool) -> Array:
        """`base_from_camera`, or `NoPose`. `optical` says that the frame is known to be so."""
        pose = self._tree.lookup(base, frame, stamp_ns)
        if optical:
            return pose
        if (axes := self._axes_of(frame, depth_frame)) is None:
            raise _unknown_axes(frame)
        return np.asarray(pose @ axes)

    def color_from_depth(self, frame: str, depth_frame: str, stamp_ns: int) -> Array:
        """Between the optical frames of the two, or `NoPose`."""
        try:
            pose = self._tree.lookup(frame, depth_frame, stamp_ns)
        except NoPose as reason:
            raise NoPose(f"{reason}; publish /tf_static") from None
        if np.allclose(pose, SAME_AXES, atol=1e-4):
            return pose
        color_axes, depth_axes = self._axes_of(frame, depth_frame), self._axes_of(depth_frame, frame)
        if color_axes is None or depth_axes is None:
            raise _unknown_axes(frame if color_axes is None else depth_frame)
        return np.asarray(inverted(color_axes) @ pose @ depth_axes)

    def optical_frame(self, frame: str, depth_frame: str) -> str:
        """The name under which optical coordinates can be published. tf may have no such frame yet."""
        axes = self._axes_of(frame, depth_frame)
        if frame not in self._frames or axes is SAME_AXES:
            return frame
        twins = (name for name, pose in self._optical_neighbours(frame) if _apart_m(pose) < SAME_PLACE_M)
        return f"{frame}_optical" if axes is None else next(twins, f"{frame}_optical")

    def _axes_of(self, frame: str, other_sensor: str) -> Array | None:
        if "optical" in frame.lower():
            return SAME_AXES
        if frame not in self._axes and (axes := self._find_axes(frame, other_sensor)) is not None:
            self._axes[frame] = axes
        return self._axes.get(frame)

    def _find_axes(self, frame: str, other_sensor: str) -> Array | None:
        for _, pose in self._optical_neighbours(frame):
            return SAME_AXES if _alike(pose, SAME_AXES) else BODY_FROM_OPTICAL
        with suppress(NoPose):  # two sensors lie side by side, and never one in front of the other
            pose = self._latest.lookup(frame, other_sensor, 0)
            if _alike(pose, SAME_AXES) and abs(pose[0, 3]) > max(0.9 * _apart_m(pose), 0.005):
                return SAME_AXES
        mounts = [self._latest.lookup(name, frame, 0) for name in self._mounts(frame)]
        if any(_alike(pose, BODY_FROM_OPTICAL) for pose in mounts):
            return SAME_AXES
        if any(pose[2, 1] < -0.7 for pose in mounts):
            warn_once(f"{frame} is taken to be an optical frame, since its y axis points down")
            return SAME_AXES
        return None

    def _optical_neighbours(self, frame: str) -> list[tuple[str, Array]]:
        """The optical frames of this frame's own camera, nearest first, each with its pose in this one."""
        found = []
        for name in sorted(name for name in self._frames if "optical" in name.lower()):
            with suppress(NoPose):
                pose = self._latest.lookup(frame, name, 0)
                if _apart_m(pose) < MAX_APART_M and (_alike(pose, SAME_AXES) or _alike(pose, BODY_FROM_OPTICAL)):
                    found.append((name, pose))
        return sorted(found, key=lambda neighbour: _apart_m(neighbour[1]))

    def _mounts(self, frame: str) -> list[str]:
        """The frames that this one is fixed to. One that hangs on a moving link has just its parent."""
        names = [frame]
        while (link := self._parents.get(names[-1])) and link[0] not in names and (link[1] or len(names) == 1):
            names.append(link[0])
            if not link[1]:
                break
        return names[1:]


def _alike(pose: Array, axes: Array) -> bool:
    return bool(np.sum(pose[:3, :3] * axes[:3, :3]) > 1 + 2 * np.cos(MAX_TILT))


def _apart_m(pose: Array) -> float:
    return float(np.linalg.norm(pose[:3, 3]))


def _unknown_axes(frame: str) -> NoPose:
    return NoPose(
        f"the images' frame {frame} may be a body frame (x forward), and not an optical one (z forward); "
        f"add {frame}_optical to tf, or set frame_is_optical if it is one",
        pending=True,
    )
