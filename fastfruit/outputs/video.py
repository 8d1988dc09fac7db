"""An annotated video."""

from pathlib import Path

import cv2

from fastfruit.arrays import Array
from fastfruit.errors import InputError

FIRST_FRAMES = 4  # whose stamps give the rate
LONGEST_SIDE_PX = 3840


class VideoFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._first: list[tuple[Array, int]] = []
        self._writer: cv2.VideoWriter | None = None
        self._size = 0, 0

    def add(self, picture: Array, time_ns: int) -> None:
        if self._writer is None:
            self._first.append((picture, time_ns))
            if len(self._first) == FIRST_FRAMES:
                self._open()
        else:
            self._writer.write(picture if picture.shape[1::-1] == self._size else cv2.resize(picture, self._size))

    def close(self) -> None:
        if self._writer is None and self._first:
            self._open()
        if self._writer is not None:
            self._writer.release()

    def _open(self) -> None:
        first, self._first = self._first, []
        height, width = first[0][0].shape[:2]
        scale = min(1, LONGEST_SIDE_PX / max(height, width))
        self._size = max(2, int(width * scale) // 2 * 2), max(2, int(height * scale) // 2 * 2)
        span_s = (first[-1][1] - first[0][1]) / 1e9
        fps = min(max(round((len(first) - 1) / span_s, 2), 0.1), 240) if span_s > 0 else 30
        self._writer = cv2.VideoWriter(str(self._path), cv2.VideoWriter.fourcc(*"mp4v"), fps, self._size)
        if not self._writer.isOpened():
            raise InputError(f"{self._path}: the video cannot be written; check the free space")
        for picture, time_ns in first:
            self.add(picture, time_ns)
