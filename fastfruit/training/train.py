"""From labelled sets to a model folder."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from safetensors.torch import load_file

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.inference.layout import INFO_FILE, WEIGHTS_FILE, ModelInfo
from fastfruit.inference.model import Model
from fastfruit.inference.pyramid import Pyramid
from fastfruit.labels import LabelledSet
from fastfruit.methods import outliner
from fastfruit.training.composer import Composer
from fastfruit.training.export import export
from fastfruit.training.fit import Schedule, fit
from fastfruit.training.networks import Networks
from fastfruit.training.photos import Outline, load_photos

CHECKPOINT_FILE = "checkpoint.safetensors"


HELD_OUT = 0.1  # of each set's photos


def train(
    datasets: list[Path],
    out: Path,
    schedule: Schedule,
    start: Model | None,
    report: Callable[[str], None],
    *,
    keypoints: bool,
) -> None:
    """The classes are those labelled in the first set. An interrupted run continues from its checkpoint."""
    if (out / INFO_FILE).exists():
        raise InputError(f"{out} already holds a model; choose another --out")
    sets = [LabelledSet.load(path) for path in datasets]
    info = ModelInfo(1, sets[0].classes(), keypoints)
    photos = load_photos([s.split(HELD_OUT)[0] for s in sets], info, _outlining(start) if start else None)
    report(
        f"{', '.join(info.classes)}: {len(photos.with_fruit)} photos with fruit, {len(photos.without_fruit)} without"
    )

    checkpoint = out / CHECKPOINT_FILE
    networks = Networks(info, pretrained=start is None and not checkpoint.exists())
    if start is not None:
        networks.start_from(load_file(start.folder / WEIGHTS_FILE), start.info.classes)
    out.mkdir(parents=True, exist_ok=True)
    fit(networks, photos, schedule, checkpoint, report)
    export(networks, Composer(photos, info, np.random.default_rng([schedule.seed, 2])), out)
    checkpoint.unlink()


def _outlining(model: Model) -> Outline:
    second_look = outliner.Outliner(model, Config(threads=1, precision="fp32", device="cpu"))

    def outline(color: Array, box: Array) -> Array | None:
        masks, _ = outliner.decode(color, second_look(Pyramid(color), box[None].astype(np.float32)))
        mask = np.zeros(color.shape[:2], np.uint8)
        x0, y0, x1, y1 = masks.boxes[0]
        mask[y0:y1, x0:x1] = masks[0]
        return mask if mask.any() else None

    return outline
