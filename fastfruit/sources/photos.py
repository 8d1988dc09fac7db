"""The files behind a source's frames."""

from pathlib import Path

from fastfruit.sources.pictures import PictureSource
from fastfruit.sources.source import Source


def photo_files(source: Source) -> list[Path]:
    """By each frame's index. A video, a recording and a camera have none."""
    return source.files if isinstance(source, PictureSource) else []
