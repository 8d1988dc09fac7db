"""Chooses the detector and the mask network that the settings ask for."""

from collections.abc import Iterable
from pathlib import Path

from fastfruit.config import Config
from fastfruit.crops import CROPS, Crop, crop_named
from fastfruit.errors import InputError
from fastfruit.frame import Frame
from fastfruit.inference.layout import INFO_FILE
from fastfruit.inference.model import ACCURATE, GENERAL_MODEL, KEYPOINTS_MODEL, Model
from fastfruit.inference.pyramid import Pyramid
from fastfruit.methods.learned import naming
from fastfruit.methods.learned.boxes import Boxes
from fastfruit.methods.learned.chain import Chain
from fastfruit.methods.learned.detector import ModelDetector
from fastfruit.methods.learned.segmenter import Segmenter
from fastfruit.methods.learned.yolo import Export, Yolo


def choose_chain(config: Config) -> Chain:
    if config.model in CROPS and not Path(config.model, INFO_FILE).exists():  # a crop's name stands for its model
        config = config.replace(model="", crop=config.crop if config.crop_is_chosen else config.model)
    if config.model.lower().endswith(".onnx"):
        chain = _with_export(config)
    else:
        chain = chain_of(Model.load(config.model), config) if config.model else _with_shipped(config)
    if config.method == "keypoints" and not chain.segmenter.info.keypoints:
        raise InputError(
            f"the model for {config.model or config.crop} has no keypoints; use --method fused, "
            "or train with --method keypoints"
        )
    return chain


def _with_shipped(config: Config) -> Chain:
    if config.crop not in CROPS:
        raise InputError(f"there is no crop {config.crop!r}; choose from {', '.join(CROPS)}, or give your own --model")
    every_vegetable = config.method == "keypoints" and not config.crop_is_chosen
    name = KEYPOINTS_MODEL if every_vegetable else CROPS[config.crop].model
    segmenter = Segmenter(own := Model.shipped(name or GENERAL_MODEL), config)
    if not name:
        return Chain(_NoDetector(config.crop, segmenter), segmenter)
    model = Model.shipped(ACCURATE) if config.quality == "accurate" else own
    crops = {name: segmenter.crop_of(name) for name in (own.info.classes if every_vegetable else [str(config.crop)])}
    names = naming.as_crops(model.info.all_classes, crops, config.classes)
    return Chain(ModelDetector(model, names, config), segmenter)


def chain_of(model: Model, config: Config) -> Chain:
    info = model.info
    if info.quality == "fast":
        _refuse_accurate(config)
    segmenter = Segmenter(model if info.quality == "fast" else _mask_model(config, info.crops.items()), config)

    def crop_of(label: str) -> Crop:
        if info.quality == "accurate" and label in info.crops:
            return segmenter.fitted(info.crops[label])
        return segmenter.crop_of(label)

    names = naming.by_class(info.all_classes, info.classes, config, crop_of)
    return Chain(ModelDetector(model, names, config), segmenter)


def _with_export(config: Config) -> Chain:
    _refuse_accurate(config)
    export = Export(Path(config.model), config)
    segmenter = Segmenter(_mask_model(config, ((name, crop_named(name)) for name in export.classes)), config)
    names = naming.by_class(export.classes, list(dict.fromkeys(export.classes)), config, segmenter.crop_of)
    return Chain(Yolo(export, names), segmenter)


def _mask_model(config: Config, crops: Iterable[tuple[str, Crop]]) -> Model:
    """For a detector that brings no mask network."""
    if config.crop_is_chosen and config.method != "keypoints" and (name := crop_named(config.crop).model):
        return Model.shipped(name)
    has_tubes = any(crop.shape == "tube" for name, crop in crops if name in config.classes or not config.classes)
    return Model.shipped(KEYPOINTS_MODEL if has_tubes or config.method == "keypoints" else GENERAL_MODEL)


def _refuse_accurate(config: Config) -> None:
    if config.quality == "accurate":
        raise InputError(f"{config.model} is no accurate model; leave --quality or --model out")


class _NoDetector:
    """For a crop whose shape is known, so that given boxes can be measured."""

    def __init__(self, name: str, segmenter: Segmenter) -> None:
        self.crops, self.device = {name: segmenter.crop_of(name)}, segmenter.device

    def __call__(self, frame: Frame, pyramid: Pyramid) -> Boxes:
        raise InputError(f"no shipped model detects {next(iter(self.crops))}; train one, and give it with --model")
