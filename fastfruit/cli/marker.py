"""`fastfruit marker`."""

from pathlib import Path
from typing import Annotated

import typer

from fastfruit.formats.pages import write_page
from fastfruit.measure.markers import marker_pattern
from fastfruit.outputs.terminal import printable


def marker(
    out: Annotated[Path, typer.Option(help="A new file.", metavar="FILE.pdf")] = Path("marker.pdf"),
    marker_mm: Annotated[float, typer.Option(min=20, max=250, help="The side of its black square.")] = 70,
    paper: Annotated[str, typer.Option(help="a4, letter or a3.")] = "a4",
) -> None:
    """Print a card that gives photos their scale. Hold it beside the fruit."""
    advice = f"Glue it to card, with a white rim. Hold it beside the fruit, and give --marker-mm {marker_mm:g}."
    write_page(out, marker_pattern(), marker_mm, [advice], paper)
    typer.echo(f"{printable(str(out))}: print it at 100%, and check that the black square measures {marker_mm:g} mm")
