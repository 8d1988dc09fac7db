"""`fastfruit train`."""

from pathlib import Path
from typing import Annotated

import typer

from fastfruit.errors import InputError
from fastfruit.inference.model import Model


def train(
    datasets: Annotated[
        list[Path] | None, typer.Argument(help="COCO sets. The first one's labels name the classes.")
    ] = None,
    method: Annotated[str, typer.Option(help="fused, whose model rough-edge shares, or thermal.")] = "fused",
    out: Annotated[Path, typer.Option(help="The model folder to write.", metavar="DIR")] = Path("fastfruit-model"),
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to train.")] = 30,
    start: Annotated[
        str | None, typer.Option(help="A model to continue from.", metavar="PATH", show_default="ImageNet")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train a model, on a GPU if there is one. The same command resumes an interrupted run."""
    try:
        if method == "thermal":
            from fastfruit.training.thermal import train_thermal

            train_thermal(datasets or [], out, typer.echo)
        elif method in ("fused", "rough-edge") and datasets:
            from fastfruit.training import train as training
            from fastfruit.training.fit import Schedule

            training.train(
                datasets,
                out,
                Schedule(minutes, seed),
                Model.load(start) if start else None,
                typer.echo,
                keypoints=False,
            )
        else:
            raise InputError("train needs a DATASET and a method that learns: fused, rough-edge or thermal")
    except ModuleNotFoundError as error:
        raise InputError(f"training needs {error.name}; in the checkout, run: pip install '.[train]'") from None
    typer.echo(f"Done. Use it with: fastfruit run SOURCE --method {method} --model {out}")
