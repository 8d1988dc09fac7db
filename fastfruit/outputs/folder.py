"""The `--out` folder: results, annotated pictures and the settings used."""

from pathlib import Path
from typing import BinaryIO

import cv2
import msgspec

from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.fruit import Result
from fastfruit.outputs.drawing import annotate
from fastfruit.outputs.json_lines import JsonLines


class ResultFolder:
    """Is made on the first result, so that a run that fails to start leaves nothing in the next one's way."""

    def __init__(self, folder: Path, config: Config) -> None:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} exists and is not an empty folder; choose another --out")
        self._folder, self._config = folder, config
        self._results: BinaryIO | None = None

    def write(self, frame: Frame, result: Result) -> None:
        if self._results is None:
            (self._folder / "pictures").mkdir(parents=True)
            (self._folder / "settings.toml").write_bytes(msgspec.toml.encode(self._config))
            self._results = (self._folder / "results.jsonl").open("xb")
        JsonLines(self._results).write(frame, result)
        path = self._folder / "pictures" / f"{frame.name}.jpg"
        while path.exists():  # a.jpg and a.png share a name
            path = path.with_stem(f"{path.stem}-{frame.index}")
        path.write_bytes(
            cv2.imencode(".jpg", annotate(frame.color, result), [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
        )
        for number, (name, picture) in enumerate(result.stages.items(), 1):
            stage_path = self._folder / "stages" / path.stem / f"{number}-{name}.png"
            stage_path.parent.mkdir(parents=True, exist_ok=True)
            stage_path.write_bytes(cv2.imencode(".png", picture)[1].tobytes())

    def close(self) -> None:
        if self._results is not None:
            self._results.close()
