"""From labelled sets to a model folder."""

import hashlib
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file

from fastfruit.arrays import Array
from fastfruit.config import Config
from fastfruit.crops import CROPS, crop_named
from fastfruit.errors import InputError
from fastfruit.formats.documents import text_name
from fastfruit.formats.labels import LabelledSet, load_labels, with_class_map
from fastfruit.formats.patch import union
from fastfruit.inference.layout import INFO_FILE, WEIGHTS_FILE, ModelInfo
from fastfruit.inference.model import ACCURATE, GENERAL_MODEL, KEYPOINTS_MODEL, Model
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned.mask_network import MaskNetwork
from fastfruit.sources.labelled import LabelledFrames
from fastfruit.training.accurate import train_head
from fastfruit.training.calibration import calibrate
from fastfruit.training.composer import Composer
from fastfruit.training.description import HELD_OUT, as_learnt, describe
from fastfruit.training.export import export
from fastfruit.training.fit import Schedule, fit
from fastfruit.training.networks import Networks
from fastfruit.training.photos import Outline, Photos, load_photos
from fastfruit.training.pruning import halve
from fastfruit.training.validation import validate

CHECKPOINT_FILE = "checkpoint.safetensors"
FROM_SCRATCH = "imagenet"
Report = Callable[[str], None]


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule
    method: str | None = None
    start: str | None = None
    crops: tuple[str, ...] = ()
    accurate: bool = False
    validates: bool = True
    class_map: Mapping[str, str] = field(default_factory=dict)


def train(datasets: list[Path], out: Path, recipe: Recipe, report: Report) -> tuple[ModelInfo, str]:
    """Returns the model's description, and what is wrong with the result, if anything."""
    if (out / INFO_FILE).exists():
        raise InputError(f"{out} already holds a model; choose another --out")
    if out.exists() and not (out / CHECKPOINT_FILE).exists() and any(p.suffix != ".partial" for p in out.iterdir()):
        raise InputError(f"{out} is not empty; choose another --out")
    sets = as_learnt(with_class_map([load_labels(path) for path in datasets], recipe.class_map), recipe.crops, report)
    for labelled in sets:
        labelled.check_pictures()
    base, info = _plan(sets, recipe, report)
    photos, held_out = _photos(sets, info, base, report)

    staged, identity = out / "finished.partial", _identity(sets, info, base, recipe.schedule.prune)
    staged.mkdir(parents=True, exist_ok=True)
    try:
        if recipe.accurate:
            train_head(info, photos, base, recipe.schedule, out / f"{identity[:12]}.partial", staged, report)
        else:
            _train_networks(info, photos, base, recipe.schedule, out / CHECKPOINT_FILE, identity, staged, report)
    except SafetensorError as error:
        file = out / CHECKPOINT_FILE if (out / CHECKPOINT_FILE).exists() or not base else base.folder / WEIGHTS_FILE
        raise InputError(f"{file}: not a whole safetensors file ({error}); delete it, or copy it again") from None
    info = finish(Model(staged, info), held_out)
    fault = validate(held_out, Model(staged, info), report) if recipe.validates else ""

    for path in sorted(staged.iterdir(), key=lambda path: path.name == INFO_FILE):  # that file marks a whole model
        path.replace(out / path.name)
    shutil.rmtree(staged)
    for leftover in (out / CHECKPOINT_FILE, *out.glob("*.partial")):
        leftover.unlink(missing_ok=True)
    return info, fault


def finish(model: Model, held_out: list[LabelledSet]) -> ModelInfo:
    """Calibrates the score of a folder's graphs, and writes their description."""
    info = msgspec.structs.replace(model.info, calibration=calibrate(model, held_out))
    (model.folder / INFO_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(info)) + b"\n")
    return info


def _plan(sets: list[LabelledSet], recipe: Recipe, report: Report) -> tuple[Model | None, ModelInfo]:
    """The model to start from, and the description of the new one."""
    keypoints = recipe.method == "keypoints" if recipe.method else sets[0].has_keypoints
    shipped = ACCURATE if recipe.accurate else KEYPOINTS_MODEL if keypoints else _nearest_model(sets, recipe)
    base = (
        None if recipe.start == FROM_SCRATCH else Model.load(recipe.start) if recipe.start else Model.shipped(shipped)
    )
    if base and recipe.accurate != (base.info.quality == "accurate"):
        raise InputError(
            f"{recipe.start} is of another quality; add --quality {base.info.quality}, or leave --start out"
        )
    keypoints |= bool(base and base.info.keypoints and not recipe.method)
    known = {name: crop for name, crop in base.info.crops.items() if name not in CROPS} if base else {}
    info = describe(sets, recipe.crops, known, None if recipe.accurate else keypoints, report)
    return base, msgspec.structs.replace(info, quality="accurate" if recipe.accurate else "fast")


def _nearest_model(sets: list[LabelledSet], recipe: Recipe) -> str:
    """The one without keypoints that knows all of the crops."""
    models = {crop_named(name).model for name in recipe.crops or sets[0].classes()}
    return models.pop() if len(models) == 1 and not models & {"", KEYPOINTS_MODEL} else GENERAL_MODEL


def _photos(
    sets: list[LabelledSet], info: ModelInfo, base: Model | None, report: Report
) -> tuple[Photos, list[LabelledSet]]:
    """Those to learn from, and the parts that are held out."""
    learned, held_out = (list(parts) for parts in zip(*(labelled.split(HELD_OUT) for labelled in sets), strict=True))
    for part in held_out:  # a fault in these would otherwise show only after the training
        frames = LabelledFrames(part)
        for picture in part.pictures:
            frames.read(picture)
            part.check_masks(picture)
    masking = Model.shipped(GENERAL_MODEL) if info.quality == "accurate" else base
    photos = load_photos(learned, info, _outlining(masking, info) if masking else None)
    if not photos.with_fruit:
        raise InputError(f"{sets[0].folder}: only the photos held out for validation have fruit; label more of them")
    held = sum(len(part.pictures) for part in held_out)
    report(f"{len(photos.with_fruit)} images with fruit, {len(photos.without_fruit)} without, {held} held out")
    return photos, held_out


def _train_networks(
    info: ModelInfo,
    photos: Photos,
    base: Model | None,
    schedule: Schedule,
    checkpoint: Path,
    identity: str,
    folder: Path,
    report: Report,
) -> None:
    networks = Networks(info, pretrained=base is None and not checkpoint.exists())
    if base is not None:
        networks.start_from(load_file(base.folder / WEIGHTS_FILE), base.info.all_classes)
    if schedule.prune and not checkpoint.exists():  # a checkpoint brings its own widths
        halve(networks.detector, Composer(photos, info, np.random.default_rng([schedule.seed, 2])))
    fit(networks, photos, schedule, checkpoint, identity, report)
    export(networks, replace(photos, confusing=[]), folder)


def _identity(sets: list[LabelledSet], info: ModelInfo, base: Model | None, prune: bool) -> str:
    """A checkpoint is continued only by a run of the same labels, from the same model."""
    pictures = [[msgspec.structs.replace(p, file_name=text_name(p.file_name)) for p in s.pictures] for s in sets]
    labels = [(own, [labelled.annotations[p.id] for p in own]) for labelled, own in zip(sets, pictures, strict=True)]
    return hashlib.sha256(msgspec.json.encode([info, base and base.folder.name, prune, labels])).hexdigest()


def _outlining(model: Model, info: ModelInfo) -> Outline:
    network = MaskNetwork(model, Config(precision="fp32", device="cpu").for_files())
    spheres = all(crop.shape == "sphere" for crop in info.crops.values())

    def outline(color: Array, box: Array) -> Array | None:
        masks, _ = network(Pyramid(color), box[None].astype(np.float32)).decode(color, spheres=spheres)
        return union([masks.patch(0)], color.shape[:2]).view(np.uint8) if masks.areas[0] else None

    return outline
