"""`fastfruit train`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from fastfruit.cli.class_map import ClassMap, parse_class_map
from fastfruit.errors import InputError, warn
from fastfruit.methods import LEARNED_METHODS
from fastfruit.outputs.terminal import printable


def train(
    datasets: Annotated[
        list[Path] | None, typer.Argument(help="Labelled sets, as for eval. The first names the crops.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(help="fused, keypoints or thermal.", show_default="by the labels")
    ] = None,
    out: Annotated[Path, typer.Option(help="The model folder to write.", metavar="DIR")] = Path("fastfruit-model"),
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to learn.")] = 8,
    start: Annotated[
        str | None, typer.Option(help="A model to continue from, or imagenet.", metavar="PATH", show_default="shipped")
    ] = None,
    crops: Annotated[
        str | None, typer.Option(help="The crops to learn.", metavar="NAME,...", show_default="the first set's")
    ] = None,
    class_map: ClassMap = "",
    quality: Annotated[Literal["fast", "accurate"], typer.Option(help="The kind of model.")] = "fast",
    prune: Annotated[bool, typer.Option("--prune", help="Halve the detector's inner widths, for speed.")] = False,
    gentle: Annotated[bool, typer.Option("--gentle", help="Halve the learning rate, to polish a good model.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Fine-tune a model, on a GPU if there is one. The same command resumes an interrupted run."""
    fault, accurate = "", quality == "accurate"
    if accurate and (prune or method not in (None, "fused")):
        raise InputError("the accurate model is only a detector; leave --method and --prune out")
    if method == "thermal" and class_map:
        raise InputError("the thermal SVM knows one class, whatever its name; leave --class-map out")
    if method == "thermal":
        with needing_pytorch():
            from fastfruit.training.thermal import train_thermal

        train_thermal(datasets or [], out, report)
    elif method in (*LEARNED_METHODS, None) and datasets:
        with needing_pytorch():
            from fastfruit.training import train as training
            from fastfruit.training.fit import Schedule

        names = tuple(dict.fromkeys(name.strip().lower() for name in crops.split(","))) if crops else ()
        recipe = training.Recipe(
            Schedule(minutes, seed, prune, Schedule.learning_rate / (1 + gentle)),
            method,
            start,
            names,
            accurate,
            class_map=parse_class_map(class_map),
        )
        info, fault = training.train(datasets, out, recipe, report)
        method = "keypoints" if info.keypoints else "fused"
    else:
        raise InputError("train needs a DATASET and a method that learns: fused, keypoints or thermal")
    command = f"fastfruit run SOURCE --method {method} --model {shlex.quote(str(out))}"
    report(f"Saved. Try it with: {command}" if fault else f"Done. Use it with: {command}")
    if fault:
        warn(fault)


def report(line: str) -> None:
    typer.echo(printable(line))


@contextmanager
def needing_pytorch() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"training needs {error.name}; in the checkout, run: pip install '.[train]'") from None
