"""The depth images that lie in a folder beside a video, one for each frame."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

from fastfruit.camera.calibration import Calibration, Size, load_calibration
from fastfruit.camera.files import find_camera_file
from fastfruit.errors import InputError
from fastfruit.formats.images import read_depth
from fastfruit.frame import Frame
from fastfruit.sources import sets
from fastfruit.sources.stray_scanner import Scan, is_scan

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".m2ts", ".wmv", ".3gp", ".ts"}
)
SPARE_FRAMES = 2  # a recorder may stop between a frame's colour and its depth


class DepthBeside(Protocol):
    def stamp_ns(self, index: int, video_ns: int) -> int: ...

    def add_to(self, frame: Frame) -> Frame:
        """The frame with its depth and its camera."""


def video_in(folder: Path) -> Path | None:
    """The one colour video of a folder that has depth, and no images for it."""
    videos = _color_videos(folder)
    if scan := next(filter(is_scan, videos), None):
        return scan
    is_alone = len(videos) == 1 and not (sets.color_folder(folder) or sets.list_images(folder))
    return videos[0] if is_alone and _depth_folder(videos[0]) else None


def find_depth(video: Path, size: Size, count: int, calibration: Calibration | None) -> DepthBeside | None:
    """None if there is none. An `InputError` says why depth that is there cannot be used."""
    root = video.absolute().parent
    if is_scan(video):
        return Scan(root, size, calibration)
    folder = _depth_folder(video)
    files = sets.list_images(folder, sets.DEPTH_SUFFIXES) if folder else []
    if folder is None or not files:
        beside = [p for p in sets.list_images(root, sets.UNREAD_DEPTH_SUFFIXES) if sets.names_depth(p.stem)]
        unread = [*beside, *(sets.list_images(folder, sets.UNREAD_DEPTH_SUFFIXES) if folder else [])]
        if unread := [path for path in unread if path != video.absolute()]:
            raise InputError(f"{unread[0].name} is in no format that is read; save 16-bit PNG files in depth/")
        return None
    if folder.parent == root and sets.is_depth_folder(folder) and len(_color_videos(root)) > 1:
        raise InputError(f"there are several videos for {folder.name}/; name it {video.stem}_depth/")
    if calibration is None and (file := find_camera_file(root, of_any_tool=True)):
        calibration = load_calibration(file)
    if calibration is None:
        raise InputError("it needs intrinsics; add camera.json, or give --camera FILE")
    return _Folder(_by_frame(files, count), size, calibration, sets.is_aligned(folder.name))


class _Folder:
    def __init__(self, files: dict[int, Path], size: Size, calibration: Calibration, aligned: bool) -> None:
        self._files, self._size, self._calibration, self._aligned = files, size, calibration, aligned
        depth, _ = calibration.align(size, read_depth(files[min(files)]), aligned=aligned)
        if depth is not None and depth.shape[::-1] != size:
            raise InputError(
                f"it is {depth.shape[1]}×{depth.shape[0]} but the video is {size[0]}×{size[1]}; "
                "add depth_camera and color_from_depth to the camera file"
            )

    def stamp_ns(self, index: int, video_ns: int) -> int:
        return video_ns

    def add_to(self, frame: Frame) -> Frame:
        if frame.index not in self._files:
            raise InputError(f"{frame.name}: it has no depth image; add one with its number")
        depth, camera = self._calibration.align(self._size, read_depth(self._files[frame.index]), aligned=self._aligned)
        return replace(frame, depth=depth, camera=camera)


def _depth_folder(video: Path) -> Path | None:
    """For row.mp4: row/depth/, depth/row/, row_depth/ or depth/."""
    root = video.absolute().parent
    if (root / video.stem).is_dir() and (inner := sets.depth_folder(root / video.stem)):
        return inner
    folder = sets.depth_folder(root, video.stem)
    return folder / video.stem if folder and (folder / video.stem).is_dir() else folder


def _by_frame(files: list[Path], count: int) -> dict[int, Path]:
    """In order if there is one for each frame; or else by their numbers, where these must span the video."""
    if len(files) == count:
        return dict(enumerate(files))
    numbers = [int(next(filter(str.isdigit, reversed(sets.words(path.stem))), -1)) for path in files]
    first = 1 if (min(numbers), max(numbers)) == (1, count) else 0
    if len({*numbers}) < len(files) or min(numbers) != first or abs(max(numbers) + 1 - first - count) > SPARE_FRAMES:
        raise InputError(f"there are {len(files)} depth images for {count} frames; number them by frame, from 0")
    return {number - first: path for number, path in zip(numbers, files, strict=True)}


def _color_videos(folder: Path) -> list[Path]:
    return [path for path in sets.list_images(folder, VIDEO_SUFFIXES) if not sets.names_depth(path.stem)]
