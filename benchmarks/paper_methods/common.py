"""Real images with their masks, pixel scores, and runs with a step replaced."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np

import fastfruit
from fastfruit import Frame, Pipeline
from fastfruit.formats.labels import load_labels
from fastfruit.formats.patch import Patch
from fastfruit.sources.labelled import LabelledFrames

TARGET_VISIBLE = 0.4  # the thermal paper's rule: fruit that is over 60% hidden is no target
WHOLE_VISIBLE = 0.95


def real(data: Path | None, name: str) -> list[tuple[Frame, list[Patch]]]:
    if data is None:
        return []
    labelled = load_labels(data / "eval" / name)
    frames, pictures = LabelledFrames(labelled), []
    for picture in labelled.pictures:
        patches = (label.patch(picture.width, picture.height) for label in labelled.annotations[picture.id])
        pictures.append((frames.read(picture), [patch for patch in patches if patch]))
    return pictures


def count(pipeline: Pipeline, folder: Path) -> int:
    return sum(len(pipeline.process(frame).fruits) for frame in fastfruit.open(folder))


def each_variant(variants: dict[str, Callable[[], AbstractContextManager]]) -> Iterator[str]:
    """Each name, while its replacement is in force."""
    for name, replacement in variants.items():
        with replacement():
            yield name


def pixel_counts(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.array([np.count_nonzero(part) for part in (found & truth, found, truth)])


def precision_and_recall(counts: np.ndarray) -> str:
    hit, found, true = counts
    return f"{hit / max(found, 1):.3f}, {hit / max(true, 1):.3f}"


def print_row(name: str, cells: list[str]) -> None:
    print(f"  {name:34}", *(f"{cell:14}" for cell in cells), flush=True)
