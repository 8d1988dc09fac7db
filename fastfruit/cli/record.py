"""`fastfruit record`."""

import math
import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from fastfruit.cli import options
from fastfruit.cli.run import finish
from fastfruit.cli.signals import stopping_on_signals
from fastfruit.errors import InputError, warn
from fastfruit.outputs.health import DepthAlarm
from fastfruit.outputs.terminal import plain_console, printable, progress_bar
from fastfruit.ros.recorder import Recorder
from fastfruit.sources import open_source


def record(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="SOURCE", help="A camera, or anything else that `run` reads.")],
    out: Annotated[Path, typer.Option(help="A new file.", metavar="FILE.mcap")],
    lossless: Annotated[
        bool, typer.Option("--lossless/--jpeg", help="Exact colour, or smaller files whose replayed sizes differ.")
    ] = True,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.", show_default="Ctrl-C")] = None,
    camera: options.Camera = None,
    config_file: options.ConfigFile = None,
    realtime: options.Realtime = None,
    fps: options.Fps = None,
    resolution: options.Resolution = None,
    exposure_ms: options.ExposureMs = None,
    topics: options.Topics = None,
    base_frame: options.BaseFrame = None,
) -> None:
    """Save colour, depth and calibration as standard ROS 2 messages in an MCAP file."""
    if seconds is not None and math.isnan(seconds):
        raise InputError("--seconds must be a number; leave it out to record until Ctrl-C")
    config = options.configure(context)
    recorder = Recorder(out, lossless=lossless, fps=config.fps, base_frame=config.tf_frame)
    alarm, dropped, last_index = DepthAlarm(), 0, None
    with (
        open_source(name, config) as source,
        stopping_on_signals(source.interrupt) as signals,
        closing(recorder),
        progress_bar(plain_console(stderr=True)) as progress,
    ):
        timer = threading.Timer(seconds or 0, source.interrupt)  # it also ends the wait for a camera that has gone
        timer.daemon = True
        task = progress.add_task("frames", total=source.frame_count)
        for frame in source:
            if last_index is None and seconds is not None and seconds < threading.TIMEOUT_MAX:
                timer.start()
            recorder.write(frame)
            if source.live:
                alarm.check(frame)
                dropped += 0 if last_index is None else frame.index - last_index - 1
            last_index = frame.index
            progress.advance(task)
            if signals or timer.finished.is_set():
                break
    if not recorder.written:
        raise InputError(f"{name} gave no frame, so nothing was recorded")
    typer.echo(
        f"{printable(str(out))}: {recorder.written} frames, {dropped} dropped, {out.stat().st_size / 1e6:.1f} MB"
    )
    if dropped:
        warn(f"{dropped} frames were dropped; use a faster disk, a lower --resolution or --fps, or --jpeg")
    finish([name], [source], signals)
    if dropped:
        raise typer.Exit(1)
