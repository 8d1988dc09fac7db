"""From labelled sets to a model folder."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from fastfruit.errors import InputError
from fastfruit.inference.layout import INFO_FILE, WEIGHTS_FILE
from fastfruit.inference.model import Model
from fastfruit.labels import LabelledSet
from fastfruit.training.composer import Composer
from fastfruit.training.export import export
from fastfruit.training.fit import Schedule, fit
from fastfruit.training.networks import Networks
from fastfruit.training.photos import load_photos

CHECKPOINT_FILE = "checkpoint.safetensors"


def train(
    datasets: list[Path], out: Path, schedule: Schedule, start: Model | None, report: Callable[[str], None]
) -> None:
    """The classes are those labelled in the first set. An interrupted run continues from its checkpoint."""
    if (out / INFO_FILE).exists():
        raise InputError(f"{out} already holds a model; choose another --out")
    sets = [LabelledSet.load(path) for path in datasets]
    classes = sets[0].classes()
    photos = load_photos(sets, classes)
    report(f"{', '.join(classes)}: {len(photos.with_fruit)} photos with fruit, {len(photos.without_fruit)} without")

    checkpoint = out / CHECKPOINT_FILE
    networks = Networks(len(classes), pretrained=start is None and not checkpoint.exists())
    if start is not None:
        weights = load_file(start.folder / WEIGHTS_FILE)
        if start.classes != classes:
            weights = {name: value for name, value in weights.items() if not name.startswith("detector.logits")}
        networks.load_state_dict(weights, strict=False)
    out.mkdir(parents=True, exist_ok=True)
    fit(networks, photos, classes, schedule, checkpoint, report)
    export(networks, classes, Composer(photos, classes, np.random.default_rng([schedule.seed, 2])), out)
    checkpoint.unlink()
