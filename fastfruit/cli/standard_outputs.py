"""The outputs that `run` and `demo` share."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from fastfruit.config import Config
from fastfruit.frame import Frame
from fastfruit.outputs import systemd
from fastfruit.outputs.crop_hint import CropHint
from fastfruit.outputs.folder import ResultFolder
from fastfruit.outputs.health import DepthAlarm
from fastfruit.outputs.json_lines import JsonLines
from fastfruit.outputs.terminal import Summary
from fastfruit.pipeline import Pipeline
from fastfruit.result import Result
from fastfruit.runtime import Output
from fastfruit.sources import Source


def result_folder(
    config: Config, sources: Sequence[Source], pipelines: Sequence[Pipeline], out: Path | None
) -> ResultFolder | None:
    filmed = {source.name for source in sources if source.sequence and source.frame_count != 1}
    return ResultFolder(out, config, several=len(sources) * len(pipelines) > 1, filmed=filmed) if out else None


def standard_outputs(
    config: Config, sources: Sequence[Source], pipelines: Sequence[Pipeline], folder: Output | None, *, json: bool
) -> list[Output]:
    live, several = any(source.live for source in sources), len(sources) * len(pipelines) > 1
    counts = [source.frame_count or 0 for source in sources]
    total = sum(counts) * len(pipelines) if all(counts) and not config.rate_hz else None
    outputs: list[Output] = [folder] if folder else []
    outputs += (
        [DepthAlarm(), *systemd.watchdog(len({source.name for source in sources}) * len(pipelines))] if live else []
    )
    outputs.append(CropHint())
    summary = None if json else Summary(total, _devices(pipelines), live=live, several=several)
    printed = summary or JsonLines(sys.stdout.buffer)
    return [*outputs, _WhileRead(printed) if folder and not live else printed]


class _WhileRead:
    """Lets a folder be finished after the reader of the standard output has gone."""

    def __init__(self, output: Output) -> None:
        self._output = output

    def write(self, frame: Frame, result: Result) -> None:
        try:
            self._output.write(frame, result)
        except BrokenPipeError:
            silence_output()

    def close(self) -> None:
        try:
            self._output.close()
        except BrokenPipeError:
            silence_output()


def silence_output() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _devices(pipelines: Sequence[Pipeline]) -> str:
    return " and ".join(dict.fromkeys(pipeline.device for pipeline in pipelines))
