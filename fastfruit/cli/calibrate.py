"""`fastfruit calibrate`."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import typer

from fastfruit.calibration.board import MARKER_FRACTION, Board
from fastfruit.calibration.hand_eye import MAX_ERROR_MM, HandEye, solve_hand_eye
from fastfruit.calibration.motions import angle_deg
from fastfruit.calibration.pairing import PoseFile, with_poses
from fastfruit.calibration.settings import check_destination, pose_numbers, write_settings
from fastfruit.calibration.solver import Mount
from fastfruit.calibration.tf import Links, tf_messages
from fastfruit.calibration.views import View, ViewChooser
from fastfruit.camera.transforms import rigid
from fastfruit.cli import options
from fastfruit.cli.signals import stopping_on_signals
from fastfruit.config import Pose
from fastfruit.errors import InputError, warn
from fastfruit.formats.pages import PAPERS_MM
from fastfruit.outputs.terminal import printable
from fastfruit.sources import Source, open_source

MAX_DEPTH_ERROR = 0.02  # what a fruit's diameter_sd_mm allows for
_BOARD = Board()


def calibrate(
    context: typer.Context,
    name: Annotated[
        str | None, typer.Argument(metavar="SOURCE", help="Photos of the board, a recording or a camera.")
    ] = None,
    print_board: Annotated[
        Path | None, typer.Option(help="Only write the board, to print.", metavar="FILE.pdf")
    ] = None,
    paper: Annotated[str, typer.Option(help=f"For --print-board: {', '.join(PAPERS_MM)}.")] = "a4",
    mount: Annotated[Mount | None, typer.Option(help="Where the camera is.", case_sensitive=False)] = None,
    poses: Annotated[
        Path | None,
        typer.Option(
            "--poses", "--trajectory", help="The flange's poses: a line for each photo, or over time.", metavar="FILE"
        ),
    ] = None,
    base_frame: Annotated[str | None, typer.Option(help="The frame that the poses are in.", metavar="NAME")] = None,
    flange_frame: Annotated[str | None, typer.Option(help="Take this frame's poses from tf.", metavar="NAME")] = None,
    square_mm: Annotated[
        float | None, typer.Option(help="A square's side, as measured.", show_default=f"{_BOARD.square_mm:g}")
    ] = None,
    squares: Annotated[str, typer.Option(help="Of your own board.", metavar="COLUMNSxROWS")] = "7x5",
    marker_mm: Annotated[float | None, typer.Option(help="Of your own board.", show_default="3/4 of a square")] = None,
    dictionary: Annotated[str, typer.Option(help="Of your own board.", metavar="NAME")] = _BOARD.dictionary,
    out: Annotated[Path, typer.Option(help="The settings file to write.", metavar="FILE")] = Path("calibration.toml"),
    update: Annotated[bool, typer.Option("--update", help="Change the calibration in an existing --out.")] = False,
    max_error_mm: Annotated[
        float, typer.Option(min=0.1, max=50, help="Refuse a larger residual or uncertainty.")
    ] = MAX_ERROR_MM,
    json: options.Json = False,
    camera: options.Camera = None,
    config_file: options.ConfigFile = None,
    fps: options.Fps = None,
    resolution: options.Resolution = None,
    exposure_ms: options.ExposureMs = None,
    topics: options.Topics = None,
) -> None:
    """Find the pose of a wrist camera or a fixed one, from a ChArUco board and the robot's poses."""
    board = _board(squares, square_mm, marker_mm, dictionary)
    if print_board and not name:
        board.write_pdf(print_board, paper)
        typer.echo(f"{printable(str(print_board))}: print it at 100%, check its ruler, and glue it to something flat")
        return
    if print_board or not name:
        raise InputError("first write the board with --print-board board.pdf alone; then give a SOURCE that shows it")
    if mount is None:
        raise InputError("give --mount wrist for a camera on the arm, or --mount fixed for one that watches the arm")
    if bool(poses) == bool(flange_frame):
        raise InputError("give the robot's poses in one way: --poses FILE, or --flange-frame NAME for tf")
    config = options.configure(context)
    present = check_destination(out, mount, config.base_frame, update=update)
    base_frame = config.base_frame or present.base_frame
    if not base_frame and (flange_frame or mount is Mount.FIXED):
        raise InputError("name the robot's frame with --base-frame; there is no default, since robots differ")

    links = Links(base_frame, flange_frame) if flange_frame else None
    config = config.replace(base_frame="", base_from_camera=(), trajectory="", realtime=False)
    with open_source(name, config) as source:
        if links:
            with tf_messages(name) as messages:
                chooser = ViewChooser(source, board, config.fps)
                if source.live:
                    links.wait_for(messages)
                views = _watch(source, chooser) if source.live else list(chooser)
            found = links.poses_at(views, messages)
        elif poses and source.live:
            views = _watch(source, ViewChooser(source, board, config.fps), poses.stat)
            found = PoseFile(poses, source).poses_at(views)  # the robot has been writing it until now
        elif poses:
            file = PoseFile(poses, source)
            found = file.poses_at(views := list(ViewChooser(source, board, config.fps, photos=file.by_line)))
        views, base_from_flange = with_poses(views, found, source.skip)
    sightings, measured = [view.sighting for view in views], square_mm is not None
    result = solve_hand_eye(mount, sightings, base_from_flange, board, measured=measured, max_error_mm=max_error_mm)
    write_settings(out, mount, result.pose, base_frame)

    command = None
    if links:
        holder = links.flange_frame if mount is Mount.WRIST else links.base_frame
        command = links.publishing_command(holder, views[0].optical_frame, result.pose)
    if json:
        typer.echo(msgspec.json.encode(_fields(result, views) | {"tf_command": command}))
    else:
        for line in _lines(result, out, getattr(present, mount.setting), command):
            typer.echo(printable(line))
    for fault in (faults := _faults(result, views)):
        warn(fault)
    if faults or source.skipped:
        raise typer.Exit(1)


def _board(squares: str, square_mm: float | None, marker_mm: float | None, dictionary: str) -> Board:
    if not (counts := re.fullmatch(r"\s*([0-9]{1,2})\s*[xX×,]\s*([0-9]{1,2})\s*", squares)):
        raise InputError(f"--squares must be the columns and the rows, like 7x5, not {squares!r}")
    if marker_mm is not None and not square_mm:
        raise InputError("--marker-mm needs --square-mm too")
    fraction = marker_mm / square_mm if marker_mm is not None and square_mm else MARKER_FRACTION
    square_mm = _BOARD.square_mm if square_mm is None else square_mm
    return Board(int(counts[1]), int(counts[2]), square_mm, fraction, dictionary)


def _watch(source: Source, chooser: ViewChooser, check_poses: Callable[[], object] = lambda: None) -> list[View]:
    """Until Ctrl-C. A wrong file name should show at the first view, and not after the last."""
    views: list[View] = []
    with stopping_on_signals(source.interrupt):
        warn("ready: stop the arm for a second at each of 20 poses, then press Ctrl-C")
        for view in chooser:
            if not views:
                check_poses()
            views.append(view)
            warn(f"view {len(views)} is taken")
    return views


def _fields(result: HandEye, views: list[View]) -> dict[str, object]:
    figures = ("residual_mm", "uncertainty_mm", "uncertainty_deg", "square_mm", "depth_ratio")
    return {
        "version": 1,
        result.mount.setting: pose_numbers(result.pose),
        **{name: (value := getattr(result, name)) and round(value, 4) for name in figures},
        "views": [
            {"name": view.name, "residual_mm": round(float(residual_mm), 2), "used": bool(good)}
            for view, residual_mm, good in zip(views, result.residuals_mm, result.good, strict=True)
        ],
    }


def _lines(result: HandEye, out: Path, before: Pose, command: str | None) -> list[str]:
    worst_mm, ratio = result.residuals_mm[result.good].max(), result.depth_ratio
    lines = [
        f"{result.mount.setting} = {pose_numbers(result.pose)}",
        f"Residual     {result.residual_mm:.1f} mm over {result.good.sum()} views, and {worst_mm:.1f} mm at most",
        f"Uncertainty  ±{result.uncertainty_mm:.1f} mm, ±{result.uncertainty_deg:.2f}°",
        f"Depth scale  {ratio:.3f} of the board's distance"
        if ratio
        else "Depth scale  not checked: no depth on the board",
        f"Saved in     {out}",
    ]
    if before:
        old = rigid(before, result.mount.setting)
        shift_mm, turn_deg = 1000 * np.linalg.norm((old - result.pose)[:3, 3]), angle_deg(old, result.pose)
        lines.append(f"Replaced     {pose_numbers(old)}, {shift_mm:.1f} mm and {turn_deg:.2f}° away")
    return lines + (["For tf, publish this in place of any link that the camera has now:", command] if command else [])


def _faults(result: HandEye, views: list[View]) -> list[str]:
    faults = [
        f"left out {view.name}: it is {residual_mm:.0f} mm from where the other views put the board; check its pose"
        for view, residual_mm, good in zip(views, result.residuals_mm, result.good, strict=True)
        if not good
    ]
    if result.depth_ratio and abs(error := result.depth_ratio - 1) > MAX_DEPTH_ERROR:
        faults.append(
            f"the depth reads {abs(error):.1%} too {'far' if error > 0 else 'near'}, which is "
            f"{1000 * abs(error) * result.distance_m:.0f} mm at {result.distance_m:.2f} m, and fruit will be as wrong; "
            f"multiply the camera file's depth_unit_m by {1 / result.depth_ratio:.4g}, or calibrate the camera's depth"
        )
    return faults
