"""Gathers a camera's messages into frames: pairs them by stamp, and finds their calibration and pose."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.calibration import Calibration, Lens
from fastfruit.camera.poses import NoPose, TransformTree
from fastfruit.camera.transforms import rigid
from fastfruit.errors import FrameError, InputError
from fastfruit.frame import Frame
from fastfruit.ros.images import decode_color, decode_depth, lens_of, stamp_of
from fastfruit.ros.topics import Topics, is_aligned, is_rectified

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
                calibration = replace(
                    calibration, color=Lens(calibration.color.fields | {"depth_unit_m": depth_unit_m})
                )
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
                optical_frame=self.color.header.frame_id,
                base_from_camera=self.base_from_camera,
                no_pose=self.no_pose,
            )
        except InputError as error:
            raise FrameError(str(error)) from None


class _Waiting(Exception):
    """What a frame still lacks."""


class Assembler:
    """A colour image waits for the rest of its frame until `patience` more have come, then goes on without.

    With no patience, messages are taken to come frame by frame, colour last, as in our own recordings.
    """

    def __init__(self, topics: Topics, given: Calibration | None, base_frame: str, patience: int) -> None:
        self.topics, self._given, self._base_frame, self._patience = topics, given, base_frame, patience
        self._colors: deque[tuple[int, Any]] = deque()
        self._others: dict[str | None, deque[Any]] = {t: deque(maxlen=2 * patience + 2) for t in topics[2::2] if t}
        self._lenses: dict[str | None, Lens | None] = {}
        self._tree = TransformTree()
        self._calibration: Calibration | None = None
        self._count = 0
        self.needs_poses = bool(base_frame)

    def add(self, topic: str, message: Any) -> None:
        if topic == self.topics.color:
            self._colors.append((self._count, message))
            self._count += 1
        elif topic in self._others:
            others = self._others[topic]
            if others and stamp_of(message) < stamp_of(others[-1]) - MAX_PAIR_GAP_NS:
                others.clear()  # the clock was set back
            others.append(message)
        elif topic in TF_TOPICS:
            self._add_transforms(message.transforms, static=topic == "/tf_static")
        else:
            image = self.topics.color if topic == self.topics.color_info else self.topics.depth
            replaced = self._given and (image == self.topics.color or is_aligned(image or "") or self._given.depth)
            self._lenses[topic] = None if replaced else lens_of(message, rectified=is_rectified(image or ""))

    def ready(self, *, finished: bool = False) -> Iterator[Bundle]:
        while self._colors:
            try:
                bundle = self._gather(*self._colors[0], final=finished or len(self._colors) > self._patience)
            except _Waiting:
                return
            self._colors.popleft()
            yield bundle

    def _add_transforms(self, transforms: Any, *, static: bool) -> None:
        for link in transforms:
            place, turn = link.transform.translation, link.transform.rotation
            with suppress(InputError):  # one node's NaN must not stop the rest
                pose = rigid([place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w], "tf")
                self._tree.add(link.header.frame_id, link.child_frame_id, pose, None if static else stamp_of(link))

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
        if not self._base_frame:
            return bundle
        try:
            pose = self._tree.lookup(self._base_frame, color.header.frame_id, stamp_of(color))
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
        if given is not None and given.depth is not None and not is_aligned(topics.depth or ""):
            return given
        lens = given.color if given else self._lenses.get(topics.color_info)
        if lens is None:
            if depth is None and (topics.color_info is None or topics.color_info in self._lenses):
                return None
            raise _Waiting(f"{topics.color} has no calibrated camera_info; publish it, or give --camera FILE")
        if depth is None:
            return Calibration(lens)
        depth_lens, pose = self._lenses.get(topics.depth_info), np.eye(4)
        if depth.header.frame_id.lstrip("/") != color.header.frame_id.lstrip("/"):
            if depth_lens is None:
                raise _Waiting(f"{topics.depth} is not in the colour's frame, and has no camera_info to register it by")
            try:
                pose = self._tree.lookup(color.header.frame_id, depth.header.frame_id, stamp_of(depth))
            except NoPose as reason:
                raise _Waiting(f"{topics.depth} cannot be registered: {reason}; publish /tf_static") from None
        elif depth_lens is None and topics.depth_info and topics.depth_info not in self._lenses:
            raise _Waiting(f"nothing has come on {topics.depth_info}")
        elif depth_lens == (self._lenses.get(topics.color_info) or lens):
            depth_lens = None
        known = self._calibration  # it holds the registration's tables
        if not (
            known and (known.color, known.depth) == (lens, depth_lens) and np.allclose(known.color_from_depth, pose)
        ):
            self._calibration = Calibration(lens, depth_lens, pose)
        return self._calibration
