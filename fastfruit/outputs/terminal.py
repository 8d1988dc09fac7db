"""Tables, a summary and a progress bar, for people."""

import errno
import math
import time
from collections import Counter

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from fastfruit.frame import Frame
from fastfruit.outputs.histogram import Histogram
from fastfruit.result import Result

TABLE_FRAMES = 5  # longer sources get a line a frame
TABLE_ROWS = 25


def printable(text: str) -> str:
    """One line without control characters, which a file's name could otherwise send to the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        self.quiet = True
        raise BrokenPipeError(errno.EPIPE, "the reader has gone")


def plain_console(*, stderr: bool = False) -> Console:
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def new_table(*columns: str, left: tuple[str, ...] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(column, justify="left" if column in left else "right")
    return table


def progress_bar(console: Console) -> Progress:
    columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


class Summary:
    """A table for each of a few frames, a line for each of many, and a line a second for a live source."""

    def __init__(self, frame_count: int | None, device: str, *, live: bool = False, several: bool = False) -> None:
        self._console = plain_console()
        if not self._console.is_terminal:  # a file has room for each row on one line
            self._console.width = 160
        self._device, self._live, self._several = device, live, several
        self._tables = frame_count is not None and frame_count <= TABLE_FRAMES
        self._diameters_mm, self._times_ms, self._ages_ms = Histogram(), Histogram(), Histogram()
        self._unmeasured, self._no_pick, self._faults = Counter[str](), Counter[str](), Counter[str]()
        self._targets: int | None = None
        self._dropped: dict[str, int] = {}
        self._next_lines: dict[str, float] = {}
        self._progress = progress_bar(self._console)
        self._task = self._progress.add_task("frames", total=frame_count)

    def write(self, frame: Frame, result: Result) -> None:
        self._progress.start()
        sized_mm = [fruit.diameter_mm for fruit in result.fruits if fruit.diameter_mm and not fruit.unmeasured]
        for diameter_mm in sized_mm:
            self._diameters_mm.add(diameter_mm)
        self._unmeasured.update(fruit.unmeasured for fruit in result.fruits if fruit.unmeasured)
        self._faults.update(check for check, fault in result.findings.items() if fault in result.faults)
        if result.picks is not None:
            self._targets = (self._targets or 0) + len(result.targets)
            reasons = (fruit.no_pick for fruit in result.fruits if fruit.no_pick and not fruit.unmeasured)
            self._no_pick.update(reason.partition(":")[0] for reason in reasons)  # what follows changes with each frame
        self._times_ms.add(sum(result.timings_ms.values()))
        self._ages_ms.add(result.age_ms or 0)
        job = f"{result.source} {result.method} " if self._several else ""
        self._dropped[job] = result.dropped
        self._progress.advance(self._task)

        line = f"{printable(job + result.name)}: {len(result.fruits)} fruit, {len(sized_mm)} sized"
        if self._live:
            if time.monotonic() < self._next_lines.get(job, 0):
                return
            self._next_lines[job] = time.monotonic() + 1
            depth = "no depth" if result.depth_valid is None else f"{result.depth_valid:.0%} depth"
            line += f"; {depth}, age {result.age_ms:.0f} ms, {result.dropped} dropped"
        line += f"; {len(result.targets)} targets" if result.picks is not None else ""
        causes = [fault.partition(";")[0] for fault in result.faults] or [f"no pose: {result.no_pose}"] * bool(
            result.no_pose
        )
        self._console.print(printable("; ".join([line, *causes])))
        if self._tables and result.fruits:
            self._console.print(_fruit_table(result))
            hidden_rows = len(result.fruits) - TABLE_ROWS
            self._console.print(f"… and {hidden_rows} more; --json lists them all\n" if hidden_rows > 0 else "")

    def close(self) -> None:
        if not self._times_ms:
            return
        self._progress.stop()
        frames, sized = len(self._times_ms), len(self._diameters_mm)
        median = f" (median {self._diameters_mm.percentile(50):.1f} mm)" if sized else ""
        self._console.print(
            f"{frames} frame{'s' * (frames > 1)}: {sized + self._unmeasured.total()} fruit, {sized} sized{median}, "
            f"{self._times_ms.percentile(50):.1f} ms a frame on {self._device}"
        )
        if self._live:
            p50_ms, p99_ms = self._ages_ms.percentile(50), self._ages_ms.percentile(99)
            self._console.print(
                f"  age p50 {p50_ms:.1f} ms, p99 {p99_ms:.1f} ms; {sum(self._dropped.values())} dropped"
            )
        for reason, count in self._unmeasured.most_common():
            self._console.print(f"  {count} not sized: {reason}")
        if self._targets is not None:
            self._console.print(f"  {self._targets} target{'s' * (self._targets != 1)}")
        for reason, count in self._no_pick.most_common():
            self._console.print(f"  {count} sized, but no target: {reason}")
        for check, count in self._faults.most_common():
            self._console.print(f"  the check of the {check} failed in {count} frame{'s' * (count > 1)}")


def _fruit_table(result: Result) -> Table:
    table = new_table("fruit", "score", "visible", "pixel", "x, y, z (m)", "diameter (mm)", left=("fruit",))
    if has_lengths := any(fruit.length_mm for fruit in result.fruits):
        table.add_column("length", justify="right")
    has_heat = result.detections.temperatures_c is not None
    if has_heat:
        table.add_column("°C", justify="right")
    if has_picks := result.picks is not None:
        for column in table.columns:
            column.no_wrap = True
        table.add_column("target", justify="left", overflow="fold")
    for fruit in sorted(result.fruits, key=lambda fruit: fruit.pick.rank if fruit.pick else math.inf)[:TABLE_ROWS]:
        x0, y0, x1, y1 = fruit.box
        place = " ".join(f"{value:6.3f}" for value in fruit.center_m) if fruit.center_m else "–"
        size = "–" if fruit.diameter_mm is None else f"{fruit.diameter_mm:.1f} ± {fruit.diameter_sd_mm:.1f}"
        length = [f"{fruit.length_mm:.0f}" if fruit.length_mm else "–"] * has_lengths
        heat = ["–" if fruit.temperature_c is None else f"{fruit.temperature_c:.1f}"] * has_heat
        pixel = f"{(x0 + x1) // 2}, {(y0 + y1) // 2:3d}"
        pick = [f"rank {fruit.pick.rank}" if fruit.pick else printable(fruit.no_pick or "")] * has_picks
        cells = f"{fruit.score:.2f}", f"{fruit.visible:.0%}", pixel, place, size, *length, *heat, *pick
        table.add_row(printable(fruit.label), *cells)
    return table
