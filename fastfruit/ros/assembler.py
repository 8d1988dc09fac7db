"""Gathers a camera's messages into frames: pairs them by stamp, and finds their calibration and pose."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.calibration import Calibration, Lens
from fastfruit.camera.poses import NoPose
from fastfruit.config import Config
from fastfruit.errors import CameraError, FrameError, InputError
from fastfruit.frame import Frame
from fastfruit.ros.images import decode_color, decode_depth, frame_of, stamp_of
from fastfruit.ros.lenses import Info, Stream, are_rectified
from fastfruit.ros.tf import Tf
from fastfruit.ros.topic_names import says_aligned
from fastfruit.ros.topics import Topics

SAME_MOMENT_NS = 2_000_000
MAX_PAIR_GAP_NS = 500_000_000
TF_TOPICS = ("/tf", "/tf_static")


@dataclass(frozen=True)
class Bundle:
    """A frame that is not decoded yet."""

    index: int
    color: Any
    depth: Any = None
    temperature: Any = None
    calibration: Calibration | None = None
    optical_frame: str = ""
    base_from_camera: Array | None = None
    no_pose: str = ""
    fault: str = ""  # why depth is missing, although the camera has a depth topic

    @property
    def stamp_ns(self) -> int:
        return stamp_of(self.color)

    def frame(self, depth_unit_m: float | None = None) -> Frame:
        """`depth_unit_m` restores integer depth that was stored as metres."""
        color, camera = decode_color(self.color), None
        depth = None if self.depth is None else decode_depth(self.depth)
        calibration = self.calibration
        try:
            if depth is not None and depth_unit_m and calibration:
                depth = np.rint(np.nan_to_num(depth / np.float32(depth_unit_m)).clip(0, 65535)).astype(np.uint16)
                fields = calibration.color.fields | {"depth_unit_m": depth_unit_m}
                calibration = replace(calibration, color=replace(calibration.color, fields=fields))
            if calibration is not None:
                depth, camera = calibration.align((color.shape[1], color.shape[0]), depth)
            return Frame(
                color,
                depth,
                camera,
                temperatures_c=None if self.temperature is None else decode_depth(self.temperature),
                index=self.index,
                stamp_ns=self.stamp_ns,
                depth_lag_ns=0 if self.depth is None else stamp_of(self.depth) - self.stamp_ns,
                optical_frame=self.optical_frame,
                base_from_camera=self.base_from_camera,
                no_pose=self.no_pose,
            )
        except InputError as error:
            raise FrameError(str(error)) from None


class _Waiting(Exception):
    """What a frame still lacks."""


class Assembler:
    """A colour image waits for the rest of its frame until `patience` more have come, then goes on without.

    With no patience, messages are taken to come frame by frame, colour last and in an optical frame, as in our
    own recordings.
    """

    def __init__(self, topics: Topics, given: Calibration | None, config: Config, patience: int) -> None:
        self.topics, self._given, self._base_frame, self._patience = topics, given, config.tf_frame, patience
        self._is_optical = config.frame_is_optical or not patience
        self._colors: deque[tuple[int, Any]] = deque()
        self._others = {t: deque[Any](maxlen=2 * patience + 2) for t in (topics.depth, topics.temperature) if t}
        self._infos: dict[str | None, Info] = {}
        self._depth_frame = ""
        self._tf = Tf()
        self._calibration: Calibration | None = None
        self.count = 0  # of colour images
        self.needs_poses = bool(self._base_frame)

    def add(self, topic: str, message: Any) -> None:
        if topic == self.topics.color:
            self._colors.append((self.count, message))
            self.count += 1
        elif topic in self._others:
            others = self._others[topic]
            if others and stamp_of(message) < stamp_of(others[-1]) - MAX_PAIR_GAP_NS:
                others.clear()  # the clock was set back
            others.append(message)
            if topic == self.topics.depth:
                self._depth_frame = frame_of(message)
        elif topic in TF_TOPICS:
            self._tf.add(message.transforms, static=topic == "/tf_static")
        else:
            self._infos[topic] = Info.of(message)

    def ready(self, *, finished: bool = False) -> Iterator[Bundle]:
        while self._colors:
            try:
                bundle = self._gather(*self._colors[0], final=finished or len(self._colors) > self._patience)
            except _Waiting:
                return
            self._colors.popleft()
            yield bundle

    def _gather(self, index: int, color: Any, *, final: bool) -> Bundle:
        bundle, topics = Bundle(index, color), self.topics
        try:
            bundle = replace(bundle, calibration=self._calibrate(color, None))
            if topics.depth:
                depth = self._nearest(topics.depth, color, final=final)
                bundle = replace(bundle, depth=depth, calibration=self._calibrate(color, depth))
            if topics.temperature:
                bundle = replace(bundle, temperature=self._nearest(topics.temperature, color, final=final))
        except _Waiting as lack:
            if not final:
                raise
            bundle = replace(bundle, fault=str(lack))
        frame, own = frame_of(color), self._is_optical
        bundle = replace(bundle, optical_frame=frame if own else self._tf.optical_frame(frame, self._depth_frame))
        if not self._base_frame:
            return bundle
        try:
            pose = self._tf.camera_pose(self._base_frame, frame, stamp_of(color), self._depth_frame, optical=own)
        except NoPose as reason:
            if reason.pending and not final:
                raise _Waiting from None
            return replace(bundle, no_pose=str(reason))
        return replace(bundle, base_from_camera=pose)

    def _nearest(self, topic: str, color: Any, *, final: bool) -> Any:
        others, stamp_ns = self._others[topic], stamp_of(color)
        if not self._patience:
            latest = others[-1] if others else None
            others.clear()
            return latest
        if not others:
            raise _Waiting(f"nothing has come on {topic}")
        nearest = min(others, key=lambda message: abs(stamp_of(message) - stamp_ns))
        gap_ns = abs(stamp_of(nearest) - stamp_ns)
        may_improve = gap_ns > SAME_MOMENT_NS and stamp_of(others[-1]) < stamp_ns and not final
        if may_improve or gap_ns > MAX_PAIR_GAP_NS:
            raise _Waiting(f"{self.topics.color} and {topic} never pair: their stamps are {gap_ns / 1e9:.3g} s apart")
        while others[0] is not nearest:
            others.popleft()
        return nearest

    def _calibrate(self, color: Any, depth: Any) -> Calibration | None:
        """Depth in another frame, or through another lens, is registered."""
        topics, given = self.topics, self._given
        same_frame = depth is not None and frame_of(depth) == frame_of(color)
        color_info, depth_info = self._infos.get(topics.color_info), self._infos.get(topics.depth_info)
        one_view = same_frame and color_info is not None and color_info.k[0] and color_info == depth_info
        if given and given.depth and not (says_aligned(topics.depth or "") or (one_view and frame_of(color))):
            return given
        rectified = are_rectified(
            Stream(topics.color, color_info, topics.color in topics.raw_twins),
            Stream(topics.depth or "", depth_info, topics.depth in topics.raw_twins),
            same_frame=same_frame,
        )
        lens = given.color if given else _lens(topics.color_info, color_info, rectified=rectified[0])
        if lens is None:
            if depth is None and (topics.color_info is None or color_info):
                return None
            raise _Waiting(f"{topics.color} has no calibrated camera_info; publish it, or give --camera FILE")
        if depth is None:
            return Calibration(lens)
        aligned = (one_view and rectified[0] == rectified[1]) or (given and says_aligned(topics.depth or ""))
        depth_lens = None if aligned and same_frame else _lens(topics.depth_info, depth_info, rectified=rectified[1])
        pose = np.eye(4)
        if not same_frame:
            if depth_lens is None:
                raise _Waiting(f"{topics.depth} is not in the colour's frame, and has no camera_info to register it by")
            try:
                pose = self._tf.color_from_depth(frame_of(color), frame_of(depth), stamp_of(depth))
            except NoPose as reason:
                raise _Waiting(f"{topics.depth} cannot be registered: {reason}") from None
        elif topics.depth_info and depth_info is None:
            raise _Waiting(f"nothing has come on {topics.depth_info}")
        elif depth_lens and depth_lens in (lens, _lens(topics.color_info, color_info, rectified=rectified[0])):
            depth_lens = None
        known = self._calibration  # it holds the registration's tables
        if not (
            known and (known.color, known.depth) == (lens, depth_lens) and np.allclose(known.color_from_depth, pose)
        ):
            self._calibration = Calibration(lens, depth_lens, pose)
        return self._calibration


def _lens(topic: str | None, info: Info | None, *, rectified: bool) -> Lens | None:
    try:
        return info.lens(rectified=rectified) if info else None
    except InputError as error:
        raise CameraError(f"{topic}: {error}") from None
