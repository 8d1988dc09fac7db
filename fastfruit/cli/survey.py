"""`fastfruit survey`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from fastfruit.cli import options
from fastfruit.cores import usable_cores
from fastfruit.errors import InputError, warn
from fastfruit.formats.documents import read_document
from fastfruit.outputs.terminal import new_table, plain_console, printable, progress_bar
from fastfruit.pipeline import Pipeline
from fastfruit.sources import names_camera

if TYPE_CHECKING:
    from fastfruit.survey.passes import Job


def survey(
    context: typer.Context,
    sources: Annotated[
        list[Path], typer.Argument(metavar="SOURCE...", help="Recordings, videos, sets or folders of photos.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder, or a survey to continue.", metavar="DIR")],
    max_range: Annotated[
        float, typer.Option(min=0.1, max=50, help="Fruit beyond this many metres is the next row's.")
    ] = 2.5,
    different_rows: Annotated[
        bool, typer.Option("--different-rows", help="No two passes show the same trees: add them up.")
    ] = False,
    grades: Annotated[str, typer.Option(help="The limits between size grades.", metavar="MM,...")] = "60,65,70,75",
    weight: Annotated[str | None, typer.Option(help="The cultivar's grams = A × mm^B.", metavar="A,B")] = None,
    reference: Annotated[Path | None, typer.Option(help="Caliper sizes or hand counts.", metavar="FILE.csv")] = None,
    scheduler: Annotated[str | None, typer.Option(help="Run on this Dask cluster.", metavar="ADDRESS")] = None,
    threads: Annotated[int | None, typer.Option(help="Cores to use.", show_default="all")] = None,
    crop: options.CropName = None,
    quality: options.Quality = None,
    method: options.Method = None,
    model: options.Model = None,
    classes: options.Classes = None,
    camera: options.Camera = None,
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
    from fastfruit.survey.cautions import has_failed
    from fastfruit.survey.files import Survey, write_survey
    from fastfruit.survey.folder import locked
    from fastfruit.survey.passes import compute_all, plan
    from fastfruit.survey.reference import read_references

    config, grades_mm, coefficients = options.configure(context), _grades(grades), _weight(weight)
    _check(sources, out, one_pose=bool(config.trajectory))
    if flange_from_camera and not config.trajectory:
        raise InputError("flange_from_camera applies to a robot's poses; give --base-frame and --trajectory")
    jobs = plan(sources, config, max_range, out)
    references = read_references(reference, [job.name for job in jobs]) if reference else {}
    pending, faults = [job for job in jobs if job.stored() is None], {}
    if pending and not scheduler:
        Pipeline(config)  # a wrong setting is one error, and not one for each row
    context.with_resource(locked(out))
    if (out / "summary.json").exists() or len(pending) < len(jobs):
        warn(
            f"updating the survey in {out}: {len(jobs) - len(pending)} of {len(jobs)} passes are finished and unchanged"
        )
    _check_earlier(out, jobs, [name for name, reference in references.items() if reference.by_id_mm], reference)

    cores = threads or usable_cores()
    with progress_bar(plain_console(stderr=True)) as progress:
        for job, fault in progress.track(compute_all(pending, cores, scheduler), len(pending), description="passes"):
            if fault:
                faults[job.name] = fault
    passes = {job.name: found for job in jobs if (found := job.stored())}
    unshared = f"its worker did not write to {out}; every worker must see the same disk"
    faults = {job.name: faults.get(job.name, unshared) for job in jobs if job.name not in passes}
    *earlier, last = [f"{name}: {fault}" for name, fault in faults.items()] or [""]
    for message in (*earlier, last) if passes and faults else earlier:
        warn(message)
    if not passes:
        raise InputError(last)
    for name, found in passes.items():
        if (
            unknown := sorted(key for key in references[name].by_id_mm if not 0 < key <= len(found.fruits))
            if name in references
            else []
        ):
            raise InputError(f"{reference}: {name} has no fruit {unknown[0]}; read the ids off this survey's pictures")

    summary = write_survey(Survey(jobs, passes, faults, references, grades_mm, coefficients, different_rows), out)
    _print(summary, out)
    if faults or any(map(has_failed, passes.values())):
        raise typer.Exit(1)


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
                "and read the ids off the new pictures"
            )


def _numbers(text: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        return []
    return numbers if all(0 < number < math.inf for number in numbers) else []


def _grades(text: str) -> list[float]:
    if not (limits := _numbers(text)) or limits != sorted(set(limits)):
        raise InputError(f"--grades must be rising millimetres, such as 60,65,70,75, not {text!r}")
    return limits


def _weight(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    if len(numbers := _numbers(text)) != 2 or numbers[1] > 5:
        raise InputError(f"--weight must be A,B for grams = A × mm^B, such as 0.00045,3, not {text!r}")
    return numbers[0], numbers[1]


def _print(summary: dict[str, Any], out: Path) -> None:
    console, table = plain_console(), new_table("pass", "frames", "counted", "sized", "mean mm", left=("pass",))
    for row in summary["rows"] + ([summary["total"] | {"row": "all rows"}] if summary["total"] else []):
        means = ", ".join(f"{own['mean_mm']:.1f}" for own in row["classes"].values() if own["sized"])
        table.add_row(
            printable(row["row"]),
            str(row.get("frames", "")),
            f"{row['counted']}{' (unsure)' * bool(row['unsure'])}",
            str(row["sized"]),
            means or "–",
        )
    console.print(table)
    for row in summary["rows"]:
        for warning in row["warnings"]:
            console.print(printable(f"{row['row']}: {warning}"))
    console.print(printable(f"Report: {out / 'report.html'}"))
