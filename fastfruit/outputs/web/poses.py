"""The poses that a controller sends, and the clock that they must be stamped by."""

import time
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec

from fastfruit.arrays import Array
from fastfruit.camera.poses import OTHER_CLOCK_NS, Trajectory
from fastfruit.camera.transforms import rigid
from fastfruit.config import Config, Pose
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.outputs.web.board import Watched
from fastfruit.result import Result
from fastfruit.robot import Postprocessor, RobotFrame, postprocessors_for

SAME_CLOCK_NS = 50_000_000  # between the frames' clock and the system's
AHEAD_NS = 20_000_000  # a pose from further in the future shows that the controller's clock is ahead


class SentPose(msgspec.Struct, forbid_unknown_fields=True, tag="pose"):
    """The key says whose pose it is, so that a flange's is never taken for the camera's."""

    stamp_ns: int | Annotated[float, msgspec.Meta(gt=-1e19, lt=1e19)] | None = None  # some languages have only floats
    age_ms: Annotated[float, msgspec.Meta(ge=0, le=1000)] | None = None
    base_from_camera: Pose = ()
    base_from_flange: Pose = ()


def clock_of(source: Watched) -> tuple[Literal["system", "source"] | None, int | None]:
    """Whose clock stamps the frames, and its time now."""
    if (now_ns := source.now_ns()) is None:
        return None, None
    return "system" if abs(now_ns - time.time_ns()) < SAME_CLOCK_NS else "source", now_ns


class SentPoses:
    """One source's. A fixed pose, a trajectory file and the source's own poses all go before them."""

    def __init__(self, source: Watched, config: Config) -> None:
        self._source, self._config = source, config
        self._trajectory = Trajectory() if config.tf_frame else None
        self.any_sent = self.source_has_own = False

    def postprocessors(self) -> list["Postprocessor | _OwnOrSent"]:
        """For one job."""
        config = self._config
        steps = postprocessors_for(config, sequence=self._source.sequence, poses=self._trajectory)
        if self._trajectory is None or config.flange_from_camera:  # which only sent poses can need
            return [*steps]
        return [_OwnOrSent(self, RobotFrame(config), steps[0]), *steps[1:]]

    def add(self, poses: Sequence[SentPose]) -> None:
        """All of them, or none."""
        if not self._config.base_frame:
            raise InputError("this run has no robot's frame; start it with --base-frame")
        if self._trajectory is None:
            raise InputError("this run has its poses already; start it without base_from_camera and trajectory")
        if self.source_has_own:
            raise InputError(f"{self._source.name} brings its own poses; send none")
        checked = [(self._stamp_ns(pose), self._matrix(pose)) for pose in poses]
        for stamp_ns, matrix in sorted(checked, key=lambda pair: pair[0]):
            self._trajectory.add(stamp_ns, matrix)
            self.any_sent = True

    def _matrix(self, pose: SentPose) -> Array:
        if self._config.flange_from_camera:
            if pose.base_from_camera:
                raise InputError("this run has flange_from_camera; send the flange's pose, as base_from_flange")
            return rigid(pose.base_from_flange, "base_from_flange")
        if pose.base_from_flange:
            raise InputError(
                "a flange's pose needs flange_from_camera; start the run with it, or send base_from_camera"
            )
        return rigid(pose.base_from_camera, "base_from_camera")

    def _stamp_ns(self, pose: SentPose) -> int:
        clock, now_ns = clock_of(self._source)
        if pose.stamp_ns is None and pose.age_ms is not None:
            if now_ns is None:
                raise InputError("age_ms needs a camera, or --realtime, and a first frame; wait, or send stamp_ns")
            return now_ns - round(1e6 * pose.age_ms)
        if pose.stamp_ns is None or pose.age_ms is not None:
            raise InputError("say when the pose was measured, with either stamp_ns or age_ms")
        if not abs(stamp_ns := round(pose.stamp_ns)) < 2**63:
            raise InputError("stamp_ns does not fit in 64 bits; give it in nanoseconds")
        if clock == "system" and now_ns and not -OTHER_CLOCK_NS < (ahead_ns := stamp_ns - now_ns) < AHEAD_NS:
            raise InputError(
                f"the pose is stamped {abs(ahead_ns) / 1e9:.3f} s {'ahead of' if ahead_ns > 0 else 'behind'} the "
                f"frames' clock, which is at {now_ns} ns; stamp it by that clock (see /clock), or send age_ms"
            )
        return stamp_ns


class _OwnOrSent:
    """Only its frames tell whether a source has poses. Once one has, sent poses never fill a gap."""

    def __init__(self, poses: SentPoses, own: Postprocessor, sent: Postprocessor) -> None:
        self._poses, self._own, self._sent = poses, own, sent

    def update(self, frame: Frame, result: Result) -> Result:
        poses = self._poses
        poses.source_has_own |= frame.base_from_camera is not None
        is_own = poses.source_has_own or (frame.no_pose and not poses.any_sent)  # tf says why it has none
        return (self._own if is_own else self._sent).update(frame, result)
