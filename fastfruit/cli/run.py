"""`fastfruit run`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fastfruit import runtime
from fastfruit.cli import options
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.outputs.folder import ResultFolder
from fastfruit.outputs.json_lines import JsonLines
from fastfruit.outputs.terminal import Summary
from fastfruit.pipeline import Pipeline
from fastfruit.sources import open_source


def run(
    source: Annotated[str, typer.Argument(help="An image, a folder of images, a set or a video.")],
    method: options.Method = None,
    model: options.Model = None,
    camera: options.Camera = None,
    min_score: options.MinScore = None,
    threads: options.Threads = None,
    hue: options.Hue = None,
    config_file: options.ConfigFile = None,
    json: options.Json = False,
    out: options.Out = None,
    stages: options.Stages = False,
) -> None:
    """Outline, place and size the fruit in every frame of a source."""
    config = options.configure(
        config_file,
        method=method,
        model=model,
        camera=camera,
        min_score=min_score,
        threads=threads,
        hue=hue,
        stages=stages or None,
    )
    if config.stages and not out:
        raise InputError("--stages saves pictures; add --out DIR")
    with open_source(source, camera=config.camera or None) as frames:
        pipeline = Pipeline(config)
        runtime.run(frames, pipeline, standard_outputs(config, frames.frame_count, out, json=json), frames.skip)
    if frames.skipped:
        raise typer.Exit(1)


def standard_outputs(config: Config, frame_count: int | None, out: Path | None, *, json: bool) -> list[runtime.Output]:
    saved: list[runtime.Output] = [ResultFolder(out, config)] if out else []
    return [*saved, JsonLines(sys.stdout.buffer) if json else Summary(frame_count)]
