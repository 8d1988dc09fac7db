"""Where frames come from."""

import os
from pathlib import Path

from fastfruit.errors import InputError
from fastfruit.geometry.camera import Camera
from fastfruit.sources.pictures import PictureSource
from fastfruit.sources.source import Source
from fastfruit.sources.video import VIDEO_SUFFIXES, VideoSource

__all__ = ["Source", "open_source"]


def open_source(source: str | os.PathLike[str], *, camera: Camera | str | os.PathLike[str] | None = None) -> Source:
    """Opens an image, a folder of images, a set or a video. `camera` replaces a set's `camera.json`."""
    path = Path(source)
    if source == "" or not (path.is_file() or path.is_dir()):
        raise InputError(f"{os.fspath(source) or 'an empty name'}: no such file or folder; check the path")
    if camera is not None and not isinstance(camera, Camera):
        camera = Camera.load(camera)
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        return VideoSource(path, camera)
    return PictureSource(path, camera)
