"""Which of a detector's classes are reported, and as what crop."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.crops import BALL, CROPS, Crop, crop_named
from fastfruit.errors import InputError, warn_once
from fastfruit.formats.class_names import crop_in


class Naming(NamedTuple):
    crops: dict[str, Crop]  # by label
    from_classes: Array  # classes×crops: 1 where a class counts as that crop


def as_crops(classes: Sequence[str], crops: dict[str, Crop], wanted: Sequence[str] = ()) -> Naming:
    """The user knows what grows there better than a model does, which may take a green apple for a pear.

    So any other class counts towards these crops, unless it is a ball, or only one of the two is a tube.
    """
    check_classes(wanted, list(crops))
    is_tube = np.array([crop.shape == "tube" for crop in crops.values()])
    rows = []
    for name in classes:
        alike = (is_tube == (crop_named(name).shape == "tube")) & (name != BALL)
        rows.append(np.array(list(crops)) == name if name in crops else alike)
    shares = np.array(rows, np.float32) / np.sum(rows, axis=1, keepdims=True).clip(1)
    columns = [list(crops).index(name) for name in wanted or crops]
    return Naming({name: crops[name] for name in wanted or crops}, shares[:, columns])


def by_class(classes: Sequence[str], offered: Sequence[str], config: Config, crop_of: Callable[[str], Crop]) -> Naming:
    """The `offered` classes keep their names, unless the settings choose a crop."""
    check_classes(config.classes, offered)
    wanted = config.classes or tuple(offered)
    if not config.crop_is_chosen:
        columns = [[name == label for label in wanted] for name in classes]
        return Naming({label: crop_of(label) for label in wanted}, np.array(columns, np.float32))
    if not config.classes and config.crop in offered:
        wanted = (config.crop,)
    elif not config.classes and (named := tuple(name for name in offered if crop_in(name, [config.crop]))):
        warn_once(f"reporting {', '.join(named)} as {config.crop}; --classes chooses others")
        wanted = named
    elif not config.classes and len(offered) > 1:
        raise InputError(
            f"the model has no class {config.crop!r}; say with --classes which of these are that crop: "
            f"{', '.join(offered)}"
        )
    return Naming({config.crop: crop_of(config.crop)}, np.array([[name in wanted] for name in classes], np.float32))


def check_classes(wanted: Sequence[str], offered: Sequence[str]) -> None:
    for name in wanted:
        if name not in offered:
            remedy = f"; for that crop, use --crop {name} instead" if name in CROPS else ""
            raise InputError(f"the model has no class {name!r}; choose from: {', '.join(offered)}{remedy}")
