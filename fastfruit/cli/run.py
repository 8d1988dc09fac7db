"""`fastfruit run`."""

import gc
import itertools
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, TypeVar

import typer

from fastfruit.cli import options
from fastfruit.cli.servers import Servers
from fastfruit.cli.signals import DEADLINE_S, stopping_on_signals
from fastfruit.cli.standard_outputs import result_folder, silence_output, standard_outputs
from fastfruit.config import Config
from fastfruit.cores import usable_cores
from fastfruit.errors import InputError, warn
from fastfruit.formats.documents import text_name
from fastfruit.heap import reuse_freed_memory
from fastfruit.methods import LEARNED_METHODS
from fastfruit.outputs import systemd
from fastfruit.outputs.csv_rows import CsvRows
from fastfruit.outputs.faults import FaultLog
from fastfruit.outputs.ros import RosOutput
from fastfruit.pipeline import Pipeline
from fastfruit.robot import Picker
from fastfruit.runtime import Runtime
from fastfruit.sources import Source, names_camera, open_source

T = TypeVar("T")


def run(
    context: typer.Context,
    names: Annotated[
        list[str], typer.Argument(metavar="SOURCE...", help="Images, a set, a video, a recording or a camera.")
    ],
    crop: options.CropName = None,
    quality: options.Quality = None,
    method: options.Method = None,
    model: options.Model = None,
    classes: options.Classes = None,
    camera: options.Camera = None,
    ball_mm: options.BallMm = None,
    marker_mm: options.MarkerMm = None,
    distance_m: options.DistanceM = None,
    min_score: options.MinScore = None,
    plausible_mm: options.Plausible = None,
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
    flange_from_camera: options.FlangeFromCamera = None,
    gripper_radius_mm: options.GripperRadius = None,
    fingers: options.Fingers = None,
    finger_width_mm: options.FingerWidth = None,
    touch_leaves: options.TouchLeaves = None,
    workspace_m: options.Workspace = None,
    pick_diameter_mm: options.PickDiameter = None,
    pick_min_score: options.PickMinScore = None,
    pick_blush: options.PickBlush = None,
    ros: options.Ros = False,
    view: options.View = False,
    view_address: options.ViewAddress = "127.0.0.1:8470",
    serve: options.Serve = False,
    serve_address: options.ServeAddress = "127.0.0.1:8471",
    serve_token_file: options.ServeTokenFile = None,
) -> None:
    """Outline, place and size the fruit in every frame. Several methods are named with commas."""
    config = options.configure(context)
    if config.stages and not out:
        raise InputError("--stages saves images; add --out DIR")
    if len(names) > 1 and (config.base_from_camera or config.trajectory):
        raise InputError("a pose belongs to one camera; run each camera by itself, or take the poses from tf")
    if len(names) > 1 and config.flange_from_camera:
        raise InputError("flange_from_camera describes one camera; run each camera by itself")
    if config.camera and sum(map(names_camera, names)) > 1:
        raise InputError("--camera describes one camera; run each by itself, or let them use their own calibration")
    if config.gripper_radius_mm and config.workspace_m and not config.base_frame:
        raise InputError("the workspace is in the robot's frame; name that with --base-frame")
    if config.flange_from_camera and not config.base_frame:
        raise InputError(
            "flange_from_camera applies to a robot's poses; give --base-frame, and --trajectory or --serve"
        )
    if config.realtime or any(map(names_camera, names)):
        reuse_freed_memory()
    servers = Servers(config, view_address if view else None, serve_address if serve else None, serve_token_file)
    pipelines = _pipelines(config, names)
    runtime = Runtime(config.threads)
    with ExitStack() as stack:
        sources = [stack.enter_context(open_source(name, config)) for name in names]
        _name_apart(sources, names)
        jobs = list(itertools.product(servers.watching(sources), pipelines))
        rates_hz = _for_each(jobs, config.rate_hz or (0.0,), "--rate")
        priorities = _for_each(jobs, config.priority or (0,), "--priority")
        pickers = {}
        for (source, pipeline), job_hz, rank in zip(jobs, rates_hz, priorities, strict=True):
            own = servers.postprocessors(source, pipeline.config.method, job_hz)
            runtime.add(source, pipeline, *own, rate_hz=job_hz or None, priority=rank)
            pickers[source.name, pipeline.config.method] = next((s for s in own if isinstance(s, Picker)), None)
        folder, faults = result_folder(config, sources, pipelines, out), FaultLog(several=len(sources) > 1)
        outputs = [*standard_outputs(config, sources, pipelines, folder, json=json), faults]
        outputs += [CsvRows(out, sources)] if out else []
        outputs += servers.open(stack, pickers)
        outputs += [RosOutput(pickers)] if ros else []
        with stopping_on_signals(runtime.stop, deadline_s=DEADLINE_S) as signals:
            try:
                runtime.run(outputs, lambda: _announce(sources, pipelines, servers))
            except BrokenPipeError:
                silence_output()  # the reader has all that it wants
                servers.board.end("stopped")
            servers.board.end("stopped" if signals else "ended")
            stack.close()
    if folder and (not signals or any(map(names_camera, names))):
        folder.mark_complete()
    finish(names, sources, signals)
    if faults.failed:
        raise typer.Exit(1)


def finish(names: Sequence[str], sources: Sequence[Source], signals: list[int]) -> None:
    """A signal is how a camera's run ends, but it leaves a file's unfinished."""
    if signals and not any(map(names_camera, names)):
        raise typer.Exit(128 + signals[0])
    if any(source.skipped for source in sources):
        raise typer.Exit(1)


def _name_apart(sources: Sequence[Source], names: Sequence[str]) -> None:
    """Sources of one name go by the path that was typed."""
    own = [source.name for source in sources]
    for source, name in zip(sources, names, strict=True):
        source.name = text_name(name) if own.count(source.name) > 1 else source.name


def _pipelines(config: Config, sources: Sequence[str]) -> list[Pipeline]:
    """Live jobs share the threads. A file's frames take one each."""
    methods = [name.strip() for name in config.method.split(",")]
    files = sum(not names_camera(name) for name in sources)
    # Decoding a file keeps a core busy. A network's thread that has to wait for that core holds up the others.
    shared = min(config.threads, usable_cores() - files) // (len(sources) * len(methods))
    config = config.replace(threads=max(1, shared)) if config.realtime or files < len(sources) else config.for_files()
    # Beside a learned method, the device and the model are meant for that one.
    plain = config.replace(device="cpu", model="", quality="fast") if set(methods) & set(LEARNED_METHODS) else config
    return [Pipeline(config if name in LEARNED_METHODS else plain, method=name) for name in methods]


def _for_each(jobs: Sequence[object], values: tuple[T, ...], flag: str) -> tuple[T, ...]:
    if len(values) not in (1, len(jobs)):
        raise InputError(f"{flag} takes one value, or {len(jobs)}: one for each method of each source")
    return values * (len(jobs) // len(values))


def _announce(sources: Sequence[Source], pipelines: Sequence[Pipeline], servers: Servers) -> None:
    servers.board.start()
    if any(source.live for source in sources):
        gc.freeze()  # a full collection of all that is loaded would hold up a frame
        warn("ready: " + ", ".join(f"{pipeline.config.method} on {pipeline.device}" for pipeline in pipelines))
    systemd.notify("READY=1")
