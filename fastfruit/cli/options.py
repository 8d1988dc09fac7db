"""The options that commands share."""

from pathlib import Path
from typing import Annotated

import cv2
import typer

from fastfruit.config import Config
from fastfruit.methods import METHODS

_DEFAULT = Config()

Method = Annotated[str | None, typer.Option(help=f"One of: {', '.join(METHODS)}.", show_default=_DEFAULT.method)]
Model = Annotated[str | None, typer.Option(help="A model folder.", metavar="PATH", show_default="shipped")]
Camera = Annotated[Path | None, typer.Option(help="Intrinsics, instead of a set's camera.json.", metavar="FILE")]
MinScore = Annotated[float | None, typer.Option(help="Leave out weaker fruit.", show_default=str(_DEFAULT.min_score))]
Threads = Annotated[int | None, typer.Option(help="Threads to use.", show_default=str(_DEFAULT.threads))]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", help="TOML settings; flags override them.", metavar="FILE")
]
Hue = Annotated[
    str | None, typer.Option(help="For gray-patch: a colour, an angle, or a picture of the fruit.", show_default="red")
]
Stages = Annotated[bool, typer.Option("--stages", help="Also save pictures of the method's steps under --out.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Out = Annotated[Path | None, typer.Option(help="A new folder for results, pictures and settings.", metavar="DIR")]


def configure(file: Path | None, **flags: object) -> Config:
    """Also sets OpenCV's thread count, which belongs to the whole process."""
    config = (Config.load(file) if file else _DEFAULT).replace(**flags)
    cv2.setNumThreads(config.threads)
    return config
