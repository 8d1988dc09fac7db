"""`fastfruit run`."""

import gc
import itertools
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from fastfruit.cli import options
from fastfruit.cli.signals import DEADLINE_S, stopping_on_signals
from fastfruit.config import Config
from fastfruit.errors import InputError, warn
from fastfruit.methods import LEARNED_METHODS
from fastfruit.outputs import systemd
from fastfruit.outputs.crop_hint import CropHint
from fastfruit.outputs.folder import ResultFolder
from fastfruit.outputs.health import DepthAlarm
from fastfruit.outputs.json_lines import JsonLines
from fastfruit.outputs.ros import RosOutput
from fastfruit.outputs.terminal import Summary
from fastfruit.pipeline import Pipeline
from fastfruit.robot import Picker, postprocessors_for
from fastfruit.runtime import Output, Runtime
from fastfruit.sources import Source, names_camera, open_source

T = TypeVar("T")


def run(
    context: typer.Context,
    names: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Pictures, a set, a video, a recording or a camera.")
    ],
    crop: options.CropName = None,
    quality: options.Quality = None,
    method: options.Method = None,
    model: options.Model = None,
    classes: options.Classes = None,
    camera: options.Camera = None,
    min_score: options.MinScore = None,
    threads: options.Threads = None,
    device: options.Device = None,
    hue: options.Hue = None,
    config_file: options.ConfigFile = None,
    json: options.Json = False,
    out: options.Out = None,
    stages: options.Stages = None,
    realtime: options.Realtime = None,
    fps: options.Fps = None,
    resolution: options.Resolution = None,
    exposure_ms: options.ExposureMs = None,
    topics: options.Topics = None,
    rate_hz: options.Rates = None,
    priority: options.Priorities = None,
    track: options.Track = None,
    base_frame: options.BaseFrame = None,
    base_from_camera: options.BaseFromCamera = None,
    trajectory: options.TrajectoryFile = None,
    gripper_radius_mm: options.GripperRadius = None,
    workspace_m: options.Workspace = None,
    pick_diameter_mm: options.PickDiameter = None,
    pick_min_score: options.PickMinScore = None,
    ros: options.Ros = False,
    view: options.View = False,
    view_address: options.ViewAddress = "127.0.0.1:8470",
) -> None:
    """Outline, place and size the fruit in every frame. Several methods are named with commas."""
    config = options.configure(context)
    if config.stages and not out:
        raise InputError("--stages saves pictures; add --out DIR")
    if len(names) > 1 and (config.base_from_camera or config.trajectory):
        raise InputError("a pose belongs to one camera; run each camera by itself, or take the poses from tf")
    if config.camera and sum(map(names_camera, names)) > 1:
        raise InputError("--camera describes one camera; run each by itself, or let them use their own calibration")
    if config.gripper_radius_mm and config.workspace_m and not config.base_frame:
        raise InputError("pick targets are in the robot's frame; name it with --base-frame")
    pipelines = _pipelines(config, names)
    runtime = Runtime(config.threads)
    with ExitStack() as stack:
        sources = [stack.enter_context(open_source(name, config)) for name in names]
        jobs = list(itertools.product(sources, pipelines))
        rates_hz = _for_each(jobs, config.rate_hz or (0.0,), "--rate")
        priorities = _for_each(jobs, config.priority or (0,), "--priority")
        pickers = {}
        for (source, pipeline), job_hz, rank in zip(jobs, rates_hz, priorities, strict=True):
            own = postprocessors_for(config, sequence=source.sequence)
            runtime.add(source, pipeline, *own, rate_hz=job_hz or None, priority=rank)
            pickers[source.name, pipeline.config.method] = next((s for s in own if isinstance(s, Picker)), None)
        outputs = standard_outputs(config, sources, pipelines, out, json=json)
        outputs += [stack.enter_context(closing(_live_view(view_address)))] if view else []
        outputs += [RosOutput(pickers)] if ros else []
        with stopping_on_signals(runtime.stop, deadline_s=DEADLINE_S) as signals:
            try:
                runtime.run(outputs, lambda: _announce(sources, pipelines))
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # the reader has all that it wants
            stack.close()
    finish(names, sources, signals)


def finish(names: Sequence[str], sources: Sequence[Source], signals: list[int]) -> None:
    """A signal is how a camera's run ends, but it leaves a file's unfinished."""
    if signals and not any(map(names_camera, names)):
        raise typer.Exit(128 + signals[0])
    if any(source.skipped for source in sources):
        raise typer.Exit(1)


def standard_outputs(
    config: Config, sources: Sequence[Source], pipelines: Sequence[Pipeline], out: Path | None, *, json: bool
) -> list[Output]:
    live, several = any(source.live for source in sources), len(sources) * len(pipelines) > 1
    counts = [source.frame_count or 0 for source in sources]
    total = sum(counts) * len(pipelines) if all(counts) and not config.rate_hz else None
    outputs: list[Output] = [ResultFolder(out, config, several=several)] if out else []
    outputs += (
        [DepthAlarm(), *systemd.watchdog(len({source.name for source in sources}) * len(pipelines))] if live else []
    )
    outputs.append(CropHint())
    summary = None if json else Summary(total, _devices(pipelines), live=live, several=several)
    return [*outputs, summary or JsonLines(sys.stdout.buffer)]


def _live_view(address: str) -> Output:
    from fastfruit.outputs.view import LiveView  # aiohttp takes a while to load

    view = LiveView(address)
    warn(f"the view is at {view.url}")
    return view


def _pipelines(config: Config, sources: Sequence[str]) -> list[Pipeline]:
    """Live jobs share the threads. A file's frames take one each."""
    methods = [name.strip() for name in config.method.split(",")]
    files = sum(not names_camera(name) for name in sources)
    # Decoding a file keeps a core busy. A network's thread that has to wait for that core holds up the others.
    shared = min(config.threads, len(os.sched_getaffinity(0)) - files) // (len(sources) * len(methods))
    config = config.replace(threads=max(1, shared)) if config.realtime or files < len(sources) else config.for_files()
    # Beside a learned method, the device and the model are meant for that one.
    plain = config.replace(device="cpu", model="", quality="fast") if set(methods) & set(LEARNED_METHODS) else config
    return [Pipeline(config if name in LEARNED_METHODS else plain, method=name) for name in methods]


def _for_each(jobs: Sequence[object], values: tuple[T, ...], flag: str) -> tuple[T, ...]:
    if len(values) not in (1, len(jobs)):
        raise InputError(f"{flag} takes one value, or {len(jobs)}: one for each method of each source")
    return values * (len(jobs) // len(values))


def _devices(pipelines: Sequence[Pipeline]) -> str:
    return " and ".join(dict.fromkeys(pipeline.device for pipeline in pipelines))


def _announce(sources: Sequence[Source], pipelines: Sequence[Pipeline]) -> None:
    if any(source.live for source in sources):
        gc.freeze()  # a full collection of all that is loaded would hold up a frame
        warn("ready: " + ", ".join(f"{pipeline.config.method} on {pipeline.device}" for pipeline in pipelines))
    systemd.notify("READY=1")
