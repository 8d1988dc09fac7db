"""The option that renames a labelled set's classes."""

from typing import Annotated

import typer

from fastfruit.errors import InputError
from fastfruit.formats.class_names import class_name

ClassMap = Annotated[str, typer.Option(help="Count the labels' classes as others.", metavar="NAME=CROP,...")]
LEFT_OUT = "other"  # the class of a name that is mapped to nothing


def parse_class_map(text: str) -> dict[str, str]:
    pairs = [class_name(item).partition("=") for item in text.split(",") if item.strip()]
    if not all(name.strip() and sign for name, sign, _ in pairs):
        raise InputError(f"--class-map takes pairs such as fuji=apple,gala=apple, not {text!r}")
    return {name.strip(): crop.strip() or LEFT_OUT for name, _, crop in pairs}
