"""The `--out` folder: results, annotated pictures and the settings used."""

from pathlib import Path
from typing import BinaryIO

import cv2

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.outputs.drawing import annotate
from fastfruit.outputs.json_lines import JsonLines
from fastfruit.result import Result

JPEG_LIMIT_PX = 65_500


class ResultFolder:
    """Is made on the first result, so that a run that fails to start leaves nothing in the next one's way."""

    def __init__(self, folder: Path, config: Config, *, several: bool = False) -> None:
        """With `several` sources or methods, their names lead each picture's."""
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} exists and is not an empty folder; choose another --out")
        self._folder, self._config, self._several = folder, config, several
        self._results: BinaryIO | None = None

    def write(self, frame: Frame, result: Result) -> None:
        if self._results is None:
            (self._folder / "pictures").mkdir(parents=True)
            (self._folder / "settings.toml").write_bytes(self._config.to_toml())
            self._results = (self._folder / "results.jsonl").open("xb")
        JsonLines(self._results).write(frame, result)
        suffix = ".jpg" if max(frame.color.shape) <= JPEG_LIMIT_PX else ".png"
        name = f"{result.source}-{result.method}-{frame.name}" if self._several else frame.name
        path = self._folder / "pictures" / f"{name.replace('/', '_')}{suffix}"
        while path.exists():  # a.jpg and a.png share a name
            path = path.with_stem(f"{path.stem}-{frame.index}")
        _save(path, annotate(frame.color, result))
        for number, (stage, picture) in enumerate(result.stages.items(), 1):
            _save(self._folder / "stages" / path.stem / f"{number}-{stage}.png", picture)

    def close(self) -> None:
        if self._results is not None:
            self._results.close()


def _save(path: Path, picture: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, picture)[1].tobytes())
