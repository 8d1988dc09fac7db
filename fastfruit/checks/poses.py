"""Compares the motion that the poses state with the motion that the images show."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.model import Camera
from fastfruit.camera.transforms import from_pose, inverted, moved, quaternions_of
from fastfruit.checks.findings import PASSED, POSE, Findings
from fastfruit.frame import Frame
from fastfruit.measure.motion import Snapshot, estimate_motion, quantile

MIN_TRAVEL_M = 0.025  # between two compared frames: over less, a mistake looks like wind
MIN_JUMP_M = 0.015  # likewise, from a pose that stood still
REST_FRAMES = 5  # after a comparison that passed
MAX_FRAMES = 20  # between two compared frames, once they have travelled enough
# Metres, plus this fraction of the travel. Where no known mistake explains a gap, wind must be ruled out.
AGREES, DISAGREES, BEYOND_WIND = (0.012, 0.15), (0.02, 0.22), (0.05, 0.22)
STILL = 1e-5  # metres and radians
_BODY_FROM_OPTICAL = from_pose([0, 0, 0], [-0.5, 0.5, -0.5, 0.5])
_NO_PIXELS = np.zeros((0, 2))


def _scaled(factor: float) -> Callable[[Array], Array]:
    def mend(pose: Array) -> Array:
        mended = pose.copy()
        mended[:3, 3] *= factor
        return mended

    return mend


def _reordered(places: int) -> Callable[[Array], Array]:
    return lambda pose: from_pose(pose[:3, 3], np.roll(quaternions_of(pose[None, :3, :3])[0], places))


_MISTAKES: dict[str, Callable[[Array], Array]] = {
    "the poses seem to be in millimetres; give them in metres": _scaled(0.001),
    "the poses seem to be in centimetres; give them in metres": _scaled(0.01),
    "the poses seem to be inverted; give the camera's pose in the robot's frame": inverted,
    "the poses seem to be those of a body frame, with x forward; give the optical frame's, with z forward": (
        lambda pose: pose @ _BODY_FROM_OPTICAL
    ),
    "the poses' quaternions seem to begin with w; give x, y, z, w": _reordered(-1),
}
_REPEATED = "the poses are repeated with fresh stamps; give each pose once, with the time at which it was measured"
_UNDECIDED = "more travel will tell"
_UNKNOWN = (
    "the poses do not move as the images do; check flange_from_camera, the two clocks, the depth unit, and that the "
    "robot's frame stands still over the ground"
)


def travel_m(first: Array, second: Array, range_m: float) -> float:
    """About how far a scene at this range moves in the camera's frame."""
    change = np.square(second[:3] - first[:3])
    return float(np.sqrt(change[:, 3].sum() + range_m**2 * change[:, :3].sum() / 2))


class _Keyframe(NamedTuple):
    snapshot: Snapshot
    pose: Array
    at_rest: bool  # its pose was that of the frame before


class PoseCheck:
    """A pose that stands still is no fault: its frame may be that of a platform that drives."""

    def __init__(self) -> None:
        self._key: _Keyframe | None = None
        self._last_pose = np.full((4, 4), np.nan)
        self._frames, self._rest, self._strikes, self._range_m = 0, 0, 0, 1.0

    def __call__(self, frame: Frame, pose: Array | None) -> Findings:
        if pose is None or frame.camera is None or frame.depth is None:
            self._key = None
            return {}
        at_rest, self._last_pose = bool(np.abs(pose - self._last_pose).max() < STILL), pose
        self._frames, self._rest = self._frames + 1, self._rest - 1
        if (key := self._key) is None or at_rest:
            self._renew(Snapshot.of(frame), pose, at_rest)
            return {}
        jumps = key.at_rest and self._frames == 1 and travel_m(key.pose, pose, self._range_m) > MIN_JUMP_M
        if not jumps and (self._rest > 0 or travel_m(key.pose, pose, self._range_m) < MIN_TRAVEL_M):
            return {}
        now = Snapshot.of(frame)
        comparable = key.snapshot.has_depth and key.snapshot.gray.shape == now.gray.shape
        finding = self._compare(key, now, pose, frame.camera, jumps) if comparable else None
        if finding is not _UNDECIDED or self._frames > MAX_FRAMES:
            self._renew(now, pose, at_rest)
        self._rest = REST_FRAMES if finding == PASSED else 2
        return {} if finding is None or finding is _UNDECIDED else {POSE: finding}

    def _renew(self, snapshot: Snapshot, pose: Array, at_rest: bool) -> None:
        self._key, self._frames = _Keyframe(snapshot, pose, at_rest), 0
        self._range_m = snapshot.range_m or self._range_m

    def _compare(self, key: _Keyframe, now: Snapshot, pose: Array, camera: Camera, jumps: bool) -> str | None:
        stated = inverted(pose) @ key.pose
        motion = estimate_motion(key.snapshot, now, camera, self._range_m, stated, _NO_PIXELS)
        if motion is None:
            return None
        points_m = key.snapshot.points_m(camera)
        points_m = points_m[points_m[:, 2] <= quantile(points_m[:, 2], 0.7)]  # far depth is rough
        seen_m = moved(motion.now_from_before, points_m)
        seen_travel_m = _gap_m(seen_m, points_m)

        def exceeds(limit: tuple[float, float], change: Array) -> bool:
            return _gap_m(moved(change, points_m), seen_m) > limit[0] + limit[1] * seen_travel_m

        if not exceeds(AGREES, stated):
            self._strikes = 0
            return PASSED
        if not exceeds(DISAGREES, stated):
            return _UNDECIDED
        # An image that stands still explains nothing: every mistake in a pose would fit it.
        for fault, mend in _MISTAKES.items() if seen_travel_m > 0.002 else ():
            mended = inverted(mend(pose)) @ mend(key.pose)
            if _gap_m(moved(mended, points_m), seen_m) < 0.003 + 0.25 * seen_travel_m:
                return fault
        if jumps and seen_travel_m > 0.002:
            return _REPEATED
        if not exceeds(BEYOND_WIND, stated):
            return _UNDECIDED
        self._strikes += 1  # one jump may be a robot that has found itself on its map
        return _UNKNOWN if self._strikes > 1 else None


def _gap_m(first_m: Array, second_m: Array) -> float:
    return float(np.sqrt(quantile(np.square(first_m - second_m).sum(axis=1))))
