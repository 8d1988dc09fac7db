"""The `--out` folder: results, annotated images and the settings used."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

import cv2

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.frame import Frame, time_ns
from fastfruit.outputs.drawing import annotate
from fastfruit.outputs.json_lines import JsonLines
from fastfruit.outputs.video import VideoFile
from fastfruit.result import Result

JPEG_LIMIT_PX = 65_500
INCOMPLETE = "INCOMPLETE.txt"


class ResultFolder:
    """Is made on the first result, so that a run that fails to start leaves nothing in the next one's way."""

    def __init__(self, folder: Path, config: Config, *, several: bool = False, filmed: Collection[str] = ()) -> None:
        """With `several` sources or methods, their names lead each file's. The `filmed` sources get a video."""
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} exists and is not an empty folder; choose another --out")
        self._folder, self._config, self._several = folder, config, several
        self._results: BinaryIO | None = None
        self._filmed, self._videos = filmed, dict[str, VideoFile]()

    def write(self, frame: Frame, result: Result) -> None:
        if self._results is None:
            (self._folder / "pictures").mkdir(parents=True)
            (self._folder / INCOMPLETE).write_text(
                "The run that wrote this folder is still going, or did not finish.\n"
            )
            (self._folder / "settings.toml").write_bytes(self._config.to_toml())
            self._results = (self._folder / "results.jsonl").open("xb")
        JsonLines(self._results).write(frame, result)
        suffix = ".jpg" if max(frame.color.shape) <= JPEG_LIMIT_PX else ".png"
        job = f"{result.source}-{result.method}-" * self._several
        path = self._folder / "pictures" / _file_name(f"{job}{frame.name}{suffix}")
        while path.exists():  # a.jpg and a.png share a name
            path = path.with_stem(f"{path.stem}-{frame.index}")
        _save(path, annotated := annotate(frame.color, result))
        if result.source in self._filmed:
            video = self._videos.setdefault(job, VideoFile(self._folder / _file_name(f"{job}annotated.mp4")))
            video.add(annotated, time_ns(frame.index, frame.stamp_ns, self._config.fps))
        for kind, image in (("masks", result.mask), ("edges", result.edges)):
            if image is not None:
                _save(self._folder / kind / f"{path.stem}.png", image.view("uint8") * 255)
        for number, (stage, picture) in enumerate(result.stages.items(), 1):
            _save(self._folder / "stages" / path.stem / f"{number}-{stage}.png", picture)

    def close(self) -> None:
        if self._results is not None:
            self._results.close()
        for video in self._videos.values():
            video.close()

    def mark_complete(self) -> None:
        (self._folder / INCOMPLETE).unlink(missing_ok=True)


def _file_name(name: str) -> str:
    return re.sub(r"[/\\:]", "_", name)


def _save(path: Path, picture: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, picture)[1].tobytes())
