"""`fastfruit train`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from fastfruit.errors import InputError
from fastfruit.methods import LEARNED_METHODS
from fastfruit.outputs.terminal import printable


def train(
    datasets: Annotated[
        list[Path] | None, typer.Argument(help="Sets with COCO, YOLO or LabelMe labels. The first names the classes.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="fused for round fruit, keypoints, or thermal.", show_default="by the labels")
    ] = None,
    out: Annotated[Path, typer.Option(help="The model folder to write.", metavar="DIR")] = Path("fastfruit-model"),
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to learn.")] = 8,
    start: Annotated[
        str | None, typer.Option(help="A model to continue from, or imagenet.", metavar="PATH", show_default="shipped")
    ] = None,
    prune: Annotated[bool, typer.Option("--prune", help="Halve the detector's inner widths, for speed.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Fine-tune a model, on a GPU if there is one. The same command resumes an interrupted run."""

    def report(line: str) -> None:
        typer.echo(printable(line))

    try:
        if method == "thermal":
            from fastfruit.training.thermal import train_thermal

            train_thermal(datasets or [], out, report)
        elif method in (*LEARNED_METHODS, None) and datasets:
            from fastfruit.training import train as training
            from fastfruit.training.fit import Schedule

            method = training.train(datasets, out, Schedule(minutes, seed, prune), method, start, report)
        else:
            raise InputError("train needs a DATASET and a method that learns: fused, keypoints or thermal")
    except ModuleNotFoundError as error:
        raise InputError(f"training needs {error.name}; in the checkout, run: pip install '.[train]'") from None
    report(f"Done. Use it with: fastfruit run SOURCE --method {method} --model {shlex.quote(str(out))}")
