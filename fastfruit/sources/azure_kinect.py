"""The Matroska recording of an Azure Kinect or an Orbbec Femto: colour and depth tracks, and the calibration."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from fastfruit.arrays import Array
from fastfruit.camera.calibration import Calibration, load_calibration
from fastfruit.camera.files import Saved
from fastfruit.errors import Faults, FrameError, InputError, warn_once
from fastfruit.formats.containers import describe_damage
from fastfruit.formats.containers.matroska import Block, Matroska, Track
from fastfruit.formats.documents import as_text, text_name
from fastfruit.formats.images import MAX_PIXELS, decode_color
from fastfruit.frame import Frame
from fastfruit.sources import sets
from fastfruit.sources.source import Source

CALIBRATION_FILE = "calibration.json"
# By FourCC: the rows for each of the image's, the channels, and the conversion.
_RAW_COLORS = {
    b"NV12": (1.5, 1, cv2.COLOR_YUV2BGR_NV12),
    b"YUY2": (1, 2, cv2.COLOR_YUV2BGR_YUY2),
    b"BGRA": (1, 4, cv2.COLOR_BGRA2BGR),
}
# The first recorders called their depth YUY2. The last two are FFmpeg's names.
_DEPTHS = {b"b16g": ">u2", b"YUY2": "<u2", b"Y1\0\x10": "<u2", b"\x10\x001Y": ">u2"}


def open_recording(path: Path, calibration: Calibration | None) -> Source | None:
    """None for any other video. Where its depth cannot be used, a warning says why."""
    with path.open("rb") as file:
        matroska = Matroska(file, path.stat().st_size)
    depth = next((t for t in matroska.tracks if sets.names_depth(t.name) or (t.fourcc == b"b16g" and not t.name)), None)
    colors = [track for track in matroska.tracks if track != depth and track.name != "IR" and track.fourcc != b"b16g"]
    if matroska.tracks and not colors:
        raise InputError(f"{path}: it has depth or infrared images, but no colour; record with the colour camera on")
    attached = matroska.attachments.get(CALIBRATION_FILE)
    if depth is None and attached is None:
        return None
    if not colors or colors[0].fourcc not in (b"MJPG", *_RAW_COLORS) or (depth and depth.fourcc not in _DEPTHS):
        if depth:
            warn_once(f"{path}: its depth track is not used, since it was encoded anew; give the original recording")
        return None
    own = load_calibration(Saved.of(path, as_text(attached.rstrip(b"\0"), "replace"))) if attached else None
    if own and calibration and calibration.depth is None:  # the raw depth still needs its own camera
        calibration = Calibration(calibration.color, own.depth, own.color_from_depth)
    if depth and not (calibration or own):
        warn_once(f"{path}: its depth track is not used, since it has no {CALIBRATION_FILE}; give --camera FILE")
        depth = None
    return _Recording(path, colors[0], depth, calibration or own)


class _Recording(Source):
    def __init__(self, path: Path, color: Track, depth: Track | None, calibration: Calibration | None) -> None:
        super().__init__(text_name(path.name), None)
        self._path, self._color, self._depth, self._calibration = path, color, depth, calibration
        if any(track and not 0 < track.width * track.height <= MAX_PIXELS for track in (color, depth)):
            raise InputError(f"{path}: a track is empty, or over the limit of 100 megapixels; copy the file again")

    def __iter__(self) -> Iterator[Frame]:
        faults, size, index = Faults(self.skip), self._path.stat().st_size, -1
        with self._path.open("rb") as file:
            matroska = Matroska(file, size)
            for index, (color, depth) in enumerate(self._captures(matroska)):
                if not self.wanted(index, color.stamp_ns):
                    continue
                try:
                    frame = self._frame(matroska, index, color, depth)
                except InputError as error:
                    faults.add(f"{self._path}, frame {index}: {error}")
                else:
                    faults.worked()
                    yield frame
        faults.raise_held()
        if index < 0:
            raise InputError(f"{self._path}: the recording has no whole frame; copy it again")
        if matroska.damage:
            fault = describe_damage(matroska.damage[0], size)
            self.skip(f"{self._path}: the recording is {fault}; {index + 1} frames were read, and others are lost")

    def _captures(self, matroska: Matroska) -> Iterator[tuple[Block, Block | None]]:
        """Each colour image, with the depth that is nearest in time."""
        waiting, depths = deque[Block](), deque[Block](maxlen=2)

        def paired() -> tuple[Block, Block | None]:
            color = waiting.popleft()
            return color, min(depths, key=lambda depth: abs(depth.stamp_ns - color.stamp_ns), default=None)

        for block in matroska.blocks():
            if block.track == self._color.number:
                waiting.append(block)
            elif self._depth and block.track == self._depth.number:
                depths.append(block)
            while waiting and (not self._depth or (depths and depths[-1].stamp_ns >= waiting[0].stamp_ns)):
                yield paired()
        while waiting:
            yield paired()

    def _frame(self, matroska: Matroska, index: int, color_block: Block, depth_block: Block | None) -> Frame:
        color, depth, camera = self._decode_color(matroska.read(color_block)), None, None
        if self._depth and depth_block:
            stored = _pixels(matroska.read(depth_block), _DEPTHS[self._depth.fourcc], self._depth, 1, 1)
            depth = stored[..., 0].astype(np.uint16)
        if self._calibration:
            depth, camera = self._calibration.align((color.shape[1], color.shape[0]), depth)
        return Frame(
            color,
            depth,
            camera,
            name=f"{text_name(self._path.stem)}-{index:06d}",
            index=index,
            source=self.name,
            stamp_ns=color_block.stamp_ns,
            depth_lag_ns=depth_block.stamp_ns - color_block.stamp_ns if depth_block else 0,
        )

    def _decode_color(self, data: bytes) -> Array:
        if self._color.fourcc not in _RAW_COLORS:
            return decode_color(data)
        if self._color.width % 2 or self._color.height % 2:
            raise FrameError("its colour track has an odd size, which no camera gives")
        rows, channels, conversion = _RAW_COLORS[self._color.fourcc]
        return cv2.cvtColor(_pixels(data, "u1", self._color, rows, channels), conversion)


def _pixels(data: bytes, kind: str, track: Track, rows: float, channels: int) -> Array:
    shape = round(rows * track.height), track.width, channels
    if len(data) != np.prod(shape) * np.dtype(kind).itemsize:
        raise FrameError(f"an image of {track.width}×{track.height} has {len(data)} bytes")
    return np.frombuffer(data, kind).reshape(shape)
