"""`fastfruit survey`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from fastfruit.cli import options
from fastfruit.cli.survey_options import date_in, grades_in, in_range, numbers_in
from fastfruit.cores import usable_cores
from fastfruit.errors import InputError, warn
from fastfruit.formats.documents import read_document, text_name
from fastfruit.outputs.terminal import new_table, plain_console, printable, progress_bar
from fastfruit.pipeline import Pipeline
from fastfruit.sources import names_camera

if TYPE_CHECKING:
    from fastfruit.survey.passes import Job
    from fastfruit.survey.records import Pass


def survey(
    context: typer.Context,
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE...", help="Recordings, videos, sets or folders of photos.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder, or a survey to continue.", metavar="DIR")],
    block: Annotated[str | None, typer.Option(help="The report's title.", metavar="NAME", show_default="DIR")] = None,
    date: Annotated[
        str | None, typer.Option(help="The day of the recording.", metavar="YYYY-MM-DD", show_default="the source's")
    ] = None,
    max_range: Annotated[
        float, typer.Option(min=0.1, max=50, help="Fruit beyond this many metres is the next row's.")
    ] = 2.5,
    different_rows: Annotated[
        bool, typer.Option("--different-rows", help="No two passes show the same trees: add them up.")
    ] = False,
    grades: Annotated[str, typer.Option(help="The limits between size grades.", metavar="MM,...")] = "60,65,70,75",
    count_fallen: Annotated[bool, typer.Option("--count-fallen", help="Fruit on the ground counts too.")] = False,
    weight: Annotated[
        list[str] | None, typer.Option(help="Grams = A × mm^B. Once for each class.", metavar="[CLASS=]A,B")
    ] = None,
    tree_spacing_m: Annotated[
        float | None, typer.Option("--tree-spacing-m", "--tree-spacing", help="Gives the fruit on each tree.")
    ] = None,
    row_spacing_m: Annotated[
        float | None, typer.Option("--row-spacing-m", "--row-spacing", help="With --weight, gives tonnes a hectare.")
    ] = None,
    length_m: Annotated[
        str | None, typer.Option(help="Of all rows, or of each.", metavar="M,...", show_default="as measured")
    ] = None,
    trees_per_photo: Annotated[float | None, typer.Option(help="Gives loose photos a length of row.")] = None,
    reference: Annotated[Path | None, typer.Option(help="Caliper sizes or hand counts.", metavar="FILE.csv")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Run on this Dask cluster.", metavar="ADDRESS")] = None,
    threads: Annotated[int | None, typer.Option(help="Cores to use.", show_default="all")] = None,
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
    device: options.Device = None,
    hue: options.Hue = None,
    fps: options.Fps = None,
    topics: options.Topics = None,
    base_frame: options.BaseFrame = None,
    trajectory: options.TrajectoryFile = None,
    flange_from_camera: options.FlangeFromCamera = None,
    config_file: options.ConfigFile = None,
) -> None:
    """Count and size the fruit of each row, and write a report. The same command resumes an interrupted survey."""
    from fastfruit.survey.block import Choices
    from fastfruit.survey.cautions import has_failed
    from fastfruit.survey.files import write_survey
    from fastfruit.survey.folder import locked
    from fastfruit.survey.gathering import gather
    from fastfruit.survey.passes import plan
    from fastfruit.survey.reference import read_references
    from fastfruit.survey.weights import parse_weights

    config = options.configure(context)
    choices = Choices(
        name=text_name(block or out.resolve().name),
        day=date_in(date, "--date") if date else None,
        grades_mm=grades_in(grades),
        weights=parse_weights(weight or []),
        different_rows=different_rows,
        count_fallen=count_fallen,
        tree_spacing_m=in_range(tree_spacing_m, "--tree-spacing-m", 0.05, 20, "metres"),
        row_spacing_m=in_range(row_spacing_m, "--row-spacing-m", 0.2, 20, "metres"),
        trees_per_photo=in_range(trees_per_photo, "--trees-per-photo", 0.01, 100, "trees"),
    )
    if trees_per_photo and not tree_spacing_m:
        raise InputError("--trees-per-photo needs the distance between the trees; give --tree-spacing-m")
    if flange_from_camera and not config.trajectory:
        raise InputError("flange_from_camera applies to a robot's poses; give --base-frame and --trajectory")
    _check(sources, out, one_pose=bool(config.trajectory))
    jobs = plan(sources, config, max_range, out)
    names = [job.name for job in jobs]
    lengths_m = _lengths_m(length_m, names) if length_m else {}
    references = read_references(reference, names) if reference else {}  # a wrong sheet is named before the long work
    if not scheduler and any(job.stored() is None for job in jobs):
        Pipeline(config)  # a wrong setting is one error, and not one for each row

    with locked(out):
        _check_earlier(out, jobs, [name for name, own in references.items() if own.by_id_mm], reference)
        passes, failed = _compute(jobs, out, threads or usable_cores(), scheduler)
        summary = write_survey(gather(passes, failed, choices, lengths_m, reference), out)
    _print(summary, out)
    if failed or any(has_failed(found) for _, found in passes):
        raise typer.Exit(1)


def _compute(
    jobs: "list[Job]", out: Path, cores: int, scheduler: str | None
) -> "tuple[list[tuple[Job, Pass]], dict[str, str]]":
    """The passes, and why each of the others is missing."""
    from fastfruit.survey.passes import compute_all

    pending = [job for job in jobs if job.stored() is None]
    if (out / "summary.json").exists() or len(pending) < len(jobs):
        warn(
            f"updating the survey in {out}: {len(jobs) - len(pending)} of {len(jobs)} passes are finished and unchanged"
        )
    with progress_bar(plain_console(stderr=True)) as progress:
        ended = progress.track(compute_all(pending, cores, scheduler), len(pending), description="passes")
        causes = {job.name: cause for job, cause in ended}
    stored = [(job, job.stored()) for job in jobs]
    passes = [(job, found) for job, found in stored if found]
    unshared = f"its worker did not write to {out}; every worker must see the same disk"
    failed = {job.name: causes.get(job.name) or unshared for job, found in stored if not found}
    messages = [f"{name}: {cause}" for name, cause in failed.items()]
    for message in messages if passes else messages[:-1]:
        warn(message)
    if not passes:
        raise InputError(messages[-1])
    return passes, failed


def _lengths_m(text: str, names: list[str]) -> dict[str, float]:
    if len(lengths_m := numbers_in(text)) not in (1, len(names)) or not 0.1 <= min(lengths_m) <= max(lengths_m) <= 5000:
        raise InputError(f"--length-m takes metres, up to 5000: one number, or one for each source, not {text!r}")
    return dict(zip(names, lengths_m * (len(names) // len(lengths_m)), strict=True))


def _check(sources: list[Path], out: Path, *, one_pose: bool) -> None:
    if cameras := [str(source) for source in sources if names_camera(str(source)) and not source.is_file()]:
        raise InputError(f"a survey reads recordings; make one with: fastfruit record {cameras[0]} --out row.mcap")
    if one_pose and len(sources) > 1:
        raise InputError("a trajectory belongs to one pass; survey each by itself")
    if out.exists() and not (out / "passes").is_dir() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is neither empty nor a survey; choose another --out")


class _EarlierRow(msgspec.Struct):
    row: str
    folder: str


class _Earlier(msgspec.Struct):
    rows: list[_EarlierRow]


def _check_earlier(out: Path, jobs: "list[Job]", numbered: list[str], reference: Path | None) -> None:
    """Against the survey that is in the folder already."""
    rows = read_document(path, _Earlier, "survey summary").rows if (path := out / "summary.json").exists() else []
    folders = {job.name: job.folder.name for job in jobs}
    if dropped := [earlier.row for earlier in rows if earlier.row not in folders]:
        warn(f"not named now, and so left out of the report: {', '.join(dropped)}; name them again to bring them back")
    for earlier in rows:
        if earlier.row in numbered and folders[earlier.row] != Path(earlier.folder).name:
            raise InputError(
                f"{reference}: {earlier.row} will be counted anew, which changes its ids; run without --reference, "
                "and read the ids off the new images"
            )


def _print(summary: dict[str, Any], out: Path) -> None:
    from fastfruit.survey.tables import row_lines

    lines, console = row_lines(summary), plain_console()
    titles = {"frames": "frames", "class": "class", "counted": "counted", "corrected_fruit": "corrected"}
    titles |= {"fallen": "fallen", "sized": "sized", "mean_mm": "mean mm"}
    shown = [key for key in titles if any(line.get(key) for line in lines) or key in ("counted", "sized")]
    table = new_table("pass", *map(titles.__getitem__, shown), left=("pass", "class"))
    for line in lines:
        cells = line | {"counted": f"{line['counted']}{' (unsure)' * bool(line['unsure'])}"}
        table.add_row(*(printable("–" if cells.get(key) in (None, "") else str(cells[key])) for key in ("row", *shown)))
    console.print(table)
    texts = [text for line in lines for text in _crop_load(line)]
    for row in summary["rows"]:
        none = [] if row["counted"] else [f"No fruit was {'counted' if row['left_out'] or row['fallen'] else 'found'}."]
        texts += [f"{row['row']}: {text}" for text in none + row["warnings"]]
    texts += summary["warnings"] + ([f"Reference: {summary['reference']}"] if summary["reference"] else [])
    for text in (*texts, f"Report: {out / 'report.html'}"):
        console.print(printable(text))


def _crop_load(line: dict[str, Any]) -> Iterator[str]:
    units = {"per_m": "fruit a metre", "per_tree": "a tree", "kg": "kg", "t_per_ha": "t/ha"}
    for prefix, kind in (("", "as seen"), ("corrected_", "corrected")):
        keys = {prefix + key: unit for key, unit in units.items() if prefix + key in line}
        if parts := [f"{line[k]} {unit} ({line[f'{k}_low']} to {line[f'{k}_high']})" for k, unit in keys.items()]:
            yield f"{line['row']}, {line['class']} {kind}{' (unsure)' * bool(line['unsure'])}: {', '.join(parts)}"
