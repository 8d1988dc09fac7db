"""Tables, a summary and a progress bar, for people."""

import statistics
from array import array
from collections import Counter

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from fastfruit.frame import Frame
from fastfruit.fruit import Result

TABLE_FRAMES = 5  # longer sources get a line a frame
TABLE_ROWS = 25


def printable(text: str) -> str:
    """One line without control characters, which a file's name could otherwise send to the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def plain_console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def new_table(*columns: str, left: tuple[str, ...] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(column, justify="left" if column in left else "right")
    return table


def progress_bar(console: Console) -> Progress:
    columns = [*Progress.get_default_columns(), MofNCompleteColumn()]
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


class Summary:
    def __init__(self, frame_count: int | None) -> None:
        self._console = plain_console()
        self._tables = frame_count is not None and frame_count <= TABLE_FRAMES
        self._diameters_mm, self._times_ms = array("f"), array("f")
        self._unmeasured: Counter[str] = Counter()
        self._progress = progress_bar(self._console)
        self._task = self._progress.add_task("frames", total=frame_count)
        self._progress.start()

    def write(self, frame: Frame, result: Result) -> None:
        sized_mm = [fruit.diameter_mm for fruit in result.fruits if fruit.diameter_mm is not None]
        self._diameters_mm.extend(sized_mm)
        self._unmeasured.update(fruit.unmeasured for fruit in result.fruits if fruit.unmeasured)
        self._times_ms.append(sum(result.timings_ms.values()))
        self._console.print(f"{printable(result.name)}: {len(result.fruits)} fruit, {len(sized_mm)} sized")
        if self._tables and result.fruits:
            self._console.print(_fruit_table(result))
            hidden_rows = len(result.fruits) - TABLE_ROWS
            self._console.print(f"… and {hidden_rows} more; --json lists them all\n" if hidden_rows > 0 else "")
        self._progress.advance(self._task)

    def close(self) -> None:
        self._progress.stop()
        if not self._times_ms:
            return
        frames, sized = len(self._times_ms), len(self._diameters_mm)
        median = f" (median {statistics.median(self._diameters_mm):.1f} mm)" if sized else ""
        self._console.print(
            f"{frames} frame{'s' * (frames > 1)}: {sized + self._unmeasured.total()} fruit, {sized} sized{median}, "
            f"{statistics.median(self._times_ms):.1f} ms a frame"
        )
        for reason, count in self._unmeasured.most_common():
            self._console.print(f"  {count} not sized: {reason}")


def _fruit_table(result: Result) -> Table:
    table = new_table("fruit", "score", "visible", "pixel", "x, y, z (m)", "diameter (mm)", left=("fruit",))
    has_heat = result.detections.temperatures_c is not None
    if has_heat:
        table.add_column("°C", justify="right")
    for fruit in result.fruits[:TABLE_ROWS]:
        x0, y0, x1, y1 = fruit.box
        place = " ".join(f"{value:6.3f}" for value in fruit.center_m) if fruit.center_m else "–"
        size = "–" if fruit.unmeasured else f"{fruit.diameter_mm:.1f} ± {fruit.diameter_sd_mm:.1f}"
        heat = [f"{fruit.temperature_c:.1f}"] if has_heat else []
        pixel = f"{(x0 + x1) // 2}, {(y0 + y1) // 2:3d}"
        table.add_row(printable(fruit.label), f"{fruit.score:.2f}", f"{fruit.visible:.0%}", pixel, place, size, *heat)
    return table
