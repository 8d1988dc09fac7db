"""`fastfruit bench`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from fastfruit.cli import options
from fastfruit.errors import warn
from fastfruit.formats.documents import read_document
from fastfruit.methods import METHODS
from fastfruit.outputs.terminal import new_table, plain_console, printable, progress_bar

if TYPE_CHECKING:
    from fastfruit.diagnostics.bench import Report


def bench(
    context: typer.Context,
    method: Annotated[str | None, typer.Option(help="Methods, with commas.", show_default="all")] = None,
    seconds: Annotated[float, typer.Option(min=0.05, max=3600, help="For each method.")] = 4,
    threads: options.Threads = None,
    device: options.Device = None,
    fps: options.Fps = None,
    resolution: options.Resolution = None,
    config_file: options.ConfigFile = None,
    json: options.Json = False,
    compare: Annotated[Path | None, typer.Option(help="An earlier run's --json.", metavar="OLD.json")] = None,
) -> None:
    """Time every method and kernel on this machine, on rendered frames at a camera's rate."""
    from fastfruit.diagnostics import bench as timing

    config = options.configure(context)
    old = read_document(compare, timing.Report, "benchmark result") if compare else None
    methods = [name.strip() for name in method.split(",")] if method else list(METHODS)
    with progress_bar(plain_console(stderr=True)) as progress:
        task = progress.add_task("", total=len(methods) + 2)
        report = timing.bench(config, methods, seconds, lambda step: progress.update(task, advance=1, description=step))
    if old and (old.machine, old.threads, old.fps) != (report.machine, report.threads, report.fps):
        warn(f"{compare} is from another machine or other settings: {old.machine}, {old.threads} threads")
    changes = _changes(report, old) if old else {}
    if json:
        typer.echo(msgspec.json.encode(msgspec.to_builtins(report) | ({"time_over_old": changes} if old else {})))
    else:
        _print(report, changes, compared=old is not None)


def _changes(new: "Report", old: "Report") -> dict[str, float]:
    """Ratios of the medians, for all that both runs timed at the same size."""

    def medians(report: "Report") -> dict[tuple[str, str], float]:
        methods = {(name, times.size): times.age_p50_ms for name, times in report.methods.items()}
        return methods | {(name, times.size): times.p50_ms for name, times in report.kernels.items()}

    before = medians(old)
    return {key[0]: round(ms / before[key], 3) for key, ms in medians(new).items() if before.get(key)}


def _print(report: "Report", changes: dict[str, float], *, compared: bool) -> None:
    def change(name: str) -> list[str]:
        return [f"{changes[name] - 1:+.0%}" if name in changes else "–"] * compared

    console, extra = plain_console(), ["time"] * compared
    console.print(printable(report.machine + (f", power mode {report.power_mode}" if report.power_mode else "")))
    console.print(f"Rendered frames at {report.fps:g} Hz, {report.threads} threads; times in ms\n")
    table = new_table("method", "size", "on", "fruit", "age p50", "p99", "dropped", "W", *extra, left=("method",))
    for name, m in report.methods.items():
        ages = f"{m.age_p50_ms:.1f}", f"{m.age_p99_ms:.1f}"
        watts = f"{m.power_w:.1f}" if m.power_w else "–"
        table.add_row(name, m.size, m.device, f"{m.fruit:.0f}", *ages, f"{m.dropped}/{m.frames}", watts, *change(name))
    console.print(table, "")
    for name, m in report.methods.items():
        console.print(f"{name}: " + ", ".join(f"{step} {ms:.2f}" for step, ms in m.stages_ms.items()))
    table = new_table("kernel", "size", "p50", "p99", *extra, left=("kernel",))
    for name, k in report.kernels.items():
        table.add_row(name, k.size, f"{k.p50_ms:.3f}", f"{k.p99_ms:.3f}", *change(name))
    console.print("", table, "")
    heat = f"; hottest zone {report.temperature_c:.0f} °C" if report.temperature_c else ""
    if report.peak_memory_mb:
        console.print(f"Peak memory {report.peak_memory_mb:.0f} MB, the renderer's included{heat}")
