"""From labelled sets to a model folder."""

import hashlib
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.errors import InputError
from fastfruit.evaluation.scorecard import evaluate
from fastfruit.formats.labels import LabelledSet, load_labels
from fastfruit.inference.layout import INFO_FILE, WEIGHTS_FILE, ModelInfo
from fastfruit.inference.model import Model
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned import outliner
from fastfruit.sources.labelled import LabelledFrames
from fastfruit.training.composer import Composer
from fastfruit.training.export import export
from fastfruit.training.fit import Schedule, fit
from fastfruit.training.mistakes import Mistakes
from fastfruit.training.networks import Networks
from fastfruit.training.photos import Outline, load_photos
from fastfruit.training.pruning import halve

CHECKPOINT_FILE, SCORES_FILE, MISTAKES_FILE = "checkpoint.safetensors", "scores.json", "mistakes.jpg"
HELD_OUT = 0.1  # of each set's photos
Report = Callable[[str], None]


def train(
    datasets: list[Path], out: Path, schedule: Schedule, method: str | None, start: str | None, report: Report
) -> str:
    """Returns the method to run the model with. The classes are those labelled in the first set."""
    if (out / INFO_FILE).exists():
        raise InputError(f"{out} already holds a model; choose another --out")
    if out.exists() and not (out / CHECKPOINT_FILE).exists() and any(p.suffix != ".partial" for p in out.iterdir()):
        raise InputError(f"{out} is not empty; choose another --out")
    sets = [load_labels(path) for path in datasets]
    for labelled in sets:
        labelled.check_pictures()
    base = _starting_model(start, method, sets[0])
    keypoints = method == "keypoints" if method else sets[0].has_keypoints or bool(base and base.info.keypoints)
    info, splits = ModelInfo(1, sets[0].classes(), keypoints), [labelled.split(HELD_OUT) for labelled in sets]
    for _, part in splits:  # a fault in these would otherwise show only after the training
        for picture in part.pictures:
            LabelledFrames(part).read(picture)
            for label in part.annotations[picture.id]:
                label.patch(picture.width, picture.height)
    photos = load_photos([learned for learned, _ in splits], info, _outlining(base) if base else None)
    if not photos.with_fruit:
        raise InputError(f"{sets[0].folder}: only the photos held out for validation have fruit; label more of them")
    held = sum(len(part.pictures) for _, part in splits)
    counts = f"{len(photos.with_fruit)} pictures with fruit, {len(photos.without_fruit)} without, {held} held out"
    report(f"{', '.join(info.classes)}: {counts}")

    checkpoint = out / CHECKPOINT_FILE
    composer = Composer(photos, info, np.random.default_rng([schedule.seed, 2]))
    networks = Networks(info, pretrained=base is None and not checkpoint.exists())
    try:
        if base is not None:
            networks.start_from(load_file(base.folder / WEIGHTS_FILE), base.info.classes)
        if schedule.prune and not checkpoint.exists():  # a checkpoint brings its own widths
            halve(networks.detector, composer)
        out.mkdir(parents=True, exist_ok=True)
        fit(networks, photos, schedule, checkpoint, _identity(sets, info, base, schedule.prune), report)
    except SafetensorError as error:
        file = checkpoint if checkpoint.exists() or base is None else base.folder / WEIGHTS_FILE
        raise InputError(f"{file}: not a whole safetensors file ({error}); delete it, or copy it again") from None

    method, staged = "keypoints" if keypoints else "fused", out / "finished.partial"
    staged.mkdir(exist_ok=True)
    export(networks, composer, staged)
    _validate([part for _, part in splits], Config(method=method, model=str(staged)), staged, report)
    for path in sorted(staged.iterdir(), key=lambda path: path.name == INFO_FILE):  # that file marks a whole model
        path.replace(out / path.name)
    shutil.rmtree(staged)
    checkpoint.unlink()
    return method


def _starting_model(start: str | None, method: str | None, first: LabelledSet) -> Model | None:
    if start == "imagenet":
        return None
    return Model.load(
        start or ("vegetables" if method == "keypoints" or (not method and first.has_keypoints) else "apple")
    )


def _identity(sets: list[LabelledSet], info: ModelInfo, base: Model | None, prune: bool) -> str:
    """A checkpoint is continued only by a run of the same labels, from the same model."""
    labels = [(labelled.pictures, [labelled.annotations[p.id] for p in labelled.pictures]) for labelled in sets]
    return hashlib.sha256(msgspec.json.encode([info, base and base.folder.name, prune, labels])).hexdigest()


def _outlining(model: Model) -> Outline:
    second_look = outliner.Outliner(model, Config(threads=1, precision="fp32", device="cpu"))

    def outline(color: Array, box: Array) -> Array | None:
        masks, _ = outliner.decode(color, second_look(Pyramid(color), box[None].astype(np.float32)))
        mask = np.zeros(color.shape[:2], np.uint8)
        x0, y0, x1, y1 = masks.boxes[0]
        mask[y0:y1, x0:x1] = masks[0]
        return mask if mask.any() else None

    return outline


def _validate(parts: list[LabelledSet], config: Config, folder: Path, report: Report) -> None:
    mistakes, classes = Mistakes(), Model.load(config.model).info.classes
    scores: list[dict[str, Any]] = []
    for part in parts:
        if part.pictures:
            scores.append(last := evaluate(part.naming(classes), config, partial(mistakes.add, part)))
            precision = "" if last["ap50"] is None else f"AP50 {last['ap50']:.3f}, "
            found = f"{last['matched']} of {last['labelled']} fruit found, {last['unmatched']} without a label"
            report(f"{last['dataset']}, {last['images']} pictures held out: {precision}{found}")
    (folder / SCORES_FILE).write_bytes(msgspec.json.format(msgspec.json.encode({"version": 1, "sets": scores})) + b"\n")
    (folder / MISTAKES_FILE).write_bytes(cv2.imencode(".jpg", mistakes.sheet())[1].tobytes())
