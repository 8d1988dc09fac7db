"""From a source to a folder of images with COCO labels."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import cv2
import msgspec

from fastfruit.config import Config
from fastfruit.crops import CROPS, crop_named
from fastfruit.errors import InputError, warn_once
from fastfruit.formats.class_names import crop_in
from fastfruit.formats.documents import text_name
from fastfruit.formats.labels import LabelledSet, Picture, coco, has_labels, load_labels, with_class_map
from fastfruit.formats.labels.model import Annotation
from fastfruit.frame import Frame
from fastfruit.inference.model import ACCURATE, SHIPPED
from fastfruit.labelling.choosing import choose_frames
from fastfruit.labelling.merging import merged
from fastfruit.outputs.crop_hint import CropHint
from fastfruit.pipeline import Pipeline
from fastfruit.result import Result
from fastfruit.runtime import Runtime
from fastfruit.sources import Source, open_source
from fastfruit.sources.labelled import LabelledFrames
from fastfruit.sources.parallel import in_order

JPEG_QUALITY = 97
UNSURE_FROM = 0.15  # the scores that count towards a frame's uncertainty
_Item = tuple[Frame, Picture, list[Annotation]]


class Labeller:
    """A source that has labels keeps them, and gains those that it lacks."""

    def __init__(self, path: Path, config: Config, frames: int, class_map: dict[str, str] | None = None) -> None:
        self._path, self._config, self._frames = path, config, frames
        self._old = with_class_map([load_labels(path)], class_map or {})[0] if has_labels(path) else None
        if class_map and self._old is None:
            raise InputError(f"{path} has no labels to rename; leave --class-map out")
        self.skipped: list[str] = []
        if self._old is None:
            with open_source(path, config) as source:  # a wrong path shows before any training
                self.count = frames if source.sequence else source.frame_count
        else:
            self.count = len(self._old.pictures)
            for picture in self._old.pictures:
                self._old.check_masks(picture)

    def write(self, out: Path, model: str, advance: Callable[[], None]) -> LabelledSet:
        """After an interruption, the folder holds the labels of the images that were finished."""
        config = self._config.replace(model=model, quality="accurate")
        pipelines = cache(lambda crop: Pipeline(self._settings(config, crop).for_files()))
        old_names, hint = self._old.names if self._old else {}, CropHint()
        ids = {name: key for key, name in enumerate(dict.fromkeys(old_names.values()))}
        partial = self._old is not None and self._old.completeness == "partial"
        done = LabelledSet(out, "partial" if partial else "complete", {}, [], {})

        def detect(item: _Item) -> tuple[_Item, Result]:
            return item, pipelines(_known(item[1].shows)).process(Frame(item[0].color))

        try:
            for future in in_order(detect, self._items(config), config.threads):
                (frame, picture, labels), result = future.result()
                hint.write(frame, result)
                labels = [msgspec.structs.replace(old, category_id=ids[old_names[old.category_id]]) for old in labels]
                for name in result.detections.classes:
                    ids.setdefault(name, len(ids))
                picture = msgspec.structs.replace(picture, file_name=_save(frame, out))
                done.annotations[picture.id] = merged(picture, labels, result.fruits, ids)
                done.pictures.append(picture)
                advance()
        finally:
            done.names.update({key: name for name, key in ids.items()})
            if done.pictures:
                coco.write(done, "Labels with a score are model-labelled, by fastfruit.")
        hint.close()
        return done

    def _settings(self, config: Config, shows: str) -> Config:
        """The crop is the chosen one, or else what the old labels name."""
        if config.model or config.crop_is_chosen or config.classes or self._old is None:
            return config
        used = {self._old.names[label.category_id] for group in self._old.annotations.values() for label in group}
        names = [shows] if shows else sorted({crop_in(name, CROPS) or name for name in used})
        if unknown := [name for name in names if not crop_named(name).model]:
            raise InputError(
                f"the accurate model does not know {unknown[0]!r}; teach it with --examples, or give --crop"
            )
        if len(names) > 1:
            return config.replace(model=SHIPPED / ACCURATE, classes=names)
        return config.replace(crop=names[0]) if names else config

    def _items(self, config: Config) -> Iterator[_Item]:
        if self._old is not None:
            frames = LabelledFrames(self._old)
            for picture in self._old.pictures:
                is_told = config.model or config.crop_is_chosen or self._old.annotations[picture.id]
                if picture.shows != _known(picture.shows) and not is_told:
                    warn_once(f"the unlabelled images of {picture.shows} are left out; the model lacks that crop")
                else:
                    kept = msgspec.structs.replace(picture, group=text_name(picture.photo))  # to hold the same ones out
                    yield frames.read(picture), kept, self._old.annotations[picture.id]
            return
        with open_source(self._path, self._config) as source:
            chosen = self._choose(source) if source.sequence else None
        with open_source(self._path, self._config) as source:
            for frame in source:
                if chosen is None or frame.index in chosen:
                    yield frame, Picture(frame.index, "", frame.color.shape[1], frame.color.shape[0]), []
            self.skipped = source.skipped

    def _choose(self, source: Source) -> set[int]:
        crop = self._config.crop if crop_named(self._config.crop).model else None
        runtime = Runtime(self._config.threads)
        runtime.add(source, Pipeline(Config(device=self._config.device).for_files(), crop=crop, min_score=UNSURE_FROM))
        return choose_frames(runtime, self._frames)


def _known(name: str) -> str:
    return name if crop_named(name).model else ""


def _save(frame: Frame, out: Path) -> str:
    """Upright and without EXIF, so that every tool shows the pixels that the labels are for."""
    stem = re.sub(r"[^\w.-]+", "_", frame.name).lstrip(".")[-60:] or str(frame.index)
    out.mkdir(parents=True, exist_ok=True)
    name, copy = f"{stem}.jpg", 1
    while (out / name).exists():
        name = f"{stem}-{(copy := copy + 1)}.jpg"
    (out / name).write_bytes(cv2.imencode(".jpg", frame.color, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes())
    return name
