"""A video file, decoded by OpenCV's FFmpeg."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2

from fastfruit.camera.calibration import Calibration
from fastfruit.errors import Faults, InputError, warn_once
from fastfruit.formats.containers import find_damage, mp4
from fastfruit.formats.documents import text_name
from fastfruit.formats.images import MAX_PIXELS
from fastfruit.frame import Frame
from fastfruit.sources import sets
from fastfruit.sources.source import Source
from fastfruit.sources.video_depth import DepthBeside, find_depth

# OpenCV reports a frame that it cannot decode as it does the end. So many in a row, past the stated count, are the end.
SPARE_TRIES, MAX_TRIES = 100, 100_000
_SIXTEEN_BIT_GREY = [int.from_bytes(b"Y1\0\x10", order) for order in ("little", "big")]


def _open(path: Path) -> cv2.VideoCapture:
    """OpenCV 4.11 takes no name that is not UTF-8, so such a file is opened through a link."""
    if text_name(str(path)) == str(path):
        return cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    with tempfile.TemporaryDirectory() as folder:
        (link := Path(folder, f"video{path.suffix}")).symlink_to(path)
        return cv2.VideoCapture(str(link), cv2.CAP_FFMPEG)


class VideoSource(Source):
    """Stamps count from the start of the video, unless a scan has its own."""

    def __init__(self, path: Path, calibration: Calibration | None, name: str = "") -> None:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # faults are reported once, by us
        self._path, self._calibration = path, calibration
        self._capture = _open(path.absolute())
        if not self._capture.isOpened():
            raise InputError(f"{path}: the video is empty, truncated or in an unknown format; copy or convert it again")
        # As for a photo: a phone's video is turned upright, but intrinsics describe the sensor as it lies.
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
        size = int(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        if size[0] * size[1] > MAX_PIXELS:
            raise InputError(f"{path}: the video is over the limit of 100 megapixels; scale it down")
        if sets.names_depth(path.stem) and self._capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) in _SIXTEEN_BIT_GREY:
            raise InputError(f"{path}: this is a video of depth; give the colour video")
        with path.open("rb") as file:
            self._shown = mp4.shown_fraction(file, path.stat().st_size)
        self._stored = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        super().__init__(text_name(name or path.name), round(self._stored * (self._shown or 1)) or None)
        self._depth = self._find_depth(size)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, float(calibration is None and self._depth is None))

    def _find_depth(self, size: tuple[int, int]) -> DepthBeside | None:
        try:
            depth = find_depth(self._path, size, self.frame_count or 0, self._calibration)
            if depth and (damage := find_damage(self._path)).startswith("damaged"):
                raise InputError(f"the video is {damage}, so its frames cannot be counted; copy it again")
        except InputError as error:
            warn_once(f"{self._path}: the depth beside it is not used: {error}")
            return None
        return depth

    def __iter__(self) -> Iterator[Frame]:
        faults, stem = Faults(self.skip), text_name(self._path.stem)
        for index, video_ns in enumerate(self._grab_all()):
            stamp_ns = self._depth.stamp_ns(index, video_ns) if self._depth else video_ns
            if not self.wanted(index, stamp_ns):
                continue
            color = self._capture.retrieve()[1]
            camera = self._calibration.camera_for(color) if self._calibration and not self._depth else None
            frame = Frame(
                color, None, camera, name=f"{stem}-{index:06d}", index=index, stamp_ns=stamp_ns, source=self.name
            )
            try:
                frame = self._depth.add_to(frame) if self._depth else frame
            except InputError as error:
                faults.add(str(error))
            else:
                faults.worked()
                yield frame
        faults.raise_held()

    def _grab_all(self) -> Iterator[int]:
        """Each frame's stamp, while that frame can be retrieved. Damage is reported at the end."""
        count, failures, stamp_ns, fault = 0, 0, 0, ""
        period_ns = round(1e9 / max(self._capture.get(cv2.CAP_PROP_FPS), 1))
        while failures < min(max(self._stored - count, 0), MAX_TRIES) + SPARE_TRIES:
            if not self._capture.grab():
                failures += 1
                continue
            if failures and count:  # a video that was cut between key frames begins with failures
                fault = fault or f"damaged after frame {count}"
                if self._depth:
                    break  # later frames cannot be paired with their depth
            stated_ns = round(self._capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
            stamp_ns = stated_ns if stated_ns or not count else stamp_ns + period_ns  # some frames state no time
            count, failures = count + 1, 0
            yield stamp_ns
        if count == 0:
            raise InputError(f"{self._path}: no frame of the video can be decoded; copy or convert it again")
        fault = find_damage(self._path) or fault
        # Only an MP4 counts its frames. Where its rate varies, the time reached must fall short too.
        if not fault and self._shown and max(count, stamp_ns / period_ns) < 0.98 * (self.frame_count or 0) - 3:
            fault = f"damaged after frame {count} of {self.frame_count}"
        if fault:
            self.skip(f"{self._path}: the video is {fault}; {count} frames were read, and others are lost")

    def close(self) -> None:
        self._capture.release()
