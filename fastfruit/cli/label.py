"""`fastfruit label`."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from fastfruit.cli import options
from fastfruit.cli.class_map import ClassMap, parse_class_map
from fastfruit.cli.train import needing_pytorch, report
from fastfruit.cores import usable_cores
from fastfruit.errors import InputError
from fastfruit.outputs.terminal import plain_console, progress_bar
from fastfruit.sources import names_camera


def label(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(help="Photos, a video, a recording, or a labelled set to complete.")],
    out: Annotated[Path, typer.Option(help="A new folder for the images and their COCO labels.", metavar="DIR")],
    crop: options.CropName = None,
    class_map: ClassMap = "",
    examples: Annotated[
        Path | None, typer.Option(help="A few labelled photos of a new crop, to learn from first.", metavar="SET")
    ] = None,
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to learn from --examples.")] = 2.5,
    frames: Annotated[int, typer.Option(min=1, help="The most frames to take from a video or a recording.")] = 30,
    model: Annotated[str | None, typer.Option(help="Your own accurate model.", metavar="PATH")] = None,
    min_score: options.MinScore = None,
    threads: Annotated[int | None, typer.Option(help="Cores to use.", show_default="all")] = None,
    device: options.Device = None,
    topics: options.Topics = None,
) -> None:
    """Label fruit with the accurate model, for correcting in CVAT or Label Studio, and for train."""
    from fastfruit.labelling.labeller import Labeller

    config = options.configure(context).replace(threads=threads or min(usable_cores(), 16))
    if names_camera(str(source)) and not source.exists():
        raise InputError(f"label reads files; make one with: fastfruit record {source} --out row.mcap")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not an empty folder; choose another --out")
    labeller = Labeller(source, config, frames, parse_class_map(class_map))
    with ExitStack() as stack:
        if examples:
            with needing_pytorch():
                from fastfruit.training.fit import Schedule
                from fastfruit.training.train import Recipe, train

            recipe = Recipe(Schedule(minutes, 0), start=model, accurate=True, validates=False)
            model = stack.enter_context(tempfile.TemporaryDirectory())
            train([examples], Path(model), recipe, report)
        progress = stack.enter_context(progress_bar(plain_console(stderr=True)))
        task = progress.add_task("images", total=labeller.count)
        done = labeller.write(out, model or "", lambda: progress.advance(task))
    if not done.pictures:
        raise InputError(f"{source}: no image could be labelled")
    labels = [label for group in done.annotations.values() for label in group]
    new = sum(label.score is not None for label in labels)
    report(
        f"{len(done.pictures)} images, {len(labels)} labels, {new} of them model-labelled: {out / 'annotations.json'}"
    )
    if labeller.skipped:
        raise typer.Exit(1)
