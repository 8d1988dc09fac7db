"""The commands, and how their errors are shown."""

import logging
import os
import sys
from importlib import metadata
from typing import Annotated

import cv2
import typer

from fastfruit import kernels
from fastfruit.cli.bench import bench
from fastfruit.cli.calibrate import calibrate
from fastfruit.cli.demo import demo
from fastfruit.cli.doctor import doctor
from fastfruit.cli.evaluate import evaluate
from fastfruit.cli.growth import growth
from fastfruit.cli.label import label
from fastfruit.cli.marker import marker
from fastfruit.cli.record import record
from fastfruit.cli.run import run
from fastfruit.cli.survey import survey
from fastfruit.cli.train import train
from fastfruit.errors import InputError
from fastfruit.outputs.terminal import printable
from fastfruit.sources.live import cameras_hang

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(demo)
app.command()(run)
app.command()(record)
app.command()(calibrate)
app.command()(survey)
app.command()(growth)
app.command()(marker)
app.command("eval")(evaluate)
app.command()(label)
app.command()(train)
app.command()(bench)
app.command()(doctor)


@app.callback(invoke_without_command=True)
def _top_level(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Each fruit's outline, 3D centre and size from an RGB-D camera."""
    try:
        target = kernels.simd_target()
    except ValueError as error:
        raise InputError(str(error)) from None
    if version:
        typer.echo(f"fastfruit {metadata.version('fastfruit')} ({target})")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def _complain(message: str) -> None:
    sys.stderr.write(f"fastfruit: {printable(message)}\n")


class _Complaints(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _complain(record.getMessage())


def run_app() -> int:
    status = _run()
    if cameras_hang():
        sys.stdout.flush()
        os._exit(status)
    return status


def _run() -> int:
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # silent; OpenCV 4 has this at its top level
    cv2.setNumThreads(1)  # its calls here are too short to share out
    logging.getLogger("fastfruit").handlers = [_Complaints()]
    try:
        return int(app(prog_name="fastfruit", standalone_mode=False) or 0)
    except InputError as error:
        _complain(str(error))
    except typer.TyperException as error:
        _complain(f"{error.format_message()} See --help.")
    except OSError as error:
        _complain(f"{error.filename or 'output'}: {error.strerror or error}; check the path and the free space")
    return 2
