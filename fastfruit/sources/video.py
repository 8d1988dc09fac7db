"""A video file, decoded by OpenCV's FFmpeg."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2

from fastfruit.camera.calibration import Calibration
from fastfruit.errors import InputError
from fastfruit.formats.images import MAX_PIXELS
from fastfruit.frame import Frame
from fastfruit.sources.source import Source, text_name

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".wmv", ".3gp", ".ts"}
)


class VideoSource(Source):
    """Stamps count from the start of the video."""

    def __init__(self, path: Path, calibration: Calibration | None) -> None:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # faults are reported once, by us
        self._path, self._calibration = path, calibration
        self._capture = cv2.VideoCapture(text_name(str(path.absolute())), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise InputError(f"{path}: the video is empty, truncated or in an unknown format; copy or convert it again")
        if self._capture.get(cv2.CAP_PROP_FRAME_WIDTH) * self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
            raise InputError(f"{path}: the video is over the limit of 100 megapixels; scale it down")
        # As for a photo: a phone's video is turned upright, but intrinsics describe the sensor as it lies.
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, float(calibration is None))
        count = int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))
        super().__init__(text_name(path.name), count if count > 0 else None)

    def __iter__(self) -> Iterator[Frame]:
        index, stamp_ms, stem = 0, 0.0, text_name(self._path.stem)
        while self._capture.grab():
            stamp_ms = self._capture.get(cv2.CAP_PROP_POS_MSEC)
            name, stamp_ns = f"{stem}-{index:06d}", round(stamp_ms * 1e6)
            if self.wanted(index, stamp_ns):
                color = self._capture.retrieve()[1]
                camera = self._calibration.camera_for(color) if self._calibration else None
                yield Frame(color, camera=camera, name=name, index=index, stamp_ns=stamp_ns, source=self.name)
            index += 1
        if index == 0:
            raise InputError(f"{self._path}: no frame of the video can be decoded; copy or convert it again")
        # Some containers only estimate their frame count, so the time reached must fall short too.
        reached = max(index, stamp_ms / 1000 * self._capture.get(cv2.CAP_PROP_FPS))
        if self.frame_count and reached < 0.98 * self.frame_count - 3:
            self.skip(f"{self._path}: the video is truncated or damaged after frame {index} of {self.frame_count}")

    def close(self) -> None:
        self._capture.release()
